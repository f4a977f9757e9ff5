#pragma once

#include <span>

#include "workload/workload.hpp"

namespace epsim {

/// Puts the traffic that comes before and after a run around each of `parts`, which are the classes
/// of one workload. `wanted` is the scenario's `warm_up`. Traffic that has none before it is warmed
/// up only if that is stated, and then by its own beginning.
void add_warm_up(std::span<Workload> parts, std::optional<Seconds> wanted);

}  // namespace epsim
