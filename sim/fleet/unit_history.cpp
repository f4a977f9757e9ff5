#include "fleet/unit_history.hpp"

#include <algorithm>

namespace epsim {

void UnitHistory::note(const UnitCount& count) {
  if (changes_.empty() || count.billed != changes_.back().billed ||
      count.serving != changes_.back().serving)
    changes_.push_back(count);
}

UnitCount UnitHistory::fewest(Seconds from, Seconds to) const {
  auto next = std::partition_point(changes_.begin(), changes_.end(),
                                   [&](const UnitCount& count) { return count.time <= from; });
  UnitCount least = *std::prev(next);
  for (; next != changes_.end() && next->time < to; ++next) {
    for (std::size_t pool = 0; pool < least.billed.size(); ++pool) {
      least.billed[pool] = std::min(least.billed[pool], next->billed[pool]);
      least.serving[pool] = std::min(least.serving[pool], next->serving[pool]);
    }
  }
  return least;
}

}  // namespace epsim
