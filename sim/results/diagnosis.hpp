#pragma once

#include "results/run.hpp"

namespace epsim {

/// The cause behind most of the requests that missed the SLO. One that is beyond `pool` is returned
/// only if no request missed for any other.
Limit find_limit(const RunResult& result, Role pool = Role::colocated);

/// That cause, and any others with over a quarter as many misses.
std::vector<Cause> main_causes(const RunResult& result);

}  // namespace epsim
