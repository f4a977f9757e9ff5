#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cache/cache_settings.hpp"
#include "experts/routing.hpp"
#include "fleet/operations.hpp"
#include "fleet/pool_settings.hpp"
#include "metrics/prices.hpp"
#include "metrics/traffic_classes.hpp"
#include "policy/admission.hpp"
#include "workload/workload_settings.hpp"

namespace epsim {

/// What a scenario says about serving. The instances' designs and the platform are made from the
/// rest.
struct ServiceSettings {
  std::int64_t seed = 1;
  WorkloadSettings workload;
  std::optional<Seconds> duration;
  std::optional<Seconds> warm_up;
  /// Those that take prompts come first. So where every request takes the same way, the first
  /// pool prefills it and the last decodes it.
  std::vector<PoolSettings> pools{{default_instance(Role::prefill)},
                                  {default_instance(Role::decode)}};
  ExpertSettings experts;
  CacheSettings cache;
  FleetSettings fleet;
  Admission admission;
  FailureSettings failures;
  Slo slo;
  TrafficClasses classes;
  Prices prices;

  bool has_named_pools() const { return pools.front().is_named(); }
  bool is_colocated() const { return pools.back().role == Role::colocated; }
  bool is_autoscaled() const {
    return std::any_of(pools.begin(), pools.end(),
                       [](const PoolSettings& pool) { return pool.units.autoscaler.has_value(); });
  }
  /// `warm_up`, but none by itself where an autoscaler is told how to begin.
  std::optional<Seconds> wanted_warm_up() const {
    const bool has_beginning =
        std::any_of(pools.begin(), pools.end(), [](const PoolSettings& pool) {
          return pool.units.autoscaler && pool.units.autoscaler->initial;
        });
    return warm_up || !has_beginning ? warm_up : Seconds{};
  }
  const ExpertSettings& experts_of(const PoolSettings& pool) const {
    return pool.experts ? *pool.experts : experts;
  }
  std::vector<std::string> pool_names() const;
  /// In any letter case.
  std::optional<PoolId> find_pool(const std::string& name) const;
  /// The pool that does what `role` does: a colocated one stands for both of the others. Throws a
  /// SettingError if there are several.
  const PoolSettings& pool(Role role) const;
  PoolSettings& pool(Role role) {
    return const_cast<PoolSettings&>(std::as_const(*this).pool(role));
  }
};

/// The scenario's cache, with the engine's own for what it leaves unstated.
CacheSettings cache_of(const ServiceSettings& settings, const Software& engine);

/// What a GPU in a pool costs, with its share of any host cache.
Dollars gpu_hour_in(const ServiceSettings& settings, Role pool, const Gpu& gpu,
                    const Software& engine);

}  // namespace epsim
