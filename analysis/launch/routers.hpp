#pragma once

#include "analysis/launch/export.hpp"

namespace epsim::launch {

/// It follows from the pool's place in the scenario, so scripts for different pools fit together.
inline int server_port(PoolId pool) { return 8100 + 100 * pool; }
int units_to_start(const PoolSettings& pool);

/// The sets of `exported` that each stand behind one router: a model's colocated pools, or prefill
/// and decode pools that are joined by the requests that they hand over.
std::vector<PoolSet> router_groups(const Scenario& scenario, PoolSet exported);

/// Adds their routers to `script`, and notes all of the scenario's routing that those do not do.
void add_routers(LaunchScript& script, const Scenario& scenario, const Engine& engine,
                 const std::vector<PoolDesign>& designs, PoolSet exported, bool on_kubernetes);

}  // namespace epsim::launch
