#pragma once

// From the errors of runs that a fit has not seen, to the ranges that a profile states.

#include <span>

#include "analysis/runs/run_errors.hpp"

namespace epsim {

/// One run under a fit that has not seen it. A run may have several, from different fits.
struct UnseenRun {
  std::size_t run = 0;  // its index among the measured ones
  RunTraits traits;
  double weight = 1;
  std::optional<double> tpot;  // these two are measured over simulated
  std::optional<double> ttft;
};

/// `before` is what was known without these runs, and steadies the ranges of a few.
MeasuredErrors errors_by_kind(std::span<const UnseenRun> runs, const MeasuredErrors& before);

/// The keys of all the traits of the runs, in order.
std::vector<std::string> traits_had(std::span<const UnseenRun> runs);

/// How many runs fell within their ranges.
struct Coverage {
  struct Count {
    int runs = 0;
    int within = 0;
  };
  Count tpot;
  Count ttft;
};

/// A test of the method: each group of `grouping` gets its ranges from the other groups' `runs`
/// alone. `judged` are those of the fits that left these groups out. The result is by set.
std::map<std::string, Coverage> coverage_of(std::span<const UnseenRun> judged,
                                            std::span<const UnseenRun> runs,
                                            const std::vector<MeasuredRun>& measured,
                                            std::size_t grouping);

}  // namespace epsim
