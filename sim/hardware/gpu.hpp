#pragma once

#include <string>

#include <optional>
#include "config/settings.hpp"
#include "core/units.hpp"

namespace epsim {

enum class Vendor { nvidia, amd };

/// A GPU and the node around it, as on their data sheets. How much of these rates a kernel
/// achieves belongs to the software profile.
struct Gpu {
  std::string name;
  int sms = 0;
  FlopRate fp8;
  FlopRate bf16;
  std::optional<FlopRate> fp4;
  int tile_rows = 64;
  Bytes memory;
  Bandwidth memory_bandwidth;
  Bandwidth nvlink_bandwidth;
  int gpus_per_node = 8;
  int nics_per_node = 8;
  Bandwidth nic_bandwidth = 50 * gigabyte_per_s;
  std::optional<Dollars> rent;  // for an hour
  int nvlink_domain = 8;        // GPUs that reach each other by NVLink: a node, or a rack of nodes
  Vendor vendor = Vendor::nvidia;
  Bytes driver_memory;  // the part of `memory` that CUDA does not report

  /// Or later. The engines pick other kernels there, and so other defaults.
  bool is_blackwell() const { return vendor == Vendor::nvidia && fp4; }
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
