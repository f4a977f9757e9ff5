#include "fleet/gauges.hpp"

namespace epsim {

void EngineGauges::add(const Instance& instance) {
  ++instances;
  waiting += static_cast<double>(instance.queued());
  running += instance.running() + instance.prefilling();
  kv_use += std::max(instance.kv_use(), 0.0);
}

EngineGauges engine_gauges(const Router& router, PoolSet pools) {
  EngineGauges sum{.waiting = static_cast<double>(router.waiting_handoffs(pools))};
  for (const PoolId pool : pools) {
    for (const auto& instance : router.pool(pool).instances) {
      if (instance->takes_requests && !instance->is_dead) sum.add(*instance);
    }
  }
  return sum;
}

void Gauges::read(const Router& router, const std::vector<double>& imbalances, Seconds now) {
  before_ = std::exchange(now_, {});
  before_.resize(imbalances.size());
  for (const PoolId id : router.routes().all()) {
    const RoutedPool& pool = router.pool(id);
    Reading& reading = now_.emplace_back(Reading{.role = pool.role, .imbalance = imbalances[id]});
    if (pool.owns_cache) reading.cache = pool.rules.store->totals();
    if (pool.prompts) {
      reading.queued = static_cast<double>(pool.prompts->queued());
      reading.prefill = router.prefill_use(id, now);
    }
    if (!pool.handoffs) continue;
    reading.waiting = static_cast<double>(pool.handoffs->waiting());
    for (const auto& instance : pool.instances) {
      reading.decoding += instance->running();
      reading.kv_use += instance->kv_use();
      reading.decoders_up += instance->is_up ? 1 : 0;
    }
  }
}

FleetGauges Gauges::of(PoolSet pools) const {
  FleetGauges sum;
  PrefillUse prefill;
  int decoders_up = 0;
  for (const PoolId pool : pools) {
    const Reading& now = now_[pool];
    const Reading& before = before_[pool];
    sum.prefill_queue += now.queued;
    sum.decode_queue += now.waiting;
    sum.decoding += now.decoding;
    sum.kv_use += now.kv_use;
    sum.imbalance[now.role] = std::max(sum.imbalance[now.role], now.imbalance);
    sum.storage_reads += rate_of(now.cache.read - before.cache.read, minute);
    sum.storage_writes += rate_of(now.cache.written - before.cache.written, minute);
    prefill.worked += now.prefill.worked - before.prefill.worked;
    prefill.open += now.prefill.open - before.prefill.open;
    decoders_up += now.decoders_up;
  }
  sum.kv_use /= std::max(1, decoders_up);
  sum.prefill_utilisation = prefill.open > microsecond ? prefill.worked / prefill.open : 0;
  return sum;
}

}  // namespace epsim
