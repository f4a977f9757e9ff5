// Who loses memory when it runs out, or when a prompt of a higher priority needs it.

#include "instance/scheduler.hpp"

namespace epsim {

// A rank's last request never overflows it, since one too long to fit alone was rejected.
bool Scheduler::overflows(int rank) const {
  const double held = decodes_.count()[rank] + static_cast<double>(prompts_.half_done(rank).size());
  const bool has_victim = held > 1 || (held > 0 && prompts_.finishes_in_flight(rank));
  return has_victim && !memory_.lasts(rank, 1);
}

/// The running requests on `ranks` whose priority is under a level, in the order in which they lose
/// their memory: the lowest priority first and then the youngest, so a rank's most urgent request
/// always advances.
std::vector<RequestId> Scheduler::victims(std::span<const int> ranks, int below_level) const {
  std::vector<RequestId> ids;
  decodes_.for_each({}, [&](RequestId id) {
    if (requests_[id].level < below_level &&
        std::binary_search(ranks.begin(), ranks.end(), requests_[id].rank))
      ids.push_back(id);
  });
  const auto key = [&](RequestId id) {
    return std::tuple(-requests_[id].level, requests_[id].arrival.value, id);
  };
  std::sort(ids.begin(), ids.end(), [&](RequestId a, RequestId b) { return key(a) > key(b); });
  return ids;
}

// A half-done prompt goes before the running requests of its priority.
void Scheduler::preempt() {
  const auto make_room = [&](std::span<const int> ranks, int below_level) {
    std::vector<bool> has_room(ranks_);
    for (const RequestId id : victims(ranks, below_level)) {
      const int rank = requests_[id].rank;
      if (has_room[rank] || (has_room[rank] = !overflows(rank))) continue;
      decodes_.interrupt(id);
      requeue(id);
    }
  };
  for (int rank = 0; rank < ranks_; ++rank) {
    if (!overflows(rank)) continue;
    preempted_ranks_.push_back(rank);
    while (!prompts_.half_done(rank).empty() && overflows(rank)) {
      const std::span<const RequestId> begun = prompts_.half_done(rank);
      const RequestId id = *std::ranges::min_element(
          begun.rbegin(), begun.rend(), {}, [&](RequestId each) { return requests_[each].level; });
      if (requests_[id].level > 0) make_room({&rank, 1}, requests_[id].level);
      if (!overflows(rank)) break;
      drop_half_done(id);
      requeue(id);
    }
  }
  if (!preempted_ranks_.empty()) make_room(preempted_ranks_, static_cast<int>(queue_.levels()));
}

/// Preempts requests of a lower priority if that makes room for the prompt, and says if it did.
bool Scheduler::preempt_for(RequestId id, int rank) {
  if (requests_[id].level == 0) return false;
  const std::vector<RequestId> lower = victims({&rank, 1}, requests_[id].level);
  const double held_back = allowances_[rank].kv_held_back;
  if (!memory_.fits_prompt_without(lower, id, rank, held_back)) return false;
  for (const RequestId other : lower) {
    decodes_.interrupt(other);
    requeue(other);
    if (memory_.fits_prompt(id, rank, held_back)) return true;
  }
  return false;
}

void Scheduler::drop_half_done(RequestId id) {
  const RequestState& request = requests_[id];
  prompts_.take_half_done(id);
  memory_.release_prompt(id);
  backlog_.add(work_after(request, request.cursor), -1);
}

/// For a request that has just lost its memory.
void Scheduler::requeue(RequestId id) {
  memory_.unpin(id);
  inbox_.batch_changed();
  preempted_.push_back(id);
  if (!prefills(role_)) return;
  count_queued(requests_[id], 1);
  queue_.at(requests_[id].level).push_front(id);
}

}  // namespace epsim
