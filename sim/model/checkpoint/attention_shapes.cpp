#include "model/checkpoint/attention_shapes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"

namespace epsim {
namespace {

using Entries = ConfigJson::Entries;
using Mixer = CheckpointLayer::Mixer;

/// Gemma 4 gives its full layers heads of their own, and MiMo its windowed ones.
Entries grouped_shapes(const ConfigJson& config, bool is_local) {
  const auto key = [&](const char* local, const char* global, std::vector<std::string> usual) {
    usual.insert(usual.begin(), is_local ? local : global);
    return config.first_of(usual);
  };
  const std::string heads =
      key("swa_num_attention_heads", "num_attention_heads", {"num_attention_heads"});
  const int count = config.number(heads);
  const std::string size_key =
      key("swa_head_dim", "global_head_dim", {"head_dim", "attention_head_dim"});
  const int size = config.number(size_key, config.number("hidden_size") / std::max(1, count));
  const bool has_norm = config.is_true("use_qk_norm");
  return {{"heads", config.value(heads)},
          {"head_size", config.value(size_key, size)},
          {"value_size", config.value(key("swa_v_head_dim", "v_head_dim", {"v_head_dim"}), size)},
          {"kv_heads", config.value(key("swa_num_key_value_heads", "num_global_key_value_heads",
                                        {"num_key_value_heads"}),
                                    count)},
          {"qk_norm", config.flag(has_norm)},
          {"norm_spans_heads", config.flag(has_norm && config.text("qk_norm_type") == "per_layer")},
          {"output_gate", config.flag(config.is_true(
                              config.first_of({"attn_output_gate", "attention_output_gate"})))}};
}

Entries latent_shapes(const ConfigJson& config) {
  return {{"heads", config.value("num_attention_heads")},
          {"head_size", config.value("qk_nope_head_dim")},
          {"value_size", config.value("v_head_dim")},
          {"q_rank", config.value("q_lora_rank", 0)},
          {"kv_rank", config.value("kv_lora_rank")},
          {"rope_size", config.value("qk_rope_head_dim")},
          {"output_gate", config.flag(config.is_true("mla_use_output_gate"))}};
}

Entries recurrent_shapes(const ConfigJson& config) {
  if (const Node* delta = config.find("linear_attn_config")) {
    const ConfigJson kda = config.inner(*delta);
    const Node size = kda.value("head_dim");
    return {{"heads", kda.value("num_heads")},
            {"key_heads", kda.value("num_heads")},
            {"head_size", size},
            {"value_size", size},
            {"convolution", kda.value("short_conv_kernel_size")},
            {"decay_rank", size},
            {"gate_rank", kda.is_true("use_full_rank_gate") ? kda.made(0) : size}};
  }
  const bool is_narrow =
      config.text(config.first_of({"mamba_ssm_dtype", "mamba_ssm_cache_dtype"})).ends_with("16");
  return {{"heads", config.any({"linear_num_value_heads", "mamba_num_heads", "mamba_n_heads"})},
          {"key_heads", config.any({"linear_num_key_heads", "n_groups", "mamba_n_groups"})},
          {"head_size", config.any({"linear_key_head_dim", "ssm_state_size", "mamba_d_state"})},
          {"value_size", config.any({"linear_value_head_dim", "mamba_head_dim", "mamba_d_head"})},
          {"convolution", config.any({"linear_conv_kernel_dim", "conv_kernel", "mamba_d_conv"})},
          {"delta_rule", config.flag(config.find("linear_num_value_heads") != nullptr)},
          {"state", config.made(is_narrow ? "bf16" : "fp32")}};
}

void add_indexer(const ConfigJson& config, Entries& shapes) {
  shapes.insert(shapes.end(), {{"index_heads", config.value("index_n_heads")},
                               {"index_size", config.value("index_head_dim")},
                               {"top_k", config.value("index_topk")}});
}

Entries compressed_shapes(const ConfigJson& config, int ratio) {
  constexpr int indexed_ratio = 4;  // as in the reference code
  Entries shapes{
      {"heads", config.value("num_attention_heads")},  {"head_size", config.value("head_dim")},
      {"rope_size", config.value("qk_rope_head_dim")}, {"q_rank", config.value("q_lora_rank")},
      {"output_groups", config.value("o_groups")},     {"output_rank", config.value("o_lora_rank")},
      {"window", config.value("sliding_window")},      {"ratio", config.made(ratio)}};
  if (ratio == indexed_ratio) add_indexer(config, shapes);
  return shapes;
}

/// Whether a sparse layer takes the keys that an earlier one picked (GLM-5.2).
bool reuses_index(const ConfigJson& config, int layer) {
  const int since = layer + 1 - config.number("index_skip_topk_offset", 2);
  const int period = std::max(1, config.number("index_topk_freq", 1));
  const std::string type = config.text(fmt::format("indexer_types.{}", layer));
  const std::string pattern = config.text("index_topk_pattern");
  if (!type.empty()) return type == "shared";
  return layer < std::ssize(pattern) ? pattern[layer] == 'S' : std::max(since, 0) % period != 0;
}

/// MiniMax-M3's indexer, if the layer has one.
bool add_block_indexer(const ConfigJson& config, int layer, Entries& shapes) {
  const Node* keys = config.find("sparse_attention_config");
  if (keys == nullptr) return false;
  const ConfigJson sparse = config.inner(*keys);
  if (sparse.text("use_sparse_attention") == "false" ||
      sparse.number(fmt::format("sparse_attention_freq.{}", layer)) == 0)
    return false;
  if (sparse.number(fmt::format("sparse_disable_index_value.{}", layer), 0) == 0)
    sparse.refuse("sparse_disable_index_value", "an indexer with values of its own");
  const double top_k =
      1.0 * sparse.number("sparse_topk_blocks") * sparse.number("sparse_block_size");
  shapes.insert(shapes.end(), {{"index_heads", sparse.value("sparse_num_index_heads")},
                               {"index_size", sparse.value("sparse_index_dim")},
                               {"top_k", sparse.made(fmt::format("{:.0f}", top_k))}});
  return true;
}

struct Kind {
  std::string kind;
  Entries shapes;
  std::string name = kind;
};

Kind latent_kind(const ConfigJson& config, int layer) {
  Entries shapes = latent_shapes(config);
  if (config.find("index_topk") == nullptr) return {"mla", shapes};
  add_indexer(config, shapes);
  if (!reuses_index(config, layer)) return {"sparse", shapes};
  shapes.emplace_back("reuses_index", config.flag(true));
  return {"sparse", shapes, "shared_index"};
}

Kind kind_of(const ConfigJson& config, Mixer mixer, int layer) {
  if (config.find("compress_ratios") != nullptr) {
    const int ratio = config.number(fmt::format("compress_ratios.{}", layer));
    return {"compressed", compressed_shapes(config, ratio), fmt::format("ratio_{}", ratio)};
  }
  if (mixer == Mixer::recurrent) return {"linear", recurrent_shapes(config)};
  if (config.find("kv_lora_rank") != nullptr) {
    if (mixer != Mixer::full) config.refuse("kv_lora_rank", "latent attention within a window");
    return latent_kind(config, layer);
  }
  if (config.find("index_topk") != nullptr)
    config.refuse("index_topk", "sparse attention without a latent cache");
  Entries shapes = grouped_shapes(config, mixer != Mixer::full);
  if (mixer == Mixer::full) {
    const bool is_sparse = add_block_indexer(config, layer, shapes);
    return {is_sparse ? "block_sparse" : "gqa", shapes};
  }
  const bool slides = mixer == Mixer::window;
  shapes.emplace_back(slides ? "window" : "chunk",
                      config.value(slides ? "sliding_window" : "attention_chunk_size"));
  return {slides ? "window" : "chunked", shapes};
}

}  // namespace

Entries describe_attention(const ConfigJson& config, const CheckpointLayers& layers) {
  std::vector<Node> kinds;
  const auto name_of = [&](Kind kind) {
    const auto is_same = [&](const Node& known) { return known.find("name")->text == kind.name; };
    kind.shapes.insert(kind.shapes.begin(),
                       {{"kind", config.made(kind.kind)}, {"name", config.made(kind.name)}});
    if (std::ranges::none_of(kinds, is_same)) kinds.push_back(config.map(kind.shapes));
    return config.made(kind.name);
  };
  std::vector<Node> names;
  Node drafting = config.made("");
  for (const CheckpointLayer& layer : layers) {
    const Node& name =
        names.emplace_back(name_of(kind_of(config, layer.mixer, layer.mixer_number)));
    // An MTP layer keeps keys of its own, and picks among them itself.
    if (name.text != "linear" && name.text != "shared_index") drafting = name;
  }
  if (const int next = static_cast<int>(layers.size());
      config.find(fmt::format("compress_ratios.{}", next)) != nullptr)
    drafting = name_of(kind_of(config, Mixer::full, next));
  return {{"attention", config.list(kinds)},
          {"first_layers", config.list(names)},
          {"mtp_attention", drafting}};
}

}  // namespace epsim
