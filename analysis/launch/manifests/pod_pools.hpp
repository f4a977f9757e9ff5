#pragma once

// What manifests add to the commands of a pool's servers.

#include "analysis/launch/import.hpp"
#include "analysis/launch/processes.hpp"

namespace epsim::launch {

/// The pool's `units`: a number, or an autoscaler. `facts` are those of one of its instances.
Node units_of_pods(const std::vector<const Process*>& servers, const Facts& facts,
                   ImportedFleet& fleet);

/// The built-in GPU that the server's pods ask for, if they say.
std::optional<std::string> gpu_of_pods(const Process& server, ImportedFleet& fleet);

/// Notes an instance whose pods are smaller than the nodes that are simulated.
void note_small_pods(const Process& server, const PoolDesign& design, ImportedFleet& fleet);

}  // namespace epsim::launch
