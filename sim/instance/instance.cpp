#include "instance/instance.hpp"

#include "model/sizes.hpp"

namespace epsim {
namespace {

/// Of its first rank.
KvPlace kv_place_on(const InstanceSite& site) {
  const Layout& layout = site.design->layout;
  return {site.gpus.first, layout.rank_gpus(),
          kv_shards(site.design->model, layout.attention_tp) * layout.dcp, layout.pp,
          layout.pp > 1 ? site.gpus[layout.stage_gpus()] - site.gpus.first : 0};
}

}  // namespace

Instance::Instance(InstanceSite where, Agenda& agenda, RequestTable& requests,
                   const InstanceRules& rules)
    : EngineClient(std::move(where), agenda),
      requests_(requests),
      intake_(*site.design),
      scheduler_(*site.design, site.role, site.slot, requests, rules),
      costs_(rules.costs),
      kv_place_(kv_place_on(site)) {}

// Every request passes here, and calls to its parts cost about 3% of a run.
[[gnu::flatten]] bool Instance::accept(RequestId id, KvPlace from, Backend& backend, Seconds now) {
  look_ahead_to(now);
  const std::optional<KvTransfer> transfer = scheduler_.inbox().accept(id, now, steps_ahead_);
  if (!transfer) return false;
  const Bytes bytes = site.design->memory.cache.of(transfer->tokens) /
                      site.design->software.costs.handoff.bandwidth;
  const Seconds end =
      backend.transfer(from, kv_place(requests_[id].rank), bytes, now, *this, transfer->ticket);
  scheduler_.inbox().arrives(transfer->ticket, end + intake_.handoff_delay(running() > 0));
  wakeup.ring();
  return true;
}

void Instance::transfer_ended(std::uint32_t ticket) {
  if (scheduler_.inbox().arrives(ticket, now() + intake_.handoff_delay(running() > 0)))
    wakeup.ring();
}

bool Instance::plan_step(Seconds now, StepLoad& load, std::vector<RequestId>& preempted) {
  load = scheduler_.schedule(now, intake_.read(now));
  for (const RequestId id : scheduler_.preempted()) preempted.push_back(id);
  busy_until_ = now;
  if (load.has_prompts())
    busy_until_ += costs_->work_time({load.peak.prefill}) * site.design->layout.ranks();
  waits_for_memory_ = load.peak.tokens() == 0 && scheduler_.queue().has_ready();
  return load.peak.tokens() > 0;
}

Seconds Instance::next_work() const {
  const PromptQueue& queue = scheduler_.queue();
  return std::min(scheduler_.inbox().next_arrival(),
                  waits_for_memory_ ? queue.next_reload() : queue.next_load());
}

void Instance::end_stride(const StepSeries& series, int done) {
  stride_steps_ = 0;
  steps_ahead_ = 0;
  step_start = series.end_of(done);
  step_end = series.end_of(done + 1);
  if (done == 0) return;
  intake_.skipped(done);
  scheduler_.skip(series, done);
}

bool Instance::abort(RequestId id) {
  if (std::erase(stranded, id) == 0 && !scheduler_.abort(id)) return false;
  wakeup.ring();  // a prompt may have waited for its memory, or behind it
  return true;
}

std::vector<RequestId> Instance::evacuate_prompts() {
  waits_for_memory_ = false;
  wakeup.ring();
  return scheduler_.evacuate_prompts();
}

std::vector<RankBatch> Instance::rank_batches() const {
  std::vector<RankBatch> batches(site.design->layout.ranks());
  for (int rank = 0; rank < std::ssize(batches); ++rank)
    batches[rank] = {scheduler_.prompts().work(rank), scheduler_.batch().work(rank, steps_ahead_)};
  return batches;
}

}  // namespace epsim
