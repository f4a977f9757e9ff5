#pragma once

#include "scenario/scenario.hpp"

namespace epsim {

/// The model in the scenario's number formats.
Model served_model(const Scenario& scenario);
Gpu gpu_of(const Scenario& scenario, const PoolSettings& pool);

/// What a pool's instances are made of, whatever their layout. It is read from files, so whoever
/// designs many instances keeps one.
struct PoolParts {
  PoolParts(const Scenario& scenario, Role role);

  /// Throws a SettingError for an instance that cannot be built.
  PoolDesign design(InstanceSettings settings) const;

  Model model;
  Software software;
  Gpu gpu;
  Precision kv_cache = Precision::bf16;
};

}  // namespace epsim
