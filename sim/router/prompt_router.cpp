#include "router/prompt_router.hpp"

namespace epsim {
namespace {

// With `max_queued`, this bounds the simulator's memory in overload: 256 MB of branches.
constexpr std::size_t max_branches_held = 16'000'000;

constexpr std::size_t slots_per_showing = 64;

/// Notes a request's first look-up in the cache, and returns when its prefix is on the GPUs.
Seconds note_load(RequestState& state, const CacheLoad& found, Seconds now) {
  state.looked_up = true;
  state.hit = found.tokens();
  state.load_time = static_cast<float>((found.ready - now).value);
  return found.ready;
}

}  // namespace

PromptRouter::PromptRouter(Pool& pool, const Admission& admission, RequestTable& requests,
                           KvStore& cache)
    : pool_(pool),
      admission_(admission),
      costs_(*pool.rules.costs),
      requests_(requests),
      cache_(cache),
      balancer_(pool, pool.rules.balancer, PoolBalancer::Task::prefill),
      residence_(balancer_->knows_caches() && pool.rules.caches_on_gpus ? 1 / reuse_over_residence
                                                                        : 1) {}

void PromptRouter::instance_added() {
  statuses_.emplace_back();
  loads_.emplace_back();
  note_change(statuses_.size() - 1);
  partial_showings_left_ = 0;
}

// A real router sees no load before the run, and so would heap all that has a common prefix on one
// instance. It is only told where `cache_aware` has put them.
void PromptRouter::warm(const Request& earlier) {
  if (!has_open_instance_) return;
  TrackingBalancer* const tracking = balancer_.tracking();
  if (!earlier_balancer_) {
    const PolicyChoice stand_in{balancer_->follows_prefixes() ? "cache_aware" : "least_loaded"};
    earlier_balancer_.emplace(pool_, tracking != nullptr ? stand_in : pool_.rules.balancer,
                              PoolBalancer::Task::prefill);
    show_all({});
    (*earlier_balancer_)->observe(loads_);
  }
  const Work work = costs_.work(0, earlier.input_tokens);
  const Routed routed{.request = earlier, .level = requests_.level_of(earlier)};
  Instance& instance = *pool_.instances[earlier_balancer_->choose(work, routed)];
  earlier_balancer_->pretend_queued(instance.site.slot, work);
  balancer_.sent(instance, routed);
  if (tracking != nullptr) tracking->ended(routed.id);
  cache_.store_earlier(instance.cache_port, earlier);
  instance.store_earlier(earlier);
}

float PromptRouter::least_load_with(RequestId id, bool counts_resident, Seconds now) {
  show_all(now);
  const Request request = requests_.request_of(id);
  const bool counts_hits = balancer_->follows_prefixes() && !request.branches.empty();
  float least = closed_target.size;
  for (std::size_t slot = 0; slot < loads_.size(); ++slot) {
    if (loads_[slot].size >= closed_target.size) continue;
    const float attention =
        counts_resident ? loads_[slot].attention : statuses_[slot].backlog.attention;
    const float saved = counts_hits ? costs_.saved_by(balancer_.cached_on(slot, request).hit) : 0;
    least = std::min(least, loads_[slot].size + attention - saved);
  }
  const RequestState& state = requests_[id];
  // A request that starts again has a hit already, which must not be taken off twice.
  const std::uint32_t hit = counts_hits ? 0 : state.hit;
  const Work own = costs_.work(hit, state.context() - hit);
  return std::max(least + own.size + own.attention, 0.0F);
}

bool PromptRouter::shed_below(std::uint8_t level, Seconds now) {
  for (std::uint8_t lower = 0; lower < level; ++lower) {
    const auto unrouted = std::find_if(unrouted_.rbegin(), unrouted_.rend(),
                                       [&](RequestId id) { return requests_[id].level == lower; });
    if (unrouted != unrouted_.rend()) {
      requests_.drop(*unrouted, Outcome::turned_away, now);
      unrouted_.erase(std::next(unrouted).base());
      return true;
    }
    for (const auto& instance : pool_.instances) {
      const std::optional<RequestId> id = instance->shed(lower);
      if (!id) continue;
      requests_.drop(*id, Outcome::turned_away, now);
      instance_changed(*instance);
      return true;
    }
  }
  return false;
}

void PromptRouter::admit(RequestId id, Seconds now) {
  const bool is_full = admission_.is_full(queued()) ||
                       (requests_.branches_held() > max_branches_held && queued() > 0);
  if ((!has_open_instance_ && admission_.would_wait_too_long(Seconds::infinite())) ||
      (is_full && !shed_below(requests_[id].level, now))) [[unlikely]]
    return requests_.drop(id, Outcome::turned_away, now);
  route(id, now, true);
}

void PromptRouter::route(RequestId id, Seconds now) { route(id, now, false); }

void PromptRouter::route(RequestId id, Seconds now, bool is_new) {
  if (!has_open_instance_) [[unlikely]]
    return unrouted_.push_back(id);
  if (!changed_.empty()) show_balancer(now);
  RequestState& state = requests_[id];
  Work work = costs_.work(state.hit, state.context() - state.hit);
  const auto routed = [&] {
    return Routed{id, requests_.request_of(id), state.level,
                  pool_.follows_prefixes ? requests_.place(id, false).instance : -1, now};
  };
  // The samples of a prompt are one call to one server.
  const bool follows = is_new && pool_.follows_prefixes &&
                       (is_addressed_ || requests_.prefix(id).is_later_sample) &&
                       pool_.instances[newest_slot_]->takes_requests;
  const std::size_t slot = follows                ? newest_slot_
                           : balancer_.is_plain() ? balancer_->choose({work})
                                                  : balancer_.choose(work, routed());
  if (is_new) newest_slot_ = slot;
  if (follows) note_change(slot);
  Instance& instance = *pool_.instances[slot];
  Status& status = statuses_[slot];
  if (is_new && admission_.max_wait &&
      admission_.would_wait_too_long(Seconds{status.backlog.size + status.backlog.attention} -
                                     instance.backlog_below(state.level))) [[unlikely]] {
    note_change(slot);
    return requests_.drop(id, Outcome::turned_away, now);
  }
  if (balancer_.tracking() != nullptr) [[unlikely]]
    balancer_.sent(instance, routed());
  const std::uint32_t expected_hit = state.hit;
  const Seconds ready =
      is_new && !pool_.follows_prefixes
          ? note_load(state, cache_.load_stated(instance.cache_port, state.input, state.hit, now),
                      now)
          : load_prefix(id, instance, now);
  if (state.hit != expected_hit) [[unlikely]] {
    work = costs_.work(state.hit, state.context() - state.hit);
    note_change(slot);
  }
  if (!instance.waits_for_memory()) instance.wakeup.ring();
  instance.enqueue(id, work, now, ready);
  status.backlog.size += work.size;
  status.backlog.attention += work.attention;
  ++status.queued;
  ++queued_;
}

Seconds PromptRouter::load_prefix(RequestId id, Instance& instance, Seconds now) {
  RequestState& state = requests_[id];
  const Request request = requests_.request_of(id);
  PrefixCache* const gpu = pool_.follows_prefixes ? follow_prefix(id, instance) : nullptr;
  if (state.looked_up) {
    if (state.hit == 0) return now;
    note_change(instance.site.slot);
    return load_again(id, request, instance, now, gpu);
  }
  const CacheLoad found = cache_.load(instance.cache_port, request, now, gpu);
  if (pool_.follows_prefixes) requests_.prefix(id).found = found;
  return note_load(state, found, now);
}

PrefixCache* PromptRouter::follow_prefix(RequestId id, Instance& instance) {
  RequestPrefix& prefix = requests_.prefix(id);
  prefix.is_counted = requests_[id].looked_up;
  prefix.found = {};
  if (decodes(pool_.role)) prefix.port = instance.cache_port;
  requests_.place(id, false).instance = instance.site.slot;
  return pool_.rules.caches_on_gpus ? &instance.bind_to_rank(id) : nullptr;
}

Seconds PromptRouter::load_again(RequestId id, const Request& request, const Instance& instance,
                                 Seconds now, PrefixCache* gpu) {
  RequestState& state = requests_[id];
  const CacheLoad found = cache_.load_again(instance.cache_port, request, state.hit, now, gpu);
  if (pool_.follows_prefixes) requests_.prefix(id).found = found;
  state.hit = found.tokens();
  // Of a load that was cut short, only the time that passed counts.
  if (state.generated == 0) {
    state.load_time =
        std::min(state.load_time, state.age(now)) + static_cast<float>((found.ready - now).value);
  }
  return found.ready;
}

// The running step counts for what is left of it. Were it to count whole, requests would go to the
// instance that has just begun a step, and wait for all of it.
[[gnu::always_inline]] inline Work PromptRouter::load_of(const Status& status, Seconds now) const {
  const auto ahead = static_cast<float>((status.busy_until - now).value);
  const float resident = status.resident - std::min(ahead, 0.0F) * status.resident_growth;
  return {status.backlog.size + std::max(ahead, 0.0F), status.backlog.attention + resident};
}

void PromptRouter::show_all(Seconds now) {
  for (std::size_t slot = 0; slot < loads_.size(); ++slot) {
    loads_[slot] = load_of(statuses_[slot], now);
    statuses_[slot].is_changed = false;
  }
  changed_.clear();
  balancer_->observe(loads_);
  partial_showings_left_ = static_cast<int>((loads_.size() - 1) / slots_per_showing);
}

// Every load drifts with time. In a large pool the balancer mostly sees only those that have
// changed otherwise, so that a request costs the same in a pool of any size. It sees them all again
// before one instance in `slots_per_showing` has had a request.
void PromptRouter::show_balancer(Seconds now) {
  if (partial_showings_left_-- <= 0) return show_all(now);
  for (const std::size_t slot : changed_) {
    statuses_[slot].is_changed = false;
    balancer_->update(slot, load_of(statuses_[slot], now));
  }
  changed_.clear();
}

void PromptRouter::instance_changed(const Instance& instance) {
  Status& status = statuses_[instance.site.slot];
  queued_ += instance.queued_prompts() - status.queued;
  status = {instance.takes_requests ? instance.backlog() : closed_target,
            instance.busy_until(),
            decodes(pool_.role)
                ? costs_.token_work(residence_ * std::max(instance.committed_kv(), 0.0))
                : 0,
            0,
            static_cast<std::uint32_t>(instance.queued_prompts()),
            status.is_changed};
  note_change(instance.site.slot);
}

void PromptRouter::instance_grows(const Instance& instance, double tokens_per_second) {
  statuses_[instance.site.slot].resident_growth = costs_.token_work(residence_ * tokens_per_second);
}

void PromptRouter::membership_changed(const Instance& instance, Seconds now) {
  instance_changed(instance);
  has_open_instance_ =
      instance.takes_requests || std::ranges::any_of(pool_.instances, &Instance::takes_requests);
  for (const RequestId id : take_unrouted()) route(id, now);
}

Seconds PromptRouter::queued_work() const {
  Seconds work;
  for (const auto& instance : pool_.instances)
    work += Seconds{instance->backlog().size + instance->backlog().attention};
  return work;
}

}  // namespace epsim
