#pragma once

#include <algorithm>
#include <vector>

#include "engine/simgrid/platform.hpp"

namespace epsim {

/// Bulk transfers between GPUs at no cost in events: each direction of a NIC or of a GPU's NVLink
/// is a queue, kept as the time at which it is next free.
class PortClocks {
 public:
  explicit PortClocks(const Platform& platform)
      : platform_(platform), nics_(platform.gpus()), nvlinks_(platform.gpus()) {}

  /// When the last byte arrives.
  [[gnu::always_inline]] Seconds transfer(int from_gpu, int to_gpu, Bytes bytes, Seconds start) {
    if (platform_.share_nvlink(from_gpu, to_gpu)) [[unlikely]] {
      const int first = platform_.domain_of(to_gpu);
      const Seconds time = bytes / platform_.type_of(platform_.node_of(to_gpu))
                                       .bandwidth_between(from_gpu - first, to_gpu - first);
      return nvlinks_.pass(from_gpu, time, to_gpu, time, start);
    }
    const int from = platform_.nic_owner(from_gpu);
    const int to = platform_.nic_owner(to_gpu);
    const Bandwidth out =
        std::min(platform_.nic_bandwidth_of(from), platform_.crossing_bandwidth());
    return nics_.pass(from, bytes / out, to, bytes / platform_.nic_bandwidth_of(to), start) +
           platform_.crossing_latency();
  }

 private:
  struct Ports {
    explicit Ports(int count) : sent(count), received(count) {}

    // Each end serves its own queue, so that a wait at one does not leave the other idle.
    Seconds pass(int from, Seconds sending, int to, Seconds receiving, Seconds start) {
      sent[from] = std::max(sent[from], start) + sending;
      received[to] = std::max(received[to], start) + receiving;
      return std::max(sent[from], received[to]);
    }

    std::vector<Seconds> sent;
    std::vector<Seconds> received;
  };

  const Platform& platform_;
  Ports nics_;
  Ports nvlinks_;
};

}  // namespace epsim
