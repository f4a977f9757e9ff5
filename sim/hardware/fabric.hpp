#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/units.hpp"

namespace epsim {

/// One direction of one link, at its line rate. Every link within a domain counts as NVLink, even
/// if it is PCIe or a part of a mesh.
struct FabricLink {
  enum class Kind : std::uint8_t { nvlink, nic, spine };

  Kind kind = Kind::nic;
  Bandwidth bandwidth;

  bool operator==(const FabricLink&) const = default;
};

struct Route {
  std::array<std::uint16_t, 6> hops{};  // indices into InstanceFabric::links, from the sender on
  std::uint16_t length = 0;
  Seconds latency;

  std::span<const std::uint16_t> links() const { return {hops.data(), length}; }
  bool operator==(const Route&) const = default;
};

/// Consecutive GPUs: of the platform, or of an instance.
struct GpuRange {
  int first = 0;
  int count = 0;

  int end() const { return first + count; }
  bool overlaps(GpuRange other) const { return first < other.end() && other.first < end(); }
};

/// The platform's GPUs that an instance has. They are consecutive, except that an instance wider
/// than a rack takes the same number from the start of each of its racks.
struct InstanceGpus {
  int first = 0;
  int count = 0;
  int run = count;   // consecutive GPUs
  int stride = run;  // from the start of one run to the start of the next

  /// The platform's number for the instance's GPU `index`.
  int operator[](int index) const {
    return first + (run == stride ? index : index / run * stride + index % run);
  }
  int end() const { return (*this)[count - 1] + 1; }
  bool overlaps(GpuRange other) const {
    for (int start = first; start < end(); start += stride) {
      if (other.overlaps({start, run})) return true;
    }
    return false;
  }
  bool operator==(const InstanceGpus&) const = default;
};

/// The hardware under one instance, as read from the platform. GPUs are numbered from 0 within the
/// instance, domain by domain. Instances with equal fabrics take equal time.
struct InstanceFabric {
  int gpus = 0;
  int gpus_per_domain = 0;  // of its own, in each NVLink domain that it uses
  std::vector<double>
      gpu_speed;  // 1 for a healthy GPU, 0.5 for one whose kernels take twice as long
  std::vector<FabricLink> links;
  std::vector<Route> rdma_routes;    // [from * gpus + to]
  std::vector<Route> nvlink_routes;  // [from * gpus_per_domain + to's position in the domain]

  /// Between GPUs that share a NIC, and from a GPU to itself, this is out of the NIC and back in.
  const Route& rdma(int from, int to) const { return rdma_routes[from * gpus + to]; }
  /// Within a domain only; empty from a GPU to itself.
  const Route& nvlink(int from, int to) const {
    return nvlink_routes[from * gpus_per_domain + to % gpus_per_domain];
  }

  /// By NVLink, if that joins the two.
  const Route& route(int from, int to) const {
    return from / gpus_per_domain == to / gpus_per_domain ? nvlink(from, to) : rdma(from, to);
  }
  /// Of some GPUs alone, which fill whole domains or an even part of one.
  InstanceFabric part(GpuRange range) const;
  bool operator==(const InstanceFabric&) const = default;
};

}  // namespace epsim
