#pragma once

#include "analysis/runs/run_errors.hpp"
#include "core/json.hpp"
#include "hardware/software.hpp"

namespace epsim {

struct FittedParameter {
  std::string key;
  std::string before;
  std::string after;
  /// Its standard deviation after the fit, divided by that of the prior. Near 1, the runs say
  /// nothing about it.
  double doubt = 1;

  bool is_open() const { return doubt > 0.7; }
};

/// The runs of one group, simulated with a fit to all the others.
struct LeftOutGroup {
  std::string name;
  GroupErrors errors;
};

struct RunFit {
  std::vector<FittedParameter> parameters;
  GroupErrors before;
  RunComparison after;
  std::vector<LeftOutGroup> left_out;
};

struct RunFitOptions {
  int jobs = 1;
  bool leaves_out = false;  // each model in turn, and then each GPU
};

/// Fits the engine's parameters to the runs, whose scenarios all have the profile `base`.
RunFit fit_runs(const std::vector<MeasuredRun>& runs, const Software& base, RunFitOptions options);

std::string run_fit_text(const RunFit& fit);
Json run_fit_json(const RunFit& fit);

}  // namespace epsim
