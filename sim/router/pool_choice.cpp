// Where several pools may have a request, the router weighs them as `least_loaded` weighs
// instances, and the pool's own balancer then picks the instance. Loads are times, so pools on
// different GPUs can be compared, and two equal pools act much as one of their joint size.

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

/// The share of its KV memory that a pool's open instances have given out.
double memory_share(const Pool& pool) {
  double tokens = 0;
  double instances = 0;
  for (const auto& instance : pool.instances) {
    if (!instance->takes_requests) continue;
    tokens += instance->committed_kv();
    instances += 1;
  }
  return tokens /
         (instances * pool.design->layout.ranks() * pool.design->memory.kv_tokens_per_rank);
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
  newest_pool_ = bound ? *bound : cheapest_pool(open, [&](PoolId each) {
    return pool(each).prompts->least_load_with(id, now);
  });
  return {&pool(newest_pool_), true};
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
