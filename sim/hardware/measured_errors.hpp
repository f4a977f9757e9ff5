#pragma once

// How far a profile's simulations lay from measured runs that it was not fitted to.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.hpp"

namespace epsim {

/// The factors between which measured over simulated fell in `range_share` of some runs.
struct ErrorRange {
  double low = 1;
  double high = 1;

  bool holds(double factor) const { return low <= factor && factor <= high; }
  bool operator==(const ErrorRange&) const = default;
};
inline constexpr double range_share = 0.8;

/// Runs whose errors are alike. A run is of the last kind that fits it.
enum class RunKind { closed_loop, open_loop, disaggregated, untimed_gpu, saturated };
inline constexpr std::array run_kind_names{"closed_loop", "open_loop", "disaggregated",
                                           "untimed_gpu", "saturated"};

struct KindErrors {
  int runs = 0;
  ErrorRange tpot_range;
  ErrorRange ttft_range;
  double tpot_error = 0;  // medians of the relative errors' sizes
  double ttft_error = 0;

  bool operator==(const KindErrors&) const = default;
};

struct MeasuredErrors {
  std::vector<std::string> had;  // the traits of those runs; see results/run_traits.hpp
  std::array<std::optional<KindErrors>, run_kind_names.size()> kinds;

  const std::optional<KindErrors>& of(RunKind kind) const {
    return kinds[static_cast<std::size_t>(kind)];
  }
  bool operator==(const MeasuredErrors&) const = default;
};

void declare(Settings& settings, KindErrors& errors);
void declare(Settings& settings, MeasuredErrors& errors);

}  // namespace epsim
