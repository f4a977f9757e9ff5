#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/settings.hpp"
#include "core/units.hpp"

namespace epsim {

enum class Vendor { nvidia, amd };

/// NVIDIA's families of GPU that run the same kernels. Blackwell's graphics chips lack the tensor
/// memory of its data-centre ones, and so run kernels like Ada's.
enum class Generation { ampere, ada, hopper, blackwell, blackwell_rtx };

/// A link inside a node that is not one GPU's own port.
struct InnerLink {
  int number = 0;  // within the node
  Bandwidth bandwidth;
};

/// A GPU and the node around it, as on their data sheets. How much of these rates a kernel
/// achieves belongs to the software profile.
struct Gpu {
  std::string name;
  int sms = 0;
  std::optional<FlopRate> fp8;
  FlopRate bf16;
  std::optional<FlopRate> fp4;
  std::optional<FlopRate> int8;
  int tile_rows = 64;
  Bytes memory;
  Bandwidth memory_bandwidth;
  std::optional<Bandwidth> nvlink_bandwidth;
  bool is_mesh = false;
  // Without NVLink:
  std::optional<Bandwidth> pcie_bandwidth;
  int pcie_switch_gpus = 2;
  std::optional<Bandwidth> pcie_host_bandwidth;
  int gpus_per_node = 8;
  int nics_per_node = 8;
  Bandwidth nic_bandwidth = 50 * gigabyte_per_s;
  std::optional<Dollars> rent;  // for an hour
  int nvlink_domain = 8;        // GPUs that reach each other without NICs: a node, or a rack
  Vendor vendor = Vendor::nvidia;
  Bytes driver_memory;  // the part of `memory` that CUDA does not report
  std::optional<Generation> stated_generation;
  std::optional<Watts> power;    // with its share of the server, the network and the building
  bool is_power_limited = true;  // when its tensor cores are kept busy

  /// If none is stated, the one that its number formats and links suggest.
  Generation generation() const;
  /// Or later. The engines pick other kernels there, and so other defaults.
  bool is_blackwell() const {
    return vendor == Vendor::nvidia && generation() == Generation::blackwell;
  }
  /// Of one direction of the port by which it reaches the other GPUs of its domain.
  Bandwidth port_bandwidth() const {
    return nvlink_bandwidth.value_or(pcie_bandwidth.value_or(Bandwidth{}));
  }
  const char* port_name() const { return nvlink_bandwidth ? "NVLink" : "PCIe"; }
  /// What lies between the ports of two GPUs, given by their numbers in their domain, in order.
  std::vector<InnerLink> inner_links(int from, int to) const;
  /// What a transfer between those two gets when it is alone.
  Bandwidth bandwidth_between(int from, int to) const;
  /// What each of a domain's first `gpus` can send when they all send equally to one another.
  Bandwidth bandwidth_among(int gpus) const;
  /// NaN if its data sheet does not say.
  Watts power_or_nan() const {
    return power.value_or(Watts{std::numeric_limits<double>::quiet_NaN()});
  }
  bool has_racks() const { return nvlink_domain > gpus_per_node; }
  bool operator==(const Gpu&) const = default;
};

/// What a link or a memory may carry.
Value<Bandwidth> bandwidth_value();
Value<Vendor> vendor_value();

void declare(Settings& settings, Gpu& gpu);

inline constexpr const char* gpu_folder = "platforms/gpus";

Gpu read_gpu(const Node& data_sheet);
Gpu load_gpu(const Path& data_sheet);

}  // namespace epsim
