#pragma once

#include <string>
#include <vector>

#include "analysis/plan/trial_log.hpp"
#include "scenario/scenario.hpp"

namespace epsim {

struct PlannedPool {
  Role role = Role::colocated;
  std::string gpu;
  InstanceOption unit;
  int units = 0;
  std::string name;  // these two of a named pool
  std::string model;
  std::string batching;  // these two name its policies
  std::string balancer;
  std::optional<Ownership> ownership;  // of one GPU

  /// The limits as the engine takes them, where there are any.
  std::optional<int> token_budget() const;
  std::optional<int> batch_limit() const;
  /// As a scenario spells it, where there is an all-to-all to overlap.
  std::optional<std::string> overlap() const;
  /// "TP2 DP4 EP8 (32 redundant experts, token budget 8192)".
  std::string unit_text() const;
};

/// A fleet, and what came of simulating it.
struct Candidate {
  std::vector<PlannedPool> pools;
  double scale = 1;  // the workload's
  Trial trial;
  Dollars storage_hour;
  std::optional<Bytes> host_cache;  // these two where the plan chose them
  std::optional<Bytes> disk_cache;

  const char* mode() const;
  std::string gpu() const;
  int gpus() const;
  double nodes() const;
  Dollars cost_per_hour() const;
  Watts power() const;
  /// Of all its GPUs, if each has a purchase price.
  std::optional<Ownership> ownership() const;
  /// The key of the first of the fleet's limits that it is over.
  std::optional<std::string> limit_exceeded(const FleetSettings& limits) const;

  /// "29 x EP32 prefill and 9 x EP144 decode on h800".
  std::string text(bool with_settings = false) const;
  /// The same with every setting that a plan may choose.
  std::string full_text() const { return text(true); }
  /// "278 nodes", or "4 GPUs" where they are not whole nodes.
  std::string size_text() const;
};

/// A pool of `scenario`, made of `unit`.
PlannedPool planned_pool(const Scenario& scenario, const PoolSettings& pool, const Gpu& gpu,
                         const Software& engine, const InstanceOption& unit);

/// "99% of requests within TTFT 10s and TPOT 60ms".
std::string slo_text(const ServiceSettings& scenario);
/// Why a trial missed, and by how much.
std::string miss_text(const Trial& trial);

}  // namespace epsim
