// Queues come and go with bursts, and stand at some level in any busy fleet. What marks an overload
// is the part of the backlog that is never cleared again: its *floor* at a time is the fewest
// requests that wait from then on. A fleet is overloaded if that floor rises by more than chance
// explains through both halves of a stretch that reaches to the end of the arrivals. A burst raises
// it in one half at most, as does a queue that levels off at an admission limit.

#include "metrics/backlog.hpp"

#include <algorithm>
#include <cmath>

namespace epsim {

void BacklogWatch::note(Seconds time, std::uint64_t waiting, bool is_after_prefill) {
  constexpr std::size_t most_blocks = 4096;
  constexpr std::uint64_t widest_gap = 16;  // between samples, in arrivals
  if (arrivals_ == most_blocks * block_arrivals_) {
    for (std::size_t pair = 0; pair < most_blocks / 2; ++pair) {
      blocks_[pair] = {blocks_[2 * pair].time, std::min(blocks_[2 * pair].fewest_waiting,
                                                        blocks_[2 * pair + 1].fewest_waiting)};
    }
    blocks_.resize(most_blocks / 2);
    block_arrivals_ *= 2;
  }
  if (arrivals_ == blocks_.size() * block_arrivals_) blocks_.push_back({time, waiting});
  blocks_.back().fewest_waiting = std::min(blocks_.back().fewest_waiting, waiting);
  until_sample_ = std::min(block_arrivals_, widest_gap);
  arrivals_ += until_sample_;
  last_time_ = time;
  last_waiting_ = waiting;
  is_after_prefill_ = is_after_prefill;
}

std::optional<Overload> BacklogWatch::growth_since(Seconds from) const {
  const auto block_at = [&](double share) {
    const Seconds time = from + share * (last_time_ - from);
    return std::partition_point(blocks_.begin(), blocks_.end() - 1,
                                [&](const Block& block) { return block.time < time; });
  };
  const auto floor_at = [&](auto block) {
    const auto is_lower = [](Block a, Block b) { return a.fewest_waiting < b.fewest_waiting; };
    return static_cast<double>(std::min_element(block, blocks_.end(), is_lower)->fewest_waiting);
  };
  const auto arrivals_between = [&](auto first, auto last) {
    return static_cast<double>(block_arrivals_) * static_cast<double>(last - first);
  };
  const auto rises = [&](auto first, auto last) {
    // Chance moves a queue by about the root of the arrivals. Assumed: rising demand lifts the
    // queue of a fleet that keeps up by under 0.5% of them.
    const double arrivals = arrivals_between(first, last);
    return floor_at(last) - floor_at(first) > 5 + std::sqrt(arrivals) + 0.005 * arrivals;
  };
  const auto first = block_at(0);
  const auto middle = block_at(0.5);
  const auto last = block_at(15.0 / 16);  // a floor needs some time after it
  if (!rises(first, middle) || !rises(middle, last) || last->time == middle->time) return {};
  const double growth = floor_at(last) - floor_at(middle);
  return Overload{static_cast<double>(last_waiting_), growth / (last->time - middle->time).value,
                  std::min(1.0, growth / arrivals_between(middle, last)), is_after_prefill_};
}

// An overload may begin late, so ever shorter stretches are tried: down to a quarter of the run, or
// in a long one to ten minutes.
std::optional<Overload> BacklogWatch::overload(Seconds counted_from) const {
  const Seconds counted = last_time_ - counted_from;
  if (blocks_.empty() || counted <= Seconds{}) return {};
  std::optional<Overload> found = growth_since({});
  const Seconds shortest = std::min(counted / 4, 10 * minute);
  for (Seconds length = counted; !found && length >= shortest; length = length / 2)
    found = growth_since(last_time_ - length);
  return found;
}

}  // namespace epsim
