// What a prefix cache in GPU memory changes for prompts: each is bound to a rank when it comes, and
// what it finds there may change while it waits.

#include "instance/scheduler.hpp"

namespace epsim {

// As the engines do, and unlike a prompt with no cache to find, which takes any rank that has room.
PrefixCache& Scheduler::bind_to_rank(RequestId id, int cache_port) {
  cache_port_ = cache_port;
  RequestState& request = requests_[id];
  const bool follows = !request.looked_up && requests_.prefix(id).is_later_sample;
  request.rank =
      follows || ranks_ == 1 ? newest_rank_ : static_cast<std::uint16_t>(choose_rank(id));
  if (!request.looked_up) newest_rank_ = request.rank;
  requests_.place(id, false).rank = request.rank;
  return memory_.cache(request.rank);
}

int Scheduler::choose_rank(RequestId id) {
  const double residence = balancer_->knows_caches() ? 1 / reuse_over_residence : 1;
  for (int rank = 0; rank < ranks_; ++rank) {
    WorkSum begun;
    for (const RequestId each : prompts_.half_done(rank))
      begun.add(work_after(requests_[each], requests_[each].cursor));
    Work& load =
        rank_loads_[rank] = {static_cast<float>(begun.size), static_cast<float>(begun.attention)};
    load.size += static_cast<float>(std::max(waiting_by_rank_[rank], 0.0)) +
                 (decodes(role_) ? costs_->token_work(residence * memory_.committed(rank)) : 0);
  }
  balancer_->observe(rank_loads_);
  const Request request = requests_.request_of(id);
  const RoutedPrompt prompt =
      memory_.prompt_for_ranks(request, [&](std::uint32_t hit) { return costs_->saved_by(hit); });
  return static_cast<int>(balancer_->choose(
      {work_after(requests_[id], requests_[id].hit), requests_.place(id, false).rank, &prompt}));
}

void Scheduler::store_earlier(const Request& request) {
  if (!memory_.caches_prefixes()) return;
  int chosen = earlier_requests_++ % ranks_;
  for (int rank = 0; rank < ranks_ && balancer_->knows_caches(); ++rank) {
    if (2 * memory_.cached_on(rank, request).on_gpu > request.prompt().tokens) chosen = rank;
  }
  memory_.hit_rules().store_served(memory_.cache(chosen), request);
  memory_.evict();
}

void Scheduler::cache_chunks(std::span<const RequestId> finished) {
  for (const RequestId id : finished) memory_.pin_prompt(id);
  for (int rank = 0; rank < ranks_ && prompts_.has_half_done(); ++rank) {
    for (const RequestId id : prompts_.half_done(rank)) memory_.computed(id, requests_[id].cursor);
  }
}

/// The tokens that a waiting prompt would find cached, were its turn to come now.
std::uint32_t Scheduler::cached_now(RequestId id) {
  const RequestState& state = requests_[id];
  if (!memory_.caches_prefixes() || requests_.prefix(id).branches.empty()) return state.hit;
  const std::uint32_t on_gpu = memory_.cached_on(state.rank, requests_.request_of(id)).hit;
  // What the GPUs have evicted since it came counts only if another tier can have it.
  return store_->has_tiers() ? std::max(on_gpu, state.hit) : on_gpu;
}

/// Looks again at the prefix of a prompt whose turn has come. While it waited, another prompt may
/// have computed more of it, or memory may have run short. False if it must now be loaded.
bool Scheduler::settle_prefix(RequestId id, Seconds now) {
  RequestState& state = requests_[id];
  RequestPrefix& prefix = requests_.prefix(id);
  if (prefix.branches.empty()) return true;
  const Request request = requests_.request_of(id);
  const CachedTokens cached = memory_.cached_on(state.rank, request);
  const CacheLoad before = prefix.found;
  CacheLoad& found = prefix.found;
  // The GPUs alone may allow less of a hit than they did with the tiers behind them.
  if ((before.loaded_tokens() > 0 ? cached.on_gpu : cached.hit) < before.gpu_tokens) {
    found = store_->load_again(cache_port_, request, state.hit, now, &memory_.cache(state.rank));
  } else {
    const std::uint32_t on_gpu = std::max(cached.hit, std::min(cached.on_gpu, before.tokens()));
    const std::uint32_t host_end = std::max(before.gpu_tokens + before.host_tokens, on_gpu);
    found = {host_end - on_gpu, std::max(before.tokens(), host_end) - host_end, now, on_gpu,
             before.matched};
    if (prefix.is_counted) found.cut_to(state.hit);
  }
  if (!prefix.is_counted) store_->recount(request, before, found);
  count_queued(state, -1);
  state.hit = found.tokens();
  count_queued(state, 1);
  if (found.ready <= now) {
    found = {.gpu_tokens = state.hit, .matched = found.matched};
    prefix.is_counted = true;
    return true;
  }
  if (state.generated == 0) state.load_time += static_cast<float>((found.ready - now).value);
  queue_.push_reloading(id, state.level, found.ready);
  return false;
}

// The engines compute the prompt of several samples once. So if the sample before this one is in
// the step that is being planned, its blocks count as there already.
void Scheduler::share_with_sample(RequestId id) {
  if (!requests_.prefix(id).is_later_sample) return;
  const int rank = requests_[id].rank;
  const std::span<const RequestId> planned = prompts_.finishing();
  const auto before = std::find_if(planned.rbegin(), planned.rend(),
                                   [&](RequestId other) { return requests_[other].rank == rank; });
  if (before != planned.rend()) memory_.pin_prompt(*before);
}

}  // namespace epsim
