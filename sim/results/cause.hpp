#pragma once

#include <array>
#include <cstdint>

#include "metrics/pool_role.hpp"

namespace epsim {

/// Why a run missed its SLO.
enum class Cause : std::uint8_t {
  none,
  prefill_capacity,
  prompt_length,
  cache_load,
  kv_transfer,
  decode_memory,
  decode_speed,
  stalls,
  request_length,
  admission,
  failures,
  overload,
  impossible,  // a fleet that a plan tried could not be built
};

constexpr const char* cause_name(Cause cause) {
  return std::array{"none",           "prefill_capacity", "prompt_length", "cache_load",
                    "kv_transfer",    "decode_memory",    "decode_speed",  "stalls",
                    "request_length", "admission",        "failures",      "overload",
                    "impossible"}[static_cast<int>(cause)];
}

constexpr bool lies_in_prefill(Cause cause) {
  return cause == Cause::prefill_capacity || cause == Cause::prompt_length ||
         cause == Cause::cache_load;
}

constexpr bool lies_in_decode(Cause cause) {
  return cause == Cause::decode_memory || cause == Cause::decode_speed || cause == Cause::stalls;
}

/// Whether more instances in a pool of this role would leave the cause as it is.
constexpr bool is_beyond(Cause cause, Role pool) {
  return (lies_in_prefill(cause) && !prefills(pool)) || (lies_in_decode(cause) && !decodes(pool));
}

}  // namespace epsim
