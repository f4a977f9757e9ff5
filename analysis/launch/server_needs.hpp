#pragma once

#include "analysis/launch/facts.hpp"

namespace epsim::launch {

/// What an engine must be told so that a simulated pool starts, and accepts its traffic.
struct ServerNeeds {
  PoolDesign design;  // as that engine runs it
  Facts facts;        // in place of the pool's own
  Facts reasons;      // a sentence, by fact, where the scenario does not lead one to expect it
};

/// Throws an InputError if no command of the engine with `profile` can start the pool. `designs`
/// has all of the scenario's.
ServerNeeds server_needs(const Scenario& scenario, const std::vector<PoolDesign>& designs,
                         PoolId pool, const Software& profile);

}  // namespace epsim::launch
