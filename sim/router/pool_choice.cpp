// Where several pools may have a request, the router weighs them as `least_loaded` weighs
// instances, and the pool's own balancer then picks the instance. Loads are times, so pools on
// different GPUs can be compared, and two equal pools act much as one of their joint size.
//
// That load has the KV of running requests in it, which a prefill pool does not hold, so it cannot
// compare the two roles. Between them a request goes where the fewest are in flight for each GPU,
// unless it would wait there much longer for its first token. Neither measure shows that a pool has
// no place left for a request, so such a pool is passed over first.

#include "router/router.hpp"

namespace epsim {
namespace {

/// The first of those with the least cost.
template <class Cost>
PoolId cheapest_pool(PoolSet pools, const Cost& cost_of) {
  PoolId best = pools.front();
  if (pools.size() == 1) return best;
  std::optional<decltype(cost_of(best))> least;
  for (const PoolId pool : pools) {
    if (const auto cost = cost_of(pool); !least || cost < *least) {
      least = cost;
      best = pool;
    }
  }
  return best;
}

/// Of the instances that take requests.
double open_ranks(const Pool& pool) {
  return static_cast<double>(std::ranges::count_if(pool.instances, &Instance::takes_requests)) *
         pool.design->layout.ranks();
}

/// The share of their KV memory that they have given out, with `more` tokens.
double memory_share(const Pool& pool, double more = 0) {
  for (const auto& instance : pool.instances)
    more += instance->takes_requests ? instance->committed_kv() : 0;
  return more / (open_ranks(pool) * pool.design->memory.kv_tokens_per_rank);
}

}  // namespace

PoolSet Router::able_decoders(PoolId from, const RequestState& request) const {
  return routes_.decode_pools(from, request.traffic_class, request.input).where([&](PoolId id) {
    return pool(id).can_decode(request);
  });
}

// A session stays with the pool that has its context cached.
std::optional<PoolId> Router::sessions_pool(RequestId id, bool of_decode, PoolSet among) {
  if (!pools_.front()->follows_prefixes) return {};
  const int last = requests_.last_place(id, of_decode).pool;
  return last >= 0 && among.has(last) ? std::optional<PoolId>(last) : std::nullopt;
}

Router::Choice Router::choose_among_pools(RequestId id, std::size_t model, Seconds now) {
  const RequestState& request = requests_[id];
  const PoolSet serving = routes_.prompt_pools(model, request.traffic_class, request.input);
  const PoolSet able = serving.where([&](PoolId each) {
    return request.input <= pool(each).longest_prompt && request.context() <= pool(each).capacity &&
           !able_decoders(each, request).empty();
  });
  if (able.empty()) return {&pool(serving.front()), false};
  const PoolSet open = able.where([&](PoolId each) {
    return !pool(each).prompts->is_down() &&
           !able_decoders(each, request)
                .where([&](PoolId decoder) { return !pool(decoder).handoffs->is_down(); })
                .empty();
  });
  if (open.empty()) return {&pool(able.front()), true};
  // The samples of a prompt are one call to one server.
  const bool follows = pools_.front()->follows_prefixes && !request.looked_up &&
                       requests_.prefix(id).is_later_sample && open.has(newest_pool_);
  const std::optional<PoolId> bound = follows ? newest_pool_ : sessions_pool(id, false, open);
  newest_pool_ = bound ? *bound : least_loaded_pool(id, open, now);
  return {&pool(newest_pool_), true};
}

PoolId Router::least_loaded_pool(RequestId id, PoolSet pools, Seconds now) {
  if (pools.size() == 1) return pools.front();
  const RequestState& request = requests_[id];
  const PoolSet with_room = pools.where([&](PoolId each) {
    const RoutedPool& own = pool(each);
    if (own.role == Role::prefill) {
      const auto keeps_up = [&](PoolId decoder) { return pool(decoder).handoffs->waiting() == 0; };
      return !able_decoders(each, request).where(keeps_up).empty();
    }
    // Assumed: the prompts that wait are as long as this one.
    const auto waiting = static_cast<double>(own.prompts->queued() + 1) * request.context();
    return static_cast<double>(requests_.in_flight(each)) <
               open_ranks(own) * own.design->limits.max_batch &&
           memory_share(own, waiting) <= 1;
  });
  if (!with_room.empty()) pools = with_room;
  const PoolSet colocated = pools & routes_.decoding();
  const auto load = [&](PoolId each) {
    return pool(each).prompts->least_load_with(id, colocated == pools, now);
  };
  const PoolId least = cheapest_pool(pools, load);
  if (colocated.empty() || colocated == pools) return least;
  const float longest = 2 * load(least);  // assumed
  return cheapest_pool(pools.where([&](PoolId each) { return load(each) <= longest; }),
                       [&](PoolId each) {
                         double gpus = 0;
                         for (const PoolId part : routes_.decoders_of(each) | PoolSet::of(each))
                           gpus += open_ranks(pool(part)) * pool(part).design->layout.rank_gpus() *
                                   pool(part).design->layout.pp;
                         return static_cast<double>(requests_.in_flight(each)) / gpus;
                       });
}

RoutedPool& Router::choose_decoder(RequestId id) {
  const RequestState& request = requests_[id];
  const PoolSet able = able_decoders(request.pool, request);
  const PoolSet open = able.where([&](PoolId each) { return !pool(each).handoffs->is_down(); });
  if (open.empty()) return pool(able.front());
  const PoolSet unfilled =
      open.where([&](PoolId each) { return pool(each).handoffs->waiting() == 0; });
  if (const std::optional<PoolId> bound = sessions_pool(id, true, unfilled)) return pool(*bound);
  return pool(cheapest_pool(open, [&](PoolId each) {
    return std::pair(pool(each).handoffs->waiting(), memory_share(pool(each)));
  }));
}

}  // namespace epsim
