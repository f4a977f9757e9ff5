#include "router/prompt_router.hpp"

namespace epsim {
namespace {

// With `max_queued`, this bounds the simulator's memory in overload: 256 MB of hash ids.
constexpr std::size_t max_blocks_held = 32'000'000;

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
      balancer_(make_policy<Balancer>(pool.rules.balancer)),
      viewer_(PoolViewer::if_wanted(*balancer_, pool, &cache)),
      wants_savings_(balancer_->wants_cache_savings()),
      residence_(wants_savings_ && pool.rules.caches_on_gpus ? 1 / reuse_over_residence : 1) {}

void PromptRouter::instance_added() {
  statuses_.emplace_back();
  loads_.emplace_back();
  balancer_is_stale_ = true;
}

void PromptRouter::warm(const Request& earlier) {
  if (!has_open_instance_) return;
  if (!earlier_balancer_) {
    earlier_balancer_ = make_policy<Balancer>(pool_.rules.balancer);
    show_balancer({});
    earlier_balancer_->observe(loads_);
    earlier_viewer_ = PoolViewer::if_wanted(*earlier_balancer_, pool_, &cache_);
  }
  Assignment assignment{costs_.work(0, earlier.input_tokens)};
  if (wants_savings_) assignment.cache_savings = cache_savings(earlier);
  if (earlier_viewer_)
    assignment.view = earlier_viewer_->view(earlier, requests_.level_of(earlier), {});
  Instance& instance = *pool_.instances[earlier_balancer_->choose(assignment)];
  if (earlier_viewer_) earlier_viewer_->pretend_queued(instance.site.slot, assignment.work);
  cache_.store_earlier(instance.cache_port, earlier);
  instance.store_earlier(earlier);
}

float PromptRouter::least_load_with(RequestId id, bool counts_resident, Seconds now) {
  show_balancer(now);
  if (wants_savings_) cache_savings(requests_.request_of(id));
  float least = closed_target.size;
  for (std::size_t slot = 0; slot < loads_.size(); ++slot) {
    const float attention =
        counts_resident ? loads_[slot].attention : statuses_[slot].backlog.attention;
    least = std::min(least, loads_[slot].size + attention - (wants_savings_ ? savings_[slot] : 0));
  }
  const RequestState& state = requests_[id];
  const Work own = costs_.work(state.hit, state.context() - state.hit);
  return least + own.size + own.attention;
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
  const bool is_full =
      admission_.is_full(queued()) || (requests_.blocks_held() > max_blocks_held && queued() > 0);
  if ((!has_open_instance_ && admission_.would_wait_too_long(Seconds::infinite())) ||
      (is_full && !shed_below(requests_[id].level, now))) [[unlikely]]
    return requests_.drop(id, Outcome::turned_away, now);
  route(id, now, true);
}

void PromptRouter::route(RequestId id, Seconds now) { route(id, now, false); }

void PromptRouter::route(RequestId id, Seconds now, bool is_new) {
  if (!has_open_instance_) [[unlikely]]
    return unrouted_.push_back(id);
  if (balancer_is_stale_) show_balancer(now);
  RequestState& state = requests_[id];
  Work work = costs_.work(state.hit, state.context() - state.hit);
  Assignment assignment{work};
  if (wants_savings_) assignment.cache_savings = cache_savings(requests_.request_of(id));
  if (pool_.follows_prefixes) assignment.previous = requests_.place(id, false).instance;
  if (viewer_) [[unlikely]]
    assignment.view = viewer_->view(requests_.request_of(id), state.level, now);
  // The samples of a prompt are one call to one server.
  const bool follows = is_new && pool_.follows_prefixes && requests_.prefix(id).is_later_sample &&
                       pool_.instances[newest_slot_]->takes_requests;
  const std::size_t slot = follows ? newest_slot_ : balancer_->choose(assignment);
  if (is_new) newest_slot_ = slot;
  if (follows) balancer_is_stale_ = true;
  Instance& instance = *pool_.instances[slot];
  Status& status = statuses_[slot];
  if (is_new && admission_.max_wait &&
      admission_.would_wait_too_long(Seconds{status.backlog.size + status.backlog.attention} -
                                     instance.backlog_below(state.level))) [[unlikely]] {
    balancer_is_stale_ = true;
    return requests_.drop(id, Outcome::turned_away, now);
  }
  const std::uint32_t expected_hit = state.hit;
  const Seconds ready =
      is_new && !pool_.follows_prefixes
          ? note_load(state, cache_.load_stated(instance.cache_port, state.input, state.hit, now),
                      now)
          : load_prefix(id, instance, now);
  if (state.hit != expected_hit) [[unlikely]] {
    work = costs_.work(state.hit, state.context() - state.hit);
    balancer_is_stale_ = true;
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
  const std::size_t on_gpu = pool_.follows_prefixes ? follow_prefix(id, instance) : 0;
  if (state.looked_up) {
    if (state.hit == 0) return now;
    balancer_is_stale_ = true;
    return load_again(id, request, instance, now, on_gpu);
  }
  const CacheLoad found = cache_.load(instance.cache_port, request, now, on_gpu);
  if (pool_.follows_prefixes) requests_.prefix(id).found = found;
  return note_load(state, found, now);
}

std::size_t PromptRouter::follow_prefix(RequestId id, Instance& instance) {
  RequestPrefix& prefix = requests_.prefix(id);
  prefix.is_counted = requests_[id].looked_up;
  prefix.found = {};
  if (decodes(pool_.role)) prefix.port = instance.cache_port;
  requests_.place(id, false).instance = instance.site.slot;
  return pool_.rules.caches_on_gpus ? instance.bind_to_rank(id) : 0;
}

Seconds PromptRouter::load_again(RequestId id, const Request& request, const Instance& instance,
                                 Seconds now, std::size_t on_gpu) {
  RequestState& state = requests_[id];
  const CacheLoad found = cache_.load_again(instance.cache_port, request, state.hit, now, on_gpu);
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
void PromptRouter::show_balancer(Seconds now) {
  for (std::size_t slot = 0; slot < loads_.size(); ++slot) {
    const Status& status = statuses_[slot];
    const auto ahead = static_cast<float>((status.busy_until - now).value);
    const float resident = status.resident - std::min(ahead, 0.0F) * status.resident_growth;
    loads_[slot] = {status.backlog.size + std::max(ahead, 0.0F),
                    status.backlog.attention + resident};
  }
  balancer_->observe(loads_);
  balancer_is_stale_ = false;
}

std::span<const float> PromptRouter::cache_savings(const Request& request) {
  savings_.assign(statuses_.size(), 0);
  for (const auto& instance : pool_.instances) {
    const std::uint32_t tokens = instance->takes_requests
                                     ? std::max(cache_.host_tokens(instance->cache_port, request),
                                                instance->cached_prefix(request))
                                     : 0;
    const Work saved = costs_.work(0, tokens);
    savings_[instance->site.slot] = saved.size + saved.attention;
  }
  return savings_;
}

void PromptRouter::instance_changed(const Instance& instance) {
  Status& status = statuses_[instance.site.slot];
  queued_ += instance.queued_prompts() - status.queued;
  status = {instance.takes_requests ? instance.backlog() : closed_target, instance.busy_until(),
            decodes(pool_.role)
                ? costs_.token_work(residence_ * std::max(instance.committed_kv(), 0.0))
                : 0,
            0, static_cast<std::uint32_t>(instance.queued_prompts())};
  balancer_is_stale_ = true;
}

void PromptRouter::instance_grows(const Instance& instance, double tokens_per_second) {
  statuses_[instance.site.slot].resident_growth = costs_.token_work(residence_ * tokens_per_second);
}

void PromptRouter::membership_changed(Seconds now) {
  has_open_instance_ = false;
  for (const auto& instance : pool_.instances) {
    instance_changed(*instance);
    has_open_instance_ |= instance->takes_requests;
  }
  for (const RequestId id : take_unrouted()) route(id, now);
}

Seconds PromptRouter::queued_work() const {
  Seconds work;
  for (const auto& instance : pool_.instances)
    work += Seconds{instance->backlog().size + instance->backlog().attention};
  return work;
}

}  // namespace epsim
