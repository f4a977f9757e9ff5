#include "instance/scheduler.hpp"

#include <stdexcept>

#include "instance/intake.hpp"
#include "instance/invariants.hpp"

namespace epsim {

Scheduler::Scheduler(const InstanceDesign& design, Role role, int slot, RequestTable& requests,
                     const InstanceRules& rules)
    : requests_(requests),
      counts_waiting_(rules.caches_on_gpus || rules.level_budgets.size() > 1),
      queue_(!Intake::plans_ahead(design) && design.software.rules.receive_interval == 1,
             design.software.costs.front_end.token_latency > Seconds{}, rules.level_budgets.size()),
      design_(design),
      role_(role),
      pool_(rules.pool),
      ranks_(design.layout.ranks()),
      costs_(rules.costs),
      policy_(make_policy<BatchPolicy>(rules.batching)),
      prompts_(ranks_, design.limits.lanes, requests, costs_, rules.level_budgets),
      decodes_(design, rules.pool, requests, Random(rules.seed, "speculation", slot),
               role == Role::colocated && !policy_->mixes(),
               decodes(role) && policy_->reserves_output()),
      memory_(design, role, requests, decodes_, rules.caches_on_gpus,
              {rules.directory, static_cast<std::uint32_t>(slot)}),
      inbox_(ranks_, role, requests, memory_, decodes_, make_rank_balancer(rules.balancer)),
      balancer_(make_rank_balancer(rules.balancer)),
      waiting_by_level_(queue_.levels()),
      waiting_by_rank_(ranks_),
      decode_interval_(policy_->decode_interval()),
      lane_batch_(design.layout.pp > 1 && design.software.rules.pp.own_schedulers
                      ? std::max(1, design.limits.max_batch / design.layout.pp)
                      : 0),
      rank_loads_(ranks_),
      allowances_(ranks_),
      store_(rules.store) {}

void Scheduler::count_waiting(const RequestState& request, double sign) {
  const Work work = work_after(request, request.hit);
  waiting_by_level_[request.level] += sign * (work.size + work.attention);
  if (memory_.caches_prefixes())
    waiting_by_rank_[request.rank] += sign * (work.size + work.attention);
}

void Scheduler::count_queued(const RequestState& request, double sign) {
  backlog_.add(work_after(request, request.hit), sign);
  if (counts_waiting_) count_waiting(request, sign);
}

// The backlog has the work of the current step in it, and not that of the others in flight.
void Scheduler::turn_to(int lane) {
  lane_ = lane;
  decodes_.turn_to(lane);
  prompts_.swap_with(lane);
  backlog_.size += prompts_.step_work().size;
  backlog_.attention += prompts_.step_work().attention;
}

void Scheduler::leave_lane() {
  // Later steps come to each stage after this one, and so may already use its blocks.
  if (memory_.caches_prefixes()) cache_chunks(prompts_.finishing());
  backlog_.size -= prompts_.step_work().size;
  backlog_.attention -= prompts_.step_work().attention;
  prompts_.swap_with(lane_);
}

// It frees memory for the running requests to grow, and then gives prompts what the policy allows.
StepLoad Scheduler::schedule(Seconds now, Seconds seen) {
  preempted_.clear();
  preempted_ranks_.clear();
  first_tokens_ += inbox_.start_arrived(now);
  StepLoad load = decodes(role_) ? decodes_.load() : StepLoad{};
  if (decodes(role_) && (design_.limits.lanes > 1 || memory_.may_run_out(load.peak.decode)))
    preempt();
  if (prefills(role_)) {
    queue_.take_reloaded(now);
    queue_.take_loaded(seen);
    plan_prompts(now);
  }
  if (!prompts_.is_empty()) {
    load = load_with_prompts();
    steps_deferred_ = decode_interval_;
  } else {
    if (!preempted_.empty()) load = decodes_.load();
    if (queue_.size() == 0 && !prompts_.has_half_done()) backlog_ = {};  // sheds rounding errors
  }
  memory_.evict();
  return load;
}

int Scheduler::steady_steps(const StepLoad& load) const {
  if (load.has_prompts() || steps_held_ > 0 || !preempted_ranks_.empty()) return 1;
  // A prompt that this step left waiting may be taken by the next lane, or once the interval ends.
  if ((design_.limits.lanes > 1 || decode_interval_ > 0) &&
      (queue_.has_ready() || prompts_.has_half_done()))
    return design_.limits.lanes > 1 ? 1 : std::min(steps_deferred_ + 1, lasting_steps());
  return lasting_steps();
}

int Scheduler::lasting_steps() const {
  int steps = decodes_.steady_steps();
  for (int rank = 0; rank < ranks_ && steps > 1; ++rank) {
    while (steps > 1 && !memory_.lasts(rank, steps)) steps /= 2;
  }
  return steps;
}

// With nothing to decode, the interval's rounds are empty and take no time.
bool Scheduler::defers_prompts() {
  if (decodes_.running() == 0) steps_deferred_ = 0;
  return steps_deferred_ > 0 && steps_deferred_-- > 0;
}

// The policy may keep prompts back for company while every rank decodes.
bool Scheduler::holds_prompts() {
  const std::vector<float>& decoding = decodes_.count();
  const int steps_held = std::exchange(steps_held_, 0);
  if (!policy_->may_hold() || queue_.ready().empty() || prompts_.has_half_done() ||
      *std::min_element(decoding.begin(), decoding.end()) == 0)
    return false;
  const double budget = 1.0 * ranks_ * design_.limits.token_budget;
  const double places = 1.0 * ranks_ * design_.limits.max_batch - decodes_.running();
  double tokens = decodes_.running();
  const double prompts = std::min(places, static_cast<double>(queue_.ready().size()));
  for (const RequestId id :
       queue_.ready().items().first(static_cast<std::size_t>(std::max(0.0, prompts)))) {
    if (tokens >= budget) break;
    tokens += requests_[id].context() - requests_[id].hit;
  }
  // Published: TensorRT-LLM gives a prompt to a rank as it arrives, and first fills the ranks that
  // have lost requests. So the fullest rank gets its own only when all the others are as full.
  const double gaps = 1.0 * ranks_ * std::ranges::max(decoding) - decodes_.running();
  const double on_each_rank = std::max(0.0, prompts - gaps) / ranks_;
  if (prompts > 0 && policy_->holds({steps_held, on_each_rank, tokens / budget}))
    steps_held_ = steps_held + 1;
  return steps_held_ > 0;
}

// Published: an engine that holds prompts for its ranks' sake also keeps their counts even.
double Scheduler::even_batch() const {
  if (!policy_->may_hold() || memory_.caches_prefixes())
    return std::numeric_limits<double>::infinity();
  const double requests =
      1.0 * decodes_.running() + static_cast<double>(prompts_.half_done() + queue_.size());
  return std::max<double>(std::ceil(requests / ranks_), std::ranges::max(decodes_.count()));
}

// The cap is for the sake of other requests, so a lone prompt runs without it. Another is expected
// as long as the last one left less than an uncapped step ago.
double Scheduler::attention_budget(Seconds now) const {
  const bool is_alone = queue_.size() + prompts_.half_done() == 1 && decodes_.running() == 0 &&
                        now - last_prompt_end_ > costs_->uncapped_step(backlog());
  return is_alone ? std::numeric_limits<double>::infinity() : costs_->attention_budget(backlog());
}

[[gnu::always_inline]] inline RankState Scheduler::state_of(int rank) const {
  const RankLimits& limits = design_.limits;
  RankState state{
      .token_budget = limits.token_budget,
      .decoding = static_cast<int>(decodes_.count()[rank]),
      .decode_tokens =
          static_cast<int>(decodes_.in_lane(rank)) * (1 + design_.layout.mtp.draft_tokens),
      .has_preempted = std::binary_search(preempted_ranks_.begin(), preempted_ranks_.end(), rank),
      .prompts = static_cast<int>(queue_.size() + prompts_.half_done()),
      .kv_block = limits.kv_block};
  if (limits.lanes > 1 && !prompts_.half_done(rank).empty()) {
    const double done = requests_[prompts_.half_done(rank).front()].cursor;
    state.even_chunk = std::max(1, static_cast<int>(costs_->even_chunk(done, limits.token_budget)));
  }
  return state;
}

void Scheduler::plan_prompts(Seconds now) {
  const bool has_prompts = !defers_prompts() && !holds_prompts() &&
                           (!queue_.ready().empty() || prompts_.has_half_done());
  if (has_prompts || !prompts_.is_empty()) prompts_.begin_step(attention_budget(now));
  if (!has_prompts) return;

  even_batch_ = even_batch();
  std::size_t open_ranks = 0;
  for (int rank = 0; rank < ranks_; ++rank) {
    const PromptAllowance& allowance = allowances_[rank] = policy_->allow(state_of(rank));
    const bool is_open =
        prompts_.open(rank, allowance) && allowance.admits_new && has_place(rank) &&
        !queue_.any_reloading([&](RequestId id) { return requests_[id].rank == rank; });
    // A prompt that stays to decode should also go where little is being decoded.
    const double tokens =
        prompts_.work(rank).tokens + (decodes(role_) ? memory_.committed(rank) : 0);
    rank_loads_[rank] =
        is_open ? Work{costs_->token_work(tokens), static_cast<float>(prompts_.attention(rank))}
                : closed_target;
    open_ranks += is_open ? 1 : 0;
  }
  balancer_->observe(rank_loads_);
  for (std::size_t level = queue_.levels(); level-- > 0;) {
    Fifo<RequestId>& ready = queue_.at(level);
    if (open_ranks > 0 && ready.size() > 1) sort_prompts(ready.items(), now);
    start_prompts(ready, open_ranks, now);
    for (; !passed_over_.empty(); passed_over_.pop_back()) ready.push_front(passed_over_.back());
  }
}

void Scheduler::sort_prompts(std::span<RequestId> ready, Seconds now) {
  sort_keys_.clear();
  for (const RequestId id :
       ready.first(std::min(policy_->prompts_to_sort(ready.size()), ready.size()))) {
    const RequestState& request = requests_[id];
    const double key = policy_->sort_key({.arrival = request.arrival,
                                          .waited = now - request.arrival,
                                          .tokens = static_cast<int>(request.context()),
                                          .cached_tokens = static_cast<int>(cached_now(id)),
                                          .level = request.level,
                                          .traffic_class = request.traffic_class});
    if (std::isnan(key)) throw std::domain_error("the batch policy's sort_key gave NaN");
    sort_keys_.emplace_back(key, id);
  }
  // Mostly the last step's order still holds, and only the newcomers need a place.
  const auto lower = [](const auto& a, const auto& b) { return a.first < b.first; };
  const auto unsorted = std::is_sorted_until(sort_keys_.begin(), sort_keys_.end(), lower);
  if (unsorted == sort_keys_.end()) return;
  std::stable_sort(unsorted, sort_keys_.end(), lower);
  std::inplace_merge(sort_keys_.begin(), unsorted, sort_keys_.end(), lower);
  for (std::size_t place = 0; place < sort_keys_.size(); ++place)
    ready[place] = sort_keys_[place].second;
}

// In the queue's order: a prompt that fits on no rank holds up those behind it. One that is bound
// to a rank holds up only that rank's.
void Scheduler::start_prompts(Fifo<RequestId>& ready, std::size_t& open_ranks, Seconds now) {
  const bool is_bound = memory_.caches_prefixes();
  constexpr std::size_t ahead = 8;
  for (const RequestId id : ready.items().first(std::min(ahead, ready.size())))
    requests_.prefetch(id);
  while (!ready.empty()) {
    if (ready.size() > ahead) requests_.prefetch(ready.items()[ahead]);
    const RequestId id = ready.front();
    RequestState& request = requests_[id];
    if (requests_.drop_if_timed_out(id, now)) {
      count_queued(request, -1);
      ready.pop();
      continue;
    }
    if (open_ranks == 0) return;
    const int rank = is_bound
                         ? request.rank
                         : static_cast<int>(balancer_->choose({work_after(request, request.hit)}));
    if (is_bound && rank_loads_[rank].size == closed_target.size) {
      passed_over_.push_back(id);
      ready.pop();
      continue;
    }
    if (is_bound) share_with_sample(id);
    const PromptAllowance& allowance = allowances_[rank];
    const double taken = prompts_.work(rank).tokens;
    const bool fits_step = (allowance.cuts_prompts || taken == 0 ||
                            taken + request.context() - request.hit <= allowance.tokens) &&
                           (!counts_waiting_ || prompts_.admits(rank, request.level));
    const bool fits = fits_step && (memory_.fits_prompt(id, rank, allowance.kv_held_back) ||
                                    ((open_ranks == 1 || is_bound) && preempt_for(id, rank)));
    if (fits) ready.pop();
    // If its prefix must be loaded again, the rank waits with it, or else the prompts behind would
    // take the memory that it needs.
    if (fits && (!is_bound || settle_prefix(id, now))) {
      memory_.reserve_prompt(id, rank);
      if (request.generated == 0) request.prefill_start = request.age(now);
      if (counts_waiting_) count_waiting(request, -1);
      if (prompts_.add(id) && has_place(rank)) continue;
    }
    balancer_->close(rank);
    rank_loads_[rank] = closed_target;
    --open_ranks;
  }
}

StepLoad Scheduler::load_with_prompts() {
  const bool pauses_decodes = decodes(role_) && !policy_->mixes();
  RankBatch peak;
  RankBatch sum;
  Seconds most;
  double fullest = 0;
  for (int rank = 0; rank < ranks_; ++rank) {
    if (pauses_decodes && prompts_.work(rank).tokens > 0) decodes_.pause(rank);
    const RankBatch batch{prompts_.work(rank), decodes_.work(rank)};
    if (const Seconds time = costs_->own_time(batch); time > most) {
      most = time;
      peak = batch;
    }
    fullest = std::max(fullest, batch.prefill.tokens);
    sum = sum.plus(batch);
  }
  return {peak, sum.over(ranks_), fullest > peak.prefill.tokens ? fullest : 0};
}

double Scheduler::finish_decodes(Seconds now) {
  inbox_.batch_changed();
  memory_.evict();  // several steps may have passed since the last plan
  return decodes_.finish_step(now);
}

std::span<const RequestId> Scheduler::finish_prompts(Seconds now) {
  backlog_.size -= prompts_.step_work().size;
  backlog_.attention -= prompts_.step_work().attention;
  const std::span<const RequestId> finished = prompts_.finish_step(now);
  if (!finished.empty()) last_prompt_end_ = now;
  if (memory_.caches_prefixes()) [[unlikely]]
    cache_chunks(finished);
  return finished;
}

void Scheduler::keep(RequestId id, Seconds now) {
  RequestState& request = requests_[id];
  memory_.release_prompt(id);
  ++first_tokens_;
  if (request.generated++ == 0) {
    request.first_token = request.prefill_end;
  } else {
    request.has_stalled |= requests_.record_gap(pool_, now - requests_.last_token(id));
  }
  if (request.generated == request.output) return requests_.complete(id, now);
  decodes_.draw_steps(request);
  decodes_.join(id, now);
}

bool Scheduler::abort(RequestId id) {
  const RequestState& request = requests_[id];
  if (request.rank < ranks_ && std::ranges::count(prompts_.half_done(request.rank), id) > 0) {
    drop_half_done(id);
  } else if (queue_.remove(id, request.level)) {
    count_queued(request, -1);
  } else if (!decodes_.interrupt(id) && !inbox_.remove(id)) {
    return false;
  }
  memory_.unpin(id);
  inbox_.batch_changed();
  return true;
}

std::optional<RequestId> Scheduler::shed(std::uint8_t level) {
  if (queue_.at(level).empty()) return std::nullopt;
  const RequestId id = queue_.at(level).take_last();
  count_queued(requests_[id], -1);
  return id;
}

std::vector<RequestId> Scheduler::evacuate_prompts() {
  std::vector<RequestId> left = prompts_.take_all();
  check_invariant(Invariant::tokens, prompts_.unaccounted_tokens() == 0);
  for (const RequestId id : left) memory_.release_prompt(id);
  queue_.take_all(left);
  std::fill(waiting_by_level_.begin(), waiting_by_level_.end(), 0);
  std::fill(waiting_by_rank_.begin(), waiting_by_rank_.end(), 0);
  backlog_ = {};
  return left;
}

std::vector<RequestId> Scheduler::evacuate_decodes() {
  std::vector<RequestId> left = decodes_.interrupt_all();
  inbox_.take_all(left);
  return left;
}

}  // namespace epsim
