#pragma once

#include <array>
#include <cstdint>

#include "core/units.hpp"
#include "metrics/pool_set.hpp"

namespace epsim {

enum class Outcome : std::uint8_t {
  completed,
  too_long,     // rejected: beyond the context limit or a GPU's memory
  turned_away,  // rejected: by a queue limit or admission control
  timed_out,    // failed: waited too long for its first token
  lost,         // failed: its instance went down, and no retry was left
  unfinished,   // still in the system when the run ended
};
inline constexpr std::array outcome_names = {"completed", "too_long", "turned_away",
                                             "timed_out", "lost",     "unfinished"};

/// The stages of a request in order. All but the last make up its TTFT. If a request starts again
/// before its first token, the lost attempts count as `queue`.
enum class RequestStage : std::uint8_t {
  cache_load,
  queue,
  prefill,
  transfer,
  decode_wait,
  decode
};
inline constexpr std::array request_stage_names = {"cache_load", "queue",       "prefill",
                                                   "transfer",   "decode_wait", "decode"};

template <class T>
using PerStage = std::array<T, request_stage_names.size()>;

struct TokenCounts {
  std::uint64_t input = 0;  // includes the hits
  std::uint64_t cache_hit = 0;
  std::uint64_t output = 0;

  TokenCounts& operator+=(const TokenCounts& other) {
    input += other.input;
    cache_hit += other.cache_hit;
    output += other.output;
    return *this;
  }
};

/// A request as it leaves the system.
struct RequestRecord {
  Outcome outcome = Outcome::completed;
  bool has_stalled = false;  // a gap between its tokens was over the SLO's limit
  std::uint16_t traffic_class = 0;
  PoolId pool = 0;         // that took its prompt
  PoolId decode_pool = 0;  // the same, unless it was handed over
  TokenCounts tokens;
  Seconds arrival;
  Seconds ttft;  // these three hold for completed requests only
  Seconds e2e;
  PerStage<Seconds> stages;  // `decode_wait` is for decode memory, and then for the next step

  Seconds stage(RequestStage which) const { return stages[static_cast<std::size_t>(which)]; }
  /// The time of each token after the first; 0 if there is none.
  Seconds tpot() const {
    const auto later_tokens = static_cast<std::int64_t>(tokens.output) - 1;
    return later_tokens > 0 ? stage(RequestStage::decode) / static_cast<double>(later_tokens)
                            : Seconds{};
  }
};

}  // namespace epsim
