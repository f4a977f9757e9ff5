#pragma once

#include <string>

#include "config/node.hpp"
#include "core/files.hpp"

namespace epsim {

/// The file beside a starter scenario in which it tells editors to look for the JSON Schema.
inline constexpr const char* schema_file_name = "epsim.schema.json";

struct StarterFleet {
  std::string yaml;
  bool may_be_small = true;  // and so gets little traffic
};

/// One colocated node, or two pools.
StarterFleet starter_fleet(bool colocated);

/// A commented scenario with generated traffic.
std::string starter_scenario(const StarterFleet& fleet);

/// The same with the keys of `workload.synthetic`, under `comments`.
std::string starter_scenario(const StarterFleet& fleet, const Node& traffic,
                             const std::string& comments);

/// The same for a trace, to be saved in `folder`. `reading` is a map of TraceSettings' keys. The
/// whole trace is read, so that a fault in it shows now.
std::string starter_scenario(const StarterFleet& fleet, const Path& trace, const Node& reading,
                             const Path& folder);

}  // namespace epsim
