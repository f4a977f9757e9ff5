#pragma once

#include <cstdint>
#include <optional>

#include "policy/balancer.hpp"
#include "step/step_model.hpp"

namespace epsim {

/// A scheduler's estimate of prefill work, in seconds of an instance that runs full, even steps:
/// in a pipeline, one on every lane.
class PrefillCosts {
 public:
  /// `cap` is a rank's limit on attention time per layer.
  PrefillCosts(StepModel& model, std::optional<Seconds> cap);

  /// Query-key pairs of `tokens` that follow `done` others under the causal mask.
  static double pairs(double done, double tokens) { return tokens * (done + (tokens + 1) / 2); }

  double attention(double done, double tokens) const {
    return per_pair_ * pairs(done, tokens) + per_kv_token_ * (done + tokens);
  }
  float token_work(double tokens) const { return static_cast<float>(per_token_ * tokens); }
  Work work(std::uint32_t done, std::uint32_t tokens) const {
    return {token_work(tokens), static_cast<float>(attention(done, tokens))};
  }

  /// The work that a hit of so many tokens saves.
  float saved_by(std::uint32_t hit) const {
    return token_work(hit) + static_cast<float>(attention(0, hit));
  }

  /// Of a rank in a step with prompts, with its share of the routed experts' work.
  Seconds work_time(const RankBatch& rank) const { return time_at(per_token_, rank); }
  /// Only what the rank's own GPUs do for it, which is what the others must wait for.
  Seconds own_time(const RankBatch& rank) const { return time_at(per_own_token_, rank); }

  /// The tokens on each rank of an even step that takes `time`, attention aside.
  double tokens_in(Seconds time) const {
    return time.value * full_rank_ / (full_step_ * per_token_);
  }

  /// A rank's limit for one step, in an instance that has `backlog` to do.
  double attention_budget(Work backlog) const;
  /// The mean step of a prompt with `left` to do, alone and cut only by the token budget.
  Seconds uncapped_step(Work left) const {
    return {full_step_ * (left.size + left.attention) / std::max<double>(left.size, full_rank_)};
  }
  /// The most tokens after `done` whose attention fits `budget`. On a rank with nothing else to
  /// do it is never so few that reading the prefix again dominates.
  std::uint32_t tokens_within(double done, double budget, bool is_alone) const;

  /// The tokens after `done` that take as long as a prompt's `first` did, by the parabola through
  /// the times of prompts that are computed whole.
  double even_chunk(double done, double first) const;
  const Knees& knees() const { return knees_; }

 private:
  Seconds time_at(double per_token, const RankBatch& rank) const {
    return {per_token * (rank.prefill.tokens + rank.decode.requests * tokens_per_decode_) +
            per_pair_ * rank.prefill.pairs + per_kv_token_ * rank.prefill.kv_tokens +
            per_decode_kv_token_ * rank.decode.kv_tokens};
  }

  Knees knees_;
  double per_token_;
  double per_own_token_;
  double per_pair_;
  double per_kv_token_;
  double per_decode_kv_token_;
  double tokens_per_decode_;
  double full_rank_;  // the work of a rank's token budget, attention aside
  double full_step_;
  double usual_budget_;
  double largest_budget_;
};

}  // namespace epsim
