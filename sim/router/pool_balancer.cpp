#include "router/pool_balancer.hpp"

namespace epsim {

PoolBalancer::PoolBalancer(const Pool& pool, const PolicyChoice& choice, Task task)
    : pool_(pool),
      task_(task),
      balancer_(make_policy<Balancer>(choice)),
      tracking_(balancer_->tracking()),
      knows_caches_(balancer_->knows_caches() && pool.follows_prefixes),
      wants_views_(balancer_->wants_views()),
      is_plain_(tracking_ == nullptr && !wants_views_ && !pool.follows_prefixes) {
  balancer_->seed(
      {pool.rules.seed, task == Task::prefill ? "prompts' balancer" : "KV's balancer", pool.id});
}

std::size_t PoolBalancer::choose(Work work, const Routed& routed) {
  Assignment assignment{work, routed.previous};
  if (wants_views_) assignment.view = view(routed);
  if (!knows_caches_ && tracking_ == nullptr) return balancer_->choose(assignment);
  const RoutedPrompt prompt = prompt_of(routed);
  assignment.prompt = &prompt;
  return balancer_->choose(assignment);
}

void PoolBalancer::sent(const Instance& instance, const Routed& routed) {
  if (tracking_ != nullptr) tracking_->sent(instance.site.slot, prompt_of(routed));
}

void PoolBalancer::started(const Instance& instance, Seconds now) {
  if (tracking_ == nullptr) return;
  const InstanceDesign& design = *pool_.design;
  const int block = design.limits.kv_block;
  tracking_->started(instance.site.slot,
                     {design.layout.ranks() * design.memory.kv_tokens_per_rank / block,
                      static_cast<std::uint32_t>(block)});
  publish(instance, now);
}

RoutedPrompt PoolBalancer::prompt_of(const Routed& routed) const {
  const Request& request = routed.request;
  RoutedPrompt prompt{routed.id, request.input_tokens, request.prompt(), routed.now,
                      task_ == Task::decode};
  prompt.cached_on = [this, &request](std::size_t slot) { return cached_on(slot, request); };
  prompt.worth = [this](std::uint32_t hit) {
    return task_ == Task::decode ? worth_in_decode(hit) : pool_.rules.costs->saved_by(hit);
  };
  prompt.directory = pool_.rules.directory;
  return prompt;
}

// KV that is moved for decoding is not loaded from host memory.
CachedTokens PoolBalancer::cached_on(std::size_t slot, const Request& request) const {
  const Instance& instance = *pool_.instances[slot];
  return instance.cached_prefix(
      request, task_ == Task::prefill ? pool_.rules.store->host_of(instance.cache_port) : nullptr);
}

InstanceMetrics PoolBalancer::metrics_of(const Instance& instance) const {
  const float waiting_tokens =
      prefills(pool_.role) ? instance.backlog().size / pool_.rules.costs->token_work(1) : 0;
  return {static_cast<int>(instance.queued()), static_cast<float>(std::max(instance.kv_use(), 0.0)),
          static_cast<float>(instance.committed_kv()) + waiting_tokens};
}

PoolView* PoolBalancer::view(const Routed& routed) {
  view_.request = {.prompt_tokens = routed.request.input_tokens, .level = routed.level};
  view_.instances = pretended_;
  view_.instances.resize(pool_.instances.size());
  for (const auto& instance : pool_.instances) {
    if (!instance->takes_requests) continue;
    InstanceView& shown = view_.instances[instance->site.slot];
    shown.waiting += static_cast<int>(instance->queued());
    shown.running = static_cast<int>(instance->running());
    instance->look_ahead_to(routed.now);
    shown.kv_used = instance->kv_use();
    shown.cached_prefix = cached_on(instance->site.slot, routed.request).hit;
    const Work queued = instance->backlog();
    shown.backlog += Seconds{queued.size + queued.attention} +
                     std::max(instance->busy_until() - routed.now, Seconds{});
  }
  return &view_;
}

void PoolBalancer::pretend_queued(std::size_t slot, Work work) {
  if (!wants_views_) return;
  pretended_.resize(pool_.instances.size());
  ++pretended_[slot].waiting;
  pretended_[slot].backlog += Seconds{work.size + work.attention};
}

}  // namespace epsim
