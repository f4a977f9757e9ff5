#pragma once

#include "policy/registry.hpp"

namespace epsim {

/// Makes the batch policy of `make` behind one that checks its every answer. A scheduler trusts its
/// policy, and the built-in ones are spared the cost.
PolicyMaker checked_batch_policy(std::string name, PolicyMaker make);

}  // namespace epsim
