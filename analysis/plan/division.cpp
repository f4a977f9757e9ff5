#include "analysis/plan/division.hpp"

#include <algorithm>
#include <numeric>

namespace epsim {
namespace {

/// Branch and bound, with each list's cheapest fleets first.
class Divider {
 public:
  Divider(const std::vector<std::vector<Candidate>>& lists, const FleetSettings& limits)
      : lists_(lists), limits_(limits), least_from_(lists.size() + 1), choice_(lists.size()) {
    for (const std::vector<Candidate>& list : lists) {
      std::vector<std::size_t>& order = orders_.emplace_back(list.size());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {}, [&](std::size_t at) { return list[at].cost_per_hour(); });
    }
    for (std::size_t list = lists.size(); list-- > 0;) {
      least_from_[list] = lists[list].empty() ? Dollars::infinite()
                                              : least_from_[list + 1] +
                                                    lists[list][orders_[list][0]].cost_per_hour();
    }
  }

  std::optional<std::vector<std::size_t>> best() {
    choose(0, {});
    return best_;
  }

 private:
  void choose(std::size_t list, Dollars cost) {
    if (list == lists_.size()) {
      best_ = choice_;
      least_ = cost;
      return;
    }
    for (const std::size_t at : orders_[list]) {
      const Candidate& fleet = lists_[list][at];
      const Dollars with_it = cost + fleet.cost_per_hour();
      if (with_it + least_from_[list + 1] >= least_ || --steps_left_ < 0) return;
      const std::size_t before = taken_.pools.size();
      taken_.pools.insert(taken_.pools.end(), fleet.pools.begin(), fleet.pools.end());
      choice_[list] = at;
      if (!taken_.limit_exceeded(limits_)) choose(list + 1, with_it);
      taken_.pools.resize(before);
    }
  }

  const std::vector<std::vector<Candidate>>& lists_;
  const FleetSettings& limits_;
  std::vector<std::vector<std::size_t>> orders_;
  std::vector<Dollars> least_from_;  // what the lists from each on cost at least
  std::vector<std::size_t> choice_;
  Candidate taken_;
  std::optional<std::vector<std::size_t>> best_;
  Dollars least_ = Dollars::infinite();
  int steps_left_ = 3'000'000;  // a few seconds, which only dozens of lists can need
};

}  // namespace

std::optional<std::vector<std::size_t>> divide(const std::vector<std::vector<Candidate>>& lists,
                                               const FleetSettings& limits) {
  return Divider(lists, limits).best();
}

}  // namespace epsim
