#pragma once

#include "policy/registry.hpp"

namespace epsim {

/// One attention rank, as its scheduler sees it before a step for which prompts are waiting.
struct RankState {
  int token_budget = 0;
  int decoding = 0;       // requests in the running batch
  int decode_tokens = 0;  // what they would take of the budget, drafts included
  bool has_preempted = false;
};

/// What prompts may take in that step. A half-done prompt goes first, and then the waiting ones in
/// order. The instance itself keeps them within the batch limit and the KV memory.
struct PromptAllowance {
  int tokens = 0;
  bool admits_new = true;
  double kv_held_back = 0;  // tokens of memory that a new prompt must leave free
  /// Chunked prefill. Without it, a prompt is cut only if it is first in its step and too long for
  /// any step.
  bool cuts_prompts = true;
};

/// The prompts that could begin in a step of an instance in which every rank is decoding.
struct WaitingPrompts {
  int steps_held = 0;
  double prompts_per_rank = 0;
  /// The share of the token budget that they and the running requests would fill.
  double share_of_budget = 0;
};

/// Decides how prompts and running requests share an instance's steps.
class BatchPolicy : public Policy {
 public:
  virtual PromptAllowance allow(const RankState& rank) const = 0;
  /// Whether a rank that computes prompts also decodes in the same step.
  virtual bool mixes() const = 0;
  /// Whether a request is let in only if memory can hold it, and all others, up to `max_tokens`.
  /// None is then preempted. This holds in a decode pool too.
  virtual bool reserves_output() const { return false; }
  /// Whether the prompts should wait for more to arrive, to be computed together. It is called only
  /// if `may_hold` is true.
  virtual bool holds(const WaitingPrompts& /*waiting*/) const { return false; }
  virtual bool may_hold() const { return false; }
};

}  // namespace epsim
