#include "model/checkpoint/quantisation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "model/checkpoint/module_list.hpp"
#include "model/formats.hpp"

namespace epsim {
namespace {

using enum Precision;

constexpr const char* modelled_formats =
    "epsim models BF16, FP8, NVFP4, MXFP4, INT8 and INT4 weights; use the config.json of such a "
    "checkpoint, with `weights` in the scenario if need be";

/// What a quantised matrix is.
struct Scheme {
  Precision weights = bf16;
  bool is_weight_only = false;
  bool has_block_scales = true;
  int group = 32;
  bool has_zero_points = false;
};

Scheme int4_scheme(const ConfigJson& scheme, const std::string& prefix, bool has_zero_points) {
  constexpr int whole_row = 1 << 20;
  const std::string key = prefix + "group_size";
  const bool has_groups = scheme.find(key) != nullptr && scheme.text(key) != "-1";
  return {.weights = int4,
          .group = has_groups ? scheme.number(key) : whole_row,
          .has_zero_points = has_zero_points};
}

/// One of compressed-tensors' `config_groups`.
Scheme group_scheme(const ConfigJson& group) {
  const int bits = group.number("weights.num_bits");
  const bool is_float = group.text("weights.type") == "float";
  const bool is_weight_only = group.find("input_activations") == nullptr;
  const std::string strategy = group.text("weights.strategy");
  if (bits == 8)
    return {is_float ? fp8 : int8, is_weight_only, strategy == "block" || strategy == "group"};
  if (bits == 4 && !is_float && is_weight_only)
    return int4_scheme(group, "weights.", group.text("weights.symmetric") == "false");
  if (bits == 4 && is_float) {
    const bool is_mx = group.number("weights.group_size", 16) == 32;
    return {is_mx ? mxfp4 : nvfp4, is_weight_only && !is_mx};
  }
  group.refuse("weights",
               fmt::format("{}-bit {} weights{}", bits, is_float ? "float" : "integer",
                           is_weight_only ? "" : " with quantised activations"),
               modelled_formats);
}

/// By the name of its method, which stands at `key`.
Scheme named_scheme(const ConfigJson& scheme, const std::string& key) {
  static const std::map<std::string, Scheme> plain{
      {"mxfp8", {fp8}},
      {"fp8_pb_wo", {fp8}},
      {"fp8_per_channel_per_token", {fp8, false, false}},
      {"nvfp4", {nvfp4}},
      {"nvfp4_awq", {nvfp4}},
      {"w4a16_nvfp4", {nvfp4, true}},
      {"mxfp4", {mxfp4}},
      {"w4a8_mxfp4_fp8", {mxfp4}},
      {"int8", {int8}},
      {"w8a8_int8", {int8}},
      {"w8a8_sq_per_channel", {int8}},
      {"w8a16", {int8, true}}};
  const std::string method = lower_case(scheme.text(key));
  if (plain.contains(method)) return plain.at(method);
  if (method == "fp8" || method == "fbgemm_fp8")
    return {.weights = fp8, .has_block_scales = scheme.find("weight_block_size") != nullptr};
  if (method == "w4a16_awq") return int4_scheme(scheme, "", scheme.is_true("has_zero_point"));
  if (method != "awq" && method != "gptq")
    scheme.refuse(key, "weights quantised by " + in_quotes(method), modelled_formats);
  const int bits = scheme.number(scheme.first_of({"bits", "w_bit"}));
  if (bits != 4 && bits != 8)
    scheme.refuse("bits", fmt::format("{}-bit integer weights", bits), modelled_formats);
  return bits == 8 ? Scheme{int8, true} : int4_scheme(scheme, "", true);
}

/// The scheme of each module.
class Schemes {
 public:
  explicit Schemes(const ConfigJson& scheme)
      : excluded_(scheme, scheme.first_of({"exclude_modules", "ignore", "modules_to_not_convert",
                                           "ignored_layers"})) {
    const std::string key = scheme.first_of({"quant_algo", "quant_method"});
    const std::string method = lower_case(scheme.text(key));
    if (method == "mixed_precision") {
      read_listed_layers(scheme);
    } else if (method == "compressed-tensors") {
      read_groups(scheme);
    } else {
      usual_ = named_scheme(scheme, key);
    }
    // GPTQ's patterns begin with "-:" for modules that it leaves alone.
    for (const Node& rule : scheme.items("dynamic")) {
      if (!rule.key.starts_with("-:"))
        scheme.refuse("dynamic", "GPTQ settings that differ between modules", modelled_formats);
      excluded_.add("re:" + rule.key.substr(2), scheme, "dynamic");
    }
  }

  /// One that has been given to modules by name.
  std::optional<Scheme> named_for(const std::string& module) const {
    for (const auto& [modules, scheme] : named_) {
      if (modules.has(module)) return scheme;
    }
    return std::nullopt;
  }

  Scheme of(const std::string& module) const {
    return excluded_.has(module) ? untouched_ : named_for(module).value_or(usual_);
  }

  /// That of most modules, as far as that can be told without looking at any.
  Scheme typical() const {
    return usual_.weights == bf16 && !named_.empty() ? named_.front().second : usual_;
  }

 private:
  /// ModelOpt lists every module that it has quantised. The others are as it found them.
  void read_listed_layers(const ConfigJson& scheme) {
    const std::string key = "quantized_layers";
    if (scheme.items(key).empty())
      scheme.refuse("quant_algo", "mixed precision with no quantized_layers",
                    "keep its hf_quant_config.json beside it");
    std::map<std::string, std::size_t> places;
    for (const Node& layer : scheme.find(key)->children) {
      const ConfigJson own = scheme.inner(layer);
      const auto [place, is_new] = places.try_emplace(own.text("quant_algo"), named_.size());
      if (is_new) named_.emplace_back(ModuleList(own, "targets"), named_scheme(own, "quant_algo"));
      named_[place->second].first.add(layer.key, scheme, key);
    }
    if (scheme.text("quant_method") == "fp8")
      usual_ = untouched_ = named_scheme(scheme, "quant_method");
  }

  void read_groups(const ConfigJson& scheme) {
    if (!scheme.items("sparsity_config").empty() &&
        scheme.text("sparsity_config.format") != "dense")
      scheme.refuse("sparsity_config", "sparse weights", modelled_formats);
    if (scheme.items("config_groups").empty())
      scheme.refuse("quant_method", "no config_groups", modelled_formats);
    for (const Node& keys : scheme.items("config_groups")) {
      const ConfigJson group = scheme.inner(keys);
      const ModuleList targets(group, "targets");
      if (group.find("targets") == nullptr || targets.has("Linear")) {
        usual_ = group_scheme(group);
      } else {
        named_.emplace_back(targets, group_scheme(group));
      }
    }
  }

  ModuleList excluded_;
  std::vector<std::pair<ModuleList, Scheme>> named_;
  Scheme usual_;
  Scheme untouched_;
};

/// The name of the part's largest matrix in each layer that has the part.
std::vector<std::string> modules_of(const ConfigJson& config, const CheckpointLayers& layers,
                                    WeightPart part) {
  const auto named = [&](const std::string& key, const char* usual) {
    const std::string own = config.text("modules." + key);
    return own.empty() ? usual : own;
  };
  const auto index = static_cast<std::size_t>(part);
  const std::array usual{
      config.find("q_lora_rank") != nullptr ? "self_attn.q_b_proj" : "self_attn.q_proj",
      "self_attn.o_proj",
      "linear_attn.in_proj_qkv",
      "mlp.down_proj",
      "mlp.shared_experts.down_proj",
      "mlp.experts.0.down_proj",
      "lm_head"};
  const std::string module = named(weight_part_names[index], usual[index]);
  if (part == WeightPart::head) return {module};
  const bool is_ffn = part >= WeightPart::dense_ffn;
  const auto ffn =
      part == WeightPart::dense_ffn ? CheckpointLayer::Ffn::dense : CheckpointLayer::Ffn::experts;
  std::vector<std::string> modules;
  for (const CheckpointLayer& layer : layers) {
    const bool is_recurrent = layer.mixer == CheckpointLayer::Mixer::recurrent;
    if (is_ffn ? layer.ffn != ffn : is_recurrent != (part == WeightPart::linear_attention))
      continue;
    modules.push_back(fmt::format("{}.{}.{}", named("layers", "model.layers"),
                                  is_ffn ? layer.ffn_number : layer.mixer_number, module));
  }
  return modules;
}

/// A part runs in the format of most of its layers, and takes the memory that they all do.
struct PartScheme {
  Scheme commonest;
  std::optional<double> mean_size;  // if they differ
};

PartScheme summed_up(const std::vector<Scheme>& layers) {
  const auto share = [&](const Scheme& one) {
    return std::ranges::count(layers, one.weights, &Scheme::weights);
  };
  PartScheme part{*std::ranges::max_element(layers, {}, share)};
  if (share(part.commonest) == std::ssize(layers)) return part;
  double size = 0;
  for (const Scheme& layer : layers) {
    const WeightFormats alone{.weights = layer.weights,
                              .int4_group = layer.group,
                              .int4_zero_points = layer.has_zero_points};
    size += alone.of(WeightPart::experts).weight_size.value;
  }
  part.mean_size = size / static_cast<double>(layers.size());
  return part;
}

std::map<WeightPart, PartScheme> parts_of(const ConfigJson& config, const CheckpointLayers& layers,
                                          const Schemes& schemes) {
  // DeepSeek-V4 states the format of everything but its experts as the checkpoint's.
  const std::string experts = config.text("expert_dtype");
  if (!experts.empty() && experts != "fp4" && experts != "fp8")
    config.refuse("expert_dtype", "experts in " + in_quotes(experts), modelled_formats);
  std::map<WeightPart, PartScheme> parts;
  for (std::size_t index = 0; index < weight_part_names.size(); ++index) {
    const auto part = static_cast<WeightPart>(index);
    std::vector<Scheme> found;
    for (const std::string& module : modules_of(config, layers, part)) {
      // No tool quantises the head unless it says so.
      found.push_back(part == WeightPart::head ? schemes.named_for(module).value_or(Scheme{})
                      : part == WeightPart::experts && experts == "fp4"
                          ? schemes.named_for(module).value_or(Scheme{mxfp4})
                          : schemes.of(module));
    }
    if (!found.empty()) parts[part] = summed_up(found);
  }
  return parts;
}

/// ModelOpt names the format, and compressed-tensors gives its bits.
std::string kv_cache_of(const ConfigJson& scheme) {
  const std::string key = scheme.first_of({"kv_cache_scheme", "kv_cache_quant_algo"});
  if (scheme.find(key) == nullptr) return "bf16";
  const bool is_nvfp4 =
      lower_case(scheme.text(key)) == "nvfp4" || scheme.text(key + ".num_bits") == "4";
  return is_nvfp4 ? "nvfp4" : lower_case(scheme.text(key)) == "none" ? "bf16" : "fp8";
}

}  // namespace

ConfigJson::Entries describe_formats(const ConfigJson& config, const CheckpointLayers& layers,
                                     const ConfigJson& scheme) {
  const Schemes schemes(scheme);
  const std::map<WeightPart, PartScheme> parts = parts_of(config, layers, schemes);
  // The checkpoint goes by the format of its largest quantised part, which comes last.
  Scheme main = schemes.typical();
  bool has_block_scales = true;
  for (const auto& [part, own] : parts) {
    if (part == WeightPart::head || own.commonest.weights == bf16) continue;
    main = own.commonest;
    if (main.weights == fp8) has_block_scales = main.has_block_scales;
  }
  ConfigJson::Entries differing{{"kv_cache", config.made(kv_cache_of(scheme))}};
  ConfigJson::Entries sizes;
  for (const auto& [part, own] : parts) {
    const char* const name = weight_part_names[static_cast<std::size_t>(part)];
    if (own.commonest.weights != (part == WeightPart::head ? bf16 : main.weights))
      differing.emplace_back(name, config.made(format_of(own.commonest.weights).name));
    if (own.mean_size) sizes.emplace_back(name, config.made(fmt::to_string(*own.mean_size)));
  }
  differing.emplace_back("weight_bytes", config.map(sizes));
  const char* const weights = format_of(main.weights).name;
  return {{"weights", config.made(weights)},
          {"activations", config.made(main.is_weight_only ? "bf16" : "auto")},
          {"formats", config.map({{weights, config.map(differing)}})},
          {"fp8_scales", config.made(has_block_scales ? "block" : "tensor")},
          {"int4_group", config.made(main.group)},
          {"int4_zero_points", config.flag(main.has_zero_points)}};
}

}  // namespace epsim
