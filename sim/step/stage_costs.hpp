#pragma once

#include <span>
#include <vector>

#include <algorithm>
#include "step/instance_design.hpp"
#include "step/operator_list.hpp"
#include "step/stage_graph.hpp"
#include "step/step_load.hpp"

namespace epsim {

/// What one GPU's routed experts get in one exchange.
struct ExpertWork {
  double rows = 0;    // token copies
  double padded = 0;  // the same, with each expert's rounded up to whole tiles
  double active = 0;  // experts that get any, and so read their weights
};

ExpertWork expert_work(std::span<const double> copies_per_slot, double tile_rows);

/// A kernel of core attention, and the share of a stage's layers that run it.
struct CoreKernel {
  AttentionKernel kernel;
  double calls = 1;
};

/// The tokens that each GPU puts into a collective, for what its rank has in a step.
struct SentTokens {
  double per_prompt_token = 0;
  double per_request = 0;  // that decodes
  double per_prefix_token = 0;

  double of(const RankBatch& rank) const {
    const PrefillWork& prompts = rank.prefill;
    return per_prompt_token * prompts.tokens + per_request * rank.decode.requests +
           per_prefix_token * std::max(0.0, prompts.kv_tokens - prompts.tokens);
  }
};

/// Each of the GPUs that have the same tokens sends a slice of them on to the next pipeline stage.
inline SentTokens sent_between_stages(const Layout& layout) {
  return {1.0 / layout.rank_gpus(), (1.0 + layout.mtp.draft_tokens) / layout.attention_tp};
}

/// The time that the compute stream's kernels take on a healthy GPU; divide by a GPU's speed.
///
/// Every `rank` is a rank's batch in the whole step, of which the stage takes its microbatch's
/// half.
class StageCosts {
 public:
  StageCosts(InstanceDesign design, Execution execution);

  /// `experts` matters only to the stages for which `serves_experts` holds, and `rank` to the rest.
  /// A collective has no operators: its time comes from the links.
  std::vector<Operator> operators(const Stage& stage, const RankBatch& rank,
                                  const ExpertWork& experts = {}) const;
  Seconds time(const Stage& stage, const RankBatch& rank, const ExpertWork& experts = {}) const;

  /// The tokens that the stage computes for each decoding request. The model checks a request's
  /// drafts along with its token; MTP's first pass follows all of them, and later ones the newest.
  int queries_per_request(const Stage& stage) const {
    return stage.draft > 1 ? 1 : 1 + execution_.drafts;
  }
  /// MTP's passes follow only the decoding requests. A draft model's first also reads the prompts.
  bool sees_prompts(const Stage& stage) const {
    return !execution_.replays_graph && stage.draft <= (design_.model.has_draft_model() ? 1 : 0);
  }
  /// The rank's tokens in the stage's pass, over both microbatches.
  double pass_tokens(const Stage& stage, const RankBatch& rank) const {
    return (sees_prompts(stage) ? rank.prefill.tokens : 0) +
           rank.decode.requests * queries_per_request(stage);
  }
  /// The tokens that each GPU of the rank routes in the stage's layer and microbatch.
  double routed_tokens(const Stage& stage, const RankBatch& rank) const;
  SentTokens sent_tokens(const Stage& collective) const;
  /// One GPU's part of the rank's prompts. With `cp` it has some of the queries, dealt out so that
  /// each GPU has as many pairs, and it reads all the keys.
  PrefillWork own_prompts(PrefillWork prompts) const {
    if (design_.layout.cp == 1) [[likely]]
      return prompts;
    const double cp = design_.layout.cp;
    prompts.tokens /= cp;
    prompts.pairs /= cp;
    for (double& pairs : prompts.near_pairs) pairs /= cp;
    return prompts;
  }

  /// Which of core attention's kernels run. A rank with nothing to do runs some on no tokens.
  bool runs_prefill_attention(const Stage& stage, const RankBatch& rank) const {
    return sees_prompts(stage) && (rank.prefill.kv_tokens > 0 || rank.decode.requests == 0);
  }
  bool runs_decode_attention(const Stage& stage, const RankBatch& rank) const {
    return !sees_prompts(stage) || rank.decode.requests > 0;
  }
  std::vector<CoreKernel> prefill_cores(const Stage& stage) const;
  std::vector<CoreKernel> decode_cores(const Stage& stage) const;
  /// The rest of core attention's stage: what prompts must do to the cache that they attend to.
  Seconds expansion_time(const Stage& stage, double kv_tokens) const;

  const InstanceDesign& design() const { return design_; }
  const Execution& execution() const { return execution_; }

 private:
  class StageKernels;

  InstanceDesign design_;
  Execution execution_;
  KernelFits fits_;
  std::optional<KernelFit> fused_experts_;
  std::vector<double> attention_shares_;  // of the layers, by kind
};

constexpr bool serves_experts(StageKind kind) {
  return kind == StageKind::dispatch_receive || kind == StageKind::experts ||
         kind == StageKind::combine_send;
}

/// The share of a rank's requests that a stage works on.
constexpr double batch_share(const Stage& stage) {
  return stage.microbatch == whole_batch ? 1 : 0.5;
}

}  // namespace epsim
