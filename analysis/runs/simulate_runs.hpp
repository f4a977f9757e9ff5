#pragma once

#include <functional>
#include "analysis/runs/measured_run.hpp"

namespace epsim {

struct SimulatedRun {
  std::string status = "ok";  // or why it could not be simulated
  RunFigures figures;

  bool is_ok() const { return status == "ok"; }
};

/// Simulates each run in a process of its own, as `run` would, `jobs` at a time. `scenario` is
/// called in those processes.
std::vector<SimulatedRun> simulate_runs(
    const std::vector<MeasuredRun>& runs, int jobs,
    const std::function<Node(const MeasuredRun&)>& scenario = &MeasuredRun::scenario);

}  // namespace epsim
