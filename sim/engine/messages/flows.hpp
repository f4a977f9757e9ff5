#pragma once

#include <functional>
#include <vector>

#include "core/units.hpp"

namespace simgrid::s4u {
class Link;
}

namespace epsim {

/// One direction of one link of the loaded platform.
using PlatformLink = simgrid::s4u::Link*;

/// One SimGrid communication. It waits out its latency and then shares its links max-min fairly,
/// with a weight that is the inverse of that latency.
struct Flow {
  std::vector<PlatformLink> links;
  Seconds latency;
  Bytes bytes;
  /// Runs outside any actor when the last byte arrives: it may ring an Alarm, but not block.
  std::function<void()> on_end;
};

/// Once the platform is loaded, and before the actors run.
void prepare_flows();

/// From an actor. No time passes, but other actors may run.
void start_flows(std::vector<Flow> flows);

/// The platform's route from one host to another, with nothing to carry yet.
Flow flow_between_nics(int from, int to);
Flow flow_between_gpus(int from, int to);

}  // namespace epsim
