// What priorities change in an instance, beyond the order of its queue.

#include <numeric>

#include "instance/instance.hpp"

namespace epsim {

void Instance::count_waiting(const RequestState& request, double sign) {
  const Work work = work_of(request);
  waiting_by_level_[request.level] += sign * (work.size + work.attention);
  if (caches_on_gpus_) waiting_by_rank_[request.rank] += sign * (work.size + work.attention);
}

Seconds Instance::backlog_below(std::uint8_t level) const {
  return {std::accumulate(waiting_by_level_.begin(), waiting_by_level_.begin() + level, 0.0)};
}

std::optional<RequestId> Instance::shed(std::uint8_t level) {
  if (queue_.at(level).empty()) return std::nullopt;
  const RequestId id = queue_.at(level).take_last();
  backlog_.add(work_of(requests_[id]), -1);
  count_waiting(requests_[id], -1);
  return id;
}

// The lowest priority first and then the youngest, so a rank's most urgent request always advances.
std::vector<RequestId> Instance::victims(std::span<const int> ranks) const {
  std::vector<RequestId> ids = decodes_.all();
  std::erase_if(ids, [&](RequestId id) {
    return !std::binary_search(ranks.begin(), ranks.end(), requests_[id].rank);
  });
  const auto key = [&](RequestId id) {
    return std::tuple(-requests_[id].level, requests_[id].arrival.value, id);
  };
  std::sort(ids.begin(), ids.end(), [&](RequestId a, RequestId b) { return key(a) > key(b); });
  return ids;
}

/// Preempts requests of a lower priority if that makes room for the prompt, and says if it did.
bool Instance::preempt_for(RequestId id, int rank, std::vector<RequestId>& preempted) {
  std::vector<RequestId> lower = victims({&rank, 1});
  std::erase_if(lower,
                [&](RequestId other) { return requests_[other].level >= requests_[id].level; });
  double freed = 0;
  for (const RequestId other : lower)
    freed += reserves_output_ ? decodes_.longest_of(other) : decodes_.tokens_of(other);
  if (lower.empty() || !decodes_.fits(rank, room_beside(id, rank) + freed, 1)) return false;
  for (const RequestId other : lower) {
    if (reserves_output_)
      allowances_[rank].kv_held_back -= decodes_.longest_of(other) - decodes_.tokens_of(other);
    interrupt(other, preempted);
    if (has_room_for(id, rank)) return true;
  }
  return false;
}

}  // namespace epsim
