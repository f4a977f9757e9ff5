#pragma once

#include <functional>
#include "analysis/runs/measured_run.hpp"
#include "results/run_traits.hpp"

namespace epsim {

struct SimulatedRun {
  std::string status = "ok";  // or why it could not be simulated
  RunFigures figures;
  std::uint64_t unfinished = 0;  // requests that its scenario's end cut off, and the figures lack
  RunTraits traits;              // without their words

  bool is_ok() const { return status == "ok"; }
};

/// Simulates each run in a process of its own, as `run` would, `jobs` at a time. `scenario` is
/// called in those processes, and only for the first of the runs that share a scenario file.
std::vector<SimulatedRun> simulate_runs(
    const std::vector<MeasuredRun>& runs, int jobs,
    const std::function<Node(const MeasuredRun&)>& scenario = &MeasuredRun::scenario);

}  // namespace epsim
