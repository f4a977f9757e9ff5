#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/launch/processes.hpp"

namespace epsim::launch {

/// What no command says, as the user gives it.
struct ImportChoices {
  std::optional<std::string> gpu;
  std::optional<std::string> model;
};

struct ImportedFleet {
  Node keys;  // a scenario without a workload
  std::vector<std::string> not_modelled;
  std::vector<std::string> no_bearing;  // such as addresses and logging
  std::vector<std::string> assumptions;

  std::string not_modelled_text() const;
  /// The keys for a file in `folder`, with the lists as comments.
  std::string yaml(const Path& folder) const;
};

struct PoolKey {
  std::string name;  // within the pool
  Node value;
  std::string fact;  // that it is a copy of, if any
};

/// The keys that give a pool its `facts`. Limits and options that are absent, or as in `usual`, are
/// left to the engine's `profile`; so is the all-to-all, if there is no `exchange`.
std::vector<PoolKey> pool_keys(Role role, Facts facts, const Facts& usual, const Software& profile);

/// The fleet that scripts and manifests start, checked to be one that can be simulated.
ImportedFleet import_files(const std::vector<LaunchFile>& files, const ImportChoices& choices);
ImportedFleet import_commands(const std::string& text, const std::string& origin,
                              const ImportChoices& choices = {});

}  // namespace epsim::launch
