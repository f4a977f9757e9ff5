#pragma once

#include "results/run_traits.hpp"

namespace epsim {

/// The measured runs that are most like a run, and the profile's errors on them.
struct SimilarRuns {
  std::string description;
  std::string left_out;  // of the fit, when each was simulated
  KindErrors errors;
};

/// How far a run's latencies can be trusted.
struct Accuracy {
  LatencyRanges ranges;
  std::optional<SimilarRuns> nearest;   // none if the ranges are borrowed from another profile
  std::vector<std::string> unmeasured;  // what this run has that none of the measured ones had
  bool slo_in_doubt = false;            // some latencies within the ranges give the other verdict
  std::string statement;
};

/// Whether the pool takes its profile from a file of the user's, such as a fitted one.
bool has_own_profile(const Scenario& scenario, const PoolSettings& pool);

/// Of a result with one way, by the pool that decodes.
Accuracy accuracy_of(const RunResult& result);

}  // namespace epsim
