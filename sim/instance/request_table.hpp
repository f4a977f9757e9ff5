#pragma once

#include <memory>
#include <vector>

#include "instance/observer.hpp"
#include "instance/request_prefix.hpp"
#include "instance/request_state.hpp"
#include "metrics/recorder.hpp"
#include "policy/tracking_balancer.hpp"
#include "workload/arrivals.hpp"

namespace epsim {

/// The only door into and out of the fleet, so that every request is counted exactly once.
class RequestTable {
 public:
  RequestTable(Recorder& recorder, Arrivals& arrivals, const std::vector<Observer*>& observers,
               std::optional<Seconds> timeout, std::optional<Seconds> gap_limit);

  /// Before the first request. `levels` has each class's priority, and `caches`, by pool,
  /// are told of answers.
  void set_levels(std::span<const std::uint8_t> levels) {
    std::copy(levels.begin(), levels.end(), levels_.begin());
  }
  int level_of(const Request& request) const { return levels_[request.traffic_class]; }
  void keep_prefixes(std::vector<KvStore*> caches) {
    caches_ = std::move(caches);
    has_details_ = true;
  }
  /// It is told of every request that leaves.
  void report_to(TrackingBalancer& balancer) {
    trackers_.push_back(&balancer);
    has_details_ = true;
  }
  void keep_max_tokens() { keeps_max_tokens_ = true; }

  RequestState& operator[](RequestId id) { return states_[id]; }
  const RequestState& operator[](RequestId id) const { return states_[id]; }
  /// Starts fetching a request that was last touched long ago.
  void prefetch(RequestId id) const {
    prefetch_memory(&states_[id]);
    if (!has_details_) [[likely]]
      return;
    prefetch_memory(&details_[id]);
    prefetch_memory(&details_[id].prefix.holder);
  }
  std::size_t in_flight() const { return states_.size(); }
  /// These two are of the requests whose prompts went to `pool`.
  std::uint64_t in_flight(PoolId pool) const { return of_pool_[pool].in_flight; }
  std::uint64_t turned_away(PoolId pool) const { return of_pool_[pool].turned_away; }
  std::size_t branches_held() const { return branches_held_; }

  [[gnu::always_inline]] RequestId enter(const Request& request) {
    const RequestId id = states_.add();
    // In place: copying from a temporary stalls on its narrow stores.
    RequestState& state = *std::construct_at(&states_[id]);
    state.arrival = request.arrival;
    state.input = request.input_tokens;
    state.output = request.output_tokens;
    state.hit = request.stated_hit_tokens;
    state.traffic_class = static_cast<std::uint8_t>(request.traffic_class);
    state.level = levels_[request.traffic_class];
    if (has_details_) [[unlikely]]
      keep_details(id, request);
    if (keeps_max_tokens_) [[unlikely]] {
      if (id >= max_tokens_.size()) max_tokens_.resize(id + 1);
      max_tokens_[id] = request.max_tokens > 0 ? request.max_tokens : max_request_tokens;
    }
    if (recorder_.counted().holds(request.arrival)) {
      recorder_.arrived(request.traffic_class,
                        std::uint64_t{request.input_tokens} + request.output_tokens);
      ++entered_;
    }
    return id;
  }

  /// Counts a request that has just entered as the pool's.
  void give_to(RequestId id, PoolId pool) {
    states_[id].pool = states_[id].decode_pool = pool;
    ++of_pool_[pool].in_flight;
  }
  /// For a request that starts again, maybe in another pool.
  void move_to(RequestId id, PoolId pool) {
    --of_pool_[states_[id].pool].in_flight;
    if (!caches_.empty() && pool != states_[id].pool) prefix(id).port.reset();
    give_to(id, pool);
  }

  /// The request as the cache needs to see it.
  Request request_of(RequestId id) const {
    const RequestState& state = states_[id];
    Request request{state.arrival, state.input, state.output, state.hit, state.traffic_class};
    if (id < details_.size()) [[unlikely]] {
      const RequestPrefix& prefix = details_[id].prefix;
      request.block_tokens = prefix.block_tokens;
      request.branches = prefix.named().branches;
      request.is_last_turn = prefix.is_last_turn;
    }
    return request;
  }

  /// The longest answer that its client allows. Only after `keep_max_tokens`.
  std::uint32_t max_tokens(RequestId id) const { return max_tokens_[id]; }

  /// These three only after `keep_prefixes`.
  RequestPrefix& prefix(RequestId id) { return details_[id].prefix; }
  /// Where the request's session last had a prompt computed, or was last decoded after a hand-over.
  /// Without a session nothing is remembered.
  SessionPlace& last_place(RequestId id, bool of_decode) {
    const std::optional<TurnId> turn = details_[id].turn;
    return turn ? arrivals_.sessions().place(*turn, of_decode) : no_place_ = {};
  }
  /// The same within the pool that has the request now: an instance of another means nothing there.
  SessionPlace& place(RequestId id, bool of_decode) {
    SessionPlace& last = last_place(id, of_decode);
    const PoolId pool = of_decode ? states_[id].decode_pool : states_[id].pool;
    return last.pool == pool ? last : last = {pool};
  }

  void complete(RequestId id, Seconds now) {
    const RequestState& state = states_[id];
    delivered_ += state.output;
    const Seconds e2e = now - state.arrival;
    const Seconds ttft = state.output == 1 ? e2e : Seconds{state.first_token};
    // Rounding can take a difference of nothing just below zero.
    const auto lapse = [](float seconds) { return Seconds{std::max(seconds, 0.0F)}; };
    leave(id, now,
          {.has_stalled = state.has_stalled,
           .traffic_class = state.traffic_class,
           .pool = state.pool,
           .decode_pool = state.decode_pool,
           .tokens = {state.input, state.hit, state.output},
           .arrival = state.arrival,
           .ttft = ttft,
           .e2e = e2e,
           .stages = {Seconds{state.load_time}, lapse(state.prefill_start - state.load_time),
                      lapse(state.prefill_end - state.prefill_start), Seconds{state.transfer_time},
                      lapse(state.first_token - state.prefill_end - state.transfer_time),
                      e2e - ttft}});
  }

  /// Records that `requests` got tokens `gap` after their last, and says if that is a stall: longer
  /// than the SLO allows.
  bool record_gap(PoolId pool, Seconds gap, std::uint64_t requests = 1) {
    if (requests > 0) recorder_.tokens_came(pool, gap, requests);
    return gap > gap_limit_;
  }
  /// Of a request that was taken out of a batch, and so is in the middle of a gap.
  Seconds& last_token(RequestId id) {
    if (id >= last_tokens_.size()) last_tokens_.resize(id + 1);
    return last_tokens_[id];
  }
  /// Of a request that decodes in a pipeline.
  std::uint8_t& lane(RequestId id) {
    if (id >= lanes_.size()) lanes_.resize(id + 1);
    return lanes_[id];
  }
  /// The output tokens that users got, of requests that have left with any outcome.
  std::uint64_t delivered() const { return delivered_; }

  /// Ends a request with any outcome but completion.
  void drop(RequestId id, Outcome outcome, Seconds now);

  /// Drops a request whose user has given up waiting for the first token.
  bool drop_if_timed_out(RequestId id, Seconds now) {
    const RequestState& state = states_[id];
    if (now - state.arrival <= timeout_ || state.generated > 0) [[likely]]
      return false;
    drop(id, Outcome::timed_out, now);
    return true;
  }

 private:
  /// What few runs need, kept apart from the requests.
  struct Details {
    std::uint64_t number = 0;
    std::optional<TurnId> turn;
    RequestPrefix prefix;
  };

  struct PoolCounts {
    std::uint64_t in_flight = 0;
    std::uint64_t turned_away = 0;
  };

  [[gnu::always_inline]] void leave(RequestId id, Seconds now, const RequestRecord& record) {
    --of_pool_[record.pool].in_flight;
    if (recorder_.counted().holds(record.arrival)) recorder_.left(record, now);
    if (has_details_) [[unlikely]]
      leave_with_details(id, now, RequestRecord(record));
    states_.remove(id);
  }
  void keep_details(RequestId id, const Request& request);
  void leave_with_details(RequestId id, Seconds now, const RequestRecord& record);
  void keep_answer(RequestId id, KvStore& cache);
  void end_session(const EndedSession& session, Seconds last_arrival);

  Recorder& recorder_;
  Arrivals& arrivals_;
  std::vector<Observer*> observers_;
  Seconds timeout_;
  Seconds gap_limit_;
  RequestStore states_;
  std::array<std::uint8_t, max_traffic_classes> levels_{};
  bool has_details_;
  bool keeps_max_tokens_ = false;
  std::vector<KvStore*> caches_;
  SessionPlace no_place_;
  std::vector<Details> details_;
  std::size_t branches_held_ = 0;
  std::vector<TrackingBalancer*> trackers_;
  std::vector<Seconds> last_tokens_;
  std::vector<std::uint8_t> lanes_;
  std::vector<std::uint32_t> max_tokens_;
  std::uint64_t entered_ = 0;
  std::uint64_t delivered_ = 0;
  std::array<PoolCounts, max_pools> of_pool_;
};

}  // namespace epsim
