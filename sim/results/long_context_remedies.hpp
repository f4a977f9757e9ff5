#pragma once

#include "results/remedies.hpp"

namespace epsim {

/// What splits long prompts or contexts over more GPUs, or lets other requests past them, as far as
/// that bears on the `cause` and the engine can run it. `result` is of one way through a fleet.
std::vector<Remedy> long_context_remedies(const RunResult& result, Cause cause);

}  // namespace epsim
