#pragma once

#include "scenario/scenario.hpp"

// A pool's size in nodes, and in instances.

namespace epsim {

/// Gives each pool that states `nodes` the `units` that fit on them, and notes what it has rounded.
void size_by_nodes(Scenario& scenario);

/// What a pool's `units` take. It must have no autoscaler.
NodeCount nodes_of(const Scenario& scenario, const PoolSettings& pool);

}  // namespace epsim
