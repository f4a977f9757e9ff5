#pragma once

#include <string>
#include <vector>

#include "results/remedies.hpp"

namespace epsim {

/// What a fleet rejects a request for being longer than, and how that limit is lifted. It completes
/// "longer than ...".
std::string length_limits_text(const RunResult& result);

/// The changes of settings that lift those limits, apart from more KV memory.
std::vector<Remedy> length_remedies(const RunResult& result);

}  // namespace epsim
