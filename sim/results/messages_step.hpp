#pragma once

#include "engine/messages/host_cost.hpp"
#include "engine/messages/message_pipeline.hpp"
#include "results/step.hpp"

namespace epsim {

/// One step as the `messages` engine ran it.
struct MessagesStep {
  PipelineTrace trace;
  FlowMode flows = FlowMode::bundled;
};

/// Picks the detail for a step on its own. Refuses one that would take many hours to simulate, and
/// logs an estimate for one that will take minutes.
MessageDetail detail_for_step(const InstanceDesign& design, const Execution& execution,
                              const MessageOptions& options, double tokens_per_gpu);

/// The step of `result`, which `time_step` gave, once more on `messages`. Its breakdown is
/// replaced.
MessagesStep retime_on_messages(const LoneInstance& instance, StepResult& result,
                                const MessageOptions& options, std::uint64_t seed);

/// Where one GPU's time went in a whole step.
struct GpuUse {
  int gpu = 0;
  Seconds computing;
  Seconds attention;  // these two are parts of `computing`
  Seconds experts;
  double came_last = 0;  // the share of the collectives that it was the last to begin
};

/// The GPU that computes longest comes first.
std::vector<GpuUse> slowest_gpus(const StepTrace& trace);

/// How the step was simulated, its busiest links and its slowest ranks: in a pipeline, those of
/// the slowest stage.
Json messages_json(const MessagesStep& step);
std::string messages_text(const MessagesStep& step);

}  // namespace epsim
