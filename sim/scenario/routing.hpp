#pragma once

#include "scenario/scenario.hpp"
#include "workload/workload.hpp"

namespace epsim {

/// Matches the models that the traffic names with those of the pools. Throws a SettingError for
/// one that no pool serves, or for pools that could not pass KV between them.
Routes route_traffic(const Scenario& scenario, const std::vector<PoolDesign>& designs,
                     const Workload& workload);

/// The place among the served models of the one that a request means by `name`, which may be empty.
std::optional<std::size_t> find_served_model(const Scenario& scenario,
                                             const std::vector<PoolDesign>& designs,
                                             const std::string& name);

/// Where the routes have gaps, reads the traffic to see whether a request falls into one, which a
/// run would otherwise find only when it came to that request.
void check_all_are_served(const Scenario& scenario, const Routes& routes);

}  // namespace epsim
