#pragma once

#include "run/small_fleet.hpp"

namespace epsim::testing {

/// The files for small fleets of named pools: a dense model a.yaml, a mixture of experts b.yaml,
/// and the GPUs gpu.yaml (named small, and the scenario's), fast.yaml and third.yaml.
struct PoolsFolder {
  explicit PoolsFolder(bool small_memory = false);

  /// Writes two minutes on slowed GPUs, with `keys` for the pools and the traffic.
  Path scenario(const std::string& keys) const;
  SmallRun run(const std::string& keys, const std::vector<std::string>& overrides = {}) const {
    return run_with_files(scenario(keys), overrides);
  }

  TempDir dir;
};

/// Each request's "model,pool,decode_pool", in order of arrival.
std::vector<std::string> ways_taken(const SmallRun& run);

/// Checks that the requests, tokens and dollars of the pools, and of the models, are the fleet's.
void check_parts_add_up(const SmallRun& run);

}  // namespace epsim::testing
