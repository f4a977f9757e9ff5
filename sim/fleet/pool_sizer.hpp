#pragma once

#include <deque>
#include <optional>

#include "fleet/demand_preview.hpp"
#include "fleet/instance_lifecycle.hpp"
#include "instance/decode_capacity.hpp"

namespace epsim {

/// The size that a pool should have at each time, by its schedule or by its autoscaler.
class PoolSizer {
 public:
  /// `profile` times the steps of an instance with no faults. Without a `preview`, the traffic
  /// is not known beforehand.
  PoolSizer(const ServiceSettings& settings, const Routes& routes, PoolId id,
            std::shared_ptr<StepModel> profile, DemandPreview* preview, const Workload& workload);

  PoolSize size_at(Seconds time) const;
  Seconds next_change(Seconds time) const;
  /// The instances that the other pools must leave room for, until it can next give some up.
  int claim(Seconds time) const;

  /// Whether an autoscaler takes a reading now. Those that go by load do so as each minute ends.
  bool is_due(Seconds now, bool ends_minute) const {
    return hpa_ ? now >= next_sync_ : autoscaler_ && ends_minute;
  }
  /// Lets it choose a size, within what the other pools' `claims` leave it.
  void decide(Seconds now, const Router& router, const InstanceLifecycle& instances,
              const GpuAllocator& sites, const std::vector<int>& claims);
  /// Empty unless a limit kept the autoscaler from the size that it wanted.
  std::string note() const;

 private:
  struct Decision {
    Seconds time;
    int units;
  };

  int size_for_load(Seconds now, const Router& router, const InstanceLifecycle& instances);
  HpaReading read_gauges(Seconds now, const Router& router) const;
  PoolReading read_prefill(const Router& router);
  PoolReading read_decode(const Router& router, const PoolReading& prompts);
  double yesterdays_load(Seconds time);
  double capacity(const DecodeDemand& demand) const;

  PoolId id_;
  const PoolSettings& pool_;
  std::shared_ptr<StepModel> profile_;
  DemandPreview* preview_;
  Seconds drain_;
  Schedule schedule_;
  double utilisation_ = 1;
  std::optional<Autoscaler> autoscaler_;  // at most one of these two
  std::optional<Hpa> hpa_;
  Seconds next_sync_ = Seconds::infinite();
  Seconds latency_target_ = Seconds::infinite();
  std::deque<Decision> decisions_;  // those of the last `drain_`, and the one before them
  const FleetSettings& fleet_;
  int most_refused_ = 0;  // instances that the autoscaler wanted at once, and had no GPUs for

  // The router's sums a minute ago.
  StepTally tally_;
  Seconds work_;
  Seconds latency_;
  std::uint64_t prefilled_ = 0;
};

}  // namespace epsim
