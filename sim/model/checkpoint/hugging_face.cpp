#include "model/checkpoint/hugging_face.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "config/values.hpp"
#include "config/yaml.hpp"
#include "core/text.hpp"
#include "model/checkpoint/attention_shapes.hpp"
#include "model/checkpoint/model_types.hpp"
#include "model/checkpoint/quantisation.hpp"

namespace epsim {
namespace {

using Ffn = CheckpointLayer::Ffn;

bool is_off(const Node& value) {
  return value.children.empty() && (value.text.empty() || value.text == "0" ||
                                    value.text == "false" || value.kind == Node::Kind::empty);
}

void refuse_unmodelled(const ConfigJson& config) {
  for (const auto& [key, feature] :
       {std::pair{"hidden_size_per_layer_input", "embeddings for each layer"},
        {"num_kv_shared_layers", "layers that share another's KV cache"},
        {"cross_attention_layers", "cross-attention to images"},
        {"is_encoder_decoder", "an encoder"},
        {"block_configs", "other shapes in each layer"}}) {
    if (const Node* value = config.find(key); value != nullptr && !is_off(*value))
      config.refuse(key, feature);
  }
}

/// An unknown type may have the usual keys and yet compute something else. Its config then nearly
/// always says so in a key that was not read, or by its activation, which tells if FFNs have a
/// gate.
void refuse_doubtful(const ConfigJson& config) {
  const std::string key = config.first_of({"hidden_act", "hidden_activation"});
  if (const std::string activation = config.text(key);
      activation != "silu" && !activation.starts_with("swi")) {
    config.refuse(
        key, fmt::format(
                 "a type that epsim does not know, and {}, so its FFNs may or may not have a gate",
                 activation.empty() ? "no hidden_act" : "the activation " + in_quotes(activation)));
  }
  constexpr std::array shaping{"expert", "moe",          "attn",   "attention", "layer", "head",
                               "window", "mamba",        "ssm",    "linear",    "rank",  "sparse",
                               "mlp",    "conv",         "hybrid", "block",     "index", "kv",
                               "share",  "intermediate", "ffn",    "loop"};
  constexpr std::array harmless{"norm",    "eps",     "drop",          "bias",       "coef",
                                "loss",    "rope",    "scal",          "multiplier", "dtype",
                                "token_i", "softcap", "implementation"};
  for (const Node* value : config.unread()) {
    const auto is_in_key = [&](const char* word) {
      return value->key.find(word) != std::string::npos;
    };
    if (!is_off(*value) && std::ranges::any_of(shaping, is_in_key) &&
        std::ranges::none_of(harmless, is_in_key))
      config.refuse(value->key,
                    "a type that epsim does not know, and the key " + in_quotes(value->key));
  }
}

/// The context limit as vLLM and SGLang derive it: RoPE scaling stretches the trained length.
Node context_limit_of(const ConfigJson& config) {
  Node stated = config.any({"max_position_embeddings", "model_max_length"});
  const std::string rope = config.first_of({"rope_scaling", "rope_parameters"}) + ".";
  const std::string type = config.text(config.first_of({rope + "rope_type", rope + "type"}));
  const Node* factor = config.find(rope + "factor");
  if (factor == nullptr || config.is_true("fixed_context") ||
      (type != "yarn" && type != "linear" && type != "dynamic"))
    return stated;
  const int length =
      config.number(config.first_of({"max_position_embeddings", "model_max_length"}));
  double stretch = 1;
  values::number(0, 1e4).read(*factor, rope + "factor", stretch);
  const int original =
      type == "yarn" ? config.number(rope + "original_max_position_embeddings", length) : length;
  return config.made(static_cast<int>(std::clamp<double>(stretch * original, length, 1 << 27)));
}

Node experts_of(const ConfigJson& config) {
  const std::string width = config.first_of({"moe_intermediate_size", "intermediate_size"});
  // Gemma 4's dense FFN runs beside its experts, and so is a shared one.
  const int shared_width = config.number(
      config.is_true("enable_moe_block")
          ? "intermediate_size"
          : config.first_of({"shared_expert_intermediate_size", "shared_intermediate_size",
                             "moe_shared_expert_intermediate_size"}),
      0);
  return config.map(
      {{"routed", config.any(routed_experts_keys)},
       {"per_token", config.any({"num_experts_per_tok", "num_experts_per_token", "top_k_experts"})},
       {"width", config.value(width)},
       {"shared", config.any({"n_shared_experts", "num_shared_experts"}, shared_width > 0 ? 1 : 0)},
       {"shared_width", config.made(shared_width != config.number(width) ? shared_width : 0)},
       {"latent", config.any({"moe_latent_size", "routed_expert_hidden_size"}, 0)},
       {"groups", config.any({"n_group", "num_expert_group"}, 1)},
       {"groups_per_token", config.value("topk_group", 1)}});
}

ConfigJson::Entries shapes_of(const ConfigJson& config, const CheckpointLayers& layers) {
  const auto count = [&](Ffn ffn) {
    return static_cast<int>(std::ranges::count(layers, ffn, &CheckpointLayer::ffn));
  };
  const std::string dense_width =
      config.first_of({"intermediate_size_mlp", "dense_intermediate_size", "intermediate_size"});
  ConfigJson::Entries keys = {
      {"model_type", config.made(config.text(config.first_of({"runs_as", "model_type"})))},
      {"context_limit", context_limit_of(config)},
      {"layers", config.made(static_cast<int>(layers.size()))},
      {"dense_layers", config.made(count(Ffn::none) + count(Ffn::dense))},
      {"bare_layers", config.made(count(Ffn::none))},
      // The layers have been sorted by their FFNs, which has then taken them out of their order.
      {"interleaved",
       config.flag(!std::ranges::is_sorted(layers, {}, &CheckpointLayer::mixer_number) &&
                   count(Ffn::experts) > 0)},
      {"dense_width",
       count(Ffn::dense) > 0
           ? config.value(config.find(dense_width) != nullptr ? dense_width : "intermediate_size")
           : config.made(0)},
      {"gated_ffn", config.flag(!config.is_true("plain_ffn"))},
      {"mtp_layers",
       config.any({"num_nextn_predict_layers", "mtp_num_hidden_layers", "num_mtp_modules"}, 0)},
      {"hidden", config.value("hidden_size")},
      {"residual_streams", config.value("hc_mult", 1)},
      {"residual_block", config.value("attn_res_block_size", 0)},
      {"vocabulary", config.value("vocab_size")},
      {"tied_embeddings", config.flag(config.is_true("tie_word_embeddings"))}};
  if (count(Ffn::experts) > 0) keys.emplace_back("experts", experts_of(config));
  return keys;
}

Node vision_of(const ConfigJson& tower) {
  // A gate adds a third matrix to the FFN's two.
  const int width = tower.number(tower.first_of({"vt_intermediate_size", "intermediate_size"}), 0);
  return tower.map(
      {{"layers", tower.any({"depth", "vt_num_hidden_layers", "num_hidden_layers"}, 0)},
       {"hidden", tower.any({"vt_hidden_size", "embed_dim", "hidden_size"}, 0)},
       {"width", tower.made(tower.text("hidden_act") == "silu" ? width / 2 * 3 : width)}});
}

/// Adds to `map` those keys of `other` that it lacks.
void fill_in(Node& map, const Node& other) {
  for (const Node& value : other.children) {
    if (map.find(value.key) == nullptr) map.children.push_back(value);
  }
}

/// NVIDIA's checkpoints say it in a file of its own, and the newer ones in part in both.
Node quantisation_of(const Node& root, const Path& file) {
  Node scheme;
  const ConfigJson config(root, "");
  if (const Node* own = config.find(config.first_of(
          {"text_config.quantization_config", "quantization_config", "compression_config"})))
    scheme = *own;
  const Path beside = checkpoint_files(file).back();
  if (file.stem() != "config" || !std::filesystem::exists(beside)) return scheme;
  const Node other = load_yaml(beside);
  const Node& keys = other.find("quantization") != nullptr ? *other.find("quantization") : other;
  if (scheme.kind != Node::Kind::map) return keys;
  fill_in(scheme, keys);
  return scheme;
}

ConfigJson::Entries formats_of(const ConfigJson& config, const CheckpointLayers& layers,
                               const Node& scheme) {
  if (scheme.kind != Node::Kind::empty)
    return describe_formats(config, layers, config.inner(scheme));
  // Engines serve FP32 checkpoints in 16 bits, and FP16 costs what BF16 does.
  const std::string key = config.first_of({"dtype", "torch_dtype"});
  const std::string type = config.text(key);
  if (!type.empty() && type != "bfloat16" && type != "float16" && type != "float32")
    config.refuse(key, "weights in " + in_quotes(type) + " and no quantization_config");
  return {{"weights", config.made("bf16")}};
}

/// The language model's keys, with those that a multimodal config gives only once for all.
Node language_model_of(const Node& root) {
  const ConfigJson config(root, "");
  const Node* own = config.find(config.first_of({"text_config", "llm_config"}));
  if (own == nullptr) return root;
  Node language = *own;
  for (const char* key : {"model_type", "tie_word_embeddings"}) {
    if (const Node* shared = config.find(key)) fill_in(language, {.children = {*shared}});
  }
  return language;
}

std::string name_of(const Path& file) {
  if (file.stem() != "config") return file.stem();
  const Path folder = resolve_path(file, {}).parent_path();
  if (folder.parent_path().filename() != "snapshots") return folder.filename();
  // Hugging Face's cache has models--OWNER--NAME/snapshots/COMMIT.
  const std::string repository = folder.parent_path().parent_path().filename();
  const std::size_t dashes = repository.rfind("--");
  return dashes == std::string::npos ? repository : repository.substr(dashes + 2);
}

Node describe_config(const Path& file) {
  const Node root = load_yaml(file);  // JSON is YAML, and this reader keeps the lines
  Node language = language_model_of(root);
  const Node* type = language.find("model_type");
  if (type == nullptr || type->text.empty()) {
    throw InputError(
        {file.string()}, "there is no model_type, so this is not a model's config.json",
        "use the file as Hugging Face serves it, or describe the model in a .yaml file");
  }
  const Node* architecture = root.find("architectures.0");
  const std::string title = fmt::format(
      "the architecture {} (model_type {})",
      in_quotes((architecture != nullptr ? architecture : type)->text), in_quotes(type->text));
  const std::optional<Node> implied = implied_keys(type->text);
  // Transformers ties embeddings unless a type says otherwise, and such a type's config says so.
  Node defaults = implied.value_or(parse_yaml("{tie_word_embeddings: true}", {}));
  attribute_to(defaults, language.where);
  fill_in(language, defaults);
  const ConfigJson config(language, title);
  refuse_unmodelled(config);

  const CheckpointLayers layers = layers_of(config);
  const std::string name = name_of(file);
  ConfigJson::Entries keys = shapes_of(config, layers);
  keys.emplace_back("name", config.made(name.empty() ? "config" : name));
  keys.emplace_back("known_type", config.flag(implied.has_value()));
  if (const Node* tower = config.inner(root).find("vision_config"))
    keys.emplace_back("vision", vision_of(config.inner(*tower)));
  for (const auto& entry : describe_attention(config, layers)) keys.push_back(entry);
  for (const auto& entry : formats_of(config, layers, quantisation_of(root, file)))
    keys.push_back(entry);
  if (!implied) refuse_doubtful(config);
  return config.map(keys);
}

}  // namespace

bool is_checkpoint(const Path& path) {
  return file_type(path) == ".json" || std::filesystem::is_directory(path);
}

std::array<Path, 2> checkpoint_files(const Path& path) {
  const Path config = std::filesystem::is_directory(path) ? path / "config.json" : path;
  return {config, config.parent_path() / "hf_quant_config.json"};
}

// Mixed precision may list 20,000 modules, and a command asks for its model again and again.
Node describe_hugging_face_model(const Path& path) {
  static std::map<Path, std::pair<std::string, Node>> described;
  const auto [file, beside] = checkpoint_files(path);
  std::string text = read_file(file, max_yaml_bytes);
  if (file.stem() == "config" && std::filesystem::exists(beside))
    text += read_file(beside, max_yaml_bytes);
  if (const auto known = described.find(file);
      known != described.end() && known->second.first == text)
    return known->second.second;
  return (described[file] = {text, describe_config(file)}).second;
}

}  // namespace epsim
