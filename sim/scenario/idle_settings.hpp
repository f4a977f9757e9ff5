#pragma once

#include <string>
#include <vector>

#include "scenario/scenario.hpp"
#include "workload/workload.hpp"

namespace epsim {

/// A sentence for each setting that the user stated, or relies on, and that can have no effect.
std::vector<std::string> idle_settings(const Scenario& scenario,
                                       const std::vector<PoolDesign>& designs, const Routes& routes,
                                       const Workload& workload);
/// Just those that bear on one pool's steps.
std::vector<std::string> idle_layout_settings(const Scenario& scenario, const PoolDesign& design);

}  // namespace epsim
