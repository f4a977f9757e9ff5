// The numbers in this file are assumed. They decide which fleets are tried and in what order, and
// never whether one passes.

#include "analysis/plan/needs.hpp"

#include <map>

namespace epsim {
namespace {

constexpr double estimate_doubt = 0.3;
constexpr double most_doubt = 0.4;

double log_odds(double share) { return std::log(share / (1 - share)); }

/// A logistic approximation of the normal CDF, with longer tails.
double share_below(double deviations) { return 1 / (1 + std::exp(-1.7 * deviations)); }

Guess estimated(const InstanceEstimate& estimate, double load) {
  // Even light traffic queues now and then, which only a quick instance can afford.
  return {
      std::log(std::max(0.01, load * estimate.units + estimate.slowness * estimate.slowness / 2)),
      estimate_doubt};
}

Guess prior_of(const TrialLog& log, std::size_t pool, std::size_t option) {
  if (pool < log.priors.size() && option < log.priors[pool].size()) return log.priors[pool][option];
  return estimated(log.space->pools[pool].options[option].estimate, log.load);
}

struct Observation {
  int units = 0;
  double missed = 0;
  bool fleet_passed = false;
};

/// One option's trials, sorted into those with too few instances and those with enough.
class Evidence {
 public:
  Evidence(const std::vector<Observation>& all, double allowed) : allowed_(allowed) {
    // Misses can be blamed on the wrong pool, so trials may contradict each other. Trust a fleet
    // that passed most, then a pool that missed, and last a pool that seemed fine in a fleet that
    // missed.
    int proven = std::numeric_limits<int>::max();
    for (const Observation& each : all) {
      if (each.fleet_passed && each.missed <= allowed) proven = std::min(proven, each.units);
    }
    for (const Observation& each : all) {
      if (each.missed > allowed && each.units < proven) too_few_[each.units] = each.missed;
    }
    for (const Observation& each : all) {
      if (each.missed <= allowed && each.units > too_few()) enough_[each.units] = each.missed;
    }
  }

  int too_few() const { return too_few_.empty() ? 0 : too_few_.rbegin()->first; }
  int enough() const { return enough_.empty() ? 0 : enough_.begin()->first; }

  /// The odds of a miss fall roughly as a power of the number of instances, so interpolate or
  /// extrapolate in log-odds against log(instances). Trials with almost no misses give only an
  /// upper bound, and so no guess.
  std::optional<Guess> guess(const Guess& prior) const {
    const double usual_slope = std::clamp(prior.doubt / 3, 0.02, 0.1);
    const bool has_margin = !enough_.empty() && enough_.begin()->second < allowed_ / 20;
    if (too_few_.empty()) {
      if (enough_.empty() || has_margin) return {};
      return extrapolated(enough_.begin(), enough_.end(), usual_slope);
    }
    const Guess above = extrapolated(too_few_.rbegin(), too_few_.rend(), usual_slope);
    if (enough_.empty()) return above;
    const double low = std::log(too_few());
    const double gap = std::log(enough()) - low;
    const double over = excess(too_few_.rbegin()->second);
    const double share = has_margin ? std::min(0.6, (above.log_units - low) / gap)
                                    : over / (over - excess(enough_.begin()->second) + 1e-9);
    // Misses fall steeply at first and then level off, so a straight line aims too high.
    return Guess{low + gap * std::clamp(share, 0.1, 0.6), std::min(gap / 4, most_doubt)};
  }

 private:
  double excess(double missed) const {
    const double allowed = std::clamp(allowed_, 1e-5, 0.95);
    return log_odds(std::clamp(missed, allowed / 20, 0.97)) - log_odds(allowed);
  }

  /// Extrapolates from the nearest trial, at the slope between it and the next. If more instances
  /// hardly reduced the misses, each instance is too slow, and the guess lands far away.
  template <class Iterator>
  Guess extrapolated(Iterator nearest, Iterator end, double slope) const {
    if (const Iterator next = std::next(nearest); next != end) {
      const double fall = (excess(next->second) - excess(nearest->second)) /
                          (std::log(nearest->first) - std::log(next->first));
      slope = nearest->second > 0.9 ? 2 * slope : std::max(slope / 2, 1 / std::max(1.0, fall));
    }
    const double step = std::clamp(slope * excess(nearest->second), -0.7, 1.5);
    return {std::log(nearest->first) + step, std::min(0.03 + std::abs(step) / 2, most_doubt)};
  }

  double allowed_;
  std::map<int, double> too_few_;  // the share that missed, by units
  std::map<int, double> enough_;
};

/// The error of a tried option's prior, in log(instances).
struct Lesson {
  std::size_t tried = 0;  // among the tried options
  double error = 0;
  double doubt = 0;
};

/// Shifts `prior` by a weighted mean of the errors seen on tried options. The nearer and the more
/// certain one is, the more it weighs.
Guess corrected(const Guess& prior, const std::vector<Lesson>& lessons, const double* distances) {
  double weights = 1;  // the prior's own
  double sum = 0;
  double doubt = prior.doubt + 0.05;
  for (const Lesson& lesson : lessons) {
    const double distance = distances[lesson.tried];
    const double weight = 1 / ((distance + 0.05) * (distance + 0.05) * (lesson.doubt + 0.1));
    weights += weight;
    sum += weight * lesson.error;
    doubt = std::min(doubt, prior.doubt * std::min(1.0, distance) + lesson.doubt / 2 + 0.02);
  }
  return {prior.log_units + sum / weights, doubt};
}

}  // namespace

double Need::chance(int units) const {
  constexpr double sure = 0.95;
  if (units <= too_few) return 0;
  if (enough > 0 && units >= enough) return sure;
  const auto below = [&](int count) { return share_below((std::log(count) - log_units) / doubt); };
  const double least = too_few > 0 ? below(too_few) : 0;
  const double most = enough > 0 ? below(enough) : 1;
  return sure * plausibility * (below(units) - least) / std::max(1e-9, most - least);
}

std::vector<std::vector<Need>> needs_of(const TrialLog& log, std::size_t pool,
                                        const std::vector<double>& shares) {
  const std::vector<InstanceOption>& options = log.space->pools[pool].options;
  std::map<int, std::vector<Observation>> seen;
  for (const auto& [fleet, trial] : log.entries) {
    if (trial.blame.empty() || trial.blame[pool] == unknown_blame) continue;
    seen[fleet[pool].option].push_back({fleet[pool].units, trial.blame[pool], trial.meets_slo});
  }
  std::vector<Guess> priors;
  std::vector<double> distances;  // from each option to each tried one
  for (std::size_t option = 0; option < options.size(); ++option) {
    priors.push_back(prior_of(log, pool, option));
    for (const auto& tried : seen)
      distances.push_back(distance(options[option], options[tried.first]));
  }
  const auto from_neighbours = [&](std::size_t option, const std::vector<Lesson>& lessons) {
    return corrected(priors[option], lessons, distances.data() + option * seen.size());
  };

  std::vector<std::vector<Need>> all;
  for (const double share : shares) {
    std::map<std::size_t, Need> known;
    std::vector<Lesson> lessons;
    const auto learn = [&](std::size_t tried, int option, const Guess& guess) {
      lessons.push_back(
          {tried, std::clamp(guess.log_units - priors[option].log_units, -2.0, 2.0), guess.doubt});
    };
    std::vector<std::pair<std::size_t, int>> only_bounded;
    for (const auto& [option, observations] : seen) {
      const Evidence evidence(observations, share * log.allowed_misses + 1e-12);
      std::optional<Guess> guess = evidence.guess(priors[option]);
      // Fleets that pass say less of where misses begin than an excerpt that has found the place.
      if (guess && evidence.too_few() == 0 && !log.priors.empty() && log.slowdown == 1 &&
          priors[option].doubt < guess->doubt &&
          priors[option].log_units < std::log(evidence.enough()))
        guess = priors[option];
      if (guess) learn(known.size(), option, *guess);
      if (!guess) only_bounded.emplace_back(known.size(), option);
      known[option] = {guess.value_or(Guess{}), evidence.too_few(), evidence.enough()};
    }
    for (const auto& [tried, option] : only_bounded) {
      Guess guess = from_neighbours(option, lessons);
      const double margin = priors[option].doubt / 2;
      if (const double most = std::log(known[option].enough) - margin; guess.log_units > most) {
        guess = {most, std::max(guess.doubt, margin)};
        learn(tried, option, guess);
      }
      static_cast<Guess&>(known[option]) = guess;
    }
    std::vector<Need>& needs = all.emplace_back();
    for (std::size_t option = 0; option < options.size(); ++option) {
      const auto found = known.find(option);
      Need& need = needs.emplace_back(
          found != known.end() ? found->second : Need{from_neighbours(option, lessons)});
      if (need.enough == 0)
        need.plausibility = share_below((1.08 - log.slowness_of(options[option])) / 0.06);
    }
  }
  return all;
}

std::vector<Guess> priors_from(const TrialLog& log, std::size_t pool, double factor) {
  constexpr double doubt_of_change = 0.06;
  const double share = 1 / static_cast<double>(log.space->pools.size());
  const std::vector<std::vector<Need>> needs = needs_of(log, pool, {share});
  std::vector<Guess> priors;
  for (const Need& need : needs.front()) {
    priors.push_back({need.log_units + std::log(factor),
                      std::min(need.doubt + doubt_of_change, estimate_doubt)});
    // That one instance serves a share of the clients says little of how many serve them all.
    const Guess plain =
        estimated(log.space->pools[pool].options[priors.size() - 1].estimate, log.load * factor);
    if (log.load < 1 && need.log_units < 0 && plain.log_units < priors.back().log_units)
      priors.back() = plain;
  }
  return priors;
}

}  // namespace epsim
