#pragma once

// A batch policy decides how prompts and running requests share an instance's steps, and in which
// order prompts begin. Each instance has its own. Only `allow` and `mixes` must be written:
//
//   class ShortestFirst final : public BatchPolicy {
//     PromptAllowance allow(const RankState& rank) const override {
//       return {.tokens = rank.token_budget - rank.decode_tokens};
//     }
//     bool mixes() const override { return true; }
//     std::size_t prompts_to_sort(std::size_t waiting) const override { return waiting; }
//     double sort_key(const QueuedPrompt& prompt) const override { return prompt.tokens; }
//   };
//   const RegisteredPolicy<BatchPolicy, ShortestFirst> shortest_first("shortest_first");

#include <cstddef>

#include "core/units.hpp"
#include "policy/registry.hpp"

namespace epsim {

/// One attention rank, as its scheduler sees it before a step for which prompts are waiting.
struct RankState {
  int token_budget = 0;
  int decoding = 0;       // requests in the running batch
  int decode_tokens = 0;  // what those in this step would take of the budget, drafts included
  bool has_preempted = false;
  int prompts = 0;  // that the instance has, waiting or half done
  int kv_block = 1;
  /// In a pipeline, the next tokens of a half-done prompt that would take as long as its first
  /// `token_budget` did. Otherwise 0.
  int even_chunk = 0;
};

/// What prompts may take in that step. Half-done prompts go first, and then the waiting ones in
/// order. The instance itself keeps them within the batch limit and the KV memory.
struct PromptAllowance {
  int tokens = 0;
  bool admits_new = true;
  double kv_held_back = 0;  // tokens of memory that a new prompt must leave free
  /// Chunked prefill. Without it, a prompt is cut only if it is first in its step and too long for
  /// any step.
  bool cuts_prompts = true;
  /// The most tokens of any one prompt, or 0 for no such limit. With one, several may be half done.
  int tokens_each = 0;
};

/// The prompts that could begin in a step of an instance in which every rank is decoding.
struct WaitingPrompts {
  int steps_held = 0;
  /// What each rank has of them, beyond those that make the ranks' batches even.
  double prompts_per_rank = 0;
  /// The share of the token budget that they and the running requests would fill.
  double share_of_budget = 0;
};

/// What a policy may know of a waiting prompt, which never includes its output's length.
struct QueuedPrompt {
  Seconds arrival;        // at the fleet
  Seconds waited;         // since then
  int tokens = 0;         // with, if it was preempted, the output that it must compute again
  int cached_tokens = 0;  // those of them that it would find in the prefix cache now
  int level = 0;          // of its priority among those in the run, from 0 for the lowest
  int traffic_class = 0;  // from 0, in the order of the workload's classes
};

class BatchPolicy : public Policy {
 public:
  // Dividing a step

  virtual PromptAllowance allow(const RankState& rank) const = 0;
  /// Whether a rank that computes prompts also decodes in the same step.
  virtual bool mixes() const = 0;
  /// Whether a request is let in only if memory can hold it, and all others, up to `max_tokens`.
  /// None is then preempted. This holds in a decode pool too.
  virtual bool reserves_output() const { return false; }

  // Holding prompts back

  /// Whether the prompts should wait for more to arrive, to be computed together. It is called only
  /// if `may_hold` is true.
  virtual bool holds(const WaitingPrompts& /*waiting*/) const { return false; }
  virtual bool may_hold() const { return false; }
  /// The steps that only decode, if anything does, after each step with prompts.
  virtual int decode_interval() const { return 0; }

  // Ordering the queue. Each priority has its own, and a higher one's always goes first. New
  // prompts join at the back, and preempted ones at the front.

  /// How many at the front of a queue of `waiting` to sort, before prompts begin. Each costs a call
  /// of `sort_key` in every such step, so a limit keeps an overloaded run quick.
  virtual std::size_t prompts_to_sort(std::size_t /*waiting*/) const { return 0; }
  /// The lowest goes first, and equal ones keep their order. NaN is an error. While a batch only
  /// decodes, the queue is sorted again when a request comes or ends, and may not be in between.
  virtual double sort_key(const QueuedPrompt& /*prompt*/) const { return 0; }
};

}  // namespace epsim
