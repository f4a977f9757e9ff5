#pragma once

#include "analysis/plan/plan.hpp"

// Named pools are planned in *parts*: the requests that the same pools may have. Each way to serve
// a part is a scenario with a colocated pool, or with a prefill and a decode pool.

namespace epsim {

struct FleetPart {
  struct Way {
    std::vector<PoolId> pools;  // of the whole scenario
    std::string gpu;
    Scenario scenario;
  };

  std::string name;  // of its first pool
  std::vector<Way> ways;
};

bool serve_the_same(const Scenario& scenario, const PoolSettings& one, const PoolSettings& other);

/// A pool that names no GPU has a way on each of `gpus`, or else of the inventory's types.
std::vector<FleetPart> parts_of(const Scenario& scenario, const std::vector<Path>& gpus);

/// The pools of a way's `planned` scenario, as entries of the `whole` one's.
std::vector<PoolSettings> as_named_pools(const Scenario& whole, const FleetPart::Way& way,
                                         const Scenario& planned);

}  // namespace epsim
