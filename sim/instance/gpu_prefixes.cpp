// The prefix cache in GPU memory. Each rank has an index of its blocks. Running requests pin
// theirs, so that a shared one takes memory once, and the rest stay in whatever memory is free.

#include "instance/instance.hpp"

namespace epsim {

/// `weight` turns a token's saving into the unit of `work`; 0 asks for the time to compute it.
Assignment Instance::with_prefixes(Work work, RequestId id, float weight) {
  const int previous = requests_.place(id, !prefills(site.role)).rank;
  if (!prompt_balancer_->wants_cache_savings()) return {work, {}, previous};
  const Request request = requests_.request_of(id);
  savings_.clear();
  for (const BlockIndex& rank : cached_) {
    const std::uint32_t tokens = cached_tokens(request, rank.match(request.blocks));
    const Work saved =
        weight > 0 ? Work{weight * static_cast<float>(tokens)} : costs_->work(0, tokens);
    savings_.push_back(saved.size + saved.attention);
  }
  return {work, savings_, previous};
}

// As the engines do, and unlike a prompt with no cache to find, which takes any rank that has room.
std::size_t Instance::bind_to_rank(RequestId id) {
  const double residence = prompt_balancer_->wants_cache_savings() ? 1 / reuse_over_residence : 1;
  for (int rank = 0; rank < ranks_; ++rank) {
    Work& load = rank_loads_[rank] = {};
    if (const std::optional<RequestId> begun = prompts_.half_done(rank)) {
      const RequestState& request = requests_[*begun];
      load = costs_->work(request.cursor, request.context() - request.cursor);
    }
    load.size += static_cast<float>(std::max(waiting_by_rank_[rank], 0.0)) +
                 (decodes(site.role) ? costs_->token_work(residence * kv_on(rank)) : 0);
  }
  prompt_balancer_->observe(rank_loads_);
  RequestState& request = requests_[id];
  request.rank = !request.looked_up && requests_.prefix(id).is_later_sample
                     ? newest_rank_
                     : static_cast<std::uint16_t>(
                           prompt_balancer_->choose(with_prefixes(work_of(request), id, 0)));
  if (!request.looked_up) newest_rank_ = request.rank;
  requests_.place(id, false).rank = request.rank;
  const std::span<const std::uint64_t> prompt = requests_.prefix(id).prompt();
  if (!request.looked_up && !store_->has_tiers()) {
    // What the traffic says was cached before the run can be nowhere else.
    const Request stated = requests_.request_of(id);
    cached_[request.rank].insert(earlier_blocks(stated), stated.block_tokens);
  }
  const std::size_t blocks = cached_[request.rank].match(prompt);
  cached_[request.rank].refresh(prompt.first(blocks));
  return blocks;
}

std::uint32_t Instance::cached_prefix(const Request& request) const {
  std::size_t most = 0;
  for (const BlockIndex& rank : cached_) most = std::max(most, rank.match(request.blocks));
  return cached_tokens(request, most);
}

void Instance::store_earlier(const Request& request) {
  if (!caches_on_gpus_) return;
  int chosen = earlier_requests_++ % ranks_;
  for (int rank = 0; rank < ranks_ && prompt_balancer_->wants_cache_savings(); ++rank) {
    if (2 * cached_[rank].match(request.blocks) > request.blocks.size()) chosen = rank;
  }
  cached_[chosen].insert(request.blocks, request.block_tokens);
  evict_prefixes(chosen);
}

double Instance::shared_prefix(RequestId id) {
  const RequestPrefix& prefix = requests_.prefix(id);
  return static_cast<double>(cached_[requests_[id].rank].match_pinned(prefix.prompt()) *
                             prefix.block_tokens);
}

// While it waited, another prompt may have computed more of it, or memory may have run short.
bool Instance::settle_prefix(RequestId id, Seconds now) {
  RequestState& state = requests_[id];
  RequestPrefix& prefix = requests_.prefix(id);
  if (prefix.prompt_blocks == 0) return true;
  const Request request = requests_.request_of(id);
  const std::size_t blocks = cached_[state.rank].match(request.blocks);
  const std::uint32_t on_gpu = cached_tokens(request, blocks);
  const CacheLoad before = prefix.found;
  CacheLoad& found = prefix.found;
  if (on_gpu < before.gpu_tokens) {
    found = store_->load_again(cache_port, request, state.hit, now, blocks);
  } else {
    const std::uint32_t host_end = std::max(before.gpu_tokens + before.host_tokens, on_gpu);
    found = {host_end - on_gpu, std::max(before.tokens(), host_end) - host_end, now, on_gpu};
    if (prefix.is_counted) found.cut_to(state.hit);
  }
  if (!prefix.is_counted) store_->recount(request, before, found);
  count_waiting(state, -1);
  backlog_.add(work_of(state), -1);
  state.hit = found.tokens();
  backlog_.add(work_of(state));
  count_waiting(state, 1);
  if (found.ready <= now) return true;
  if (state.generated == 0) state.load_time += static_cast<float>((found.ready - now).value);
  queue_.push_reloading(id, state.level, found.ready);
  return false;
}

// The engines compute the prompt of several samples once. So if the sample before this one is in
// the step that is being planned, its blocks count as there already.
void Instance::share_with_sample(RequestId id) {
  if (!requests_.prefix(id).is_later_sample) return;
  const int rank = requests_[id].rank;
  const std::span<const RequestId> planned = prompts_.finishing();
  const auto before = std::find_if(planned.rbegin(), planned.rend(),
                                   [&](RequestId other) { return requests_[other].rank == rank; });
  if (before == planned.rend()) return;
  RequestPrefix& prefix = requests_.prefix(*before);
  prefix.hold(cached_[rank], prefix.prompt_blocks);
}

void Instance::hold_prefix(RequestId id) {
  const RequestState& state = requests_[id];
  RequestPrefix& prefix = requests_.prefix(id);
  BlockIndex& rank = cached_[state.rank];
  if (prefix.prompt_blocks > 0)
    prefix.hold(
        rank, std::max<std::size_t>(rank.match(prefix.prompt()), state.hit / prefix.block_tokens));
  prefix.found = {.gpu_tokens = state.hit};
  prefix.is_counted = true;
  evict_prefixes(state.rank);
}

std::uint32_t Instance::hold_for_transfer(RequestId id) {
  const int rank = requests_.place(id, !prefills(site.role)).rank = requests_[id].rank;
  RequestPrefix& prefix = requests_.prefix(id);
  prefix.hold(cached_[rank], cached_[rank].match(prefix.prompt()));
  evict_prefixes(rank);
  return cached_tokens(requests_.request_of(id), prefix.held);
}

void Instance::let_go_of_prefix(RequestId id) {
  if (caches_on_gpus_) requests_.prefix(id).release();
}

void Instance::evict_prefixes(int rank) {
  cached_[rank].shrink_to(room_on(rank, 0) - decodes_.kv()[rank] -
                          decodes_.count()[rank] * site.design->memory.state_tokens);
}

void Instance::evict_prefixes() {
  for (int rank = 0; rank < ranks_; ++rank) evict_prefixes(rank);
}

}  // namespace epsim
