#pragma once

#include "analysis/runs/error_ranges.hpp"
#include "core/json.hpp"
#include "hardware/software.hpp"

namespace epsim {

struct FittedParameter {
  std::string profile;  // empty for one that holds for all runs
  std::string key;
  std::string before;
  std::string after;
  /// Its standard deviation after the fit, divided by that of the prior. Near 1, the runs say
  /// nothing about it.
  double doubt = 1;

  bool is_open() const { return doubt > 0.7; }
};

struct RunFit {
  std::vector<FittedParameter> parameters;
  GroupErrors before;
  RunComparison after;
  /// By grouping: every run, simulated with a fit to the groups that it is not in.
  std::map<std::size_t, RunComparison> left_out;
  /// By grouping, and then by set: how many of those fell within the ranges that they were given.
  std::map<std::size_t, std::map<std::string, Coverage>> coverage;
  std::map<std::string, MeasuredErrors> accuracy;  // by profile
};

struct RunFitOptions {
  int jobs = 1;
  bool leaves_out = false;  // each model in turn, then each GPU, and then each set
};

/// By `MeasuredRun::profile`: a single one without a name, or named ones that are fitted together.
using BaseProfiles = std::map<std::string, SoftwareChoice>;

/// Fits the engine's parameters to the runs, whose scenarios have their profiles from `bases`.
RunFit fit_runs(const std::vector<MeasuredRun>& runs, const BaseProfiles& bases,
                RunFitOptions options);

std::string run_fit_text(const RunFit& fit);
Json run_fit_json(const RunFit& fit);

}  // namespace epsim
