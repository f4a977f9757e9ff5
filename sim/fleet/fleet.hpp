#pragma once

#include <string>
#include <vector>

#include "cache/kv_store.hpp"
#include "engine/backend.hpp"
#include "fleet/service_settings.hpp"
#include "fleet/unit_history.hpp"
#include "instance/observer.hpp"
#include "instance/step_tally.hpp"
#include "metrics/backlog.hpp"
#include "metrics/bill.hpp"
#include "metrics/recorder.hpp"
#include "router/work_done.hpp"
#include "workload/workload.hpp"

namespace epsim {

struct PoolOutcome {
  Role role = Role::colocated;
  PoolTally tally;
  // Where the time goes in a step of the mean batch; empty if the pool ran no such step.
  StepBreakdown typical_with_prompts;
  StepBreakdown typical_decode;
  double expert_imbalance = 1;
  double colocated_replicas = 0;
  int rebalances = 0;
  Seconds rebalance_pause;  // per instance, in all
};

/// Its times are from the end of the warm-up.
struct FleetOutcome {
  Measurements measured;
  CacheHits hits;
  Bill bill;
  WorkDone work;  // in the billed time, as are the pools' tallies
  std::vector<PoolOutcome> pools;
  Seconds warm_up;
  Seconds arrivals_end;
  std::optional<Overload> overload;
  bool is_batch = false;  // a fixed amount of work, of which one asks when it ends
  std::vector<std::string> notes;
  std::vector<GpuCount> ledger;  // what the bill was made from
  UnitHistory units;
  std::vector<Fault> faults;  // the scripted ones that struck an instance
};

/// The scenario's cache, with the engine's own for what it leaves unstated.
CacheSettings cache_of(const ServiceSettings& settings, const Software& engine);

/// Whether the instances have a prefix cache in GPU memory.
bool caches_on_gpus(const ServiceSettings& settings, const Software& engine,
                    const Workload& workload);

/// Serves the whole workload on the platform, and checks the invariants.
FleetOutcome simulate_fleet(const ServiceSettings& settings, const std::vector<PoolDesign>& designs,
                            Workload& workload, Platform& platform, Backend& backend,
                            const std::vector<Observer*>& observers);

}  // namespace epsim
