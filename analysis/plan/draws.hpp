#pragma once

#include "analysis/plan/jobs.hpp"
#include "analysis/plan/trial_log.hpp"
#include "workload/workload_settings.hpp"

// The cheapest of many fleets that pass on one stretch of traffic has often only been lucky. So it
// must also pass on other *draws*: another seed, and for a trace other requests in its bursts.
// Draw 0 is the scenario's own.

namespace epsim {

inline constexpr std::int64_t seeds_between_draws = 1'000'000;  // far from those that people try

/// The other draws that a fleet is tried on, in order, and how many of them it may miss.
struct Draws {
  std::vector<int> order;
  std::size_t spare = 0;

  /// As many as trials of that much work allow. The more requests, the less is left to chance.
  static Draws for_work(double work);
  /// Moves `hard` to the front.
  void begin_with(const std::vector<int>& hard);
};

using DrawJob = std::function<std::pair<std::string, Jobs::Work>(int draw)>;

/// The trial of draw 0, unless it or another is still to come. If too many of the others miss, so
/// does it, with the reasons of the last.
std::optional<Trial> judge(Jobs& jobs, const DrawJob& job, const Draws& draws);

/// The chance that the fleet passes on one more draw, by Laplace's rule.
double odds_of(const Trial& trial);
/// "The planned fleet also met the SLO on 19 of 20 other seeds, ...".
std::string odds_text(const Trial& trial, const WorkloadSettings& workload);

}  // namespace epsim
