#pragma once

#include <optional>

#include "analysis/launch/engine.hpp"
#include "analysis/launch/export_choices.hpp"
#include "core/json.hpp"

namespace epsim::launch {

/// Starts the comment that holds what a deployment needs and no command says, such as its GPU.
inline constexpr std::string_view hint_mark = "epsim: ";

/// Where a step of a scenario with `pools` answers, and for what.
struct Endpoint {
  std::string role;  // or "router"
  std::string model;
  int port = 0;
};

struct LaunchStep {
  std::string pool;  // or "router"
  int units = 1;
  int nodes = 1;  // of each
  std::string advice;
  std::string command;
  std::optional<Endpoint> endpoint;
  PoolSet pools;  // its own, or those behind a router
  bool is_router = false;
};

struct LaunchScript {
  std::string title;
  std::string engine;
  std::string version;
  std::string hints;  // a JSON object of scenario keys
  std::vector<LaunchStep> steps;
  std::string manifests;  // if there are any, the text has them in place of the steps
  std::vector<std::string> not_expressed;

  std::string text() const;
  Json json() const;
};

/// Whether Kubernetes can scale the pool as the scenario does.
inline bool has_hpa(const PoolSettings& pool, const Engine& engine) {
  return pool.units.autoscaler && pool.units.autoscaler->is_hpa() && !engine.gauges[0].empty();
}

/// The commands that serve `scenario`.
LaunchScript export_scenario(const Scenario& scenario, const Engine& engine,
                             const ExportChoices& choices = {});

}  // namespace epsim::launch
