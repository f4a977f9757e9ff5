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

/// The `workload.window` for a stretch of the scenario's run, if that would leave its traffic and
/// its events as they are.
std::optional<TimeWindow> window_within(const Scenario& scenario, Seconds from, Seconds length);

/// The part of a run on which changes are tried, and how many trials are affordable.
struct Excerpt {
  std::vector<std::string> set;  // as KEY=VALUE; none for the whole run
  int trials = 0;
  int units = 0;  // of a slice of the fleet, or 0 for all of it

  bool is_whole() const { return set.empty() && units == 0; }
};

/// Runs only that many `units` of the scenario's one pool, with their share of its traffic. The
/// result has the whole fleet's scenario and size, and an SLO that allows half the misses. With 0,
/// it runs all.
RunResult run_slice(const Scenario& scenario, int units);

/// All of a short run. Of a large one, a few of its instances or its worst minutes, or both.
Excerpt choose_excerpt(const RunResult& result);

}  // namespace epsim
