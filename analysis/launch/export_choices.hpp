#pragma once

#include <string>
#include <vector>

#include "scenario/scenario.hpp"

namespace epsim::launch {

/// What the user adds to a scenario in exporting it.
struct ExportChoices {
  /// Each CHECKPOINT or NAME=CHECKPOINT, where NAME is that of a model or else of a pool.
  std::vector<std::string> checkpoints;
  std::vector<std::string> pools;  // none for all
  bool on_kubernetes = false;

  PoolSet chosen_pools(const Scenario& scenario) const;
  /// By pool, and empty where none is given. A pool's own prevails over its model's.
  std::vector<std::string> given_checkpoints(const Scenario& scenario) const;
};

/// "chat, long", for a message.
std::string names_of(const Scenario& scenario, PoolSet pools);
/// The pools that serve the same model as `pool`.
PoolSet pools_beside(const Scenario& scenario, PoolId pool);

}  // namespace epsim::launch
