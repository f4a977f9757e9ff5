#pragma once

#include "core/units.hpp"
#include "policy/registry.hpp"

namespace epsim {

/// What an operator's monitoring shows of a pool's last minute. A load is counted in instances: 2.5
/// is work that would keep two and a half of them fully busy.
struct PoolReading {
  Seconds time;
  int units = 0;       // instances that are serving or starting
  double load = 0;     // the work done in that minute
  double backlog = 0;  // the extra load that would clear the queue in a few minutes
  /// Measured latency divided by its target; 0 if unknown, or just after an instance has started.
  double latency = 0;
  bool is_stalled = false;  // an outage or a full decode pool hides the true load
  /// Yesterday's demand in the coming minutes, divided by yesterday's demand at this time.
  double coming_growth = 1;
  double coming_load = 0;  // that coming demand as a load; set only when `load` is 0
};

/// Says what load an autoscaler should size its pool for.
class ScalingPolicy : public Policy {
 public:
  virtual double expected_load(double recent_load, const PoolReading& reading) const = 0;
  /// Whether it needs the reading's view of yesterday, which costs a second pass over the traffic.
  virtual bool looks_ahead() const { return false; }
};

}  // namespace epsim
