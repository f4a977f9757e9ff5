#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include "analysis/plan/fleet_choice.hpp"
#include "core/json.hpp"
#include "results/cause.hpp"

namespace epsim {

inline constexpr double unknown_blame = -1;

/// What one simulation showed.
struct Trial {
  bool meets_slo = false;
  bool stopped_early = false;
  double attainment = 0;
  double unserved = 0;  // in an overload, the share of the arrivals that the backlog grows by
  Cause cause = Cause::none;
  std::string explanation;
  /// For each pool, the share of the requests that missed the SLO because of it, or
  /// `unknown_blame`. It is empty for a fleet that could not run.
  std::vector<double> blame;
  /// Of the other draws of the traffic (see draws.hpp): how many were tried, and those that missed.
  int other_draws = 0;
  std::vector<int> missed_draws;
  double work = 0;                      // see `trial_work`
  std::shared_ptr<const Json> figures;  // by their dotted names

  /// Higher for a miss that is nearer to the SLO. Trials that were stopped early rank below the
  /// others, because a fleet whose queues keep growing looks better on a part of the traffic.
  auto nearness() const {
    return std::tuple(!blame.empty(), !stopped_early, attainment - unserved);
  }
};

/// A lognormal belief about how many instances of an option are just enough.
struct Guess {
  double log_units = 0;
  double doubt = 0;  // the standard deviation of `log_units`
};

/// The fleets simulated so far under one set of conditions, each once.
struct TrialLog {
  struct Entry {
    FleetChoice fleet;
    Trial trial;
  };
  /// Whether a pool may be built from an option.
  using Filter = std::function<bool(std::size_t pool, int option)>;

  const FleetSpace* space = nullptr;
  double allowed_misses = 0;  // as a share of the requests
  double load = 1;            // the share of the traffic that the estimates are for
  double slowdown = 1;        // of the steps, against the estimates
  double ttft_factor = 1;     // multiplies the SLO's limits
  /// By pool and option, from trials under other conditions. Without, the estimates serve.
  std::vector<std::vector<Guess>> priors;
  std::vector<Entry> entries;

  /// InstanceEstimate::slowness under these conditions.
  double slowness_of(const InstanceOption& option) const {
    return slowdown *
           std::max(option.estimate.slowness, option.estimate.ttft_slowness / ttft_factor);
  }
  const Trial* find(const FleetChoice& fleet) const;
  /// Whether the same options have missed the SLO with at least as many instances in every pool.
  bool rules_out(const FleetChoice& fleet) const;
  /// The cheapest that met the SLO. Of equals it is the nearest to the scenario's own settings,
  /// and then the one with the fewest misses.
  const Entry* best(const Filter& allows = {}) const;
};

}  // namespace epsim
