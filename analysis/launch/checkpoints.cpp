#include "analysis/launch/checkpoints.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "analysis/launch/flags.hpp"
#include "core/text.hpp"

namespace epsim::launch {
namespace {

struct PublishedCheckpoint {
  const char* repository;  // on Hugging Face
  const char* model;
  Precision weights;
};

// The first of a model and a format is the one to launch. The others have the same shapes.
constexpr auto published_checkpoints = std::to_array<PublishedCheckpoint>({
    {"deepseek-ai/DeepSeek-V3", "deepseek-v3", Precision::fp8},
    {"deepseek-ai/DeepSeek-V3.1", "deepseek-v3", Precision::fp8},
    {"deepseek-ai/DeepSeek-R1", "deepseek-r1", Precision::fp8},
    {"nvidia/DeepSeek-R1-0528-FP4", "deepseek-r1", Precision::nvfp4},
    {"deepseek-ai/DeepSeek-V3.2", "deepseek-v3.2", Precision::fp8},
    {"deepseek-ai/DeepSeek-V4-Flash", "deepseek-v4-flash", Precision::mxfp4},
    {"deepseek-ai/DeepSeek-V4-Pro", "deepseek-v4-pro", Precision::mxfp4},
    {"zai-org/GLM-5", "glm-5", Precision::bf16},
    {"zai-org/GLM-5-FP8", "glm-5", Precision::fp8},
    {"openai/gpt-oss-120b", "gpt-oss-120b", Precision::mxfp4},
    {"moonshotai/Kimi-K2-Instruct", "kimi-k2", Precision::fp8},
    {"moonshotai/Kimi-K2-Instruct-0905", "kimi-k2-0905", Precision::fp8},
    {"moonshotai/Kimi-K2-Thinking", "kimi-k2-thinking", Precision::int4},
    {"moonshotai/Kimi-K2.5", "kimi-k2.5", Precision::int4},
    {"meta-llama/Llama-3.3-70B-Instruct", "llama-3.3-70b", Precision::bf16},
    {"nvidia/Llama-3.3-70B-Instruct-FP8", "llama-3.3-70b", Precision::fp8},
    {"meta-llama/Llama-3.1-70B", "llama-3.3-70b", Precision::bf16},
    {"meta-llama/Meta-Llama-3.1-70B", "llama-3.3-70b", Precision::bf16},
    {"MiniMaxAI/MiniMax-M2.5", "minimax-m2.5", Precision::fp8},
    {"Qwen/Qwen3-235B-A22B", "qwen3-235b", Precision::bf16},
    {"Qwen/Qwen3-235B-A22B-FP8", "qwen3-235b", Precision::fp8},
    {"Qwen/Qwen3-235B-A22B-Instruct-2507", "qwen3-235b-2507", Precision::bf16},
    {"Qwen/Qwen3-235B-A22B-Instruct-2507-FP8", "qwen3-235b-2507", Precision::fp8},
    {"Qwen/Qwen3-235B-A22B-Thinking-2507", "qwen3-235b-2507", Precision::bf16},
    {"Qwen/Qwen3.5-397B-A17B", "qwen3.5-397b", Precision::bf16},
    {"Qwen/Qwen3.5-397B-A17B-FP8", "qwen3.5-397b", Precision::fp8},
});

/// Reads what follows a model's name. Any word but a format, a date or a kind of tuning may mean
/// other shapes, as in DeepSeek-R1-Distill-Llama-70B.
bool read_suffixes(const std::string& suffixes, std::optional<Precision>& weights) {
  static const std::map<std::string, Precision> formats = {
      {"bf16", Precision::bf16},  {"fp8", Precision::fp8},     {"nvfp4", Precision::nvfp4},
      {"fp4", Precision::nvfp4},  {"mxfp4", Precision::mxfp4}, {"int4", Precision::int4},
      {"awq", Precision::int4},   {"gptq", Precision::int4},   {"w4a16", Precision::int4},
      {"w4afp8", Precision::int4}};
  constexpr std::array tunings = {"",         "instruct", "chat",    "base",  "exp", "terminus",
                                  "speciale", "thinking", "dynamic", "block", "v2"};
  for (const std::string& word : split(suffixes, '-')) {
    const bool is_date = word.size() == 4 && parse_number(word);
    if (formats.contains(word)) {
      weights = formats.at(word);
    } else if (!is_date && std::find(tunings.begin(), tunings.end(), word) == tunings.end()) {
      return false;
    }
  }
  return true;
}

std::optional<ModelChoice> identify_name(const std::string& name) {
  // The longest name that fits, since a later version may differ from the first in its context.
  std::optional<ModelChoice> found;
  std::size_t matched = 0;
  const auto match = [&](const std::string& known, const std::string& model,
                         std::optional<Precision> weights) {
    if (known.size() <= matched || !(name + "-").starts_with(known + "-") ||
        !read_suffixes(name.substr(known.size()), weights))
      return;
    found = ModelChoice{find_builtin_or_file(model_folder, model), weights};
    matched = known.size();
  };
  for (const auto& [repository, model, weights] : published_checkpoints)
    match(plain_name(Path(repository).filename().string()), model, weights);
  for (const std::string& model : builtin_names(model_folder)) match(model, model, std::nullopt);
  return found;
}

}  // namespace

std::optional<ModelChoice> identify_checkpoint(const std::string& name) {
  if (std::error_code absent; is_regular_file(Path(name) / "config.json", absent))
    return ModelChoice{resolve_path(name, {})};
  // Hugging Face's cache has models--OWNER--NAME/snapshots/COMMIT.
  const std::string folder = name.substr(0, name.find("/snapshots/"));
  std::vector<std::string> parts = split(boost::replace_all_copy(folder, "--", "/"), '/');
  std::erase(parts, "");
  return parts.empty() ? std::nullopt : identify_name(plain_name(parts.back()));
}

CheckpointName checkpoint_for(const Path& model, Precision weights) {
  if ((is_directory(model) || model.filename() == "config.json") &&
      load_model(model).formats.weights == weights)
    return {is_directory(model) ? model : model.parent_path()};
  for (const PublishedCheckpoint& each : published_checkpoints) {
    if (is_builtin(model) && model.stem() == each.model && weights == each.weights)
      return {each.repository};
  }
  return {"./" + model.stem().string() + "-" + format_of(weights).name, false};
}

}  // namespace epsim::launch
