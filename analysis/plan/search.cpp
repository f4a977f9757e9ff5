#include "analysis/plan/search.hpp"

#include <map>

#include "analysis/plan/needs.hpp"

namespace epsim {
namespace {

bool is_allowed(const SearchGoal& goal, std::size_t pool, int option) {
  return !goal.allows || goal.allows(pool, option);
}

bool is_open(const TrialLog& log, const FleetChoice& fleet) {
  return log.space->has_room_for(fleet) && log.find(fleet) == nullptr && !log.rules_out(fleet);
}

/// A pool, and the chance that it is enough.
struct Offer {
  PoolChoice choice;
  double chance = 0;
  Price price = 0;
};

/// The pools worth trying, the cheapest first: each is likelier to be enough than any cheaper one.
/// `price_to_beat` is the price of this pool in the best fleet so far, or 0.
std::vector<Offer> best_offers(const PoolSpace& pool, const std::vector<Need>& needs,
                               const std::function<bool(int)>& allows, Price limit,
                               Price price_to_beat) {
  std::map<Price, Offer> by_price;
  for (int option = 0; option < std::ssize(needs); ++option) {
    const Need& need = needs[option];
    const Price each = unit_price(pool.options[option]);
    const auto most =
        static_cast<int>(std::min<Price>(pool.most_units(option), (limit - 1) / each));
    if (most == 0 || need.plausibility < 1e-3 || !allows(option)) continue;
    std::vector<int> counts = {need.too_few + 1, need.enough, need.enough - 1,
                               static_cast<int>((price_to_beat - 1) / each),
                               static_cast<int>(price_to_beat / each)};
    for (const double deviations : {-1.2, -0.6, 0.0, 0.6, 1.2, 2.2})
      counts.push_back(static_cast<int>(
          std::min(1e6, std::ceil(std::exp(need.log_units + deviations * need.doubt)))));
    for (int& units : counts) units = std::clamp(units, 1, most);
    std::sort(counts.begin(), counts.end());
    counts.erase(std::unique(counts.begin(), counts.end()), counts.end());
    for (const int units : counts) {
      // Between equal chances, the scenario's own settings win.
      const double chance = need.chance(units) * (pool.options[option].is_own ? 1.02 : 1);
      Offer& offer = by_price[units * each];
      if (chance > offer.chance) offer = {{option, units}, chance, units * each};
    }
  }
  std::vector<Offer> offers;
  for (const auto& [price, offer] : by_price) {
    if (offer.chance > (offers.empty() ? 0 : offers.back().chance)) offers.push_back(offer);
  }
  return offers;
}

/// The SLO allows some misses, and two pools must share them. Returns the splits to consider, each
/// as the first pool's share.
std::vector<double> splits_of_misses(const TrialLog& log, const TrialLog::Entry* best) {
  if (log.space->pools.size() == 1) return {1};
  std::vector<double> splits = {0.15, 0.5, 0.85};
  if (best != nullptr && log.allowed_misses > 0) {
    // Either pool stays as it is, and the other has the rest.
    splits.push_back(std::clamp(best->trial.blame[0] / log.allowed_misses, 0.0, 1.0));
    splits.push_back(std::clamp(1 - best->trial.blame[1] / log.allowed_misses, 0.0, 1.0));
  }
  return splits;
}

/// The untried fleet, cheaper than `best` if there is one, with the highest `worth(chance, price)`
/// above `least_worth`.
std::optional<FleetChoice> most_worth_trying(const TrialLog& log, const SearchGoal& goal,
                                             const TrialLog::Entry* best, double least_worth,
                                             const std::function<double(double, Price)>& worth) {
  const FleetSpace& space = *log.space;
  const Price limit = best != nullptr ? space.price(best->fleet) : goal.most_price;
  std::vector<double> shares = splits_of_misses(log, best);
  std::vector<std::vector<std::vector<Offer>>> offers(shares.size());  // by split and pool
  for (std::size_t pool = 0; pool < space.pools.size(); ++pool) {
    const std::vector<std::vector<Need>> needs = needs_of(log, pool, shares);
    const Price to_beat = best != nullptr ? space.pools[pool].price(best->fleet[pool]) : 0;
    for (std::size_t split = 0; split < shares.size(); ++split) {
      offers[split].push_back(best_offers(
          space.pools[pool], needs[split],
          [&](int option) { return is_allowed(goal, pool, option); }, limit, to_beat));
      shares[split] = 1 - shares[split];
    }
  }
  std::optional<FleetChoice> found;
  const auto weigh = [&](const FleetChoice& fleet, double chance, Price price) {
    if (price >= limit || price < goal.least_price) return;
    const double value = worth(chance, price);
    if (value <= least_worth || !is_open(log, fleet)) return;
    least_worth = value;
    found = fleet;
  };
  for (const std::vector<std::vector<Offer>>& pools : offers) {
    for (const Offer& one : pools[0]) {
      if (pools.size() == 1) weigh({one.choice}, one.chance, one.price);
      if (pools.size() == 1) continue;
      for (const Offer& other : pools[1])
        weigh({one.choice, other.choice}, one.chance * other.chance, one.price + other.price);
    }
  }
  return found;
}

std::optional<FleetChoice> likeliest_saving(const TrialLog& log, const SearchGoal& goal,
                                            const TrialLog::Entry& best) {
  const auto limit = static_cast<double>(log.space->price(best.fleet));
  return most_worth_trying(log, goal, &best, goal.least_saving, [&](double chance, Price price) {
    return chance * (1 - static_cast<double>(price) / limit);
  });
}

/// Each pool's quickest option, if all have one that is allowed. Of nearly equal ones, the
/// smallest.
std::optional<FleetChoice> quickest_options(const TrialLog& log, const SearchGoal& goal) {
  const FleetSpace& space = *log.space;
  FleetChoice fleet;
  double spare = space.most_nodes;
  for (const PoolSpace& pool : space.pools)
    spare -= pool.options.empty() ? 0 : pool.options.front().nodes;
  for (const PoolSpace& pool : space.pools) {
    std::optional<int> quickest;
    const auto rank = [&](int option) {
      const InstanceOption& unit = pool.options[option];
      return (log.slowness_of(unit) + 0.01) * std::pow(unit.gpus * (1 + unit.estimate.units), 0.05);
    };
    for (int option = 0; option < std::ssize(pool.options); ++option) {
      const bool fits = pool.most_units(option) > 0 &&
                        pool.options[option].nodes - pool.options.front().nodes <= spare;
      if (fits && is_allowed(goal, fleet.size(), option) &&
          (!quickest || rank(option) < rank(*quickest)))
        quickest = option;
    }
    if (!quickest) return {};
    spare -= pool.options[*quickest].nodes - pool.options.front().nodes;
    fleet.push_back({*quickest, 1});
  }
  return fleet;
}

/// Tries 2, 8 and then 32 times the estimated number of the `quickest` instances, for as long as
/// that reduces the misses and the platform has room.
std::optional<FleetChoice> last_resort(const TrialLog& log, const FleetChoice& quickest) {
  const FleetSpace& space = *log.space;
  const auto with_margin = [&](double margin) {
    FleetChoice fleet = quickest;
    for (std::size_t pool = 0; pool < fleet.size(); ++pool) {
      const double estimate = std::max(0.5, log.load * space.unit(fleet, pool).estimate.units);
      fleet[pool].units =
          static_cast<int>(std::min<double>(std::ceil(margin * estimate), most_pool_units));
    }
    return fleet;
  };
  double missed_before = INFINITY;
  for (double margin : {2.0, 8.0, 32.0}) {
    while (!space.has_room_for(with_margin(margin)) && with_margin(margin) != quickest)
      margin *= 0.95;
    const FleetChoice fleet = with_margin(margin);
    if (is_open(log, fleet)) return fleet;
    const Trial* trial = log.find(fleet);
    if (trial == nullptr) continue;
    if (1 - trial->attainment > 0.8 * missed_before) break;
    missed_before = 1 - trial->attainment;
  }
  return {};
}

/// The next trial while no fleet has passed. With each miss, price counts for less and the chance
/// of passing for more.
std::optional<FleetChoice> first_to_pass(const TrialLog& log, const SearchGoal& goal) {
  const std::optional<FleetChoice> quickest = quickest_options(log, goal);
  if (!quickest) return {};
  const auto misses =
      static_cast<double>(log.entries.size() - (goal.allows ? goal.first_entry : 0));
  const bool is_narrowed = goal.allows || goal.most_price < any_price;
  double tries = is_narrowed ? goal.patience.trials : 8.0 * static_cast<double>(quickest->size());
  const auto came_near = [&](const TrialLog::Entry& entry) {
    return 1 - entry.trial.attainment < 4 * log.allowed_misses;
  };
  if (!is_narrowed && std::any_of(log.entries.begin(), log.entries.end(), came_near)) tries *= 3;
  for (std::size_t pool = 0; pool < quickest->size(); ++pool) {
    if (log.slowness_of(log.space->unit(*quickest, pool)) > hopeless_slowness) tries = 0;
  }
  if (misses < tries) {
    const auto worth = [&](double chance, Price price) {
      return chance / std::pow(static_cast<double>(price), 1 / (1 + misses / 4));
    };
    if (auto fleet = most_worth_trying(log, goal, nullptr, 0, worth)) return fleet;
  }
  return is_narrowed ? std::nullopt : last_resort(log, *quickest);
}

bool has_patience(const TrialLog& log, const SearchGoal& goal, const TrialLog::Entry& best) {
  const Price price = log.space->price(best.fleet);
  double work = 0;
  int in_vain = 0;
  bool is_reached = false;
  for (std::size_t index = 0; index < log.entries.size(); ++index) {
    const TrialLog::Entry& entry = log.entries[index];
    if (index >= goal.first_entry) {
      work += entry.trial.work;
      in_vain += is_reached ? 1 : 0;
    }
    is_reached |= entry.trial.meets_slo && log.space->price(entry.fleet) == price;
  }
  return in_vain < goal.patience.trials && work < goal.patience.work;
}

/// `fleet` with fewer instances in `pool`: halfway to the most that have missed, or else one fewer.
/// If it has only one, it is with the cheaper pool that is likeliest to be enough.
std::optional<FleetChoice> next_smaller(const TrialLog& log, const FleetChoice& fleet,
                                        std::size_t pool) {
  const PoolChoice choice = fleet[pool];
  const auto with_units = [&](int units) { return with_pool(fleet, pool, {choice.option, units}); };
  int too_few = choice.units - 1;
  while (too_few > 0 && !log.rules_out(with_units(too_few))) --too_few;
  if (choice.units > 1)
    return with_units(too_few > 0 ? std::min(choice.units - 1, (too_few + choice.units + 1) / 2)
                                  : choice.units - 1);
  if (const TrialLog::Entry* known = best_smaller_pool(log, fleet, pool)) return known->fleet;
  const PoolSpace& space = log.space->pools[pool];
  const std::vector<Need> needs = needs_of(log, pool, {1}).front();
  std::optional<FleetChoice> found;
  std::pair<double, double> highest;
  for (int option = 0; option < std::ssize(needs); ++option) {
    const auto units =
        static_cast<int>((space.price(choice) - 1) / unit_price(space.options[option]));
    if (units == 0) continue;
    const std::pair rank(needs[option].chance(units), std::log(units) - needs[option].log_units);
    if (found && rank <= highest) continue;
    highest = rank;
    found = with_pool(fleet, pool, {option, units});
  }
  return found;
}

/// `fleet` with the scenario's own settings in all pools, or else in one.
std::optional<FleetChoice> with_own_settings(const TrialLog& log, const FleetChoice& fleet) {
  FleetChoice own = fleet;
  for (std::size_t pool = 0; pool < fleet.size(); ++pool) {
    const std::vector<InstanceOption>& options = log.space->pools[pool].options;
    const std::vector<Need> needs = needs_of(log, pool, {1}).front();
    for (int option = 0; option < std::ssize(options); ++option) {
      if (options[option].is_own && options[option].gpus == log.space->unit(fleet, pool).gpus &&
          needs[option].chance(fleet[pool].units) > 0.1)
        own[pool].option = option;
    }
  }
  for (const FleetChoice& rival :
       {own, with_pool(fleet, 0, own.front()), with_pool(own, 0, fleet.front())}) {
    if (is_open(log, rival)) return rival;
  }
  return {};
}

std::optional<FleetChoice> next_trial(const TrialLog& log, const SearchGoal& goal) {
  const TrialLog::Entry* best = log.best(goal.allows);
  if (best == nullptr) return first_to_pass(log, goal);
  if (has_patience(log, goal, *best)) {
    if (auto fleet = likeliest_saving(log, goal, *best)) return fleet;
  }
  SearchGoal same_options = goal;
  same_options.allows = [&](std::size_t pool, int option) {
    return best->fleet[pool].option == option ||
           (goal.favourite && (*goal.favourite)[pool].option == option);
  };
  if (auto fleet = likeliest_saving(log, same_options, *best)) return fleet;
  if (!goal.settles) return {};
  if (goal.least_price == 0) {
    if (auto fleet = with_own_settings(log, best->fleet)) return fleet;
  }
  // One that is sure to miss is tried last, and only so that the answer can say how.
  for (const bool may_pass : {true, false}) {
    for (std::size_t pool = 0; pool < best->fleet.size(); ++pool) {
      std::optional<FleetChoice> smaller = next_smaller(log, best->fleet, pool);
      if (smaller && log.space->price(*smaller) >= goal.least_price &&
          (may_pass ? is_open(log, *smaller) : log.find(*smaller) == nullptr))
        return smaller;
    }
  }
  return {};
}

/// A made-up trial, which `next_trials` assumes in order to pick further ones before it has run.
/// `fleet` passes if it `may_pass` and probably does. Or else it narrowly misses, because of the
/// pool that is least likely to be enough.
Trial assumed_trial(const TrialLog& log, const FleetChoice& fleet, bool may_pass) {
  const double share = 1 / static_cast<double>(fleet.size());
  std::vector<double> chances;
  for (std::size_t pool = 0; pool < fleet.size(); ++pool)
    chances.push_back(
        needs_of(log, pool, {share}).front()[fleet[pool].option].chance(fleet[pool].units));
  const auto weakest = std::ranges::min_element(chances);
  Trial trial{.meets_slo = may_pass && *weakest > 0.5};
  const double missed =
      trial.meets_slo ? log.allowed_misses / 3 : std::min(1.0, 3 * log.allowed_misses + 1e-4);
  trial.attainment = 1 - missed;
  trial.blame.assign(fleet.size(), trial.meets_slo ? 0 : unknown_blame);
  trial.blame[weakest - chances.begin()] = missed;
  trial.work = log.entries.empty() ? 0 : log.entries.back().trial.work;
  return trial;
}

}  // namespace

std::vector<FleetChoice> next_trials(TrialLog log, const SearchGoal& goal, std::size_t count,
                                     std::size_t guesses) {
  std::vector<FleetChoice> fleets;
  while (const std::optional<FleetChoice> fleet = next_trial(log, goal)) {
    fleets.push_back(*fleet);
    if (fleets.size() == count + guesses) break;
    log.entries.push_back({*fleet, assumed_trial(log, *fleet, fleets.size() >= count)});
  }
  return fleets;
}

const TrialLog::Entry* best_smaller_pool(const TrialLog& log, const FleetChoice& fleet,
                                         std::size_t pool) {
  const TrialLog::Entry* found = nullptr;
  for (const TrialLog::Entry& entry : log.entries) {
    if (with_pool(entry.fleet, pool, fleet[pool]) != fleet ||
        log.space->price(entry.fleet) >= log.space->price(fleet))
      continue;
    if (entry.fleet[pool] == PoolChoice{fleet[pool].option, fleet[pool].units - 1}) return &entry;
    if (found == nullptr || entry.trial.nearness() > found->trial.nearness()) found = &entry;
  }
  return found;
}

std::optional<std::vector<FleetChoice>> all_cheaper(const TrialLog& log, Price limit,
                                                    std::size_t most) {
  const FleetSpace& space = *log.space;
  std::vector<FleetChoice> fleets;
  FleetChoice fleet(space.pools.size());
  // Chooses the pools from `pool` on, for less than `left`. False if there are too many ways.
  const std::function<bool(std::size_t, Price)> complete = [&](std::size_t pool, Price left) {
    if (pool == fleet.size()) {
      if (space.has_room_for(fleet) && log.find(fleet) == nullptr) fleets.push_back(fleet);
      return fleets.size() <= most;
    }
    const PoolSpace& choices = space.pools[pool];
    for (int option = 0; option < std::ssize(choices.options) && choices.price({option, 1}) < left;
         ++option) {
      for (PoolChoice choice{option, 1};
           choices.price(choice) < left && choice.units <= choices.most_units(option);
           ++choice.units) {
        fleet[pool] = choice;
        if (!complete(pool + 1, left - choices.price(choice))) return false;
      }
    }
    return true;
  };
  if (!complete(0, limit)) return {};
  std::stable_sort(fleets.begin(), fleets.end(),
                   [&](const auto& a, const auto& b) { return space.price(a) < space.price(b); });
  return fleets;
}

}  // namespace epsim
