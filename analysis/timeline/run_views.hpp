#pragma once

#include <optional>
#include <string>

#include "analysis/timeline/replay.hpp"

namespace epsim {

/// What the user asks to see of a run, as typed.
struct ViewRequest {
  std::optional<std::string> timeline;
  std::optional<std::string> window;
  std::optional<std::string> replay;
  std::optional<std::string> gpus;
  MessageOptions replay_options;
};

/// A run's timeline and its replayed step.
class RunViews {
 public:
  /// Refuses a bad request before the run, and enters its observers in `options`.
  RunViews(const ViewRequest& request, const Scenario& scenario, const Deployment& deployment,
           RunOptions& options);

  /// Replays the step, completes the file, and adds its warnings to the result's.
  std::optional<ReplayedStep> finish(RunResult& result);

 private:
  std::optional<TraceWriter> writer_;
  std::optional<FleetTimeline> fleet_;
  std::optional<StepRecorder> recorder_;
  PoolId replayed_pool_ = 0;
  MessageDetail detail_;
  std::vector<int> gpus_;
};

}  // namespace epsim
