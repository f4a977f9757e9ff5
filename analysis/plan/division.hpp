#pragma once

#include "analysis/plan/candidate.hpp"

namespace epsim {

/// The cheapest choice of one fleet from each list such that together they keep within the
/// inventory, the nodes and the power of `limits`: its place in each list.
std::optional<std::vector<std::size_t>> divide(const std::vector<std::vector<Candidate>>& lists,
                                               const FleetSettings& limits);

}  // namespace epsim
