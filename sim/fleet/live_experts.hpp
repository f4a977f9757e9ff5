#pragma once

#include "fleet/instance_lifecycle.hpp"

namespace epsim {

/// The expert loads and placement at the start of a run.
ExpertRouting initial_routing(const ServiceSettings& settings, const PoolDesign& design);

/// Follows the drift of the experts' popularity in one pool, and EPLB's answer to it.
class LiveExperts {
 public:
  /// The drift begins after the warm-up.
  LiveExperts(const ServiceSettings& settings, const PoolDesign& design, StepTimers& timers,
              InstanceLifecycle& instances, Seconds warm_up);

  Seconds next_time() const { return warm_up_ + next_; }
  void apply_due(Seconds now);

  double imbalance() const { return imbalance_; }
  /// Means over the run so far.
  double mean_imbalance() const { return imbalance_sum_ / static_cast<double>(periods_); }
  double mean_colocated_replicas() const { return colocated_sum_ / static_cast<double>(periods_); }
  int rebalances() const { return rebalances_; }
  /// The time that one instance has paused to move weights.
  Seconds pause_time() const { return pause_time_; }

 private:
  LoadMatrix popularity_at(Seconds time) const;
  void count_period();

  const ServiceSettings& settings_;
  const PoolDesign& design_;
  StepTimers& timers_;
  InstanceLifecycle& instances_;
  std::int64_t periods_per_rebalance_;
  Seconds period_;
  Seconds warm_up_;
  Seconds next_;
  LoadMatrix placed_for_;  // the popularity that EPLB last saw
  LoadMatrix popularity_;  // in the present period
  std::int64_t periods_ = 0;
  double imbalance_ = 0;
  double imbalance_sum_ = 0;
  double colocated_sum_ = 0;
  int rebalances_ = 0;
  Seconds pause_time_;
};

}  // namespace epsim
