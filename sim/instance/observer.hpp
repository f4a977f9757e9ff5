#pragma once

#include <vector>

#include "metrics/request_record.hpp"
#include "step/step_load.hpp"

namespace epsim {

class Instance;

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
  /// Each simulated minute. `done` runs from 0 to 1.
  virtual void on_minute(Seconds /*time*/, double /*done*/) {}
  /// Whether `on_request` should be called, which costs a little for every request.
  virtual bool wants_requests() const { return false; }
  virtual bool wants_steps() const { return true; }
};

}  // namespace epsim
