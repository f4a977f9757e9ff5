#pragma once

#include "model/model.hpp"

namespace epsim {

struct PrefillWork {
  double chunks = 0;  // prompts, or parts of them
  double tokens = 0;
  double kv_tokens = 0;    // attended to: each chunk's prefix and its own tokens
  double pairs = 0;        // of queries and keys, under the causal mask
  UpToKnees near_pairs{};  // those whose key is within each of the model's knees of the query
};

struct DecodeWork {
  double requests = 0;
  double kv_tokens = 0;  // the sum of their contexts
  UpToKnees near_kv{};   // the same, with each cut off at each of the model's knees
};

/// What one attention rank (one GPU, or one tensor-parallel group) does in a step, over both
/// microbatches. Either half may be empty.
struct RankBatch {
  PrefillWork prefill;
  DecodeWork decode;

  double requests() const { return prefill.chunks + decode.requests; }
  /// Without MTP's drafts.
  double tokens() const { return prefill.tokens + decode.requests; }
  double kv_tokens() const { return prefill.kv_tokens + decode.kv_tokens; }

  /// This, plus `weight` times `other`.
  RankBatch plus(const RankBatch& other, double weight = 1) const {
    return combined(other, [=](double own, double more) { return own + weight * more; });
  }
  RankBatch over(double parts) const {
    return combined({}, [=](double own, double /*none*/) { return own / parts; });
  }

 private:
  template <class Combine>
  RankBatch combined(const RankBatch& other, const Combine& each) const {
    const auto knees = [&](const UpToKnees& own, const UpToKnees& more) {
      return UpToKnees{each(own[0], more[0]), each(own[1], more[1])};
    };
    const PrefillWork& more = other.prefill;
    return {{each(prefill.chunks, more.chunks), each(prefill.tokens, more.tokens),
             each(prefill.kv_tokens, more.kv_tokens), each(prefill.pairs, more.pairs),
             knees(prefill.near_pairs, more.near_pairs)},
            {each(decode.requests, other.decode.requests),
             each(decode.kv_tokens, other.decode.kv_tokens),
             knees(decode.near_kv, other.decode.near_kv)}};
  }
};

/// A step's work across an instance's ranks, which go in lock-step. So the peak sets the pace of
/// attention, while the mean gives the experts' load.
struct StepLoad {
  RankBatch peak;  // with prompts, the rank with the most work; without, each field's maximum
  RankBatch mean;
  /// The most prompt tokens on any rank, if that is not the peak: long contexts are much work in
  /// few tokens. Otherwise 0.
  double fullest = 0;

  bool has_prompts() const { return mean.prefill.tokens > 0; }
  /// This, plus `weight` times `other`.
  StepLoad plus(const StepLoad& other, double weight) const {
    return {peak.plus(other.peak, weight), mean.plus(other.mean, weight),
            fullest + weight * other.fullest};
  }
};

/// Query-key pairs of `tokens` that follow `done` others under the causal mask, if no query
/// attends to more than `knee` keys.
double pairs_within(double knee, double done, double tokens);

/// `requests` on a rank, with `context` tokens of KV each.
RankBatch decode_batch(const Model& model, double requests, double context);

/// A rank's mean step when it computes `tokens` a step of prompts that are `length` tokens long.
RankBatch prefill_batch(const Model& model, double tokens, double length);

inline StepLoad even_load(const RankBatch& batch) { return {batch, batch}; }

}  // namespace epsim
