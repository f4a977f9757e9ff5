#pragma once

#include <string>
#include <vector>

#include "engine/simgrid/platform.hpp"
#include "experts/routing.hpp"
#include "scenario/scenario.hpp"
#include "step/step_model.hpp"
#include "training/training_design.hpp"
#include "workload/workload.hpp"

// From a scenario's names and numbers to things that can be simulated. Errors have their lines.

namespace epsim {

/// SimGrid is not started.
PoolDesign design_pool(const Scenario& scenario, const PoolSettings& pool);
/// Of the one pool that does what `role` does.
PoolDesign design_pool(const Scenario& scenario, Role role);

/// The scenario's training job, on its platform's first GPUs, checked at its full size.
TrainingDesign design_training(const Scenario& scenario);
/// A platform with the links that the job has. A file must hold all of `training.gpus`.
PlatformFile platform_for_training(const Scenario& scenario, const TrainingDesign& design);

/// Adds a note on each setting that the pool's all-to-all library cannot run, without repeats.
void add_unsupported(const PoolDesign& design, std::vector<std::string>& notes);

/// A whole scenario, checked as far as it can be without running it. SimGrid is not started.
struct Deployment {
  /// With traffic that is `given`, the scenario's own is not opened.
  explicit Deployment(const Scenario& scenario, std::optional<Workload> given = {});

  std::vector<PoolDesign> designs;  // in the order of the scenario's pools
  Workload workload;
  Routes routes;
  PlatformFile platform;
  std::vector<std::string> notes;  // settings that can have no effect, or could not be run
};

/// The pool of that name, or else the only one that does what `role` does.
const PoolSettings& pool_for_step(const Scenario& scenario, Role role,
                                  const std::optional<std::string>& name);

/// A pool's first instance as it is at the start of a run, slow parts included. It loads a
/// platform, so a process can make only one.
struct LoneInstance {
  LoneInstance(const Scenario& scenario, Role role, const std::optional<std::string>& name = {});

  PoolDesign design;
  std::shared_ptr<const ExpertRouting> routing;
  Platform platform;
  InstanceGpus gpus;
  InstanceFabric fabric;
  std::vector<std::string> notes;  // the pool's failures that do not bear on this step

  StepModel step_model() const { return {design, fabric, routing}; }
};

}  // namespace epsim
