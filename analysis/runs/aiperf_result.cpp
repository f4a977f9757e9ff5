// AIPerf's summary. Early versions keep the metrics under `records` and describe the client in one
// `loadgen`; later ones have `phases` and `datasets`.

#include <fmt/format.h>

#include "analysis/runs/bench_result.hpp"

namespace epsim {
namespace {

bool is_set(const ToolJson& value) {
  return value == true || positive(value) || (value.is_structured() && !value.empty());
}

/// The settings of the load that was measured, as against the warm-up.
const ToolJson& measured_load(const ToolResult& result) {
  const ToolJson& phases = under(result.json, {"input_config", "phases"});
  if (!phases.is_structured()) return under(result.json, {"input_config", "loadgen"});
  std::vector<const ToolJson*> measured;
  for (const auto& [key, phase] : phases.items()) {
    if (key != "warmup" && first_of(phase, {"kind", "name"}) != "warmup" &&
        under(phase, {"exclude_from_results"}) != true)
      measured.push_back(&phase);
  }
  if (measured.size() == 1) return *measured.front();
  throw InputError(result.where, fmt::format("its figures are of {} phases", measured.size()),
                   "measure one load at a time");
}

const ToolJson& pattern_of(const ToolJson& load) {
  return first_of(load, {"type", "arrival_pattern", "request_rate_mode"});
}

void refuse_other_clients(const ToolResult& result, const ToolJson& load) {
  const auto refuse = [&](const char* setting) { result.refuse_client(setting); };
  for (const char* key :
       {"concurrency_ramp", "concurrency_ramp_duration", "rate_ramp", "request_rate_ramp_duration",
        "rate_series", "prefill_concurrency", "user_centric_rate", "request_cancellation_rate"}) {
    if (is_set(under(load, {key}))) refuse(key);
  }
  if (positive(under(load, {"cancellation", "rate"}))) refuse("cancellation");
  const ToolJson& config = under(result.json, {"input_config"});
  for (const char* pattern : {"fixed_schedule", "user_centric"}) {
    if (pattern_of(load) == pattern || under(config, {"input", pattern}) == true) refuse(pattern);
  }
  if (positive(under(config, {"input", "conversation", "turn", "mean"})) > 1) refuse("turns");
  for (const ToolJson& dataset : under(config, {"datasets"})) {
    const ToolJson& turns = under(dataset, {"turns"});
    if (positive(turns.is_object() ? first_of(turns, {"mean", "value"}) : turns) > 1)
      refuse("turns");
  }
}

bool has_prefix_prompts(const ToolJson& config) {
  const auto has_length = [](const ToolJson& prefixes) {
    return std::any_of(prefixes.begin(), prefixes.end(), is_set);
  };
  const ToolJson& datasets = under(config, {"datasets"});
  return has_length(under(config, {"input", "prompt", "prefix_prompt"})) ||
         std::any_of(datasets.begin(), datasets.end(), [&](const ToolJson& dataset) {
           return has_length(under(dataset, {"prefix_prompts"}));
         });
}

/// A dataset from a file may hold conversations or a trace's shared prefixes, unless its format
/// says otherwise. One whose format is not stated was left to AIPerf to detect.
bool may_share_from_file(const ToolJson& config) {
  const auto may_share = [](const ToolJson& format) {
    return format != "single_turn" && format != "burst_gpt_trace";
  };
  const ToolJson& input = under(config, {"input"});
  const ToolJson& datasets = under(config, {"datasets"});
  return (!first_of(input, {"file", "custom_dataset_type"}).is_null() &&
          may_share(under(input, {"custom_dataset_type"}))) ||
         std::any_of(datasets.begin(), datasets.end(), [&](const ToolJson& dataset) {
           return under(dataset, {"type"}) == "file" && may_share(under(dataset, {"format"}));
         });
}

std::string aiperf_model(const ToolJson& config) {
  const ToolJson& items = under(config, {"models", "items"});
  const ToolJson& models = items.is_null() ? under(config, {"endpoint", "model_names"}) : items;
  if (!models.is_array() || models.empty()) return "";
  return text_of(models[0].is_object() ? under(models[0], {"name"}) : models[0]);
}

}  // namespace

BenchResult read_aiperf(const ToolResult& result) {
  const ToolResult metrics{
      result.json.contains("records") ? result.json.at("records") : result.json, result.where};
  const auto mean_of = [&](const char* metric) {
    return positive(under(metrics.json, {metric, "avg"}));
  };
  const double requests = mean_of("request_count").value_or(0);
  result.check_requests(requests, mean_of("error_request_count").value_or(0));
  if (!metrics.json.contains("time_to_first_token"))
    throw InputError(result.where, "it has no time_to_first_token", "measure with --streaming");
  if (under(result.json, {"was_cancelled"}) == true)
    result.warn("it was cancelled, but is simulated as if its last requests had drained");

  const ToolJson& load = measured_load(result);
  refuse_other_clients(result, load);
  const auto spread = [&](const char* metric) {
    return result.spread_as(under(metrics.json, {metric}), metric);
  };
  const ToolJson& config = under(result.json, {"input_config"});
  // Smoothness is the shape of the gamma distribution of the gaps.
  const double shape = positive(first_of(load, {"smoothness", "arrival_smoothness"})).value_or(1);
  BenchResult read{.requests = requests,
                   .concurrency = positive(under(load, {"concurrency"})),
                   .rate = positive(first_of(load, {"rate", "request_rate"})),
                   .arrival_cv = pattern_of(load) == "constant" ? 0 : 1 / std::sqrt(shape),
                   .input = spread("input_sequence_length"),
                   .output = spread("output_sequence_length"),
                   .shares_prefixes = has_prefix_prompts(config) || may_share_from_file(config),
                   .model = aiperf_model(config)};
  if (!read.concurrency && !read.rate)
    throw InputError(result.where, "its input_config has no concurrency and no rate", known_tools);

  if (const auto cached = mean_of("usage_prompt_cache_read_tokens")) {
    read.hit_share =
        *cached /
        mean_of("usage_prompt_tokens").value_or(metrics.needed({"input_sequence_length", "avg"}));
  }

  // Its inter-token latency is each request's mean, which is TPOT.
  for (const auto& [latency, metric] : {std::pair{Latency::ttft, "time_to_first_token"},
                                        {Latency::tpot, "inter_token_latency"},
                                        {Latency::e2e, "request_latency"}}) {
    const ToolJson& summary = under(metrics.json, {metric});
    if (!summary.is_null() && under(summary, {"unit"}) != "ms")
      throw InputError(result.where, fmt::format("{} is not in ms", metric), known_tools);
    read_latency(read.measured, latency, summary, millisecond);
  }
  return read;
}

}  // namespace epsim
