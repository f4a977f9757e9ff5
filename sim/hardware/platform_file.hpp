#pragma once

#include <string>
#include <vector>

#include "core/files.hpp"
#include "hardware/gpu.hpp"

namespace epsim {

inline constexpr int max_platform_gpus = 65'536;
inline constexpr const char* platform_doctype =
    R"(platform SYSTEM "https://simgrid.org/simgrid.dtd")";

/// Consecutive nodes of one type. Its NVLink domains count from its first GPU.
struct NodeGroup {
  Gpu gpu;
  int nodes = 0;
};

/// A SimGrid platform and how its hosts make up nodes. The GPUs are the hosts gpu-0, gpu-1, ...,
/// node by node, and NIC `rail` of node `n` is the host nic-(rail * rail_stride + n).
struct PlatformFile {
  Path path;        // empty for a generated platform
  std::string xml;  // as SimGrid needs it
  std::vector<NodeGroup> groups;
  int nics = 0;  // the ports of the fat tree, used or not
  int rail_stride = 0;
  int leaf_nodes = 0;           // known only of a generated platform
  Bandwidth tree_bandwidth;     // of the fat tree's links; a group's NICs may be slower
  double oversubscription = 1;  // links above the leaves get this much less bandwidth
  Seconds spine_latency;        // of each link above the leaves

  int nodes() const;
};

/// A rail-optimised two-level fat tree over `groups`, whose leaves serve up to `leaf_nodes` nodes.
PlatformFile generate_platform(const std::vector<NodeGroup>& groups, double oversubscription = 1,
                               int leaf_nodes = 32);

/// Checks a platform for everything that SimGrid would abort on or silently accept.
PlatformFile parse_platform(std::string xml, const Path& path);

}  // namespace epsim
