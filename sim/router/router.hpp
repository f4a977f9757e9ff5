#pragma once

#include <deque>

#include "router/routed_pool.hpp"
#include "router/routes.hpp"

namespace epsim {

/// Chooses a pool and an instance for every request, and makes every move between instances: from
/// prefill to decode, after a preemption, and off an instance that goes down. It has no clock and
/// runs no step.
class Router {
 public:
  struct Choice {
    RoutedPool* pool;
    bool can_hold;  // if not, the request is too long for every pool that it may go to
  };

  /// The pools have no instances yet. A request is tried again `retries` times after a loss.
  Router(std::vector<Pool> pools, const Routes& routes, const Admission& admission, int retries,
         RequestTable& requests, Backend& backend, Period counted);

  const Routes& routes() const { return routes_; }
  RoutedPool& pool(PoolId id) { return *pools_[id]; }
  const RoutedPool& pool(PoolId id) const { return *pools_[id]; }

  // Requests

  /// Fills the caches as the traffic before the run would have left them.
  void warm(RequestSource& earlier);
  /// For a request that has just entered the table. `named` is its Request::model.
  Choice choose_pool(RequestId id, std::uint8_t named, Seconds now) {
    if (only_pool_ == nullptr) return choose_among_pools(id, routes_.model_asked_for(named), now);
    const RequestState& request = requests_[id];
    return {only_pool_, request.input <= only_pool_->longest_prompt &&
                            only_pool_->only_decoder->can_decode(request)};
  }
  /// Queues the request in the pool that was chosen, or rejects it.
  void admit(RequestId id, Choice choice, Seconds now) {
    requests_.give_to(id, choice.pool->id);
    if (!choice.can_hold) [[unlikely]]
      return requests_.drop(id, Outcome::too_long, now);
    choice.pool->prompts->admit(id, now);
  }
  /// The same for an instance that the client has chosen.
  void admit_to(RequestId id, const Instance& instance, Seconds now);
  /// Takes on a request whose prompt `instance` has just completed. Returns whether it has become
  /// the only one that waits for a decode pool's memory.
  bool hand_over(RoutedPool& own, Instance& instance, RequestId id, Seconds now);
  /// For a request that has lost its KV. It keeps its cached prefix and computes the rest.
  void restart(RequestId id, Seconds now);

  // Instances

  void bring_up(Instance& instance, Seconds now);
  void set_feeding(Instance& instance, bool takes_requests, Seconds now);
  /// For an instance that has stopped dead: the KV that it holds for others can no longer leave.
  void strand(Instance& instance);
  /// Empties an instance that is not fed and runs no step. Its requests move, or if its memory
  /// `is_lost` they start again or fail.
  void take_down(Instance& instance, bool is_lost, Seconds now);
  /// Ends every request as unfinished. No instance may be running a step.
  void abandon(Seconds now);

  // Readings

  /// The prompts that have not begun in `pools`, and the KV caches that wait for their memory.
  std::uint64_t queued_prompts(PoolSet pools) const;
  std::uint64_t waiting_handoffs(PoolSet pools) const;
  PrefillUse prefill_use(PoolId id, Seconds now) const;
  /// By pool, since the start.
  std::vector<WorkDone> work_done() const;
  CacheHits cache_hits(PoolSet pools) const;

 private:
  struct Evacuees {
    std::vector<RequestId> prompts;
    std::vector<RequestId> decodes;
  };

  void give_cache(RoutedPool& own, Period counted);
  /// The requests that were prefilled on `instance`, and wait for a decode pool.
  std::vector<RequestId> take_handoffs(const Instance& instance);
  Evacuees evacuate(Instance& instance);
  void reroute_waiting(Seconds now);

  // In router/pool_choice.cpp
  Choice choose_among_pools(RequestId id, std::size_t model, Seconds now);
  PoolId least_loaded_pool(RequestId id, PoolSet pools, Seconds now);
  RoutedPool& choose_decoder(RequestId id);
  PoolSet able_decoders(PoolId from, const RequestState& request) const;
  std::optional<PoolId> sessions_pool(RequestId id, bool of_decode, PoolSet among);

  const Routes& routes_;
  RequestTable& requests_;
  int retries_;
  std::deque<KvStore> caches_;
  std::vector<std::unique_ptr<RoutedPool>> pools_;
  RoutedPool* only_pool_ = nullptr;  // that takes prompts, if every request takes the same way
  PoolId newest_pool_ = 0;           // of the last request that arrived
};

[[gnu::always_inline]] inline bool Router::hand_over(RoutedPool& own, Instance& instance,
                                                     RequestId id, Seconds now) {
  RequestState& request = requests_[id];
  if (request.generated == 0) {
    if (own.follows_prefixes) [[unlikely]] {
      own.rules.store->store(instance.cache_port, requests_.request_of(id), request.hit,
                             requests_.prefix(id).found.matched, now);
    } else {
      own.rules.store->store_unindexed(instance.cache_port, request.input - request.hit, now);
    }
    own.prefill_latency += now - request.arrival;
    own.done.input_tokens += request.input;
    ++own.prefilled;
  }
  if (TrackingBalancer* tracking = own.prompts->balancer().tracking()) [[unlikely]]
    decodes(own.role) ? tracking->prefilled(id) : tracking->ended(id);
  if (decodes(own.role)) {
    instance.keep(id, now);
    return false;
  }
  if (request.output > 1) {
    RoutedPool& decoder = own.only_decoder != nullptr ? *own.only_decoder : choose_decoder(id);
    request.decode_pool = decoder.id;
    decoder.handoffs->offer({id, request.rank, instance.kv_place(request.rank), &instance}, now);
    return decoder.handoffs->waiting() == 1;
  }
  instance.release(request.rank, request.context());
  request.first_token = request.prefill_end;
  ++own.done.output_tokens;
  requests_.complete(id, now);
  return false;
}

}  // namespace epsim
