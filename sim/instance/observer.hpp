#pragma once

#include <optional>
#include <vector>

#include "metrics/minute_row.hpp"
#include "step/step_load.hpp"

namespace epsim {

class Instance;

/// A pool has lost a GPU or a node, or one of its GPUs or NICs has been slowed.
struct Mishap {
  PoolId pool = 0;
  std::optional<int> slow_gpu;  // the platform's number; none for a loss
  Seconds lasts = Seconds::infinite();
};

/// Watches a run without changing it. Calls come in order of simulated time, except that an
/// instance may tell of several decode steps after the last of them.
class Observer {
 public:
  virtual ~Observer() = default;

  /// At the step's end, while `instance` still holds the state that the step ran on.
  virtual void on_step(const Instance& /*instance*/, const StepLoad& /*load*/, Seconds /*start*/,
                       Seconds /*end*/) {}
  /// `number` counts arrivals from 0.
  virtual void on_request(std::uint64_t /*number*/, const RequestRecord& /*request*/) {}
  /// The nodes that each pool is billed from `time` on.
  virtual void on_nodes(Seconds /*time*/, const std::vector<double>& /*nodes*/) {}
  /// At the end of each simulated minute. `done` runs from 0 to 1.
  virtual void on_minute(Seconds /*time*/, const MinuteRow& /*row*/, double /*done*/) {}
  /// For a loss, once it has been noticed.
  virtual void on_mishap(Seconds /*time*/, const Mishap& /*mishap*/) {}
  /// Whether `on_request` should be called, which costs a little for every request.
  virtual bool wants_requests() const { return false; }
  virtual bool wants_steps() const { return true; }
  /// Otherwise it is told only of the last step of each stride, and so costs next to nothing.
  virtual bool wants_every_step() const { return wants_steps(); }
};

}  // namespace epsim
