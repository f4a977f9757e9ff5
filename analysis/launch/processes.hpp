#pragma once

#include <optional>

#include "analysis/launch/engine.hpp"

namespace epsim::launch {

/// A script or a manifest.
struct LaunchFile {
  std::string origin;
  std::string text;
};

/// A node's label that a pod asks for.
struct GpuLabel {
  Location where;
  std::string text;
  std::string gpu;          // the built-in one that it names, if any
  bool is_product = false;  // and not the type of a cloud's machine
  bool is_variant = false;  // such as a PCIe card
};

/// What a manifest says of a command, beside its words.
struct Pods {
  std::string name;
  Location where;
  std::optional<int> replicas;
  int nodes = 1;           // the pods of a replica
  int gpus = 0;            // of each; 0 if they are not stated
  bool is_counted = true;  // false for a later command in the same container
  std::string labelled_role;
  std::vector<GpuLabel> gpu_labels;
  std::optional<Node> scaler;
};

/// One command that starts a server or a router.
struct Process : FlagReading {
  Location where;
  std::optional<Pods> pods;
};

/// What a script starts. Every server has a `role`, and a `model`.
struct Processes {
  const Engine* engine = nullptr;
  std::vector<Process> servers;
  std::optional<Process> router;
  std::string default_balancer;  // of that router
  Facts hints;                   // from the comment that `export` writes
  std::string assumed_router;    // what it is, if none is given
  std::vector<std::string> other_commands;
  std::vector<std::string> not_modelled;  // these two beside the flags
  std::vector<std::string> no_bearing;
  std::vector<std::string> assumptions;
  std::size_t options_read = 0;
};

/// Whether it runs on an instance's first node.
bool leads_instance(const Process& server);

/// Adds those of the comment that `export` writes, if this is it.
void add_hints(Facts& hints, std::string_view comment, const std::string& origin);
void add_processes(Processes& all, const ShellScript& script);
/// After the last of those: refuses a lack of servers, and gives each its role.
void settle_processes(Processes& all, const std::string& origin);

}  // namespace epsim::launch
