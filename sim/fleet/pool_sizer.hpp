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
  /// `profile` times the steps of an instance with no faults. `preview` may be null unless the pool
  /// has an autoscaler.
  PoolSizer(const ServiceSettings& settings, const Routes& routes, PoolId id,
            std::shared_ptr<StepModel> profile, DemandPreview* preview, const Workload& workload);

  PoolSize size_at(Seconds time) const;
  Seconds next_change(Seconds time) const;
  /// The instances that the other pools must leave room for, until it can next give some up.
  int claim(Seconds time) const;

  /// Lets an autoscaler read the last minute and choose a size, within what the other pools'
  /// `claims` leave it.
  void decide(Seconds now, const Router& router, const InstanceLifecycle& instances,
              const GpuAllocator& sites, const std::vector<int>& claims);
  /// Empty unless a limit kept the autoscaler from the size that it wanted.
  std::string note() const;

 private:
  struct Decision {
    Seconds time;
    int units;
  };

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
  std::optional<Autoscaler> autoscaler_;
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
