#pragma once

#include "instance/kv_inbox.hpp"
#include "instance/prefill_batch.hpp"
#include "policy/batch_policy.hpp"

namespace epsim {

/// What the instances of a pool have in common, beyond their design.
struct InstanceRules {
  PolicyChoice balancer;
  PolicyChoice batching;
  const PrefillCosts* costs = nullptr;  // of a pool that prefills
  std::uint64_t seed = 0;
  /// For each priority, the tokens up to which its prompts may fill a rank in a step.
  std::vector<std::uint32_t> level_budgets{std::numeric_limits<std::uint32_t>::max()};
  bool caches_on_gpus = false;
  PoolId pool = 0;
  KvStore* store = nullptr;
  PrefixDirectory* directory = nullptr;  // of the instances' caches, if the router asks for one
};

/// Makes steps of an instance's requests, as its batch policy and its KV memory allow. A request
/// here is in one of four places: the queue, the prompts being computed, the inbox of KV caches on
/// their way, or the running batch. One of a prefill or a decode pool leaves two of them empty.
///
/// It is told the time, and never asks for it. Its caller adds requests at any moment, and calls
/// `schedule` and then, if that gave a step, the two halves of `finish` at the step's end.
///
/// A pipeline has several steps in flight, each on a *lane*. A prompt's chunks take whichever lane
/// is next, and the request then decodes on the lane of its last. The caller turns to a lane for
/// each of those calls, and leaves it again. Steps must finish in the order in which they began.
class Scheduler {
 public:
  /// `slot` tells its random numbers from those of the pool's other instances.
  Scheduler(const InstanceDesign& design, Role role, int slot, RequestTable& requests,
            const InstanceRules& rules);
  Scheduler(const Scheduler&) = delete;  // its parts refer to each other

  // Add

  /// Queues a prompt with `work` to do, which can begin at `ready`.
  [[gnu::always_inline]] void add(RequestId id, Work work, Seconds now, Seconds ready) {
    backlog_.add(work);
    if (counts_waiting_) count_waiting(requests_[id], 1);
    queue_.push(id, requests_[id].level, now, ready);
  }
  /// With a cache in GPU memory, call this first. It chooses the prompt's rank, and returns that
  /// rank's cache. `cache_port` is the instance's number in the KvStore.
  PrefixCache& bind_to_rank(RequestId id, int cache_port);
  /// Caches the prompt of a request that was served before the run.
  void store_earlier(const Request& request);
  /// Where requests are added whose KV was computed elsewhere.
  KvInbox& inbox() { return inbox_; }

  // Schedule

  void turn_to(int lane);
  void leave_lane();

  /// The next step, which is empty if no request can run. Of the prompts that were added, it knows
  /// those that were ready by `seen`.
  StepLoad schedule(Seconds now, Seconds seen);
  /// The requests that lost their memory to that step. Where it prefills they are back in its
  /// queue, and otherwise they have left.
  std::span<const RequestId> preempted() const { return preempted_; }
  /// How many steps, from that one, can decode the same batch unless a request comes: as far as
  /// `DecodeBatch::steady_steps` allows, and memory is sure to last.
  int steady_steps(const StepLoad& load) const;

  // Finish

  /// Ends the first `steps` of a series, which must be fewer than `steady_steps`.
  void skip(const StepSeries& series, int steps) {
    decodes_.skip(series, steps);
    steps_deferred_ = std::max(0, steps_deferred_ - steps);
  }
  /// First: completes the requests that the step ended, and returns the tokens they produced here.
  double finish_decodes(Seconds now);
  /// Second: the prompts that it completed. Each holds its memory until `keep`, or in a prefill
  /// pool until `release`.
  std::span<const RequestId> finish_prompts(Seconds now);
  /// Gives a completed prompt the token that its prefill produced, and decodes the rest here.
  void keep(RequestId id, Seconds now);
  /// Frees the memory of a completed prompt that had `context` tokens.
  void release(int rank, std::uint32_t context) { memory_.release_sent(rank, context); }

  // Abort. What it gives up stays in the RequestTable.

  /// Gives up a request wherever it is, and frees its memory; false if it is not here. Call it only
  /// between steps. A prompt that a prefill pool has completed is no longer here: see `release`.
  bool abort(RequestId id);
  /// Gives up the last ready prompt of that priority, if there is one.
  std::optional<RequestId> shed(std::uint8_t level);
  std::vector<RequestId> evacuate_prompts();
  /// Those that are decoding, or whose KV is on its way here.
  std::vector<RequestId> evacuate_decodes();
  /// After either, with the requests that have left: empties the cache in GPU memory.
  void forget_prefixes(std::span<const RequestId> evacuated) { memory_.forget(evacuated); }

  // What it holds

  const PromptQueue& queue() const { return queue_; }
  const PrefillBatch& prompts() const { return prompts_; }
  const KvInbox& inbox() const { return inbox_; }
  const DecodeBatch& batch() const { return decodes_; }
  const KvMemory& memory() const { return memory_; }
  /// The prompts' work beyond the current step.
  Work backlog() const {
    const WorkSum& step = prompts_.step_work();
    return {static_cast<float>(std::max(backlog_.size - step.size, 0.0)),
            static_cast<float>(std::max(backlog_.attention - step.attention, 0.0))};
  }
  /// The part of that which waits at a lower priority, and so would not hold a prompt up.
  Seconds backlog_below(std::uint8_t level) const {
    return {std::accumulate(waiting_by_level_.begin(), waiting_by_level_.begin() + level, 0.0)};
  }
  /// Output tokens, over its whole life.
  double produced() const { return decodes_.produced() + static_cast<double>(first_tokens_); }

 private:
  void count_waiting(const RequestState& request, double sign);
  /// The same, and in the backlog too: for a prompt that joins the queue, or leaves it undone.
  void count_queued(const RequestState& request, double sign);
  int lasting_steps() const;
  bool defers_prompts();
  bool holds_prompts();
  RankState state_of(int rank) const;
  /// The most requests that a rank should have, if the ranks' counts are kept even.
  double even_batch() const;
  bool has_place(int rank) const {
    const double chunks = prompts_.work(rank).chunks;
    return decodes_.count()[rank] + chunks < even_batch_ &&
           (lane_batch_ == 0 || decodes_.in_lane(rank) + chunks < lane_batch_);
  }
  double attention_budget(Seconds now) const;
  void plan_prompts(Seconds now);
  void sort_prompts(std::span<RequestId> ready, Seconds now);
  void start_prompts(Fifo<RequestId>& ready, std::size_t& open_ranks, Seconds now);
  StepLoad load_with_prompts();

  // In instance/preemption.cpp
  bool overflows(int rank) const;
  std::vector<RequestId> victims(std::span<const int> ranks, int below_level) const;
  void preempt();
  bool preempt_for(RequestId id, int rank);
  void drop_half_done(RequestId id);
  void requeue(RequestId id);

  // In instance/gpu_prefixes.cpp
  std::uint32_t cached_now(RequestId id);
  bool settle_prefix(RequestId id, Seconds now);
  void share_with_sample(RequestId id);
  int choose_rank(RequestId id);
  void cache_chunks(std::span<const RequestId> finished);

  /// What is left of a prompt after its first `done` tokens.
  Work work_after(const RequestState& request, std::uint32_t done) const {
    return costs_->work(done, request.context() - done);
  }

  // First, and so together, what every arrival touches.
  WorkSum backlog_;
  RequestTable& requests_;
  bool counts_waiting_;
  PromptQueue queue_;

  const InstanceDesign& design_;
  Role role_;
  PoolId pool_;
  int ranks_;
  const PrefillCosts* costs_;
  std::unique_ptr<BatchPolicy> policy_;
  PrefillBatch prompts_;
  DecodeBatch decodes_;
  KvMemory memory_;
  KvInbox inbox_;
  std::unique_ptr<Balancer> balancer_;    // the inbox has its own, as it weighs a rank differently
  std::vector<double> waiting_by_level_;  // the queue's work in seconds, if `counts_waiting_`
  std::vector<double> waiting_by_rank_;
  Seconds last_prompt_end_ = Seconds::infinite() * -1;
  int steps_held_ = 0;
  int decode_interval_;
  int steps_deferred_ = 0;  // that are left of it
  int lane_batch_;          // the most requests of a rank on one lane; 0 for no such limit
  int lane_ = 0;
  double even_batch_ = 0;           // for the step that is being planned
  std::uint64_t first_tokens_ = 0;  // those that came from a prefill

  // Of the step that is being planned
  std::vector<Work> rank_loads_;
  std::vector<PromptAllowance> allowances_;
  std::vector<int> preempted_ranks_;
  std::vector<RequestId> preempted_;
  std::vector<RequestId> passed_over_;
  std::vector<std::pair<double, RequestId>> sort_keys_;

  // With a cache in GPU memory
  KvStore* store_;
  int cache_port_ = 0;
  int earlier_requests_ = 0;
  std::uint16_t newest_rank_ = 0;  // of the last new request that was bound to one
};

}  // namespace epsim
