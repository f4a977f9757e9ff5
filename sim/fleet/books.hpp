#pragma once

#include <deque>

#include "fleet/fleet_outcome.hpp"
#include "fleet/gauges.hpp"
#include "fleet/run_phases.hpp"
#include "fleet/service_settings.hpp"

namespace epsim {

/// Keeps a run's accounts: the fleet's, each model's and each pool's. They are made in the same way
/// from different sets of pools, and so add up.
class Books {
 public:
  Books(const ServiceSettings& settings, const std::vector<PoolDesign>& designs,
        const Routes& routes, const Workload& workload);

  /// The whole fleet's, which passes requests on to the others.
  Recorder& recorder() { return whole_; }
  /// The GPUs that each pool is billed from `time` on. False if that is no change.
  bool note_gpus(Seconds time, std::vector<int> gpus);
  void close_minute(const Gauges& gauges);
  /// Once the run is done. It leaves the fleet's course, and `pools`, to the caller.
  FleetOutcome close(const RunPhases& phases, const Router& router);

 private:
  struct Part {
    PoolSet pools;
    PoolSet gauged;  // those, and any that the same requests pass through
    Recorder recorder;
  };

  Recorder recorder_for(PoolId pool) const;
  Recorder& add_part(std::deque<Part>& parts, PoolSet pools, PoolSet gauged);
  Prices prices_of(PoolId pool) const {
    return settings_.prices.of_model(designs_[pool].model.name);
  }
  void join_models(FleetOutcome& fleet) const;

  const ServiceSettings& settings_;
  const std::vector<PoolDesign>& designs_;
  const Routes& routes_;
  const Workload& workload_;
  Recorder whole_;
  std::deque<Part> pools_;   // none where every request takes the same way
  std::deque<Part> models_;  // none if there is only one
  std::vector<PoolTerms> terms_;
  std::vector<GpuCount> ledger_;
};

}  // namespace epsim
