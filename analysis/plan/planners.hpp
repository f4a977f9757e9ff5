#pragma once

#include "analysis/plan/plan.hpp"

// The kinds of plan that `plan_fleet` chooses among. The others are built on the first.

namespace epsim {

/// For a colocated pool, or a prefill and a decode pool.
Plan search_fleets(const Scenario& scenario, const PlanRequest& request, const Demand& demand,
                   Jobs& jobs);

/// For named pools, which share the fleet's inventory and limits.
Plan plan_pools(const Scenario& scenario, const PlanRequest& request, Jobs& jobs);

/// The fleet for the busiest hour, and how many of its instances every other hour needs.
Plan plan_schedule(const Scenario& scenario, const PlanRequest& request, Jobs& jobs);

}  // namespace epsim
