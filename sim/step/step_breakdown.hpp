#pragma once

#include <string>
#include <vector>

#include "step/step_trace.hpp"

namespace epsim {

struct StepPart {
  std::string name;
  Seconds time;
};

/// Where a step's time goes, on the GPU that computes longest.
struct StepBreakdown {
  Execution execution;
  Seconds step;
  Seconds layer;                // a main layer, with both microbatches, averaged over the layers
  std::vector<StepPart> parts;  // they sum to the step
  std::string limit;            // in words
  double expert_imbalance = 1;  // the busiest GPU over the mean, with this batch's sampling noise

  LegTimes legs;
  // One main layer, both microbatches:
  std::vector<Operator> layer_operators;  // each kernel once, with the time of all its calls
  Seconds layer_dispatch;                 // on the network, hidden or not
  Seconds layer_combine;

  Seconds layer_time(Category category) const;
};

/// In a pipeline the parts are of all stages, and the rest is of the slowest.
StepBreakdown break_down(const PipelineTrace& trace);

}  // namespace epsim
