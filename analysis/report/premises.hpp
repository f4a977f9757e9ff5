#pragma once

#include "analysis/sweep/grid.hpp"
#include "core/json.hpp"

// What a report's figures rest on: the model, traffic, prices and SLO. Each function gives an
// object of lists of texts, where a list has several if the premise varies from point to point.

namespace epsim {

Json run_premises(const RunResult& result);
/// `sweep` and `plan` are what their JSON files hold.
Json sweep_premises(const Grid& grid, const Json& sweep);
Json plan_premises(const Scenario& scenario, const Json& plan);

/// The GPU of a sweep's or a plan's point, such as "h200" or "h200+b200"; empty if it did not run.
std::string gpu_of_point(const Json& point);

}  // namespace epsim
