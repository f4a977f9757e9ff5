#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/timeline/trace_writer.hpp"
#include "step/step_trace.hpp"

namespace epsim {

struct StepView {
  std::vector<int> gpus;
  std::string instance;  // goes before each GPU's name
  Seconds start;
  std::size_t max_events = max_timeline_events;
};

/// A process for each GPU, with its compute and network streams. Returns a warning if the cap on
/// events leaves some GPUs out.
std::optional<std::string> write_step_timeline(TraceWriter& writer, const PipelineTrace& trace,
                                               StepView view);

}  // namespace epsim
