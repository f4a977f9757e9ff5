#pragma once

#include "workload/workload.hpp"

namespace epsim {

/// Requests in a batch: enough to hide a virtual call, and few enough to stay in the CPU's cache.
inline constexpr std::size_t batch_requests = 256;
/// Branches after which a batch ends early.
inline constexpr std::size_t batch_branches = 1 << 16;

inline constexpr double max_workload_requests = 1e11;

/// What a source takes from the scenario around it.
struct Opening {
  std::string key;  // the path of its settings, such as workload.mix.0, for messages
  std::uint64_t seed = 1;
  std::optional<Seconds> duration;
  std::optional<int> concurrency;
  bool is_mixed = false;
};

/// The settings' window as offsets in traffic that starts at the clock time `start`.
std::pair<Seconds, Seconds> window_offsets(const SourceSettings& settings, Seconds start,
                                           const Opening& opening);
Seconds time_of_day(Seconds time);

}  // namespace epsim
