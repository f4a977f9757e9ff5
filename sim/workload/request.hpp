#pragma once

#include <cstdint>
#include <span>

#include "core/units.hpp"

namespace epsim {

/// A request as the service receives it.
struct Request {
  Seconds arrival;  // from the start of the run
  std::uint32_t input_tokens = 0;
  std::uint32_t output_tokens = 0;
  std::uint32_t stated_hit_tokens = 0;  // for traffic without hash ids; below input_tokens
  std::uint16_t traffic_class = 0;
  std::uint16_t block_tokens = 0;
  /// One id per whole block of the prompt. An id stands for the entire prefix up to its block.
  std::span<const std::uint64_t> blocks;
};

/// Requests in order of arrival, made or read as they are needed.
class RequestSource {
 public:
  virtual ~RequestSource() = default;

  /// The next few requests, or none at the end. They and their blocks last until the next call.
  virtual std::span<const Request> next_batch() = 0;
};

}  // namespace epsim
