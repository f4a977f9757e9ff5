#pragma once

#include "engine/backend.hpp"
#include "instance/intake.hpp"
#include "instance/scheduler.hpp"

namespace epsim {

/// One copy of the model on its GPUs, as the rest of the fleet sees it: a front end, and behind it
/// a `Scheduler` with its `KvMemory`. It ties them to the agenda and the backend. What it only
/// passes on has its contract in instance/scheduler.hpp.
///
/// Its steps are run by router/step_runner.cpp, and every move by router/router.cpp.
class Instance final : public EngineClient {
 public:
  Instance(InstanceSite where, Agenda& agenda, RequestTable& requests, const InstanceRules& rules);

  // Taking requests

  /// Queues a prompt whose cached prefix is on the GPUs at `ready`.
  [[gnu::always_inline]] void enqueue(RequestId id, Work work, Seconds now, Seconds ready) {
    scheduler_.add(id, work, now, std::max(ready, intake_.tokenise(requests_[id], now)));
  }
  /// Sets memory aside on a rank for a request whose KV is elsewhere, and starts moving it there,
  /// if there is room.
  bool accept(RequestId id, KvPlace from, Backend& backend, Seconds now);
  void transfer_ended(std::uint32_t ticket) override;
  PrefixCache& bind_to_rank(RequestId id) { return scheduler_.bind_to_rank(id, cache_port); }
  void store_earlier(const Request& request) { scheduler_.store_earlier(request); }

  // Steps

  void turn_to(int lane) { scheduler_.turn_to(lane); }
  void leave_lane() { scheduler_.leave_lane(); }
  /// Sets `load`, and adds to `preempted`; false if no request can run now.
  bool plan_step(Seconds now, StepLoad& load, std::vector<RequestId>& preempted);
  /// Notes a step that has just ended, which bears on when new requests are seen.
  void stepped(Seconds start, Seconds end, bool had_prompts) {
    intake_.stepped(start, end, had_prompts);
  }
  double finish_decodes(Seconds now) { return scheduler_.finish_decodes(now); }
  std::span<const RequestId> finish_prompts(Seconds now) { return scheduler_.finish_prompts(now); }
  void keep(RequestId id, Seconds now) { scheduler_.keep(id, now); }
  void release(int rank, std::uint32_t context) {
    scheduler_.release(rank, context);
    if (waits_for_memory_) wakeup.ring();
  }
  /// When an idle instance will have something to run; infinite if that is not known.
  Seconds next_work() const;

  // Strides: several decode steps at once; see router/strides.cpp

  int steady_steps(const StepLoad& load) const { return scheduler_.steady_steps(load); }
  StepLoad load_after(int steps) const { return scheduler_.batch().load_after(steps); }
  void begin_stride(const StepSeries& series, int steps) {
    stride_ = series;
    stride_steps_ = steps;
    step_start = series.start;
    step_end = series.end_of(steps);
  }
  const StepSeries& stride() const { return stride_; }
  /// The batch is not updated during a stride. This makes its memory and `rank_batches` appear as
  /// they are in the step that runs at `time`, and returns the number of steps before that one.
  /// Outside a stride it does nothing.
  int look_ahead_to(Seconds time) {
    if (stride_steps_ == 0) return 0;
    return steps_ahead_ = stride_.steps_until(time, stride_steps_) - 1;
  }
  /// The same for the step that follows so many.
  void look_ahead(int steps) { steps_ahead_ = steps; }
  /// Finishes the first `done` steps of the stride's `series`, which in a pipeline is one lane's,
  /// and leaves the next one running.
  void end_stride(const StepSeries& series, int done);

  // Giving requests up

  /// Only between its steps, and so not in a stride. False if the request is not here; else the
  /// caller must drop it from the RequestTable.
  bool abort(RequestId id);
  std::optional<RequestId> shed(std::uint8_t level) { return scheduler_.shed(level); }
  std::vector<RequestId> evacuate_prompts();
  std::vector<RequestId> evacuate_decodes() { return scheduler_.evacuate_decodes(); }
  void forget_prefixes(std::span<const RequestId> left) { scheduler_.forget_prefixes(left); }

  // What routers and observers see

  KvPlace kv_place(int rank) const {
    KvPlace place = kv_place_;
    place.first_gpu = site.gpus[rank * static_cast<int>(place.gpus)];
    return place;
  }
  /// What its best rank has of a prompt, with the `host` memory behind it if that is not null.
  CachedTokens cached_prefix(const Request& request, const PrefixCache* host) const {
    return scheduler_.memory().cached_prefix(request, host);
  }
  Work backlog() const { return scheduler_.backlog(); }
  Seconds backlog_below(std::uint8_t level) const { return scheduler_.backlog_below(level); }
  /// When the current step's prompts should be done, going by its busiest rank.
  Seconds busy_until() const { return busy_until_; }
  Seconds step_work() const { return scheduler_.prompts().step_work().total(); }
  /// The part of that which can have been done by `now`.
  Seconds step_work_by(Seconds now) const {
    return std::clamp(now - step_start, Seconds{}, std::max(step_work(), Seconds{}));
  }
  /// Prompts are ready, but no rank has room for the first, and nothing else is running.
  bool waits_for_memory() const { return waits_for_memory_; }
  std::size_t queued_prompts() const { return scheduler_.queue().size(); }
  /// Requests that it has been given and has not begun.
  std::size_t queued() const { return queued_prompts() + scheduler_.inbox().size(); }
  double running() const { return scheduler_.batch().running(); }
  /// Calls `visit` with each of them, and the output tokens that it has.
  template <class Visit>
  void for_each_running(const Visit& visit) const {
    const DecodeBatch& batch = scheduler_.batch();
    batch.for_each({}, [&](RequestId id) { visit(id, batch.tokens_of(id) - requests_[id].input); });
  }
  /// Those of them that the current step could decode.
  double in_lane() const { return scheduler_.batch().in_lane(); }
  /// The prompts that it has begun and not finished.
  double prefilling() const {
    const PrefillBatch& prompts = scheduler_.prompts();
    return static_cast<double>(prompts.half_done() + prompts.finishing().size());
  }
  /// Running requests and those on their way here.
  double requests() const { return running() + static_cast<double>(scheduler_.inbox().size()); }
  /// The contexts for which the running requests hold memory, or 0 if outputs are not reserved.
  double reserved_contexts() const { return scheduler_.batch().reserved(); }
  double committed_kv() const { return scheduler_.memory().committed(); }
  double kv_tokens() const { return scheduler_.memory().used(steps_ahead_); }
  double kv_use() const { return scheduler_.memory().share_used(steps_ahead_); }
  std::vector<RankBatch> rank_batches() const override;
  double produced() const { return scheduler_.produced(); }

  bool is_up = false;
  bool takes_requests = false;
  bool is_dead = false;  // it has failed and runs nothing, which the router has yet to notice
  std::vector<RequestId> stranded;   // prefilled here, with KV that can then no longer leave
  int cache_port = 0;                // its number in the KvStore while it is up
  Seconds step_start;                // of the step or stride that it runs, or ran last
  const Passage* passage = nullptr;  // in a pipeline, of the step that observers are told of

 private:
  RequestTable& requests_;
  bool waits_for_memory_ = false;
  Intake intake_;
  Scheduler scheduler_;
  const PrefillCosts* costs_;
  KvPlace kv_place_;
  Seconds busy_until_;
  StepSeries stride_;
  int stride_steps_ = 0;  // 0 outside a stride
  int steps_ahead_ = 0;
};

}  // namespace epsim
