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

}  // namespace epsim
