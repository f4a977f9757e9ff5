#pragma once

#include <array>
#include <memory>
#include <vector>

#include "experts/routing.hpp"
#include "step/stage_model.hpp"
#include "step/step_breakdown.hpp"

namespace epsim {

/// The time of one step of one instance: that of each pipeline stage, and of the sends between.
class StepModel {
 public:
  StepModel(InstanceDesign design, InstanceFabric fabric,
            std::shared_ptr<const ExpertRouting> routing);

  const InstanceDesign& design() const { return *design_; }
  const InstanceFabric& fabric() const { return fabric_; }
  const std::shared_ptr<const ExpertRouting>& routing() const { return routing_; }
  /// New expert loads or a new placement.
  void reroute(std::shared_ptr<const ExpertRouting> routing);

  /// With no other batch in its way.
  Seconds time(const StepLoad& load) {
    return sends_.empty() ? models_.front().time(load) : round_of(legs(load), 1);
  }
  /// From one step of a batch to its next, when every lane has one like it.
  Seconds round(const StepLoad& load) { return round_of(legs(load), design_->limits.lanes); }
  /// They are valid until the next call.
  const LegTimes& legs(const StepLoad& load);
  Execution execution(const StepLoad& load) {
    return models_[model_of_stage_.back()].execution(load);
  }
  PipelineTrace trace(const StepLoad& load, const LayerSample& layers);
  StepBreakdown explain(const StepLoad& load) { return break_down(trace(load, fewest_layers)); }

 private:
  /// From all the GPUs of a stage at once.
  struct Send {
    Seconds latency;
    Seconds per_token;  // on the busiest link, when each GPU sends one
  };

  Send send_from(int pipeline_stage) const;

  std::vector<StageModel> models_;  // stages that are alike share one
  std::vector<Send> sends_;         // by stage; empty without a pipeline
  std::vector<std::size_t> model_of_stage_;
  std::shared_ptr<const InstanceDesign> design_;
  InstanceFabric fabric_;
  std::shared_ptr<const ExpertRouting> routing_;
  SentTokens sent_;
  LegTimes legs_;
};

/// What more work adds to one layer on one rank, in a step with prompts.
struct MarginalRates {
  Seconds per_token;            // the kernels around core attention; routed experts serve all ranks
  Seconds per_pair;             // core attention, for a query-key pair of a prompt
  Seconds per_kv_token;         // the kv up-projection, for a token that a prompt attends to
  Seconds per_decode_kv_token;  // core attention, for a token of a decoding request's context
};

MarginalRates marginal_rates(const InstanceDesign& design);

}  // namespace epsim
