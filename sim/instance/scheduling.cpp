// How an instance makes a step: it frees memory for the running requests to grow, and then gives
// prompts what the batch policy allows them.

#include <algorithm>
#include <limits>

#include "instance/instance.hpp"

namespace epsim {

bool Instance::plan_step(Seconds now, StepLoad& load, std::vector<RequestId>& preempted) {
  if (!decodes(site.role)) {
    load = {};
  } else {
    start_arrived(now);
    load = decodes_.load();
    // No rank can hold more than this after the step, so mostly none has to be looked at.
    const DecodeWork& peak = load.peak.decode;
    const double most_growth = site.design->layout.mtp.draft_tokens + site.design->limits.kv_block +
                               site.design->memory.state_tokens;
    preempted_ranks_.clear();
    const double buffer = (peak.requests + reserved_.total_requests()) * exchange_tokens_;
    if (peak.kv_tokens + peak.requests * most_growth + reserved_.total_tokens() + buffer >
        capacity_) {
      preempt(preempted);
      load = decodes_.load();
    }
  }
  if (prefills(site.role)) {
    const std::size_t for_memory = preempted.size();
    plan_prompts(now, preempted);
    if (preempted.size() > for_memory) load = decodes_.load();
    busy_until_ = now;
    if (!prompts_.is_empty()) {
      load = load_with_prompts();
      busy_until_ += costs_->work_time({load.peak.prefill}) * ranks_;
    } else if (queue_.size() == 0 && !prompts_.has_half_done()) {
      backlog_ = {};  // sheds rounding errors
    }
    waits_for_memory_ = load.peak.tokens() == 0 && !queue_.ready().empty();
  }
  if (caches_on_gpus_) [[unlikely]]
    evict_prefixes();
  return load.peak.tokens() > 0;
}

int Instance::steady_steps(const StepLoad& load) const {
  if (load.has_prompts() || steps_held_ > 0 || !preempted_ranks_.empty()) return 1;
  int steps = decodes_.steady_steps();
  const auto all_fit = [&] {
    for (int rank = 0; rank < ranks_; ++rank) {
      if (!decodes_.fits(rank, room_on(rank, 0), steps)) return false;
    }
    return true;
  };
  while (steps > 1 && !all_fit()) steps /= 2;
  return steps;
}

// A rank's last request never overflows it, since one too long to fit alone was rejected.
bool Instance::overflows(int rank) const {
  const bool has_victim = decodes_.count()[rank] + (prompts_.has_half_done(rank) ? 1.0F : 0.0F) > 1;
  return has_victim && !decodes_.fits(rank, room_on(rank, 0), 1);
}

// A half-done prompt goes before the running requests of its priority.
void Instance::preempt(std::vector<RequestId>& preempted) {
  for (int rank = 0; rank < ranks_; ++rank) {
    if (!overflows(rank)) continue;
    preempted_ranks_.push_back(rank);
    const std::optional<RequestId> id = prompts_.half_done(rank);
    if (!id) continue;
    const RequestState& request = requests_[*id];
    if (request.level > 0) {
      for (const RequestId other : victims({&rank, 1})) {
        if (requests_[other].level < request.level && overflows(rank)) interrupt(other, preempted);
      }
      if (!overflows(rank)) continue;
    }
    prompts_.take_half_done(rank);
    release(rank, request.context());
    let_go_of_prefix(*id);
    backlog_.add(costs_->work(request.cursor, request.context() - request.cursor), -1);
    requeue(*id);
    preempted.push_back(*id);
  }
  if (preempted_ranks_.empty()) return;
  kv_balancer_is_stale_ = true;
  std::vector<bool> has_room(ranks_);
  for (const RequestId id : victims(preempted_ranks_)) {
    const int rank = requests_[id].rank;
    if (has_room[rank] || (has_room[rank] = !overflows(rank))) continue;
    interrupt(id, preempted);
  }
}

void Instance::interrupt(RequestId id, std::vector<RequestId>& preempted) {
  decodes_.interrupt(id);
  let_go_of_prefix(id);
  kv_balancer_is_stale_ = true;
  if (prefills(site.role)) requeue(id);
  preempted.push_back(id);
}

void Instance::requeue(RequestId id) {
  const RequestState& request = requests_[id];
  backlog_.add(work_of(request));
  if (counts_waiting_) count_waiting(request, 1);
  queue_.at(request.level).push_front(id);
}

// The cap is for the sake of other requests, so a lone prompt runs without it. Another is expected
// as long as the last one left less than an uncapped step ago.
double Instance::attention_budget(Seconds now) const {
  const bool is_alone = queue_.size() + prompts_.half_done() == 1 && running() == 0 &&
                        now - last_prompt_end_ > costs_->uncapped_step(backlog());
  return is_alone ? std::numeric_limits<double>::infinity() : costs_->attention_budget(backlog());
}

void Instance::plan_prompts(Seconds now, std::vector<RequestId>& preempted) {
  read_requests(now);
  const bool has_prompts =
      !holds_prompts() && (!queue_.ready().empty() || prompts_.has_half_done());
  if (has_prompts || !prompts_.is_empty()) prompts_.begin_step(attention_budget(now));
  if (!has_prompts) return;

  const int tokens_each = 1 + site.design->layout.mtp.draft_tokens;
  std::size_t open_ranks = 0;
  for (int rank = 0; rank < ranks_; ++rank) {
    const auto decoding = static_cast<int>(decodes_.count()[rank]);
    PromptAllowance& allowance = allowances_[rank] =
        policy_->allow({.token_budget = site.design->limits.token_budget,
                        .decoding = decoding,
                        .decode_tokens = decoding * tokens_each,
                        .has_preempted = std::binary_search(preempted_ranks_.begin(),
                                                            preempted_ranks_.end(), rank)});
    if (reserves_output_) {
      const std::optional<RequestId> begun = prompts_.half_done(rank);
      allowance.kv_held_back += decodes_.output_left(rank) + incoming_output_[rank] +
                                (begun ? output_room(*begun) - first_token_room_ : 0);
    }
    const bool is_open = prompts_.open(rank, allowance.tokens) && allowance.admits_new;
    // A prompt that stays to decode should also go where little is being decoded.
    const double tokens = prompts_.work(rank).tokens + (decodes(site.role) ? kv_on(rank) : 0);
    rank_loads_[rank] =
        is_open ? Work{costs_->token_work(tokens), static_cast<float>(prompts_.attention(rank))}
                : closed_target;
    open_ranks += is_open ? 1 : 0;
  }
  prompt_balancer_->observe(rank_loads_);
  for (std::size_t level = queue_.levels(); level-- > 0;) {
    Fifo<RequestId>& ready = queue_.at(level);
    start_prompts(ready, open_ranks, now, preempted);
    for (; !passed_over_.empty(); passed_over_.pop_back()) ready.push_front(passed_over_.back());
  }
}

// In order of arrival: a prompt that fits on no rank holds up those behind it. One that is bound to
// a rank holds up only that rank's.
void Instance::start_prompts(Fifo<RequestId>& ready, std::size_t& open_ranks, Seconds now,
                             std::vector<RequestId>& preempted) {
  const bool is_bound = caches_on_gpus_;
  constexpr std::size_t ahead = 8;
  for (const RequestId id : ready.items().first(std::min(ahead, ready.size())))
    requests_.prefetch(id);
  while (!ready.empty()) {
    if (ready.size() > ahead) requests_.prefetch(ready.items()[ahead]);
    const RequestId id = ready.front();
    RequestState& request = requests_[id];
    const Work work = work_of(request);
    if (requests_.drop_if_timed_out(id, now)) {
      backlog_.add(work, -1);
      if (counts_waiting_) count_waiting(request, -1);
      ready.pop();
      continue;
    }
    if (open_ranks == 0) return;
    const int rank = is_bound ? request.rank : static_cast<int>(prompt_balancer_->choose({work}));
    if (is_bound && rank_loads_[rank].size == closed_target.size) {
      passed_over_.push_back(id);
      ready.pop();
      continue;
    }
    PromptAllowance& allowance = allowances_[rank];
    if (reserves_output_) allowance.kv_held_back += output_room(id) - first_token_room_;
    if (is_bound) share_with_sample(id);
    const double taken = prompts_.work(rank).tokens;
    const bool fits_step = (allowance.cuts_prompts || taken == 0 ||
                            taken + request.context() - request.hit <= allowance.tokens) &&
                           (!counts_waiting_ || prompts_.admits(rank, request.level));
    const bool may_preempt = request.level > 0 && (open_ranks == 1 || is_bound);
    const bool fits =
        fits_step && (has_room_for(id, rank) || (may_preempt && preempt_for(id, rank, preempted)));
    if (fits) {
      ready.pop();
      if (is_bound && !settle_prefix(id, now)) {
        // The rank waits with it, or else the prompts behind would take the memory that it needs.
        rank_loads_[rank] = closed_target;
        --open_ranks;
        continue;
      }
      reserved_.reserve(rank, request.context() + first_token_room_);
      if (request.generated == 0) request.prefill_start = request.age(now);
      if (counts_waiting_) {
        count_waiting(request, -1);
        if (is_bound) hold_prefix(id);
      }
    }
    if (!fits || !prompts_.add(rank, id)) {
      prompt_balancer_->close(rank);
      if (is_bound) rank_loads_[rank] = closed_target;
      --open_ranks;
    }
  }
}

StepLoad Instance::load_with_prompts() {
  const bool pauses_decodes = decodes(site.role) && !policy_->mixes();
  RankBatch peak;
  RankBatch sum;
  Seconds most;
  for (int rank = 0; rank < ranks_; ++rank) {
    if (pauses_decodes && prompts_.work(rank).tokens > 0) decodes_.pause(rank);
    const RankBatch batch{prompts_.work(rank), decodes_.work(rank)};
    if (const Seconds time = costs_->work_time(batch); time > most) {
      most = time;
      peak = batch;
    }
    sum = sum.plus(batch);
  }
  return {peak, sum.over(ranks_)};
}

}  // namespace epsim
