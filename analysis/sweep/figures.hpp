#pragma once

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

}  // namespace epsim
