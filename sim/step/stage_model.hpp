#pragma once

#include <array>
#include <memory>
#include <vector>

#include "experts/routing.hpp"
#include "step/step_program.hpp"

namespace epsim {

/// The time of one step of one pipeline stage, which mostly is the whole instance, from its busiest
/// rank, GPU and link. It sees only the batch, from which the execution follows.
class StageModel {
 public:
  /// `fabric` is of the stage's own GPUs.
  StageModel(std::shared_ptr<const InstanceDesign> design, int pipeline_stage,
             InstanceFabric fabric, std::shared_ptr<const ExpertRouting> routing);

  const InstanceFabric& fabric() const { return fabric_; }
  int pipeline_stage() const { return pipeline_stage_; }
  void reroute(std::shared_ptr<const ExpertRouting> routing);

  Seconds time(const StepLoad& load) { return run(load).time; }
  Execution execution(const StepLoad& load) { return run(load).program->execution(); }
  /// As `pipeline_stage` runs it, which must be like this one.
  StepTrace trace(const StepLoad& load, const LayerSample& layers, int pipeline_stage);

 private:
  struct Outcome {
    StepProgram* program = nullptr;
    Seconds time = Seconds::infinite();
  };

  Outcome run(const StepLoad& load);
  void remake_bands(bool has_prompts);
  std::vector<StepProgram> make_programs(bool has_prompts, bool has_decodes);

  std::shared_ptr<const InstanceDesign> design_;
  int pipeline_stage_;
  InstanceFabric fabric_;
  std::shared_ptr<const ExpertRouting> routing_;
  // Made when first needed. Each kind of step has a program for each schedule that it may run on.
  std::array<std::shared_ptr<const ImbalanceBands>, 2> bands_;  // without prompts, and with them
  std::array<std::vector<StepProgram>, 3> programs_;            // decode, prefill, both with MTP
  std::array<bool, 2> are_bands_stale_{};
};

}  // namespace epsim
