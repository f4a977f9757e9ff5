#pragma once

#include "hardware/platform_file.hpp"
#include "scenario/scenario.hpp"

namespace epsim {

/// The pool's model in its number formats.
Model served_model(const Scenario& scenario, const PoolSettings& pool);
bool has_platform_file(const Scenario& scenario);
PlatformFile read_platform_file(const Scenario& scenario);
Gpu gpu_of(const Scenario& scenario, const PoolSettings& pool);

/// What a pool's instances are made of, whatever their layout. It is read from files, so whoever
/// designs many instances keeps one.
struct PoolParts {
  PoolParts(const Scenario& scenario, const PoolSettings& pool);
  /// Of the one pool that does what `role` does.
  PoolParts(const Scenario& scenario, Role role);

  /// Throws a SettingError for an instance that cannot be built.
  PoolDesign design(InstanceSettings settings) const;

  Model model;
  Software software;
  Gpu gpu;
  Precision kv_cache = Precision::bf16;
  bool caches_prefixes = true;
  PoolId id = 0;
  std::string model_name;
  ExpertSettings experts;
};

}  // namespace epsim
