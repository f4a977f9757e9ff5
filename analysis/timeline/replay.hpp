#pragma once

#include <optional>
#include <string>

#include "analysis/timeline/fleet_timeline.hpp"
#include "core/json.hpp"
#include "results/messages_step.hpp"
#include "results/run.hpp"

namespace epsim {

/// One step of a run, run again by itself on the `messages` engine.
struct ReplayedStep {
  std::string instance;
  std::uint64_t number = 0;
  Seconds start;
  Seconds time_in_run;
  MessagesStep replay;
};

Json replay_json(const ReplayedStep& step);
std::string replay_text(const ReplayedStep& step);

/// Keeps the state of the longest of the chosen steps that overlap a window.
class StepRecorder final : public Observer {
 public:
  /// Enters itself in `options`, whose backend must be chosen by now.
  StepRecorder(StepChoice choice, TimelineWindow window, RunOptions& options);
  StepRecorder(const StepRecorder&) = delete;
  StepRecorder& operator=(const StepRecorder&) = delete;

  void on_step(const Instance& instance, const StepLoad& load, Seconds start, Seconds end) override;

  /// After the run. Nothing if no such step ran.
  std::optional<ReplayedStep> replay(const PoolDesign& design, MessageDetail detail,
                                     std::uint64_t seed) const;

 private:
  struct Recorded {
    int slot = 0;
    std::uint64_t number = 0;
    Seconds start;
    Seconds duration;
    InstancePorts ports;
    StepInput input;
  };

  StepChoice choice_;
  TimelineWindow window_;
  const Platform* platform_ = nullptr;  // during the run
  StepNumbers numbers_;
  std::optional<Recorded> longest_;
};

}  // namespace epsim
