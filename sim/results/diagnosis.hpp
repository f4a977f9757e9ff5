#pragma once

#include "results/run.hpp"

namespace epsim {

/// For a whole run that misses its SLO: of the ways into `pools`, the one most to blame.
RunResult worst_way(const RunResult& result, PoolSet pools);

/// The cause behind most of the requests that missed the SLO. One that is beyond `pool` is returned
/// only if no request missed for any other.
Limit find_limit(const RunResult& result, Role pool = Role::colocated);

/// The same for one model's requests in a whole run.
Limit find_limit_of_model(const RunResult& result, std::size_t model);

/// For a result with one way: that cause, and any others with over a quarter as many misses.
std::vector<Cause> main_causes(const RunResult& result);

}  // namespace epsim
