#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/json.hpp"
#include "results/run.hpp"
#include "results/step.hpp"
#include "results/training_report.hpp"

// A result as one flat object: `status`, `reason`, the two figures below, and then every field of
// `run --json` or `step --json` under its dotted name.

namespace epsim {

/// Dollars for all nodes; for a prefill step it is per million input tokens.
inline constexpr const char* cost_field = "cost_per_million_output_tokens";
/// Tokens per second as one request sees them.
inline constexpr const char* speed_field = "speed_per_user";
/// A run's input and output tokens a second, over all of its GPUs.
inline constexpr const char* throughput_field = "throughput.tokens_per_s_per_gpu";

Json run_record(const RunResult& result);
Json step_record(const StepResult& result, const Prices& prices);
/// Its cost is per million trained tokens, and it has no user whose speed could be given.
Json training_record(const TrainingResult& result);

/// The number under `field`, or NaN where there is none.
double figure_of(const Json& record, const std::string& field);

/// What stands between `start` and `end` in the fields that have a number. So "models." and
/// ".slo.attainment" give the models' names, whatever dots they hold.
std::vector<std::string> names_between(const Json& record, std::string_view start,
                                       std::string_view end);

/// The same for all of `records`, each name once.
std::vector<std::string> names_among(const Json& records, std::string_view start,
                                     std::string_view end);

/// Those that miss the SLO, each with its share within it; empty if the run has only one.
std::string models_that_miss(const Json& record);
/// The share of requests within the SLO, of the model that has the least: each must meet it.
double least_attainment(const Json& record);

struct RecordedPool {
  bool is_colocated = false;
  std::string gpu;
  Dollars gpu_hour;
};

/// The pools of a run's record or a plan's candidate, be they named or in the short forms.
std::vector<RecordedPool> pools_of_point(const Json& point);
/// The GPUs of a run, a step or a candidate, such as "h200" or "h200+b200"; empty if it did not
/// run.
std::string gpu_of_point(const Json& point);

}  // namespace epsim
