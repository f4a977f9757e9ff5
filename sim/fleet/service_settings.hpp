#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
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
  /// In the order in which a request meets them: prefill and decode, or one that is colocated.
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

  /// Whether one share of all the requests decides if the SLO is met.
  bool has_one_objective() const { return classes.rules.empty() && slo.percentiles.empty(); }
  bool is_colocated() const { return pools.front().role == Role::colocated; }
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
  /// The pool that does what `role` does: a colocated one stands for both of the others.
  PoolSettings& pool(Role role) { return prefills(role) ? pools.front() : pools.back(); }
  const PoolSettings& pool(Role role) const {
    return prefills(role) ? pools.front() : pools.back();
  }
};

}  // namespace epsim
