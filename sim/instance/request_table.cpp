#include "instance/request_table.hpp"

#include <algorithm>
#include <set>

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
  const std::optional<TurnId> turn = arrivals_.next_turn();
  const std::span<const std::uint64_t> ids =
      turn ? arrivals_.sessions().next_ids() : request.blocks;
  details_[id] = {entered_,
                  turn,
                  {request.block_tokens,
                   request.blocks.size(),
                   {ids.begin(), ids.end()},
                   request.is_later_sample}};
  blocks_held_ += ids.size();
}

void RequestTable::leave_with_details(RequestId id, Seconds now, const RequestRecord& record) {
  Details details = std::exchange(details_[id], {});
  RequestPrefix& prefix = details.prefix;
  const bool is_answered = record.outcome == Outcome::completed;
  if (is_answered && prefix.ids.size() > prefix.prompt_blocks) {
    if (prefix.holder != nullptr) prefix.hold(*prefix.holder, prefix.ids.size());
    caches_[record.pool]->store_answer(
        prefix.port, prefix.ids, prefix.ids.size() - prefix.prompt_blocks, prefix.block_tokens);
  }
  prefix.release();
  blocks_held_ -= prefix.ids.size();
  if (recorder_.counted().holds(record.arrival)) {
    for (Observer* observer : observers_) observer->on_request(details.number, record);
  }
  if (!arrivals_.awaits_answers()) return;
  // Assumed: a client that gets an error waits a second. With no wait, time could stand still.
  if (const auto ended =
          arrivals_.answered(details.turn, is_answered ? now : now + second, !is_answered))
    end_session(*ended, record.arrival);
}

void RequestTable::end_session(const EndedSession& session, Seconds last_arrival) {
  // Its turns may have gone to several models.
  for (KvStore* cache : std::set(caches_.begin(), caches_.end()))
    cache->retire(session.own_ids, session.block_tokens);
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
