#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <algorithm>
#include "scenario/scenario.hpp"

namespace epsim {

/// The part of much traffic on which layouts are compared: its busiest few minutes, or a share of
/// its clients all the time.
struct TrafficExcerpt {
  Seconds from;
  Seconds length;
  std::uint64_t requests = 0;
  double clients = 1;
};

/// Assumed: from this many computed tokens on, a prompt is worth splitting or keeping apart.
inline constexpr std::uint32_t long_prompt_tokens = 32'768;

/// What a scenario's traffic asks of a fleet, from one pass over it.
struct Demand {
  struct Sample {
    std::uint32_t cached = 0;  // the hits of an unbounded prefix cache
    std::uint32_t computed = 0;
    std::uint32_t output = 0;
  };

  struct Minute {
    std::uint64_t requests = 0;
    double computed = 0;
    double output = 0;
  };

  std::uint64_t requests = 0;  // 0 for a closed loop, where the fleet decides
  bool is_closed_loop = false;
  Seconds span;
  double input_tokens = 0;
  double output_tokens = 0;
  double computed_tokens = 0;
  double longest_prompt = 0;
  bool has_long_prompts = false;  // and they are a good part of the work
  bool has_sessions = false;
  bool reuses_prefixes = false;           // and its hits depend on the fleet
  double live_tokens = 0;                 // the contexts of the sessions that will come back
  std::vector<Minute> minutes;            // none for a closed loop
  double peak_computed_per_s = 0;         // over a stretch as long as the TTFT limit
  double peak_output_per_s = 0;           // over a minute
  double kv_length = 1;                   // the mean context length over all output tokens
  std::vector<Sample> samples;            // evenly spread
  std::optional<TrafficExcerpt> excerpt;  // if that is much shorter, and can stand for the whole

  /// Whether one run of it takes seconds, so that a plan must make do with a few.
  bool is_heavy() const { return requests > 2'000'000 || (excerpt && excerpt->clients < 1); }
};

Demand measure_demand(const Scenario& scenario);

/// The sample that has the share `share` of them below it in `size`.
template <class Size>
Demand::Sample quantile_by(std::vector<Demand::Sample> samples, double share, const Size& size) {
  const auto rank = static_cast<std::ptrdiff_t>(share * static_cast<double>(samples.size() - 1));
  std::ranges::nth_element(samples, samples.begin() + rank, {}, size);
  return samples[rank];
}

}  // namespace epsim
