// Queues come and go with bursts, and stand at some level in any busy fleet. What marks an overload
// is the part of the backlog that is never cleared again: its *floor* at a time is the fewest
// requests that wait from then on. A fleet is overloaded if that floor rises by more than chance
// explains through both halves of a stretch that reaches to the end of the arrivals. A burst raises
// it in one half at most, as does a queue that levels off at an admission limit.
//
// Uneven traffic and preemption can flatten one half of every stretch. So a fleet is also
// overloaded if the mean arrival rate is well above the rate at which it served that backlog.

#include "metrics/backlog.hpp"

#include <algorithm>
#include <cmath>

namespace epsim {
namespace {

/// Chance moves a queue by about the root of the arrivals. `share` of them is allowed beside that.
double by_chance(double arrivals, double share) {
  return 5 + std::sqrt(arrivals) + share * arrivals;
}

}  // namespace

void BacklogWatch::note(Seconds time, std::uint64_t waiting, bool is_after_prefill) {
  constexpr std::size_t most_blocks = 4096;
  constexpr std::uint64_t enough = 16;  // samples in a block, and arrivals between two of them
  last_waiting_ = waiting;
  from_outages_ = std::min(from_outages_, static_cast<double>(waiting));
  waiting -= static_cast<std::uint64_t>(from_outages_);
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
  until_sample_ = std::min(block_arrivals_, std::max(enough, block_arrivals_ / enough));
  arrivals_ += until_sample_;
  from_outages_ += restarting_ * static_cast<double>(until_sample_);
  last_time_ = time;
  is_after_prefill_ = is_after_prefill;
}

void BacklogWatch::note_end(std::uint64_t waiting) {
  if (!blocks_.empty())
    blocks_.back().fewest_waiting = std::min(blocks_.back().fewest_waiting, waiting);
}

/// The floor in each block from `from` on, up to the last that has some time after it.
std::vector<BacklogWatch::Block> BacklogWatch::floor_since(Seconds from) const {
  std::vector<Block> floor(block_at(blocks_, from), blocks_.end());
  for (std::size_t block = floor.size() - 1; block-- > 0;)
    floor[block].fewest_waiting =
        std::min(floor[block].fewest_waiting, floor[block + 1].fewest_waiting);
  floor.erase(block_at(floor, from + 15.0 / 16 * (last_time_ - from)) + 1, floor.end());
  return floor;
}

BacklogWatch::BlockIterator BacklogWatch::block_at(const std::vector<Block>& blocks, Seconds time) {
  return std::partition_point(blocks.begin(), blocks.end() - 1,
                              [&](const Block& block) { return block.time < time; });
}

BacklogWatch::Change BacklogWatch::change(BlockIterator first, BlockIterator last) const {
  return {last->time - first->time,
          static_cast<double>(block_arrivals_) * static_cast<double>(last - first),
          static_cast<double>(last->fewest_waiting - first->fewest_waiting)};
}

Overload BacklogWatch::overload_of(const Change& change) const {
  return {static_cast<double>(last_waiting_), change.growth / change.time.value,
          std::min(1.0, change.growth / change.arrivals), is_after_prefill_};
}

std::optional<Overload> BacklogWatch::steady_growth_since(Seconds from) const {
  const std::vector<Block> floor = floor_since(from);
  const auto middle = block_at(floor, (from + last_time_) / 2);
  const Change later = change(middle, floor.end() - 1);
  // Assumed: rising demand lifts the queue of a fleet that keeps up by under 0.5% of the arrivals.
  const auto rises = [](const Change& half) {
    return half.growth > by_chance(half.arrivals, 0.005);
  };
  if (!rises(change(floor.begin(), middle)) || !rises(later) || later.time == Seconds{}) return {};
  return overload_of(later);
}

std::optional<Overload> BacklogWatch::excess_since(Seconds from) const {
  const std::vector<Block> floor = floor_since(from);
  const Change whole = change(floor.begin(), floor.end() - 1);
  // The fleet did all that it could from when the floor began to rise, but for a twentieth of that.
  const auto rising = std::find_if(floor.begin(), floor.end() - 1, [&](const Block& block) {
    return static_cast<double>(block.fewest_waiting - floor.front().fewest_waiting) >
           whole.growth / 20;
  });
  const Change busy = change(rising, floor.end() - 1);
  if (busy.time <= whole.time / 4) return {};
  const double could_serve = (busy.arrivals - busy.growth) * (whole.time / busy.time);
  // Assumed: a tenth is more than a mix of requests that changes through the run explains.
  if (std::min(whole.growth, whole.arrivals - could_serve) <= by_chance(whole.arrivals, 0.1))
    return {};
  return overload_of(whole);
}

// An overload may begin late, so ever shorter stretches are tried: down to a quarter of the run, or
// in a long one to ten minutes.
std::optional<Overload> BacklogWatch::overload(Seconds counted_from, bool is_bounded) const {
  const Seconds counted = last_time_ - counted_from;
  if (blocks_.empty() || counted <= Seconds{}) return {};
  std::optional<Overload> found = steady_growth_since({});
  const Seconds shortest = std::min(counted / 4, 10 * minute);
  for (Seconds length = counted; !found && length >= shortest; length = length / 2)
    found = steady_growth_since(last_time_ - length);
  for (const Seconds from : {Seconds{}, counted_from}) {
    if (!found && !is_bounded) found = excess_since(from);
  }
  return found;
}

}  // namespace epsim
