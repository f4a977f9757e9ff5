#include "step/step_model.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include "model/sizes.hpp"

namespace epsim {
namespace {

/// What a stage's time depends on, of its layers.
std::vector<int> make_up(const InstanceDesign& design, int pipeline_stage) {
  const StageLayers layers = stage_layers(design.model, design.layout, pipeline_stage);
  std::vector<int> counts{layers.is_first() ? 1 : 0, layers.is_last ? 1 : 0, layers.leading};
  for (int kind = 0; kind < std::ssize(design.model.attentions); ++kind)
    counts.push_back(layers.with_attention(design.model, kind));
  return counts;
}

}  // namespace

StepModel::StepModel(InstanceDesign design, InstanceFabric fabric,
                     std::shared_ptr<const ExpertRouting> routing)
    : design_(std::make_shared<const InstanceDesign>(std::move(design))),
      fabric_(std::move(fabric)),
      routing_(std::move(routing)),
      sent_(sent_between_stages(design_->layout)),
      legs_(step_leg(design_->layout.pp)) {
  const Layout& layout = design_->layout;
  for (int stage = 0; stage < layout.pp; ++stage) {
    InstanceFabric own = fabric_.part({stage * layout.stage_gpus(), layout.stage_gpus()});
    const auto alike = std::ranges::find_if(models_, [&](const StageModel& model) {
      return make_up(*design_, model.pipeline_stage()) == make_up(*design_, stage) &&
             model.fabric() == own;
    });
    model_of_stage_.push_back(alike - models_.begin());
    if (alike == models_.end()) models_.emplace_back(design_, stage, std::move(own), routing_);
    if (layout.pp > 1) sends_.push_back(send_from(stage));
  }
}

StepModel::Send StepModel::send_from(int pipeline_stage) const {
  const Layout& layout = design_->layout;
  const Collective send =
      pipeline_send(design_->software, design_->gpu, activation_between_stages(design_->model));
  const bool only_returns_tokens = pipeline_stage == layout.pp - 1;
  std::vector<Seconds> on_links(fabric_.links.size());
  Seconds on_route;
  for (int gpu = pipeline_stage * layout.stage_gpus(), end = gpu + layout.stage_gpus(); gpu < end;
       ++gpu) {
    const Route& route = fabric_.route(gpu, (gpu + layout.stage_gpus()) % layout.gpus);
    on_route = std::max(on_route, route.latency);
    for (const int link : route.links())
      on_links[link] += send.copy_size / send.rate(fabric_.links[link]);
  }
  return {send.latency + on_route * design_->software.slowdown,
          only_returns_tokens ? Seconds{} : std::ranges::max(on_links)};
}

void StepModel::reroute(std::shared_ptr<const ExpertRouting> routing) {
  routing_ = std::move(routing);
  for (StageModel& model : models_) model.reroute(routing_);
}

const LegTimes& StepModel::legs(const StepLoad& load) {
  for (int stage = 0; stage < std::ssize(model_of_stage_); ++stage) {
    StageModel& model = models_[model_of_stage_[stage]];
    const int first_alike = model.pipeline_stage();
    legs_[step_leg(stage)] = first_alike < stage ? legs_[step_leg(first_alike)] : model.time(load);
  }
  const double tokens = sent_.of(load.peak);
  for (int stage = 0; stage < std::ssize(sends_); ++stage)
    legs_[send_leg(stage)] = sends_[stage].latency + tokens * sends_[stage].per_token;
  return legs_;
}

PipelineTrace StepModel::trace(const StepLoad& load, const LayerSample& layers) {
  LegTimes times = legs(load);
  PipelineTrace trace;
  for (int stage = 0; stage < std::ssize(model_of_stage_); ++stage) {
    trace.stages.push_back(models_[model_of_stage_[stage]].trace(load, layers, stage));
    times[step_leg(stage)] = trace.stages.back().step;
  }
  trace.passage.plan(times, {}, nullptr);
  return trace;
}

MarginalRates marginal_rates(const InstanceDesign& design) {
  const Overlap wanted = design.layout.overlap;
  const bool splits = wanted == Overlap::two_microbatches || wanted == Overlap::fastest;
  InstanceDesign uncut = design;  // so that the layer is the whole model's mean one
  uncut.layout.pp_layers.reset();
  const StageCosts costs(
      std::move(uncut),
      execution_for(design.layout, true, true, splits ? Overlap::two_microbatches : wanted));
  const auto added = [&](const RankBatch& batch, StageKind kind = StageKind::attention_core) {
    const Stage stage{.kind = kind, .microbatch = splits ? 0 : whole_batch};
    return (splits ? 2 : 1) * (costs.time(stage, batch) - costs.time(stage, {}));
  };
  constexpr double many = 1 << 16;  // so that launches and tile rounding are negligible
  const Seconds pairs = added({.prefill = {.pairs = many * many}});
  const Seconds with_kv = added({.prefill = {.kv_tokens = many, .pairs = many * many}});
  const RankBatch prompts{.prefill = {.tokens = many}};
  Seconds tokens =
      added(prompts, StageKind::attention_in) + added(prompts, StageKind::attention_out);
  if (design.model.is_dense()) {
    tokens += added(prompts, StageKind::dense_ffn);
  } else {
    tokens += added(prompts, StageKind::gate);
    if (design.model.experts.shared > 0) tokens += added(prompts, StageKind::shared_expert);
  }
  return {tokens / many, pairs / (many * many), (with_kv - pairs) / many,
          added(decode_batch(design.model, many, many)) / (many * many)};
}

}  // namespace epsim
