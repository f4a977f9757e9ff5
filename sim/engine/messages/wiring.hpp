#pragma once

#include <string>
#include <vector>

#include "engine/messages/flows.hpp"
#include "engine/platform.hpp"

namespace epsim {

/// The platform's numbers for a unit's GPUs and their NICs.
struct UnitPorts {
  UnitPorts(const Platform& platform, NodeRange nodes);

  int first_gpu;
  std::vector<int> nics;  // by the unit's GPU
};

/// The SimGrid links behind a UnitFabric's link numbers.
class Wiring {
 public:
  Wiring(const UnitPorts& ports, const UnitFabric& fabric);

  int first_gpu() const { return first_gpu_; }
  PlatformLink link(int number) const { return links_[number]; }
  /// Such as "NIC of GPU 5, out", with the unit's own numbers.
  const std::string& name(int number) const { return names_[number]; }

  /// Gives the links the bandwidths that they had when `fabric` was read.
  void restore(const UnitFabric& fabric) const;

 private:
  void connect(int number, PlatformLink link, std::string name);

  int first_gpu_;
  std::vector<PlatformLink> links_;
  std::vector<std::string> names_;
};

}  // namespace epsim
