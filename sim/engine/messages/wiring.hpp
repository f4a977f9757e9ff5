#pragma once

#include <string>
#include <vector>

#include "engine/messages/flows.hpp"
#include "engine/simgrid/platform.hpp"

namespace epsim {

/// An instance's GPUs, in its own order.
struct InstancePorts {
  InstancePorts(const Platform& platform, InstanceGpus of_instance);

  std::vector<GpuPort> gpus;
};

/// The SimGrid links behind an InstanceFabric's link numbers.
class Wiring {
 public:
  /// `fabric` is of the instance's GPUs from `first_gpu` on.
  Wiring(const InstancePorts& ports, const InstanceFabric& fabric, int first_gpu = 0);

  const GpuPort& port(int gpu) const { return ports_[gpu]; }
  PlatformLink link(int number) const { return links_[number]; }
  /// Such as "NIC of GPU 5, out", with the instance's own numbers.
  const std::string& name(int number) const { return names_[number]; }

  /// Gives the links the bandwidths that they had when `fabric` was read.
  void restore(const InstanceFabric& fabric) const;

 private:
  void connect(int number, PlatformLink link, std::string name);

  std::vector<GpuPort> ports_;
  std::vector<PlatformLink> links_;
  std::vector<std::string> names_;
};

}  // namespace epsim
