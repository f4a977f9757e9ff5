#pragma once

#include <vector>

#include "core/units.hpp"

namespace simgrid::s4u {
class Host;
class Link;
}  // namespace simgrid::s4u

namespace epsim {

class Platform;

/// One direction of one link of the loaded platform.
using PlatformLink = simgrid::s4u::Link*;

/// Two hosts, and the route from one to the other.
struct Way {
  simgrid::s4u::Host* from = nullptr;
  simgrid::s4u::Host* to = nullptr;
  std::vector<PlatformLink> links;
  Seconds latency;
};

/// A GPU of the platform, with its NIC and its NVLink domain.
struct GpuPort {
  GpuPort(const Platform& platform, int number);

  int gpu;
  int nic;
  int domain;
};

// These ways last as long as the process.

/// Within an NVLink domain.
const Way& way_by_nvlink(GpuPort from, GpuPort to);
/// From the sender's host to the receiver's, over their NICs and the switches between. SimGrid has
/// one route for two hosts, so where NVLink is that route, the way joins the NICs' hosts.
const Way& way_by_nics(GpuPort from, GpuPort to);
/// By NVLink, if that joins the two.
inline const Way& way_between(GpuPort from, GpuPort to) {
  return from.domain == to.domain ? way_by_nvlink(from, to) : way_by_nics(from, to);
}
/// Across one link alone.
const Way& way_across(PlatformLink link);

}  // namespace epsim
