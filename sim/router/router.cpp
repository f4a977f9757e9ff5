#include "router/router.hpp"

#include "instance/invariants.hpp"

namespace epsim {

Router::Router(std::vector<Pool> pools, const Routes& routes, const Admission& admission,
               int retries, RequestTable& requests, Backend& backend, Period counted)
    : routes_(routes), requests_(requests), retries_(retries) {
  for (Pool& each : pools) pools_.push_back(std::make_unique<RoutedPool>(std::move(each)));
  for (const PoolId id : routes.prefilling()) {
    RoutedPool& own = pool(id);
    give_cache(own, counted);
    own.prompts.emplace(own, admission, requests, *own.rules.store);
    const PoolSet decoders = routes.decoders_of(id);
    if (decoders.size() == 1) own.only_decoder = &pool(decoders.front());
  }
  std::vector<KvStore*> caches;
  for (const auto& own : pools_) {
    own->rules.store = pool(routes.prefillers_of(own->id).front()).rules.store;
    caches.push_back(own->rules.store);
    own->capacity = own->design->memory.longest_context();
    own->longest_prompt = std::min<double>(own->design->limits.longest_prompt, own->capacity);
    own->context_limit = own->design->limits.max_model_len;
    if (!decodes(own->role)) continue;
    own->handoffs.emplace(*own, requests, backend);
    if (make_policy<BatchPolicy>(own->rules.batching)->reserves_output())
      requests.keep_max_tokens();
  }
  for (const auto& own : pools_) {
    own->for_each_balancer([&](const PoolBalancer& balancer) {
      if (balancer.tracking() != nullptr) requests.report_to(*balancer.tracking());
      if (balancer->knows_caches() && own->follows_prefixes) own->rules.directory = &own->directory;
    });
  }
  if (pools_.front()->follows_prefixes) requests.keep_prefixes(std::move(caches));
  if (routes.has_one_way() && !routes.has_gaps()) only_pool_ = &pool(routes.prefilling().front());
}

// Pools share a cache where one can use what the other stored: the same model, KV, rules and tiers.
void Router::give_cache(RoutedPool& own, Period counted) {
  const auto kind_of = [&](const RoutedPool& each) {
    return std::tuple(routes_.model_of(each.id), each.design->memory.cache.per_token,
                      HitRules(*each.design), each.cache.host.capacity, each.cache.disk.capacity);
  };
  for (const auto& other : pools_) {
    if (other->owns_cache && kind_of(*other) == kind_of(own)) own.rules.store = other->rules.store;
  }
  own.owns_cache = own.rules.store == nullptr;
  if (own.owns_cache)
    own.rules.store = &caches_.emplace_back(own.cache, own.design->memory.cache.per_token,
                                            HitRules(*own.design), counted);
}

// Nothing has load yet, so the pools that may have a request share them by their instances.
void Router::warm(RequestSource& earlier) {
  std::vector<double> given(pools_.size());
  for_each_request(earlier, [&](const Request& request) {
    const PoolSet pools = routes_.prompt_pools(routes_.model_asked_for(request.model),
                                               request.traffic_class, request.input_tokens);
    PoolId least = pools.front();
    for (const PoolId id : pools) least = given[id] < given[least] ? id : least;
    given[least] += 1.0 / static_cast<double>(pool(least).instances.size());
    pool(least).prompts->warm(request);
  });
}

void Router::admit_to(RequestId id, const Instance& instance, Seconds now) {
  RoutedPool& own = pool(instance.site.pool);
  const RequestState& request = requests_[id];
  own.prompts->address(instance.site.slot);
  admit(id, {&own, request.input <= own.longest_prompt && !able_decoders(own.id, request).empty()},
        now);
  own.prompts->address({});
}

void Router::restart(RequestId id, Seconds now) {
  const RequestState& request = requests_[id];
  const auto [own, can_hold] = only_pool_ != nullptr
                                   ? Choice{only_pool_, request.context() <= only_pool_->capacity}
                                   : choose_among_pools(id, routes_.model_of(request.pool), now);
  if (!can_hold) return requests_.drop(id, Outcome::too_long, now);
  requests_.move_to(id, own->id);
  own->prompts->route(id, now);
}

void Router::bring_up(Instance& instance, Seconds now) {
  const InstanceDesign& design = *instance.site.design;
  RoutedPool& own = pool(instance.site.pool);
  instance.is_up = true;
  instance.cache_port = own.rules.store->open_instance(
      static_cast<double>(instance.site.gpus.count) / design.gpu.gpus_per_node,
      design.memory.host_copies,
      {own.rules.directory, static_cast<std::uint32_t>(instance.site.slot)});
  own.for_each_balancer([&](PoolBalancer& balancer) { balancer.started(instance, now); });
}

void Router::set_feeding(Instance& instance, bool takes_requests, Seconds now) {
  if (std::exchange(instance.takes_requests, takes_requests) == takes_requests) return;
  instance.wakeup.ring();
  RoutedPool& own = pool(instance.site.pool);
  if (own.prompts) {
    // Both sums are taken as they stand when an instance leaves, less what they were when it
    // joined.
    const double sign = takes_requests ? -1 : 1;
    own.prefill_use.worked += sign * instance.step_work_by(now);
    own.prefill_use.open += sign * now;
    own.prompts->membership_changed(instance, now);
  }
  if (own.handoffs) own.handoffs->changed(now);
  if (only_pool_ == nullptr) reroute_waiting(now);
}

// What waits for a pool that is down goes to another as soon as one can take it.
void Router::reroute_waiting(Seconds now) {
  for (const auto& own : pools_) {
    if (own->prompts) {
      for (const RequestId id : own->prompts->take_unrouted()) restart(id, now);
    }
    if (own->role != Role::decode || !own->handoffs->is_down()) continue;
    for (const Handoff& handoff : own->handoffs->take_all()) {
      RoutedPool& decoder = choose_decoder(handoff.id);
      requests_[handoff.id].decode_pool = decoder.id;
      decoder.handoffs->offer(handoff, now);
    }
  }
}

std::vector<RequestId> Router::take_handoffs(const Instance& instance) {
  std::vector<RequestId> taken;
  for (const PoolId decoder : routes_.decoders_of(instance.site.pool)) {
    for (const RequestId id : pool(decoder).handoffs->take_waiting(&instance)) taken.push_back(id);
  }
  return taken;
}

void Router::strand(Instance& instance) {
  for (const RequestId id : take_handoffs(instance)) instance.stranded.push_back(id);
}

Router::Evacuees Router::evacuate(Instance& instance) {
  Evacuees left{.decodes = instance.evacuate_decodes()};
  if (RoutedPool& own = pool(instance.site.pool); own.prompts) {
    left.prompts = take_handoffs(instance);
    for (const RequestId id : std::exchange(instance.stranded, {})) left.prompts.push_back(id);
    for (const RequestId id : instance.evacuate_prompts()) left.prompts.push_back(id);
    own.prompts->instance_changed(instance);
  }
  instance.forget_prefixes(left.decodes);
  instance.forget_prefixes(left.prompts);
  check_invariant(Invariant::kv_memory,
                  std::abs(instance.kv_tokens()) < 0.5 && std::abs(instance.committed_kv()) < 0.5);
  return left;
}

void Router::take_down(Instance& instance, bool is_lost, Seconds now) {
  RoutedPool& own = pool(instance.site.pool);
  Incidents& incidents = own.done.incidents;
  incidents.unit_losses += is_lost ? 1 : 0;
  const auto move = [&](RequestId id, bool keeps_kv) {
    RequestState& request = requests_[id];
    if (is_lost && ++request.losses > retries_) return requests_.drop(id, Outcome::lost, now);
    ++(is_lost ? incidents.retries : incidents.moves);
    if (!keeps_kv) return restart(id, now);
    own.handoffs->offer_first({.id = id, .from = instance.kv_place(request.rank)});
  };
  const Evacuees left = evacuate(instance);
  for (const RequestId id : left.decodes) move(id, !is_lost);
  for (const RequestId id : left.prompts) move(id, false);
  for (const PoolId decoder : routes_.decoders_of(own.id)) pool(decoder).handoffs->changed(now);
  instance.is_up = false;
  own.rules.store->close_instance(instance.cache_port);
}

void Router::abandon(Seconds now) {
  const auto give_up = [&](const std::vector<RequestId>& left) {
    for (const RequestId id : left) requests_.drop(id, Outcome::unfinished, now);
  };
  for (const auto& own : pools_) {
    for (const auto& instance : own->instances) {
      const Evacuees left = evacuate(*instance);
      give_up(left.decodes);
      give_up(left.prompts);
    }
  }
  for (const auto& own : pools_) {
    if (own->prompts) give_up(own->prompts->take_unrouted());
    if (own->handoffs) give_up(own->handoffs->take_waiting(nullptr));
  }
}

std::uint64_t Router::queued_prompts(PoolSet pools) const {
  std::uint64_t queued = 0;
  for (const PoolId id : pools& routes_.prefilling()) queued += pool(id).prompts->queued();
  return queued;
}

std::uint64_t Router::waiting_handoffs(PoolSet pools) const {
  std::uint64_t waiting = 0;
  for (const PoolId id : pools& routes_.decoding()) waiting += pool(id).handoffs->waiting();
  return waiting;
}

PrefillUse Router::prefill_use(PoolId id, Seconds now) const {
  PrefillUse use = pool(id).prefill_use;
  for (const auto& instance : pool(id).instances) {
    if (!instance->takes_requests) continue;
    use.worked += instance->step_work_by(now);
    use.open += now;
  }
  return use;
}

std::vector<WorkDone> Router::work_done() const {
  std::vector<WorkDone> work;
  for (const auto& own : pools_) {
    WorkDone& done = work.emplace_back(own->done);
    for (const auto& instance : own->instances) done.output_tokens += instance->produced();
    done.output_tokens = std::round(done.output_tokens);
    if (own->owns_cache) done.cache = own->rules.store->totals();
  }
  return work;
}

CacheHits Router::cache_hits(PoolSet pools) const {
  CacheHits hits;
  for (const PoolId id : pools) {
    if (pool(id).owns_cache) hits += pool(id).rules.store->hits();
  }
  return hits;
}

}  // namespace epsim
