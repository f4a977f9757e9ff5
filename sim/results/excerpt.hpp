#pragma once

#include <string>
#include <vector>

#include "results/run.hpp"

namespace epsim {

/// What it costs to simulate a run again, in requests and steps. It is counted and not timed, so
/// that advice and plans are the same on every machine.
double trial_work(const RunResult& result);

/// The work that any trial takes, in reading profiles, placing experts and loading its platform.
inline constexpr double trial_overhead = 50'000;

/// The first of the `length` consecutive minutes whose weights have the highest sum.
std::size_t heaviest_stretch(const std::vector<double>& minutes, std::size_t length);

/// The part of a run on which changes are tried, and how many trials are affordable.
struct Excerpt {
  std::vector<std::string> set;  // as KEY=VALUE; none for the whole run
  int trials = 0;
};

/// All of a short run, or the minutes of a long one that have the most misses.
Excerpt choose_excerpt(const RunResult& result);

}  // namespace epsim
