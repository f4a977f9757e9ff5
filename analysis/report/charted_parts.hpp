#pragma once

#include <string>
#include <vector>

#include "results/run.hpp"

namespace epsim {

/// More lines than this cannot be told apart. The limit also keeps the page of any fleet small.
inline constexpr std::size_t max_charted_parts = 8;

/// A pool or a model that has a line of its own in a report's charts.
struct ChartedPart {
  std::size_t index = 0;  // among the run's pools, or its models
  std::string name;
  const Account* account = nullptr;
};

// In the scenario's order. Of too many, those with the most misses, and then the costliest.
std::vector<ChartedPart> charted_pools(const RunResult& result);
/// None if there is only one.
std::vector<ChartedPart> charted_models(const RunResult& result);

}  // namespace epsim
