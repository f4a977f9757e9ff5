#include "instance/instance.hpp"

#include "instance/invariants.hpp"
#include "model/sizes.hpp"

namespace epsim {

Instance::Instance(InstanceSite where, Agenda& agenda, RequestTable& requests,
                   const InstanceRules& rules)
    : EngineClient(std::move(where), agenda),
      queue_(!site.design->software.rules.overlaps_scheduling &&
                 site.design->software.rules.receive_interval == 1,
             rules.level_budgets.size()),
      has_front_end_(site.design->software.costs.front_end != FrontEnd{}),
      caches_on_gpus_(rules.caches_on_gpus),
      counts_waiting_(caches_on_gpus_ || queue_.levels() > 1),
      requests_(requests),
      costs_(rules.costs),
      policy_(make_policy<BatchPolicy>(rules.batching)),
      ranks_(site.design->layout.ranks()),
      capacity_(site.design->memory.kv_tokens_per_rank),
      exchange_tokens_(decodes(site.pool) ? site.design->memory.exchange_tokens() : 0),
      max_batch_(static_cast<float>(site.design->limits.max_batch)),
      first_token_room_(decodes(site.pool) ? 1 : 0),
      reserves_output_(decodes(site.pool) && policy_->reserves_output()),
      kv_place_{.gpus = static_cast<std::int16_t>(site.design->layout.attention_tp),
                .shards = static_cast<std::int16_t>(
                    kv_shards(site.design->model, site.design->layout.attention_tp))},
      reserved_(*site.design),
      prompts_(ranks_, requests, costs_, rules.level_budgets),
      decodes_(*site.design, requests, Random(rules.seed, "speculation", site.slot),
               site.pool == Role::colocated && !policy_->mixes(), reserves_output_),
      prompt_balancer_(make_policy<Balancer>(rules.balancer)),
      kv_balancer_(make_policy<Balancer>(rules.balancer)),
      rank_loads_(ranks_),
      memory_use_(ranks_),
      allowances_(ranks_),
      store_(rules.store),
      cached_(caches_on_gpus_ ? ranks_ : 0, BlockIndex(std::numeric_limits<double>::infinity(),
                                                       std::numeric_limits<std::size_t>::max())),
      waiting_by_level_(queue_.levels()),
      waiting_by_rank_(ranks_),
      incoming_output_(ranks_) {}

void Instance::end_stride(int done) {
  stride_steps_ = 0;
  steps_ahead_ = 0;
  step_start = stride_.end_of(done);
  step_end = stride_.end_of(done + 1);
  if (done == 0) return;
  steps_unread_ = (steps_unread_ + done) % site.design->software.rules.receive_interval;
  decodes_.skip(stride_, done);
}

double Instance::finish_decodes(Seconds now) {
  kv_balancer_is_stale_ = true;
  if (caches_on_gpus_) [[unlikely]]
    evict_prefixes();  // several steps may have passed since the last plan
  return decodes_.finish_step(now);
}

std::span<const RequestId> Instance::finish_prompts(Seconds now) {
  backlog_.size -= prompts_.step_work().size;
  backlog_.attention -= prompts_.step_work().attention;
  const std::span<const RequestId> finished = prompts_.finish_step(now);
  if (!finished.empty()) last_prompt_end_ = now;
  if (caches_on_gpus_) [[unlikely]] {
    for (const RequestId id : finished) {
      RequestPrefix& prefix = requests_.prefix(id);
      prefix.hold(cached_[requests_[id].rank], prefix.prompt_blocks);
    }
  }
  return finished;
}

void Instance::keep(RequestId id, Seconds now) {
  RequestState& request = requests_[id];
  release(request.rank, request.context());
  ++first_tokens_;
  if (request.generated++ == 0) {
    request.first_token = request.prefill_end;
  } else {
    request.has_stalled |= requests_.record_gap(now - requests_.last_token(id));
  }
  if (request.generated == request.output) return requests_.complete(id, now);
  decodes_.draw_steps(request);
  decodes_.join(id, now);
}

Seconds Instance::next_work() const {
  Seconds first = waits_for_memory_ ? Seconds::infinite() : queue_.next_load();
  for (const Incoming& incoming : inbox_) first = std::min(first, incoming.ready);
  return first;
}

std::vector<RequestId> Instance::evacuate_prompts() {
  std::vector<RequestId> left = prompts_.take_all();
  check_invariant(Invariant::tokens, prompts_.unaccounted_tokens() == 0);
  for (const RequestId id : left) release(requests_[id].rank, requests_[id].context());
  queue_.take_all(left);
  std::fill(waiting_by_level_.begin(), waiting_by_level_.end(), 0);
  std::fill(waiting_by_rank_.begin(), waiting_by_rank_.end(), 0);
  waits_for_memory_ = false;
  wakeup.ring();
  backlog_ = {};
  return left;
}

std::vector<RequestId> Instance::evacuate_decodes() {
  std::vector<RequestId> left = decodes_.interrupt_all();
  for (const Incoming& incoming : std::exchange(inbox_, {})) {
    reserved_.release(requests_[incoming.id].rank, requests_[incoming.id].context());
    left.push_back(incoming.id);
  }
  std::fill(incoming_output_.begin(), incoming_output_.end(), 0);
  kv_balancer_is_stale_ = true;
  return left;
}

void Instance::forget_prefixes(std::span<const RequestId> evacuated) {
  if (!caches_on_gpus_) return;
  for (const RequestId id : evacuated) requests_.prefix(id).release();
  for (BlockIndex& rank : cached_) rank.shrink_to(0);
}

double Instance::kv_tokens() const {
  double tokens = decodes_.held(steps_ahead_) + reserved_.total_tokens();
  for (const BlockIndex& rank : cached_) tokens -= rank.shared_tokens();
  return tokens;
}

std::vector<RankBatch> Instance::rank_batches() const {
  std::vector<RankBatch> batches;
  batches.reserve(ranks_);
  for (int rank = 0; rank < ranks_; ++rank)
    batches.push_back({prompts_.work(rank), decodes_.work(rank, steps_ahead_)});
  return batches;
}

}  // namespace epsim
