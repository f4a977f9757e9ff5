#include "model/checkpoint/quantisation.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <regex>

#include "core/text.hpp"
#include "model/checkpoint/layer_kinds.hpp"
#include "model/formats.hpp"

namespace epsim {
namespace {

constexpr const char* modelled_formats =
    "epsim models BF16, FP8, NVFP4, MXFP4 and INT4 weights; use the config.json of such a "
    "checkpoint, with `weights` in the scenario if need be";

/// What the quantised matrices of a checkpoint are.
struct Scheme {
  std::string weights;
  bool is_weight_only = false;
  bool has_block_scales = true;
  int group = 32;
  bool has_zero_points = false;
};

Scheme int4_scheme(const ConfigJson& scheme, const std::string& prefix, bool has_zero_points) {
  constexpr int whole_row = 1 << 20;
  const std::string key = prefix + "group_size";
  const bool has_groups = scheme.find(key) != nullptr && scheme.text(key) != "-1";
  return {.weights = "int4",
          .group = has_groups ? scheme.number(key) : whole_row,
          .has_zero_points = has_zero_points};
}

Scheme compressed_tensors_scheme(const ConfigJson& scheme) {
  const std::vector<Node> groups = scheme.items("config_groups");
  if (groups.size() != 1)
    scheme.refuse("config_groups", "several groups of quantised layers", modelled_formats);
  if (!scheme.items("sparsity_config").empty())
    scheme.refuse("sparsity_config", "sparse weights", modelled_formats);
  const ConfigJson group = scheme.inner(groups.front());
  const int bits = group.number("weights.num_bits");
  const bool is_float = group.text("weights.type") == "float";
  const bool is_weight_only = group.find("input_activations") == nullptr;
  if (bits == 4 && !is_float && is_weight_only)
    return int4_scheme(group, "weights.", group.text("weights.symmetric") == "false");
  if (bits == 8 && is_float)
    return {"fp8", is_weight_only, group.text("weights.strategy") == "block"};
  if (bits == 4 && is_float) {
    const bool is_mx = group.number("weights.group_size", 16) == 32;
    return {is_mx ? "mxfp4" : "nvfp4", is_weight_only && !is_mx};
  }
  group.refuse("weights",
               fmt::format("{}-bit {} weights{}", bits, is_float ? "float" : "integer",
                           is_weight_only ? "" : " with quantised activations"),
               modelled_formats);
}

Scheme scheme_of(const ConfigJson& scheme) {
  const std::string method =
      lower_case(scheme.text(scheme.first_of({"quant_algo", "quant_method"})));
  if (method == "fp8" || method == "fbgemm_fp8")
    return {.weights = "fp8", .has_block_scales = scheme.find("weight_block_size") != nullptr};
  if (method == "nvfp4" || method == "mxfp4") return {method};
  if (method == "compressed-tensors") return compressed_tensors_scheme(scheme);
  if (method != "awq" && method != "gptq") {
    scheme.refuse(scheme.first_of({"quant_algo", "quant_method"}),
                  "weights quantised by " + in_quotes(method), modelled_formats);
  }
  if (const int bits = scheme.number(scheme.first_of({"bits", "w_bit"})); bits != 4)
    scheme.refuse("bits", fmt::format("{}-bit integer weights", bits), modelled_formats);
  return int4_scheme(scheme, "", true);
}

/// Nothing if the pattern is malformed, or could take very long to match. A counted repeat such as
/// {9} copies what it repeats, and a lookahead starts a match of its own at every letter, so nested
/// ones multiply.
std::optional<std::regex> quick_expression(const std::string& pattern) {
  constexpr double most_copies = 256;
  constexpr double lookahead_copies = 6;
  double copies = 1;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::string_view rest = std::string_view(pattern).substr(at);
    if (rest.starts_with("(?=") || rest.starts_with("(?!")) copies *= lookahead_copies;
    if (rest[0] != '{') continue;
    double count = 1;
    for (const std::string& bound : split(rest.substr(1, rest.find('}') - 1), ','))
      count = std::max(count, parse_number(bound).value_or(1));
    copies *= count;
  }
  if (copies > most_copies) return std::nullopt;
  try {
    // libstdc++ otherwise backtracks, and never finishes with a pattern such as (.*)*x.
    return std::regex(pattern, std::regex::ECMAScript | std::regex_constants::__polynomial);
  } catch (const std::regex_error&) {
    return std::nullopt;
  }
}

/// The modules that a checkpoint leaves unquantised. Its tools name them by a regular expression, a
/// glob, or whole parts of the dotted name.
class Exclusions {
 public:
  explicit Exclusions(const ConfigJson& scheme)
      : key_(scheme.first_of(
            {"exclude_modules", "ignore", "modules_to_not_convert", "ignored_layers"})) {
    constexpr std::size_t longest = 200;
    for (const Node& item : scheme.items(key_)) {
      if (item.text.size() > longest)
        scheme.refuse(key_, "a very long name of a module", "shorten it to 200 characters");
      if (!item.text.starts_with("re:")) {
        // A multimodal checkpoint puts its language model under one more name.
        std::string name = item.text;
        if (const auto at = name.find("language_model."); at != std::string::npos)
          name.erase(at, std::string_view("language_model.").size());
        (name.find('*') != std::string::npos ? globs_ : names_).push_back("." + name + ".");
        continue;
      }
      std::optional<std::regex> expression = quick_expression(item.text.substr(3));
      if (!expression)
        scheme.refuse(key_, "the pattern " + in_quotes(item.text), "list the modules by name");
      expressions_.push_back(std::move(*expression));
    }
  }

  const std::string& key() const { return key_; }

  bool has(const std::string& module) const {
    const std::string dotted = "." + module + ".";
    const auto any = [](const auto& list, const auto& matches) {
      return std::any_of(list.begin(), list.end(), matches);
    };
    return any(names_, [&](const auto& name) { return dotted.find(name) != std::string::npos; }) ||
           any(globs_,
               [&](const auto& glob) {
                 return fnmatch((glob + "*").c_str(), dotted.c_str(), 0) == 0;
               }) ||
           any(expressions_, [&](const auto& expression) {
             return std::regex_search(module, expression, std::regex_constants::match_continuous);
           });
  }

 private:
  std::string key_;
  std::vector<std::string> names_;
  std::vector<std::string> globs_;
  std::vector<std::regex> expressions_;
};

/// The name of the part's largest matrix in a layer, or nothing if the layer has no such part.
std::string module_of(const ConfigJson& config, WeightPart part, int layer) {
  const std::string type = config.text("model_type");
  const bool has_experts = config.find("num_experts_per_tok") != nullptr &&
                           layer >= config.number("first_k_dense_replace", 0);
  const bool is_linear = is_linear_layer(config, layer);
  switch (part) {
    case WeightPart::attention:
      if (is_linear) return "";
      return config.find("q_lora_rank") != nullptr ? "self_attn.q_b_proj" : "self_attn.q_proj";
    case WeightPart::attention_output:
      return is_linear ? "" : "self_attn.o_proj";
    case WeightPart::linear_attention:
      return is_linear ? "linear_attn.in_proj_qkv" : "";
    case WeightPart::dense_ffn:
      return has_experts ? "" : "mlp.down_proj";
    case WeightPart::shared_experts:
      if (!has_experts) return "";
      if (config.number("n_shared_experts", 0) > 0) return "mlp.shared_experts.down_proj";
      return config.number("shared_expert_intermediate_size", 0) > 0 ? "mlp.shared_expert.down_proj"
                                                                     : "";
    default:
      if (!has_experts) return "";
      return type == "minimax_m2" ? "block_sparse_moe.experts.0.w2" : "mlp.experts.0.down_proj";
  }
}

ConfigJson::Entries unquantised_parts(const ConfigJson& config, const ConfigJson& scheme) {
  const Exclusions exclusions(scheme);
  ConfigJson::Entries parts;
  for (std::size_t part = 0; part < weight_part_names.size(); ++part) {
    int present = 0;
    int excluded = 0;
    for (int layer = 0; layer < config.number("num_hidden_layers"); ++layer) {
      const std::string module = module_of(config, static_cast<WeightPart>(part), layer);
      if (module.empty()) continue;
      ++present;
      excluded += exclusions.has(fmt::format("model.layers.{}.{}", layer, module)) ? 1 : 0;
    }
    if (excluded == 0) continue;
    if (excluded < present) {
      scheme.refuse(exclusions.key(),
                    fmt::format("its {} quantised in only {} of {} layers", weight_part_names[part],
                                present - excluded, present),
                    "list all of those layers or none");
    }
    parts.emplace_back(weight_part_names[part], config.made("bf16"));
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

ConfigJson::Entries describe_formats(const ConfigJson& config, const ConfigJson& scheme) {
  Scheme read = scheme_of(scheme);
  ConfigJson::Entries parts = unquantised_parts(config, scheme);
  // DeepSeek-V4 states the format of everything but its experts as the checkpoint's.
  if (const std::string experts = config.text("expert_dtype"); experts == "fp4") {
    if (read.weights != "fp8") config.refuse("expert_dtype", "two 4-bit formats", modelled_formats);
    for (const char* part : {"attention", "attention_output", "shared_experts"}) {
      if (config.map(parts).find(part) == nullptr) parts.emplace_back(part, config.made("fp8"));
    }
    read.weights = "mxfp4";
  } else if (!experts.empty() && experts != read.weights) {
    config.refuse("expert_dtype", "experts in " + in_quotes(experts), modelled_formats);
  }
  parts.emplace_back("kv_cache", config.made(kv_cache_of(scheme)));
  return {{"weights", config.made(read.weights)},
          {"activations", config.made(read.is_weight_only ? "bf16" : "auto")},
          {"formats", config.map({{read.weights, config.map(parts)}})},
          {"fp8_scales", config.made(read.has_block_scales ? "block" : "tensor")},
          {"int4_group", config.made(read.group)},
          {"int4_zero_points", config.made(read.has_zero_points ? "true" : "false")}};
}

}  // namespace epsim
