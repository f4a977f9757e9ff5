#pragma once

#include <vector>

#include "engine/backend.hpp"
#include "fleet/fleet_outcome.hpp"
#include "fleet/service_settings.hpp"
#include "instance/observer.hpp"
#include "workload/workload.hpp"

namespace epsim {

class Driver;

/// Whether the instances of a pool that takes prompts, and those that decode for it, have a prefix
/// cache in GPU memory.
bool caches_on_gpus(const ServiceSettings& settings, const PoolDesign& prefilling,
                    const Workload& workload);

/// Serves the whole workload on the platform, and checks the invariants. `driver` may be null.
FleetOutcome simulate_fleet(const ServiceSettings& settings, const std::vector<PoolDesign>& designs,
                            const Routes& routes, Workload& workload, Platform& platform,
                            Backend& backend, const std::vector<Observer*>& observers,
                            Driver* driver);

}  // namespace epsim
