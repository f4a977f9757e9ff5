#include "step/stage_model.hpp"

#include <utility>

namespace epsim {

StageModel::StageModel(std::shared_ptr<const InstanceDesign> design, int pipeline_stage,
                       InstanceFabric fabric, std::shared_ptr<const ExpertRouting> routing)
    : design_(std::move(design)),
      pipeline_stage_(pipeline_stage),
      fabric_(std::move(fabric)),
      routing_(std::move(routing)) {}

void StageModel::reroute(std::shared_ptr<const ExpertRouting> routing) {
  routing_ = std::move(routing);
  are_bands_stale_ = {bands_[0] != nullptr, bands_[1] != nullptr};
}

void StageModel::remake_bands(bool has_prompts) {
  std::shared_ptr<const ImbalanceBands>& bands = bands_[has_prompts ? 1 : 0];
  const TokenMovement movement =
      execution_for(design_->layout, has_prompts, true, Overlap::none).movement;
  bands = std::make_shared<ImbalanceBands>(*design_, movement, fabric_, *routing_, bands.get());
  for (std::size_t kind = 0; kind < programs_.size(); ++kind) {
    if ((kind > 0) != has_prompts) continue;
    for (StepProgram& program : programs_[kind]) program.set_bands(bands);
  }
}

std::vector<StepProgram> StageModel::make_programs(bool has_prompts, bool has_decodes) {
  std::vector<StepProgram> programs;
  const auto add = [&](Overlap overlap) {
    Execution execution = execution_for(design_->layout, has_prompts, has_decodes, overlap);
    execution.pipeline_stage = pipeline_stage_;
    std::shared_ptr<const ImbalanceBands>& bands = bands_[has_prompts ? 1 : 0];
    if (!bands)
      bands = std::make_shared<ImbalanceBands>(*design_, execution.movement, fabric_, *routing_);
    programs.emplace_back(*design_, execution, fabric_, bands);
  };
  const Overlap wanted = design_->layout.overlap;
  programs.reserve(3);
  if (wanted == Overlap::two_microbatches || wanted == Overlap::fastest)
    add(Overlap::two_microbatches);
  if (wanted != Overlap::shared_expert) add(Overlap::none);
  if (wanted == Overlap::shared_expert ||
      (wanted == Overlap::fastest && design_->model.experts.shared > 0)) {
    add(Overlap::shared_expert);
  }
  return programs;
}

StageModel::Outcome StageModel::run(const StepLoad& load) {
  const bool has_prompts = load.has_prompts();
  const bool drafts = design_->layout.mtp.draft_tokens > 0 && load.mean.decode.requests > 0;
  std::vector<StepProgram>& programs = programs_[has_prompts ? (drafts ? 2 : 1) : 0];
  if (std::exchange(are_bands_stale_[has_prompts ? 1 : 0], false)) [[unlikely]]
    remake_bands(has_prompts);
  if (programs.empty()) [[unlikely]]
    programs = make_programs(has_prompts, !has_prompts || drafts);
  Outcome best;
  for (StepProgram& program : programs) {
    const bool splits = program.execution().overlap == Overlap::two_microbatches;
    if (splits && load.peak.tokens() < 2) continue;  // one token makes no two microbatches
    const Seconds time = program.run(load);
    if (best.program == nullptr || time < best.time) best = {&program, time};
    if (design_->layout.overlap == Overlap::two_microbatches) break;
  }
  return best;
}

StepTrace StageModel::trace(const StepLoad& load, const LayerSample& layers, int pipeline_stage) {
  Execution chosen = execution(load);
  chosen.pipeline_stage = pipeline_stage;
  return StepProgram(*design_, chosen, fabric_, bands_[load.has_prompts() ? 1 : 0], layers)
      .trace(load);
}

}  // namespace epsim
