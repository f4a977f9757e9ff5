#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "analysis/plan/plan.hpp"

namespace epsim {

/// Named pools, both as they are shown and as a scenario has them.
struct NamedFleet {
  Candidate shown;
  std::vector<PoolSettings> pools;
  Purchase margin{INFINITY, INFINITY, 1, true};  // in a fleet to buy, the least that any pool has

  void take_margin(const Purchase& other) {
    margin = {std::min(margin.tpot_error, other.tpot_error),
              std::min(margin.ttft_error, other.ttft_error),
              std::min(margin.share_of_range, other.share_of_range),
              margin.is_measured && other.is_measured};
  }
  void set_units(std::size_t pool, int units) {
    shown.pools[pool].units = units;
    pools[pool].units = {.fixed = units};
  }
  void add(const PlannedPool& pool, const PoolSettings& settings) {
    shown.pools.push_back(pool);
    pools.push_back(settings);
  }
  int gpus_of(std::size_t pool) const {
    return shown.pools[pool].units * shown.pools[pool].unit.gpus;
  }
};

/// For each part, the fleets that would serve it.
using Choices = std::vector<std::vector<NamedFleet>>;

/// The cheapest within `limits`. A part gets two types of GPU only if nothing else fits.
std::optional<NamedFleet> cheapest_of(Choices choices, const FleetSettings& limits);

}  // namespace epsim
