#include "model/checkpoint/hugging_face.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "config/values.hpp"
#include "config/yaml.hpp"
#include "core/text.hpp"
#include "model/checkpoint/layer_kinds.hpp"
#include "model/checkpoint/quantisation.hpp"

namespace epsim {
namespace {

// Other types are refused, since one may have the same keys and yet compute something else.
const std::vector<std::string> modelled_types{"llama",
                                              "qwen2",
                                              "qwen3",
                                              "qwen3_moe",
                                              "qwen3_vl_moe_text",
                                              "qwen3_5_moe_text",
                                              "deepseek_v2",
                                              "deepseek_v3",
                                              "kimi_k2",
                                              "deepseek_v32",
                                              "deepseek_v4",
                                              "glm_moe_dsa",
                                              "minimax_m2",
                                              "gpt_oss"};

void refuse_unmodelled(const ConfigJson& config) {
  for (const auto& [key, feature] :
       {std::pair{"linear_attn_config", "Kimi's delta attention"},
        {"sparse_attention_config", "block-sparse attention"},
        {"attention_chunk_size", "chunked attention"},
        {"index_topk_freq", "layers that reuse another's index"},
        {"mlp_only_layers.0", "dense layers between its MoE layers"}}) {
    if (config.find(key) != nullptr) config.refuse(key, feature);
  }
  if (std::count(modelled_types.begin(), modelled_types.end(), config.text("model_type")) == 0) {
    config.refuse("model_type", "a type that epsim does not know",
                  fmt::format("it reads {}; describe any other in a .yaml file (docs/models.md)",
                              fmt::join(modelled_types, ", ")));
  }
  if (config.is_true("use_sliding_window") && config.find("layer_types") == nullptr)
    config.refuse("use_sliding_window", "sliding-window attention without layer_types");
  for (const char* key : {"moe_layer_freq", "decoder_sparse_step"}) {
    if (config.number(key, 1) != 1) config.refuse(key, "dense layers between its MoE layers");
  }
  for (const Node& type : config.items("attn_type_list")) {
    if (type.text != "1") config.refuse("attn_type_list", "lightning attention");
  }
}

/// The context limit as vLLM and SGLang derive it: RoPE scaling stretches the trained length.
Node context_limit_of(const ConfigJson& config) {
  Node stated = config.value("max_position_embeddings");
  const std::string rope = config.first_of({"rope_scaling", "rope_parameters"}) + ".";
  const std::string type = config.text(config.first_of({rope + "rope_type", rope + "type"}));
  const Node* factor = config.find(rope + "factor");
  if (factor == nullptr || (type != "yarn" && type != "linear" && type != "dynamic")) return stated;
  const int length = config.number("max_position_embeddings");
  double stretch = 1;
  values::number(0, 1e4).read(*factor, rope + "factor", stretch);
  const int original =
      type == "yarn" ? config.number(rope + "original_max_position_embeddings", length) : length;
  return config.made(static_cast<int>(std::clamp<double>(stretch * original, length, 1 << 27)));
}

Node experts_of(const ConfigJson& config) {
  const std::string width = config.first_of({"moe_intermediate_size", "intermediate_size"});
  const std::string shared =
      config.first_of({"shared_expert_intermediate_size", "shared_intermediate_size"});
  const int each = std::max(1, config.number(width));
  if (config.number(shared, 0) % each != 0)
    config.refuse(shared, "a shared expert that is not a whole number of routed ones wide");
  return config.map({{"routed", config.value(config.first_of(
                                    {"n_routed_experts", "num_experts", "num_local_experts"}))},
                     {"per_token", config.value("num_experts_per_tok")},
                     {"width", config.value(width)},
                     {"shared", config.value("n_shared_experts", config.number(shared, 0) / each)},
                     {"groups", config.value("n_group", 1)},
                     {"groups_per_token", config.value("topk_group", 1)}});
}

ConfigJson::Entries shapes_of(const ConfigJson& config) {
  const std::string type = config.text("model_type");
  const bool is_dense = type == "llama" || type == "qwen2" || type == "qwen3";
  const bool has_dense = is_dense || config.number("first_k_dense_replace", 0) > 0;
  ConfigJson::Entries keys = {
      // Engines run Kimi K2 on DeepSeek-V3's code.
      {"model_type", config.made(type == "kimi_k2" ? "deepseek_v3" : type)},
      {"context_limit", context_limit_of(config)},
      {"layers", config.value("num_hidden_layers")},
      {"dense_layers", config.value(is_dense ? "num_hidden_layers" : "first_k_dense_replace", 0)},
      {"dense_width", has_dense ? config.value("intermediate_size") : config.made(0)},
      {"mtp_layers", config.value(config.first_of({"num_nextn_predict_layers",
                                                   "mtp_num_hidden_layers", "num_mtp_modules"}),
                                  0)},
      {"hidden", config.value("hidden_size")},
      {"residual_streams", config.value("hc_mult", 1)},
      {"vocabulary", config.value("vocab_size")},
      {"tied_embeddings", config.made(config.is_true("tie_word_embeddings") ? "true" : "false")}};
  if (!is_dense) keys.emplace_back("experts", experts_of(config));
  return keys;
}

Node vision_of(const ConfigJson& tower) {
  const auto any = [&](const std::vector<std::string>& keys) {
    return tower.value(tower.first_of(keys), 0);
  };
  return tower.map({{"layers", any({"depth", "vt_num_hidden_layers", "num_hidden_layers"})},
                    {"hidden", any({"vt_hidden_size", "hidden_size"})},
                    {"width", any({"vt_intermediate_size", "intermediate_size"})}});
}

std::optional<Node> quantisation_of(const Node& root, const Path& file) {
  for (const char* key : {"text_config.quantization_config", "quantization_config"}) {
    if (const Node* scheme = ConfigJson(root, "").find(key)) return *scheme;
  }
  const Path beside = checkpoint_files(file).back();
  if (file.stem() != "config" || !std::filesystem::exists(beside)) return {};
  const Node other = load_yaml(beside);
  const Node* scheme = other.find("quantization");
  return scheme != nullptr ? *scheme : other;
}

ConfigJson::Entries formats_of(const ConfigJson& config, const std::optional<Node>& scheme) {
  if (scheme) return describe_formats(config, config.inner(*scheme));
  // Engines serve FP32 checkpoints in 16 bits, and FP16 costs what BF16 does.
  const std::string key = config.first_of({"dtype", "torch_dtype"});
  const std::string type = config.text(key);
  if (!type.empty() && type != "bfloat16" && type != "float16" && type != "float32")
    config.refuse(key, "weights in " + in_quotes(type) + " and no quantization_config");
  return {{"weights", config.made("bf16")}};
}

}  // namespace

bool is_checkpoint(const Path& path) {
  return file_type(path) == ".json" || std::filesystem::is_directory(path);
}

std::array<Path, 2> checkpoint_files(const Path& path) {
  const Path config = std::filesystem::is_directory(path) ? path / "config.json" : path;
  return {config, config.parent_path() / "hf_quant_config.json"};
}

Node describe_hugging_face_model(const Path& path) {
  const Path file = checkpoint_files(path).front();
  const Node root = load_yaml(file);  // JSON is YAML, and this reader keeps the lines
  const Node& language = root.find("text_config") != nullptr ? *root.find("text_config") : root;
  const Node* type = language.find("model_type");
  if (type == nullptr || type->text.empty()) {
    throw InputError(
        {file.string()}, "there is no model_type, so this is not a model's config.json",
        "use the file as Hugging Face serves it, or describe the model in a .yaml file");
  }
  const Node* architecture = root.find("architectures.0");
  const ConfigJson config(
      language, fmt::format("the architecture {} (model_type {})",
                            in_quotes((architecture != nullptr ? architecture : type)->text),
                            in_quotes(type->text)));
  refuse_unmodelled(config);

  const Path name =
      file.stem() == "config" ? resolve_path(file, {}).parent_path().filename() : file.stem();
  ConfigJson::Entries keys = shapes_of(config);
  keys.emplace_back("name", config.made(name.empty() ? "config" : name.string()));
  if (const Node* tower = config.inner(root).find("vision_config"))
    keys.emplace_back("vision", vision_of(config.inner(*tower)));
  for (const auto& entry : describe_attention(config)) keys.push_back(entry);
  for (const auto& entry : formats_of(config, quantisation_of(root, file))) keys.push_back(entry);
  return config.map(keys);
}

}  // namespace epsim
