#pragma once

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace epsim::testing {

using Arguments = std::vector<std::string>;

inline Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// A scenario that runs in a few hundredths of a second.
inline constexpr const char* small_scenario = R"(
workload:
  synthetic: {rate: 20, duration: 5s, input: {mean: 1000, cv: 1}, output: {mean: 50, cv: 1}}
prefill: {ep: 16}
decode: {ep: 16}
)";

/// Kept points by name, with the times at which they were written.
inline std::map<Path, std::filesystem::file_time_type> kept_points(const Path& folder) {
  std::map<Path, std::filesystem::file_time_type> files;
  std::error_code none_yet;
  for (const auto& entry : std::filesystem::directory_iterator(folder / "points", none_yet)) {
    if (entry.path().extension() == ".json") files[entry.path()] = entry.last_write_time();
  }
  return files;
}

}  // namespace epsim::testing
