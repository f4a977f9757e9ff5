#pragma once

#include <array>
#include <memory>
#include <vector>

#include "step/host_time.hpp"
#include "step/imbalance_bands.hpp"
#include "step/memo.hpp"
#include "step/step_trace.hpp"

namespace epsim {

/// Seconds, for each band of layers at once.
using Lanes = float __attribute__((vector_size(band_count * sizeof(float))));

/// The GPUs that can set a step's pace. They are seldom the same one, so each is followed through
/// the graph by itself, and they meet only at collectives.
enum Track : std::uint8_t {
  busiest_rank,     // the most attention, and the mean load on its experts
  busiest_experts,  // the reverse
  slowest_gpu,      // the mean of both, at its lower speed; if none is slow, the fullest rank
  track_count
};

using TrackTimes = std::array<Lanes, track_count>;

/// The fewest layers that give the pace of all: the second main layer follows the first as every
/// later one would.
inline constexpr LayerSample fewest_layers{.main = 2, .leading = 1};

/// One execution's stage graph, with the costs of its stages remembered, so that a step is timed
/// by a few dozen maxima and sums.
class StepProgram {
 public:
  StepProgram(const InstanceDesign& design, const Execution& execution,
              const InstanceFabric& fabric, std::shared_ptr<const ImbalanceBands> bands,
              const LayerSample& layers = fewest_layers);

  /// For other loads on the experts. The costs that do not depend on those are kept.
  void set_bands(std::shared_ptr<const ImbalanceBands> bands);

  const Execution& execution() const { return costs_.execution(); }
  Seconds run(const StepLoad& load) { return host_.step(run_on_gpus(load), load.peak); }
  /// The same step, with a GPU for each Track and every layer as the mean of the bands.
  StepTrace trace(const StepLoad& load);

 private:
  class Walker;
  using KindTimes = std::array<float, compute_kinds>;
  struct ExpertTimes {
    std::array<Lanes, 3> busiest;  // dispatch_receive, experts, combine_send
    std::array<float, 3> mean;
    std::array<Lanes, 2> links;  // dispatch, combine
  };

  /// The stages that work on the same share of the batch, and so share their costs.
  struct Pass {
    Stage sample;
    bool sees_prompts = false;
    std::vector<StageKind> by_tokens;  // the kinds that do not depend on the contexts
    std::vector<std::pair<StageKind, SentTokens>> collectives;
    bool has_experts = false;
    double routed_share = 0;  // of the rank's tokens, what each of its GPUs routes at once
    std::vector<CoreKernel> prefill_cores;
    std::vector<CoreKernel> decode_cores;
    Memo<KindTimes, 8> prompt_times;  // by the rank's tokens, as if all were of prompts
    Memo<KindTimes, 8> decode_times;  // by its decoding requests; beside prompts, what they add
    Memo<float, 8> prefix_times;      // by the KV tokens that prompts attend to
    Memo<ExpertTimes, 7> expert_times;
  };

  /// How a stage is run.
  struct Instruction {
    enum class Meeting : std::uint8_t {
      none,
      at_end,
      but_for_slowest,  // at the end; the slowest GPU waits for the others, and not for itself
      at_both_ends
    };

    std::uint16_t cost = 0;
    Meeting meeting = Meeting::none;
  };

  Seconds run_on_gpus(const StepLoad& load);
  int pass_of(const Stage& stage);
  RankBatch slowest_batch(const StepLoad& load) const;
  void price(Pass& pass, const StepLoad& load, TrackTimes* costs);
  void price_experts(Pass& pass, const StepLoad& load, TrackTimes* costs);
  KindTimes kind_times(const Pass& pass, const RankBatch& rank) const;
  KindTimes token_times(Pass& pass, const RankBatch& rank);
  float attention_time(Pass& pass, const RankBatch& rank);
  ExpertTimes expert_times(const Pass& pass, double tokens) const;
  const TrackTimes& finish(int stage) const { return finish_[stage + 1]; }
  Lanes period(const LayerRun& run) const;
  Seconds mean(Lanes times) const;

  StageCosts costs_;
  std::shared_ptr<const ImbalanceBands> bands_;
  StageGraph graph_;
  HostTime host_;
  double kernel_slowdown_;
  std::vector<Pass> passes_;
  std::vector<Instruction> instructions_;           // by stage
  std::array<CollectiveRates, stage_kinds> rates_;  // of the collectives
  std::array<float, track_count> slowness_{};
  float slow_nic_overlap_ = 0;  // the share of a dispatch that competes with the combine before it
  Lanes weights_{};
  Memo<float, 8> head_times_;            // by the rows of logits, in a step with prompts
  std::vector<TrackTimes> stage_costs_;  // [pass * stage_kinds + kind]
  std::vector<TrackTimes> finish_;       // the step's start, and then by stage
};

}  // namespace epsim
