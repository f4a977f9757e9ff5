#pragma once

#include <optional>

#include "results/step.hpp"
#include "step/step_trace.hpp"

namespace epsim {

/// The step of `result` as the `fast` engine sees it. That engine follows a mean GPU, one with the
/// busiest experts and the slowest one, so every GPU is drawn as one of these, and every MoE layer
/// as the mean layer. `layers` keeps only so many of them.
PipelineTrace trace_fast_step(const LoneInstance& instance, const StepResult& result,
                              std::optional<int> layers);

}  // namespace epsim
