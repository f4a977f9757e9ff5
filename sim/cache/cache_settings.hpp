#pragma once

#include <optional>
#include "config/settings.hpp"
#include "core/units.hpp"

namespace epsim {

struct HostTierSettings {
  std::optional<Bytes> capacity;
  Bandwidth bandwidth = 200 * gigabyte_per_s;  // assumed: 25 GB/s over each of eight PCIe links
};

/// The rates are from the README of deepseek-ai/3FS.
struct DiskTierSettings {
  std::optional<Bytes> capacity;
  Bandwidth node_bandwidth = rate_of(40 * gibibyte, second);     // published
  Bandwidth bandwidth = rate_of(6.6 * 1024 * gibibyte, second);  // published
  Seconds latency = millisecond;                                 // assumed
  Seconds write_timeout = 5 * minute;                            // assumed
};

struct CacheSettings {
  bool enabled = true;
  std::optional<bool> gpu;
  HostTierSettings host;
  DiskTierSettings disk;

  Bytes host_in_use() const { return enabled ? host.capacity.value_or(Bytes{}) : Bytes{}; }
  Bytes disk_in_use() const { return enabled ? disk.capacity.value_or(Bytes{}) : Bytes{}; }
};

void declare(Settings& s, HostTierSettings& host);
void declare(Settings& s, DiskTierSettings& disk);
void declare(Settings& s, CacheSettings& cache);

}  // namespace epsim
