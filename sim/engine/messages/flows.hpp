#pragma once

#include <functional>
#include <vector>

#include "engine/messages/ways.hpp"

namespace epsim {

/// A host-to-host SimGrid communication. It waits out its way's latency and then shares its links
/// max-min fairly, with a weight that is the inverse of that latency.
struct Flow {
  const Way* way = nullptr;
  Bytes bytes;
  /// Runs outside any actor when the last byte arrives: it may ring an Alarm, but not block.
  std::function<void()> on_end;
  /// For a bundle on one link: the weights of its messages together, in 1/s.
  double bundled_weight = 0;
};

/// Once the platform is loaded, and before the actors run.
void prepare_flows();

/// From an actor. No time passes, but other actors may run.
void start_flows(std::vector<Flow> flows);

/// Whether a flow that is no bundle, such as a KV transfer, is on the link now.
bool has_unbundled_flow(PlatformLink link);

}  // namespace epsim
