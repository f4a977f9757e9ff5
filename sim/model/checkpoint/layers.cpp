// The many ways in which a config.json says which layer is of which kind.

#include "model/checkpoint/layers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/text.hpp"

namespace epsim {
namespace {

using Mixer = CheckpointLayer::Mixer;
using Ffn = CheckpointLayer::Ffn;

constexpr int most_layers = 512;

void check_count(const ConfigJson& config, const std::string& key, std::ptrdiff_t layers) {
  if (layers > most_layers)
    config.refuse(key, fmt::format("over {} layers", most_layers), "give fewer");
}

/// The layer's entry in a list that has one for each; empty if there is no such list.
std::string entry_of(const ConfigJson& config, const std::string& list, int layer) {
  const Node* entries = config.find(list);
  if (entries == nullptr || entries->children.empty()) return "";
  if (layer >= std::ssize(entries->children))
    config.refuse(list, "fewer " + list + " than layers", "give one for each layer");
  return entries->children[layer].text;
}

/// Whether the layer is the last of a run of `key` layers, as every one is without that key.
bool ends_period(const ConfigJson& config, const std::string& key, int layer) {
  return (layer + 1) % std::max(1, config.number(key, 1)) == 0;
}

bool has_window(const ConfigJson& config, int layer) {
  if (const std::string type = entry_of(config, "hybrid_layer_pattern", layer); !type.empty())
    return type == "1";
  if (config.find("sliding_window_pattern") != nullptr)
    return !ends_period(config, "sliding_window_pattern", layer);
  const bool is_late = layer >= config.number("max_window_layers", 0);
  const int window = config.number("sliding_window", 0);
  return config.text("use_sliding_window") != "false" && is_late && window > 0 &&
         window < config.number("max_position_embeddings");
}

/// Llama 4's layers with RoPE are local. In its `no_rope_layers`, 1 means that a layer has it.
bool is_chunked(const ConfigJson& config, int layer) {
  if (config.find("no_rope_layer_interval") == nullptr ||
      config.find("attention_chunk_size") == nullptr)
    return false;
  const std::string has_rope = entry_of(config, "no_rope_layers", layer);
  return has_rope.empty() ? !ends_period(config, "no_rope_layer_interval", layer) : has_rope == "1";
}

Mixer mixer_of(const ConfigJson& config, int layer) {
  static const std::map<std::string, Mixer> types{
      {"full_attention", Mixer::full},           {"attention", Mixer::full},
      {"sliding_attention", Mixer::window},      {"chunked_attention", Mixer::chunked},
      {"linear_attention", Mixer::recurrent},    {"mamba", Mixer::recurrent},
      {"deepseek_sparse_attention", Mixer::full}};
  if (config.find("compress_ratios") != nullptr) return Mixer::full;
  if (const std::string type = entry_of(config, "attn_type_list", layer); type == "0")
    config.refuse("attn_type_list", "lightning attention");
  // Asked first, so that keys which `layer_types` only repeats count as read.
  const Mixer otherwise = config.lists("linear_attn_config.kda_layers", layer + 1) ||
                                  !ends_period(config, "full_attention_interval", layer)
                              ? Mixer::recurrent
                          : is_chunked(config, layer) ? Mixer::chunked
                          : has_window(config, layer) ? Mixer::window
                                                      : Mixer::full;
  const std::string type = entry_of(config, "layer_types", layer);
  if (type.empty()) return otherwise;
  if (!types.contains(type))
    config.refuse(fmt::format("layer_types.{}", layer), "layers of the type " + in_quotes(type));
  return types.at(type);
}

Ffn ffn_of(const ConfigJson& config, int layer) {
  if (config.number(config.first_of(routed_experts_keys), 0) == 0 ||
      config.text("enable_moe_block") == "false")
    return Ffn::dense;
  const std::string listed = entry_of(config, "moe_layer_freq", layer);
  const bool is_dense =
      layer < config.number("first_k_dense_replace", 0) || config.lists("mlp_only_layers", layer) ||
      entry_of(config, "mlp_layer_types", layer) == "dense" ||
      (listed.empty() ? layer % std::max(1, config.number("moe_layer_freq", 1)) != 0
                      : listed == "0") ||
      !ends_period(config, "decoder_sparse_step", layer) ||
      !ends_period(config, "interleave_moe_layer_step", layer) ||
      (!config.items("moe_layers").empty() && !config.lists("moe_layers", layer));
  return is_dense ? Ffn::dense : Ffn::experts;
}

/// Nemotron lists mixers and FFNs alike as blocks, by name or by one letter each.
CheckpointLayers layers_of_blocks(const ConfigJson& config, const std::string& key) {
  std::vector<std::string> blocks;
  for (const Node& block : config.items(key)) blocks.push_back(block.text);
  for (const char letter : config.text(key).substr(0, most_layers + 1))
    blocks.emplace_back(1, letter);
  check_count(config, key, std::ssize(blocks));
  CheckpointLayers layers;
  for (int number = 0; number < std::ssize(blocks); ++number) {
    const std::string& block = blocks[number];
    const bool is_mamba = block == "M" || block == "mamba";
    const bool has_experts = block == "E" || block == "moe";
    if (is_mamba || block == "*" || block == "attention") {
      layers.push_back({is_mamba ? Mixer::recurrent : Mixer::full, Ffn::none, number});
    } else if (!has_experts && block != "-" && block != "mlp") {
      config.refuse(key, "blocks of the type " + in_quotes(block));
    } else if (layers.empty() || layers.back().ffn != Ffn::none) {
      config.refuse(key, "an FFN with no attention or Mamba block before it");
    } else {
      layers.back().ffn = has_experts ? Ffn::experts : Ffn::dense;
      layers.back().ffn_number = number;
    }
  }
  return layers;
}

}  // namespace

CheckpointLayers layers_of(const ConfigJson& config) {
  CheckpointLayers layers;
  const std::string blocks = config.first_of({"hybrid_override_pattern", "layers_block_type"});
  if (config.find(blocks) != nullptr && config.find("layer_types") == nullptr) {
    layers = layers_of_blocks(config, blocks);
  } else {
    const int count = config.number("num_hidden_layers");
    check_count(config, "num_hidden_layers", count);
    for (int layer = 0; layer < count; ++layer)
      layers.push_back({mixer_of(config, layer), ffn_of(config, layer), layer, layer});
  }
  if (layers.empty()) config.refuse("num_hidden_layers", "no layers", "give at least one");
  std::ranges::stable_sort(layers, {}, &CheckpointLayer::ffn);
  return layers;
}

}  // namespace epsim
