#pragma once

#include "config/node.hpp"

namespace epsim {

/// `profile_changes` are a profile's keys within a scenario.
enum class StoredFile { scenario, model, profile, profile_changes };

/// Rewrites what an earlier release's file says in the words of today's, so that nothing else in
/// the program knows of earlier releases. `base` is what `own` will be laid over, already upgraded,
/// and is empty if there is nothing. Today's files are left as they are.
void upgrade(StoredFile kind, Node& own, Node& base);

}  // namespace epsim
