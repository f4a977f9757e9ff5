#include "router/kv_router.hpp"

namespace epsim {

KvRouter::KvRouter(Pool& pool, RequestTable& requests, Backend& backend)
    : pool_(pool),
      requests_(requests),
      backend_(backend),
      balancer_(pool, pool.rules.balancer, PoolBalancer::Task::decode) {}

void KvRouter::show_balancer(double fallback_length) {
  double requests = 0;
  double kv = 0;
  for (const auto& instance : pool_.instances) {
    requests += instance->requests();
    kv += instance->committed_kv();
  }
  mean_length_ = static_cast<float>(requests > 0 ? kv / requests : fallback_length);
  open_instances_ = 0;
  loads_.resize(pool_.instances.size());
  for (const auto& instance : pool_.instances) {
    const Work load{static_cast<float>(instance->requests()) * mean_length_,
                    static_cast<float>(std::max(instance->committed_kv(), 0.0))};
    loads_[instance->site.slot] = instance->takes_requests ? load : closed_target;
    open_instances_ += instance->takes_requests ? 1 : 0;
  }
  balancer_->observe(loads_);
  balancer_is_stale_ = false;
}

std::deque<Handoff>::iterator KvRouter::first_below(int level) {
  return std::partition_point(waiting_.begin(), waiting_.end(), [&](const Handoff& each) {
    return requests_[each.id].level >= level;
  });
}

void KvRouter::wait(const Handoff& handoff, Seconds now) {
  const int level = requests_[handoff.id].level;
  if (level == 0) return waiting_.push_back(handoff);
  const bool is_first = !waiting_.empty() && first_below(level) == waiting_.begin();
  if (!is_first || !place(handoff, now)) waiting_.insert(first_below(level), handoff);
}

void KvRouter::offer_first(const Handoff& handoff) {
  waiting_.insert(first_below(requests_[handoff.id].level + 1), handoff);
}

Routed KvRouter::routed(RequestId id, Seconds now) {
  return {id, requests_.request_of(id), requests_[id].level,
          pool_.follows_prefixes ? requests_.place(id, !prefills(pool_.role)).instance : -1, now};
}

void KvRouter::note_placed(RequestId id, const Instance& instance, Seconds now) {
  balancer_.sent(instance, routed(id, now));
  if (!pool_.follows_prefixes) return;
  requests_.place(id, !prefills(pool_.role)).instance = instance.site.slot;
  if (prefills(pool_.role)) requests_.prefix(id).port = instance.cache_port;
  if (balancer_->knows_caches()) balancer_is_stale_ = true;  // a saving is no change of load
}

bool KvRouter::place(const Handoff& handoff, Seconds now) {
  const std::uint32_t tokens = requests_[handoff.id].context();
  bool has_left = requests_.drop_if_timed_out(handoff.id, now);
  if (balancer_is_stale_) show_balancer(tokens);
  const Work work{mean_length_, static_cast<float>(tokens)};
  while (!has_left && open_instances_ > 0) {
    const std::size_t slot = balancer_.is_plain() ? balancer_->choose({work})
                                                  : balancer_.choose(work, routed(handoff.id, now));
    has_left = pool_.instances[slot]->accept(handoff.id, handoff.from, backend_, now);
    if (has_left && !balancer_.is_plain()) [[unlikely]]
      note_placed(handoff.id, *pool_.instances[slot], now);
    if (has_left) break;
    balancer_->close(slot);
    --open_instances_;
    balancer_is_stale_ = true;  // a shorter request may fit there
  }
  if (has_left && handoff.holder != nullptr) handoff.holder->release(handoff.holder_rank, tokens);
  return has_left;
}

std::vector<RequestId> KvRouter::take_waiting(const Instance* holder) {
  std::vector<RequestId> taken;
  std::erase_if(waiting_, [&](const Handoff& handoff) {
    if (handoff.holder != holder) return false;
    if (handoff.holder != nullptr)
      handoff.holder->release(handoff.holder_rank, requests_[handoff.id].context());
    taken.push_back(handoff.id);
    return true;
  });
  return taken;
}

}  // namespace epsim
