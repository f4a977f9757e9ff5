#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "hardware/gpu.hpp"

namespace epsim {

/// One timed kernel, in the columns of docs/calibration.md#your-own-kernels. No cell is empty.
struct TimingRow {
  Location where;
  std::map<std::string, std::string> cells;
};

struct Timings {
  std::map<std::string, std::vector<TimingRow>> by_gpu;  // under its name
  std::map<std::string, int> left_out;                   // rows, by the reason
};

inline constexpr std::size_t max_measurements = 20'000;

/// Reads CSV files, and folders of them, in epsim's layout or as AIConfigurator's collector has
/// them.
Timings read_timings(const std::vector<std::string>& paths, const std::vector<Gpu>& gpus);

}  // namespace epsim
