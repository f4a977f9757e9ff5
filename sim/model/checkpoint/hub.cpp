#include "model/checkpoint/hub.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cstdlib>
#include <map>
#include <regex>

#include "config/values.hpp"
#include "core/text.hpp"
#include "model/model.hpp"

namespace epsim {
namespace {

using enum Precision;

struct PublishedCheckpoint {
  const char* repository;
  const char* model;
  Precision weights;
};

// The first of a model and a format is the one to launch. The others have the same shapes.
constexpr auto published_checkpoints = std::to_array<PublishedCheckpoint>({
    {"deepseek-ai/DeepSeek-V3", "deepseek-v3", fp8},
    {"deepseek-ai/DeepSeek-V3.1", "deepseek-v3", fp8},
    {"deepseek-ai/DeepSeek-R1", "deepseek-r1", fp8},
    {"nvidia/DeepSeek-R1-0528-FP4", "deepseek-r1", nvfp4},
    {"deepseek-ai/DeepSeek-V3.2", "deepseek-v3.2", fp8},
    {"deepseek-ai/DeepSeek-V4-Flash", "deepseek-v4-flash", mxfp4},
    {"deepseek-ai/DeepSeek-V4-Pro", "deepseek-v4-pro", mxfp4},
    {"google/gemma-3-27b-it", "gemma-3-27b", bf16},
    {"google/gemma-4-31B-it", "gemma-4-31b", bf16},
    {"google/gemma-4-26B-A4B-it", "gemma-4-26b-a4b", bf16},
    {"zai-org/GLM-5", "glm-5", bf16},
    {"zai-org/GLM-5-FP8", "glm-5", fp8},
    {"zai-org/GLM-5.1", "glm-5", bf16},
    {"zai-org/GLM-5.2", "glm-5.2", bf16},
    {"zai-org/GLM-5.2-FP8", "glm-5.2", fp8},
    {"zai-org/GLM-4.5", "glm-4.5", bf16},
    {"zai-org/GLM-4.7", "glm-4.7", bf16},
    {"zai-org/GLM-4.7-FP8", "glm-4.7", fp8},
    {"zai-org/GLM-4.6", "glm-4.7", bf16},
    {"openai/gpt-oss-120b", "gpt-oss-120b", mxfp4},
    {"openai/gpt-oss-20b", "gpt-oss-20b", mxfp4},
    {"ibm-granite/granite-3.3-8b-instruct", "granite-3.3-8b", bf16},
    {"moonshotai/Kimi-K2-Instruct", "kimi-k2", fp8},
    {"moonshotai/Kimi-K2-Instruct-0905", "kimi-k2-0905", fp8},
    {"moonshotai/Kimi-K2-Thinking", "kimi-k2-thinking", int4},
    {"moonshotai/Kimi-K2.5", "kimi-k2.5", int4},
    {"moonshotai/Kimi-K2.6", "kimi-k2.5", int4},
    {"moonshotai/Kimi-K2.7-Code", "kimi-k2.5", int4},
    {"moonshotai/Kimi-K3", "kimi-k3", mxfp4},
    {"meta-llama/Llama-3.3-70B-Instruct", "llama-3.3-70b", bf16},
    {"nvidia/Llama-3.3-70B-Instruct-FP8", "llama-3.3-70b", fp8},
    {"meta-llama/Llama-3.1-70B", "llama-3.3-70b", bf16},
    {"meta-llama/Llama-3.1-8B-Instruct", "llama-3.1-8b", bf16},
    {"nvidia/Llama-3.1-8B-Instruct-FP8", "llama-3.1-8b", fp8},
    {"meta-llama/Llama-3.1-405B-Instruct", "llama-3.1-405b", bf16},
    {"meta-llama/Meta-Llama-3-8B-Instruct", "llama-3-8b", bf16},
    {"meta-llama/Llama-3.2-1B-Instruct", "llama-3.2-1b", bf16},
    {"meta-llama/Llama-3.2-3B-Instruct", "llama-3.2-3b", bf16},
    {"meta-llama/Llama-4-Scout-17B-16E-Instruct", "llama-4-scout", bf16},
    {"meta-llama/Llama-4-Maverick-17B-128E-Instruct", "llama-4-maverick", bf16},
    {"meta-llama/Llama-4-Maverick-17B-128E-Instruct-FP8", "llama-4-maverick", fp8},
    {"MiniMaxAI/MiniMax-M2.5", "minimax-m2.5", fp8},
    {"MiniMaxAI/MiniMax-M2", "minimax-m2.5", fp8},
    {"MiniMaxAI/MiniMax-M2.1", "minimax-m2.5", fp8},
    {"MiniMaxAI/MiniMax-M2.7", "minimax-m2.7", fp8},
    {"MiniMaxAI/MiniMax-M3", "minimax-m3", bf16},
    {"mistralai/Mistral-7B-Instruct-v0.3", "mistral-7b", bf16},
    {"mistralai/Mistral-Nemo-Instruct-2407", "mistral-nemo", bf16},
    {"mistralai/Mixtral-8x7B-Instruct-v0.1", "mixtral-8x7b", bf16},
    {"mistralai/Mixtral-8x22B-Instruct-v0.1", "mixtral-8x22b", bf16},
    {"nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16", "nemotron-3-nano", bf16},
    {"nvidia/NVIDIA-Nemotron-3-Super-120B-A12B-BF16", "nemotron-3-super", bf16},
    {"nvidia/NVIDIA-Nemotron-3-Super-120B-A12B-FP8", "nemotron-3-super", fp8},
    {"microsoft/phi-4", "phi-4", bf16},
    {"Qwen/Qwen3-235B-A22B", "qwen3-235b", bf16},
    {"Qwen/Qwen3-235B-A22B-FP8", "qwen3-235b", fp8},
    {"Qwen/Qwen3-235B-A22B-Instruct-2507", "qwen3-235b-2507", bf16},
    {"Qwen/Qwen3-235B-A22B-Instruct-2507-FP8", "qwen3-235b-2507", fp8},
    {"Qwen/Qwen3-235B-A22B-Thinking-2507", "qwen3-235b-2507", bf16},
    {"Qwen/Qwen3.5-397B-A17B", "qwen3.5-397b", bf16},
    {"Qwen/Qwen3.5-397B-A17B-FP8", "qwen3.5-397b", fp8},
    {"Qwen/Qwen2.5-7B-Instruct", "qwen2.5-7b", bf16},
    {"Qwen/Qwen2.5-72B-Instruct", "qwen2.5-72b", bf16},
    {"Qwen/Qwen2.5-VL-7B-Instruct", "qwen2.5-vl-7b", bf16},
    {"Qwen/Qwen2.5-VL-72B-Instruct", "qwen2.5-vl-72b", bf16},
    {"Qwen/Qwen3-0.6B", "qwen3-0.6b", bf16},
    {"Qwen/Qwen3-1.7B", "qwen3-1.7b", bf16},
    {"Qwen/Qwen3-4B", "qwen3-4b", bf16},
    {"Qwen/Qwen3-4B-Instruct-2507", "qwen3-4b-2507", bf16},
    {"Qwen/Qwen3-4B-Thinking-2507", "qwen3-4b-2507", bf16},
    {"Qwen/Qwen3-8B", "qwen3-8b", bf16},
    {"Qwen/Qwen3-8B-FP8", "qwen3-8b", fp8},
    {"Qwen/Qwen3-14B", "qwen3-14b", bf16},
    {"Qwen/Qwen3-14B-FP8", "qwen3-14b", fp8},
    {"Qwen/Qwen3-32B", "qwen3-32b", bf16},
    {"Qwen/Qwen3-32B-FP8", "qwen3-32b", fp8},
    {"Qwen/Qwen3-30B-A3B", "qwen3-30b-a3b", bf16},
    {"Qwen/Qwen3-30B-A3B-FP8", "qwen3-30b-a3b", fp8},
    {"Qwen/Qwen3-30B-A3B-Instruct-2507", "qwen3-30b-a3b-2507", bf16},
    {"Qwen/Qwen3-30B-A3B-Thinking-2507", "qwen3-30b-a3b-2507", bf16},
    {"Qwen/Qwen3-Coder-30B-A3B-Instruct", "qwen3-30b-a3b-2507", bf16},
    {"Qwen/Qwen3-Coder-480B-A35B-Instruct", "qwen3-coder-480b", bf16},
    {"Qwen/Qwen3-Coder-480B-A35B-Instruct-FP8", "qwen3-coder-480b", fp8},
    {"Qwen/Qwen3-Next-80B-A3B-Instruct", "qwen3-next-80b", bf16},
    {"Qwen/Qwen3-VL-8B-Instruct", "qwen3-vl-8b", bf16},
    {"Qwen/Qwen3-VL-32B-Instruct", "qwen3-vl-32b", bf16},
    {"Qwen/Qwen3-VL-30B-A3B-Instruct", "qwen3-vl-30b-a3b", bf16},
    {"Qwen/Qwen3-VL-235B-A22B-Instruct", "qwen3-vl-235b", bf16},
    {"Qwen/Qwen3.5-9B", "qwen3.5-9b", bf16},
    {"Qwen/Qwen3.5-27B", "qwen3.5-27b", bf16},
    {"Qwen/Qwen3.6-27B", "qwen3.5-27b", bf16},
    {"Qwen/Qwen3.5-35B-A3B", "qwen3.5-35b-a3b", bf16},
    {"Qwen/Qwen3.6-35B-A3B", "qwen3.5-35b-a3b", bf16},
    {"Qwen/Qwen3.5-122B-A10B", "qwen3.5-122b", bf16},
});

/// A name without the words that say nothing of its shapes, and the format that it mentions.
struct Name {
  std::vector<std::string> words;
  std::optional<Precision> weights;
  bool is_weight_only = false;
};

Name read_name(const std::string& text) {
  static const std::map<std::string, Precision> formats = {
      {"bf16", bf16},   {"fp8", fp8},   {"mxfp8", fp8}, {"nvfp4", nvfp4}, {"fp4", nvfp4},
      {"mxfp4", mxfp4}, {"int4", int4}, {"4bit", int4}, {"int8", int8}};
  // These stand for a format only where none is named.
  static const std::map<std::string, Precision> methods = {{"awq", int4},   {"gptq", int4},
                                                           {"w4a16", int4}, {"w4afp8", int4},
                                                           {"w8a8", int8},  {"w8a16", int8}};
  constexpr std::array idle{"",   "meta",     "nvidia",   "instruct", "it",    "chat",      "base",
                            "hf", "terminus", "speciale", "dynamic",  "block", "quantized", "exp"};
  Name name;
  const std::string plain = boost::replace_all_copy(lower_case(text), "quantized.", "");
  bool has_wide_activations = false;
  for (const std::string& word : split(boost::replace_all_copy(plain, "_", "-"), '-')) {
    // V2 marks a second quantisation after a format, and is otherwise another model.
    const bool is_idle = std::ranges::count(idle, word) > 0 || (word == "v2" && name.weights);
    has_wide_activations |= word == "gptq" || word.ends_with("a16");
    if (formats.contains(word)) {
      name.weights = formats.at(word);
    } else if (methods.contains(word)) {
      name.weights = name.weights.value_or(methods.at(word));
    } else if (!is_idle) {
      name.words.push_back(word);
    }
  }
  name.is_weight_only = has_wide_activations && name.weights != int4;
  return name;
}

/// Any word beyond a known name, but for a date or "thinking", may mean other shapes, as in
/// DeepSeek-R1-Distill-Llama-70B.
bool goes_by(const Name& name, const Name& known) {
  const auto [rest, missing] = std::ranges::mismatch(name.words, known.words);
  return missing == known.words.end() &&
         std::all_of(rest, name.words.end(), [](const std::string& word) {
           return word == "thinking" ||
                  (word.size() == 4 && word.find_first_not_of("0123456789") == std::string::npos);
         });
}

std::optional<ModelChoice> builtin_named(const std::string& text) {
  const Name name = read_name(text);
  // The longest name that fits, since a later version may differ from the first in its context.
  std::optional<ModelChoice> found;
  std::size_t matched = 0;
  const auto match = [&](const Name& known, const std::string& model,
                         std::optional<Precision> weights) {
    if (known.words.size() <= matched || !goes_by(name, known)) return;
    found = {find_builtin_or_file(model_folder, model), name.weights ? name.weights : weights,
             name.is_weight_only};
    matched = known.words.size();
  };
  for (const auto& [repository, model, weights] : published_checkpoints) {
    const Name known = read_name(Path(repository).filename());
    if (name.weights || !known.weights || weights == bf16) match(known, model, weights);
  }
  for (const std::string& model : builtin_names(model_folder))
    match(read_name(model), model, std::nullopt);
  return found;
}

bool is_repository(const std::string& name) {
  static const std::regex owner_and_name(R"(\w[\w.-]*/\w[\w.-]*)");
  constexpr std::size_t longest = 200;
  return name.size() <= longest && std::regex_match(name, owner_and_name);
}

/// As huggingface_hub finds it.
std::optional<Path> cache_folder() {
  for (const auto& [variable, below] : {std::pair{"HF_HUB_CACHE", ""},
                                        {"HUGGINGFACE_HUB_CACHE", ""},
                                        {"HF_HOME", "hub"},
                                        {"XDG_CACHE_HOME", "huggingface/hub"},
                                        {"HOME", ".cache/huggingface/hub"}}) {
    if (const char* folder = std::getenv(variable); folder != nullptr && *folder != '\0')
      return Path(folder) / below;
  }
  return std::nullopt;
}

std::optional<Path> cached_snapshot(const std::string& name) {
  const std::optional<Path> cache = cache_folder();
  if (!cache || !is_repository(name)) return std::nullopt;
  const Path repository = *cache / ("models--" + boost::replace_all_copy(name, "/", "--"));
  std::error_code counts_as_absent;
  if (!is_regular_file(repository / "refs/main", counts_as_absent)) return std::nullopt;
  const Path snapshot =
      repository / "snapshots" / trimmed(read_file(repository / "refs/main", 1024));
  if (!is_regular_file(snapshot / "config.json", counts_as_absent)) return std::nullopt;
  return resolve_path(snapshot, {});
}

/// Nothing if `node` is no name of a repository, or if there is a file of that name.
std::optional<ModelChoice> checkpoint_at(const Node& node, const std::string& key) {
  std::error_code counts_as_absent;
  const std::string type = file_type(node.text);
  if (!is_repository(node.text) || type == ".json" || type == ".yaml" || type == ".yml" ||
      exists(resolve_path(node.text, node.base), counts_as_absent))
    return std::nullopt;
  if (std::optional<ModelChoice> found = find_checkpoint(node.text)) return found;
  throw InputError(
      node.where,
      fmt::format("{}: {} is not a folder, a built-in model or in the Hugging Face cache", key,
                  in_quotes(node.text)),
      fmt::format(
          "if it is on Hugging Face, get its config with `hf download {} --include '*config.json'`",
          node.text));
}

}  // namespace

Precision ModelChoice::format() const {
  return weights ? *weights : load_model(model).formats.weights;
}

std::optional<ModelChoice> find_checkpoint(const std::string& name) {
  if (const std::optional<Path> snapshot = cached_snapshot(name)) return ModelChoice{*snapshot};
  // Another machine's cache has models--OWNER--NAME/snapshots/COMMIT.
  const std::string folder = name.substr(0, name.find("/snapshots/"));
  std::vector<std::string> parts = split(boost::replace_all_copy(folder, "--", "/"), '/');
  std::erase(parts, "");
  return parts.empty() ? std::nullopt : builtin_named(parts.back());
}

std::optional<std::string> repository_of(const std::string& model, Precision weights) {
  for (const PublishedCheckpoint& each : published_checkpoints) {
    if (model == each.model && weights == each.weights) return each.repository;
  }
  return std::nullopt;
}

Value<Path> model_value() {
  Value<Path> value = values::builtin_or_file(model_folder);
  value.read = [read = value.read](const Node& node, const std::string& key, Path& model) {
    const std::optional<ModelChoice> found = checkpoint_at(node, key);
    if (!found) return read(node, key, model);
    if (found->weights && found->weights != load_model(found->model).formats.weights) {
      throw InputError(
          node.where,
          fmt::format("{}: the format of {} cannot be given here", key, in_quotes(node.text)),
          fmt::format("give its config.json, or {} with its own weights",
                      found->model.stem().string()));
    }
    model = found->model;
  };
  value.describe = [describe = value.describe](const Path& model) {
    SettingInfo info = describe(model);
    info.accepts = "a built-in model, a file, a checkpoint's folder, or a name on Hugging Face";
    return info;
  };
  return value;
}

std::optional<std::string> resolve_checkpoint(Node& map) {
  const Node* stated = map.find("model");
  const std::optional<ModelChoice> found =
      stated != nullptr ? checkpoint_at(*stated, "model") : std::nullopt;
  if (!found) return std::nullopt;
  const Node name = *stated;
  const auto set = [&](const char* key, const std::string& text) {
    set_value(map, key, {.kind = Node::Kind::text, .text = text, .where = name.where});
  };
  set("model", name_or_path(found->model));
  if (found->weights && map.find("weights") == nullptr)
    set("weights", format_of(*found->weights).name);
  if (found->is_weight_only && map.find("activations") == nullptr) set("activations", "bf16");
  return name.text;
}

}  // namespace epsim
