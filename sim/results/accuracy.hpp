#pragma once

#include "results/run.hpp"

namespace epsim {

/// The errors that were measured on benchmark runs of one kind, by profiles not fitted to them.
struct ValidatedGroup {
  std::string description;
  std::string left_out;  // of that fit: each run's "model", or its "GPU"
  int runs = 0;
  double tpot_error = 0;  // medians of the relative errors' sizes
  double ttft_error = 0;
  std::vector<std::string> had;  // what some of them had: weight formats, and features
};

/// How far a run's latencies can be trusted.
struct Accuracy {
  std::optional<ValidatedGroup> nearest;
  std::vector<std::string> unmeasured;     // what this run has that none of that group had
  std::optional<std::string> own_profile;  // its name, if the user's own file has no such group
  std::string borrowed;  // a line for each GPU that has the kernel fits of another

  std::string text() const;
};

/// Whether the pool takes its profile from a file of the user's, such as a fitted one.
bool has_own_profile(const Scenario& scenario, const PoolSettings& pool);

/// Of a result with one way, by the pool that decodes.
Accuracy accuracy_of(const RunResult& result);

}  // namespace epsim
