#pragma once

#include "analysis/plan/trial_log.hpp"

// The search for the cheapest fleet. It knows nothing of scenarios and keeps no state: given the
// trials so far, it says which to make next. Estimates say what to try, and only trials decide.

namespace epsim {

/// How much effort the search spends on options other than those of the best fleet so far.
struct Patience {
  int trials = 0;   // the most trials in a row that find nothing cheaper
  double work = 0;  // the most work of all trials together
};

// Effort is counted in trials and in Trial::work, never in time, so that every machine gives the
// same answer. Both limits are for each pool. A million of work takes one to two seconds.
inline constexpr Patience in_first_round{6, 2.5e6};
inline constexpr Patience in_final_round{20, 8e6};
inline constexpr Patience after_excerpt{3, 2e6};
inline constexpr Patience for_a_side_question{4, 0.6e6};

inline Patience for_pools(Patience each, const FleetSpace& space) {
  const std::size_t pools = space.pools.size();
  return {each.trials * static_cast<int>(pools), each.work * static_cast<double>(pools)};
}

struct SearchGoal {
  Patience patience;
  /// Whether it goes on until the next smaller pools have missed, and the scenario's own settings
  /// have had their chance at the same price.
  bool settles = true;
  /// A trial is made only if its chance of passing, times the share of the price that it would
  /// save, is above this.
  double least_saving = 0.001;
  Price least_price = 0;
  Price most_price = any_price;
  TrialLog::Filter allows;
  /// Options that did best under other conditions. Like the best fleet's, they are still tried once
  /// patience has run out.
  std::optional<FleetChoice> favourite;
  std::vector<FleetChoice> opening;  // tried first, side by side
  std::size_t first_entry = 0;       // in the log; earlier ones cost no patience
};

/// Up to `count` fleets, each the best to try if those before it miss. None ends the search.
/// After those come `guesses` at what will be tried next.
std::vector<FleetChoice> next_trials(TrialLog log, const SearchGoal& goal, std::size_t count,
                                     std::size_t guesses = 0);

/// The trial with one instance fewer in `pool`. If there is none, the one that came nearest to the
/// SLO among those that differ from `fleet` only in a cheaper `pool`.
const TrialLog::Entry* best_smaller_pool(const TrialLog& log, const FleetChoice& fleet,
                                         std::size_t pool);

/// The untried fleets below `limit`, the cheapest first. Nothing if there are more than `most`.
std::optional<std::vector<FleetChoice>> all_cheaper(const TrialLog& log, Price limit,
                                                    std::size_t most);

}  // namespace epsim
