#pragma once

#include "analysis/sweep/grid.hpp"
#include "core/json.hpp"
#include "results/run.hpp"

// Each of these gives report.html: one file that works offline.

namespace epsim {

std::string run_report(const RunResult& result);
/// Writes that, and the run's other files.
void write_run(const RunResult& result, const Path& folder);
/// Refuses a `sweep.heat_map` that is no figure of the report.
void check_heat_map(const Grid& grid);
/// From what sweep.json holds.
std::string sweep_report(Json sweep, const Grid& grid);
/// From what plan.json holds, the scenario that was given with every GPU's price, and the answer.
std::string plan_report(Json plan, const Scenario& given, const std::string& answer_yaml);

}  // namespace epsim
