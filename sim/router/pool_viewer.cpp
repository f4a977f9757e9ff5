#include "router/pool_viewer.hpp"

namespace epsim {

std::unique_ptr<PoolViewer> PoolViewer::if_wanted(const Balancer& balancer, const Pool& pool,
                                                  const KvStore* host) {
  return balancer.wants_views() ? std::make_unique<PoolViewer>(pool, host) : nullptr;
}

PoolView* PoolViewer::view(const Request& request, int level, Seconds now) {
  view_.request = {.prompt_tokens = request.input_tokens, .level = level};
  view_.instances = pretended_;
  view_.instances.resize(pool_.instances.size());
  for (const auto& instance : pool_.instances) {
    if (!instance->takes_requests) continue;
    InstanceView& shown = view_.instances[instance->site.slot];
    shown.waiting += static_cast<int>(instance->queued());
    shown.running = static_cast<int>(instance->running());
    instance->look_ahead_to(now);
    shown.kv_used = instance->kv_use();
    shown.cached_prefix =
        std::max(host_ != nullptr ? host_->host_tokens(instance->cache_port, request) : 0,
                 instance->cached_prefix(request));
    const Work queued = instance->backlog();
    shown.backlog +=
        Seconds{queued.size + queued.attention} + std::max(instance->busy_until() - now, Seconds{});
  }
  return &view_;
}

void PoolViewer::pretend_queued(std::size_t slot, Work work) {
  pretended_.resize(pool_.instances.size());
  ++pretended_[slot].waiting;
  pretended_[slot].backlog += Seconds{work.size + work.attention};
}

}  // namespace epsim
