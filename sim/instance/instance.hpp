#pragma once

#include <optional>

#include "engine/backend.hpp"
#include "instance/decode_batch.hpp"
#include "instance/kv_reservations.hpp"
#include "instance/prefill_batch.hpp"
#include "policy/batch_policy.hpp"

namespace epsim {

/// Assumed: a KV cache that arrives from elsewhere leaves this share of a rank's memory for the
/// running requests to grow into.
inline constexpr double kv_headroom = 0.05;

/// Assumed: to a balancer that weighs cached prefixes, a token that it saves is worth this many of
/// running requests' KV, which only slows the steps.
inline constexpr float reuse_over_residence = 8;

/// What the instances of a pool have in common, beyond their design.
struct InstanceRules {
  PolicyChoice balancer;
  PolicyChoice batching;
  const PrefillCosts* costs = nullptr;  // of a pool that prefills
  std::uint64_t seed = 0;
  /// For each priority, the tokens up to which its prompts may fill a rank in a step.
  std::vector<std::uint32_t> level_budgets{std::numeric_limits<std::uint32_t>::max()};
  bool caches_on_gpus = false;
  KvStore* store = nullptr;
};

/// One copy of the model on its GPUs: KV memory, waiting prompts, a running batch, and a policy
/// that makes steps of them. An instance of a prefill or a decode pool leaves one half empty.
///
/// It only holds state. Its steps, and every move between instances, are run by router/router.cpp.
class Instance final : public EngineClient {
 public:
  Instance(InstanceSite where, Agenda& agenda, RequestTable& requests, const InstanceRules& rules);

  // Taking requests

  /// Queues a prompt whose cached prefix is on the GPUs at `ready`.
  [[gnu::always_inline]] void enqueue(RequestId id, Work work, Seconds now, Seconds ready) {
    backlog_.add(work);
    if (has_front_end_ || counts_waiting_) return take_in(id, now, ready);
    queue_.push(id, 0, now, ready);
  }
  /// Gives up the newest ready prompt of that priority, if there is one.
  std::optional<RequestId> shed(std::uint8_t level);
  /// Sets memory aside on a rank for a request whose KV is elsewhere, and starts moving it there,
  /// if there is room.
  bool accept(RequestId id, KvPlace from, Backend& backend, Seconds now);
  void transfer_ended(std::uint32_t ticket) override;

  // The prefix cache in GPU memory, if the rules ask for one

  /// Chooses the rank of a prompt that is about to be queued, and returns the blocks it has there.
  std::size_t bind_to_rank(RequestId id);
  /// The most of a prompt that any rank has, in tokens.
  std::uint32_t cached_prefix(const Request& request) const;
  /// A request that it served before the run.
  void store_earlier(const Request& request);

  // Steps

  /// Sets `load`; false if no request can run now. Requests that lose their memory are added to
  /// `preempted`; an instance that prefills has put them back in its own queue.
  bool plan_step(Seconds now, StepLoad& load, std::vector<RequestId>& preempted);
  /// Notes a step that has just ended, which bears on when new requests are seen.
  void stepped(Seconds start, Seconds end, bool had_prompts);
  /// Completes the requests that the step ended, and returns how many tokens they produced here.
  double finish_decodes(Seconds now);
  /// The prompts that the step completed. Each holds its memory until `keep` or `release`.
  std::span<const RequestId> finish_prompts(Seconds now);
  /// Gives a completed prompt the token that its prefill produced, and decodes the rest here.
  void keep(RequestId id, Seconds now);
  /// Frees the memory of a completed prompt that had `context` tokens.
  void release(int rank, std::uint32_t context) {
    reserved_.release(rank, context + first_token_room_);
    if (waits_for_memory_) wakeup.ring();
  }
  /// When an idle instance will have something to run; infinite if that is not known.
  Seconds next_work() const;

  // Strides: several decode steps at once; see router/strides.cpp

  /// How many steps, from the one just planned, can decode the same batch unless a request comes:
  /// as far as `DecodeBatch::steady_steps` allows, and memory is sure to last.
  int steady_steps(const StepLoad& load) const;
  StepLoad load_after(int steps) const { return decodes_.load_after(steps); }
  void begin_stride(const StepSeries& series, int steps) {
    stride_ = series;
    stride_steps_ = steps;
    step_start = series.start;
    step_end = series.end_of(steps);
  }
  const StepSeries& stride() const { return stride_; }
  /// The batch is not updated during a stride. This makes its memory and `rank_batches` appear as
  /// they are in the step that runs at `time`, and returns the number of steps before that one.
  int look_ahead_to(Seconds time) {
    return steps_ahead_ = stride_.steps_until(time, stride_steps_) - 1;
  }
  /// Finishes the stride's first `done` steps, and leaves the next one running.
  void end_stride(int done);

  // Giving requests up

  std::vector<RequestId> evacuate_prompts();
  /// Those that are decoding, or whose KV is on its way here.
  std::vector<RequestId> evacuate_decodes();
  /// After either, with the requests that have left: empties the cache in GPU memory.
  void forget_prefixes(std::span<const RequestId> evacuated);

  // What routers and observers see

  KvPlace kv_place(int rank) const {
    return {site.gpus[rank * kv_place_.gpus], kv_place_.gpus, kv_place_.shards};
  }
  /// The prompts' work beyond the current step.
  Work backlog() const {
    const WorkSum& step = prompts_.step_work();
    return {static_cast<float>(std::max(backlog_.size - step.size, 0.0)),
            static_cast<float>(std::max(backlog_.attention - step.attention, 0.0))};
  }
  /// The part of that which waits at a lower priority, and so would not hold a prompt up.
  Seconds backlog_below(std::uint8_t level) const;
  /// When the current step's prompts should be done, going by its busiest rank.
  Seconds busy_until() const { return busy_until_; }
  Seconds step_work() const { return {prompts_.step_work().size + prompts_.step_work().attention}; }
  /// The part of that which can have been done by `now`.
  Seconds step_work_by(Seconds now) const {
    return std::clamp(now - step_start, Seconds{}, std::max(step_work(), Seconds{}));
  }
  /// Prompts are ready, but no rank has room for the first, and nothing else is running.
  bool waits_for_memory() const { return waits_for_memory_; }
  std::size_t queued_prompts() const { return queue_.size(); }
  /// Requests that it has been given and has not begun.
  std::size_t queued() const { return queue_.size() + inbox_.size(); }
  double running() const { return decodes_.running(); }
  /// Running requests and those on their way here.
  double requests() const { return running() + static_cast<double>(inbox_.size()); }
  /// The contexts for which the running requests hold memory, or 0 if outputs are not reserved.
  double reserved_contexts() const { return decodes_.reserved(); }
  double committed_kv() const { return decodes_.total_kv() + reserved_.total_tokens(); }
  /// The memory in use, in tokens of whole blocks.
  double kv_tokens() const;
  /// Of the room that the all-to-all's buffer leaves.
  double kv_use() const {
    return kv_tokens() /
           std::max(ranks_ * capacity_ - running() * exchange_tokens_, kv_tokens() + 1);
  }
  std::vector<RankBatch> rank_batches() const override;
  /// Output tokens, over its whole life.
  double produced() const { return decodes_.produced() + static_cast<double>(first_tokens_); }

  bool is_up = false;
  bool takes_requests = false;
  bool is_dead = false;  // it has failed and runs nothing, which the router has yet to notice
  std::vector<RequestId> stranded;  // prefilled here, with KV that can then no longer leave
  int cache_port = 0;               // its number in the KvStore while it is up
  Seconds step_start;               // of the step or stride that it runs, or ran last

 private:
  struct Incoming {
    Seconds sent;
    Seconds ready;
    RequestId id;
    std::uint32_t ticket;
    Seconds last_token;  // once it has arrived
  };

  // In instance/kv_arrivals.cpp
  void show_kv_balancer(double fallback_length);
  bool has_room_for_kv(int rank, RequestId id) const;
  /// Shows the balancer `rank_loads_` without the full ranks. Returns whether any rank has room.
  bool close_full_ranks(RequestId id);
  Seconds handoff_delay() const;
  void start_arrived(Seconds now);

  // In instance/intake.cpp
  void take_in(RequestId id, Seconds now, Seconds ready);
  Seconds pass_front_end(RequestId id, Seconds now);
  void read_requests(Seconds now);
  bool holds_prompts();

  // In instance/gpu_prefixes.cpp
  Assignment with_prefixes(Work work, RequestId id, float weight);
  /// The tokens of a prompt that running requests on its rank hold already.
  double shared_prefix(RequestId id);
  /// Looks again at the prefix of a prompt whose turn has come. False if it must now be loaded.
  bool settle_prefix(RequestId id, Seconds now);
  void share_with_sample(RequestId id);
  void hold_prefix(RequestId id);
  /// For a request whose KV is about to come. Returns the tokens that need not.
  std::uint32_t hold_for_transfer(RequestId id);
  void let_go_of_prefix(RequestId id);
  void evict_prefixes(int rank);
  void evict_prefixes();

  // In instance/priorities.cpp
  void count_waiting(const RequestState& request, double sign);
  /// The running requests on `ranks`, in the order in which they lose their memory.
  std::vector<RequestId> victims(std::span<const int> ranks) const;
  bool preempt_for(RequestId id, int rank, std::vector<RequestId>& preempted);

  // In instance/scheduling.cpp
  bool overflows(int rank) const;
  void preempt(std::vector<RequestId>& preempted);
  void interrupt(RequestId id, std::vector<RequestId>& preempted);
  void requeue(RequestId id);
  double attention_budget(Seconds now) const;
  void plan_prompts(Seconds now, std::vector<RequestId>& preempted);
  void start_prompts(Fifo<RequestId>& ready, std::size_t& open_ranks, Seconds now,
                     std::vector<RequestId>& preempted);
  /// What the running requests may fill if the prompt begins on the rank.
  [[gnu::always_inline]] double room_beside(RequestId id, int rank) {
    // A rank's only request needs no buffer beyond the reserved memory, so that it always fits.
    const double free = requests_on(rank) > 0 ? room_on(rank, 1) - allowances_[rank].kv_held_back
                                              : room_on(rank, 0);
    const double room = free - reserved_.in_blocks(requests_[id].context() + first_token_room_);
    return caches_on_gpus_ ? room + shared_prefix(id) : room;
  }
  [[gnu::always_inline]] bool has_room_for(RequestId id, int rank) {
    if (requests_on(rank) >= max_batch_) return false;
    const double room = room_beside(id, rank);
    return running() == 0 ? room >= 0 : decodes_.fits(rank, room, 1);
  }
  StepLoad load_with_prompts();

  float requests_on(int rank) const { return decodes_.count()[rank] + reserved_.requests()[rank]; }
  /// What a rank's running requests may fill with KV, once `joining` others are there too.
  double room_on(int rank, int joining) const {
    const double room = capacity_ - reserved_.tokens()[rank] -
                        (requests_on(rank) + static_cast<float>(joining)) * exchange_tokens_;
    return caches_on_gpus_ ? room + cached_[rank].shared_tokens() : room;
  }
  /// With `reserves_output_`, what a request that is not decoding holds beyond its context.
  double output_room(RequestId id) const {
    return decodes_.longest_of(id) - requests_[id].context();
  }
  double kv_on(int rank) const { return decodes_.kv()[rank] + reserved_.tokens()[rank]; }
  Work work_of(const RequestState& request) const {
    return costs_->work(request.hit, request.context() - request.hit);
  }

  // First, and so together, what every arrival touches.
  WorkSum backlog_;
  PromptQueue queue_;
  bool waits_for_memory_ = false;
  bool has_front_end_;
  bool caches_on_gpus_;
  bool counts_waiting_;

  RequestTable& requests_;
  const PrefillCosts* costs_;
  std::unique_ptr<BatchPolicy> policy_;
  int ranks_;
  double capacity_;         // tokens on each rank
  double exchange_tokens_;  // of that, what the all-to-all takes for each request that decodes
  float max_batch_;
  std::uint32_t first_token_room_;  // 1 where a prompt stays to decode
  bool reserves_output_;
  KvPlace kv_place_;
  KvReservations reserved_;
  PrefillBatch prompts_;
  DecodeBatch decodes_;

  // Prompts and arriving KV caches each have a balancer, since they weigh a rank differently.
  std::unique_ptr<Balancer> prompt_balancer_;
  std::unique_ptr<Balancer> kv_balancer_;
  std::vector<Work> rank_loads_;
  std::vector<double> memory_use_;  // by rank, for `close_full_ranks`
  float mean_length_ = 0;
  bool kv_balancer_is_stale_ = true;

  std::vector<PromptAllowance> allowances_;  // by rank, in this step
  std::vector<int> preempted_ranks_;
  Seconds busy_until_;
  Seconds last_prompt_end_ = Seconds::infinite() * -1;

  StepSeries stride_;
  int stride_steps_ = 0;  // 0 outside a stride
  int steps_ahead_ = 0;

  Seconds front_end_free_;
  Seconds last_step_start_;
  Seconds last_step_end_;
  bool has_just_stepped_ = false;
  int steps_unread_ = 0;  // since the scheduler last read new requests
  int steps_held_ = 0;
  KvStore* store_;
  std::vector<BlockIndex> cached_;  // by rank
  std::vector<float> savings_;
  int earlier_requests_ = 0;
  std::uint16_t newest_rank_ = 0;         // of the last new request that was bound to one
  std::vector<double> waiting_by_level_;  // the queue's work in seconds, if `counts_waiting_`
  std::vector<double> waiting_by_rank_;
  std::vector<RequestId> passed_over_;

  std::vector<Incoming> inbox_;
  std::vector<double> incoming_output_;  // by rank, `output_room` of the inbox
  std::uint32_t next_ticket_ = 0;
  std::uint64_t first_tokens_ = 0;  // those that came from a prefill
};

}  // namespace epsim
