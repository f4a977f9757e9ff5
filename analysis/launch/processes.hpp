#pragma once

#include <optional>

#include "analysis/launch/engine.hpp"

namespace epsim::launch {

/// One command that starts a server or a router.
struct Process : FlagReading {
  Location where;
};

/// What a script starts. Every server has a `role`, and a `model`.
struct Processes {
  const Engine* engine = nullptr;
  std::vector<Process> servers;
  std::optional<Process> router;
  std::string default_balancer;  // of that router
  Facts hints;                   // from the comment that `export` writes
  std::vector<std::string> other_commands;
  std::vector<std::string> assumptions;
};

/// Refuses a Kubernetes or Compose file, whose commands alone would give a fleet without its
/// replicas and its GPUs.
void refuse_manifest(std::string_view text, const std::string& origin);

Processes find_processes(const ShellScript& script, const std::string& origin);

}  // namespace epsim::launch
