#include "instance/request_table.hpp"

#include <algorithm>

namespace epsim {

RequestTable::RequestTable(Recorder& recorder, Arrivals& arrivals,
                           const std::vector<Observer*>& observers, std::optional<Seconds> timeout,
                           std::optional<Seconds> gap_limit)
    : recorder_(recorder),
      arrivals_(arrivals),
      observers_(observers),
      timeout_(timeout.value_or(Seconds::infinite())),
      gap_limit_(gap_limit.value_or(Seconds::infinite())) {
  std::erase_if(observers_, [](const Observer* observer) { return !observer->wants_requests(); });
  has_details_ = !observers_.empty() || arrivals.awaits_answers();
}

void RequestTable::drop(RequestId id, Outcome outcome, Seconds now) {
  const RequestState& state = states_[id];
  delivered_ += state.generated;
  of_pool_[state.pool].turned_away += outcome == Outcome::turned_away ? 1 : 0;
  leave(id, now,
        {.outcome = outcome,
         .traffic_class = state.traffic_class,
         .pool = state.pool,
         .decode_pool = state.decode_pool,
         .tokens = {state.input, 0, state.output},
         .arrival = state.arrival});
}

void RequestTable::keep_details(RequestId id, const Request& request) {
  if (id >= details_.size()) details_.resize(id + 1);
  details_[id] = {entered_,
                  arrivals_.next_turn(),
                  {{request.branches.begin(), request.branches.end()},
                   request.block_tokens,
                   request.is_later_sample,
                   request.is_last_turn}};
  branches_held_ += request.branches.size();
}

void RequestTable::keep_answer(RequestId id, KvStore& cache) {
  RequestPrefix& prefix = details_[id].prefix;
  const Request request = request_of(id);
  cache.prefetch(prefix.port, prefix.named(), prefix.holder);
  cache.store_answer(prefix.port, request);
  if (prefix.holder != nullptr)
    prefix.advance(request, request.input_tokens + request.output_tokens - 1);
}

void RequestTable::leave_with_details(RequestId id, Seconds now, const RequestRecord& record) {
  Details& details = details_[id];
  RequestPrefix& prefix = details.prefix;
  const bool is_answered = record.outcome == Outcome::completed;
  if (is_answered && !caches_.empty()) keep_answer(id, *caches_[record.pool]);
  PrefixCache* const holder = prefix.holder;
  prefix.release();
  branches_held_ -= prefix.branches.size();
  for (TrackingBalancer* tracker : trackers_) tracker->ended(id);
  if (recorder_.counted().holds(record.arrival)) {
    for (Observer* observer : observers_) observer->on_request(details.number, record);
  }
  BranchRange dead;
  if (prefix.is_last_turn) dead = {prefix.branches.back().id, 1};
  if (arrivals_.awaits_answers()) {
    // Assumed: a client that gets an error waits a second. With no wait, time could stand still.
    if (const auto ended =
            arrivals_.answered(details.turn, is_answered ? now : now + second, !is_answered)) {
      dead = ended->own_branches;
      end_session(*ended, record.arrival);
    }
  }
  // Any other cache that has them forgets them in its own time.
  for (std::uint32_t index = 0; index < dead.count && !caches_.empty(); ++index) {
    if (holder != nullptr) holder->retire(dead.first + index);
    caches_[record.pool]->retire(prefix.port, dead.first + index);
  }
}

void RequestTable::end_session(const EndedSession& session, Seconds last_arrival) {
  SessionTotals& totals = recorder_.sessions();
  if (last_arrival < recorder_.counted().from) ++totals.ended_in_warm_up;
  if (!recorder_.counted().holds(last_arrival)) return;
  if (session.has_failed) {
    ++totals.failed;
    return;
  }
  totals.time.add(session.time);
  totals.waiting += session.waiting;
}

}  // namespace epsim
