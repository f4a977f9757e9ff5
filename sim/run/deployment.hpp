#pragma once

#include <string>
#include <vector>

#include "engine/platform.hpp"
#include "experts/routing.hpp"
#include "overlap/unit_design.hpp"
#include "run/scenario.hpp"
#include "workload/workload.hpp"

// From a scenario's names and numbers to things that can be simulated. Errors have their lines.

namespace epsim {

/// One pool's unit. SimGrid is not started.
UnitDesign design_pool(const Scenario& scenario, Phase pool);

/// A whole scenario, checked as far as it can be without running it. SimGrid is not started.
struct Deployment {
  explicit Deployment(const Scenario& scenario);

  PerPool<UnitDesign> designs;
  Workload workload;
  PlatformFile platform;
  std::vector<std::string> notes;  // settings that can have no effect
};

/// A pool's first unit as it is at the start of a run, slow parts included. It loads a platform,
/// so a process can make only one.
struct LoneUnit {
  LoneUnit(const Scenario& scenario, Phase pool);

  UnitDesign design;
  ExpertRouting routing;
  Platform platform;
  NodeRange nodes;
  UnitFabric fabric;
  std::vector<std::string> notes;  // the pool's failures that do not bear on this step
};

}  // namespace epsim
