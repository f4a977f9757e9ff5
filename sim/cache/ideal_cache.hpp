#pragma once

#include <cstdint>
#include <limits>

#include "cache/block_index.hpp"

namespace epsim {

class TraceFile;

/// The hits of an unbounded cache that holds each prompt from the moment it arrives.
class IdealCache {
 public:
  std::uint32_t hit_tokens(const Request& request) {
    if (request.blocks.empty()) return request.stated_hit_tokens;
    const std::size_t matched =
        std::max(seen_.match(request.blocks), earlier_blocks(request).size());
    seen_.insert(request.blocks, request.block_tokens);
    return cached_tokens(request, matched);
  }

  /// If so, the hits are a lower bound.
  bool overflowed() const { return seen_.overflowed(); }

 private:
  BlockIndex seen_{std::numeric_limits<double>::infinity()};
};

struct IdealHits {
  std::uint64_t tokens = 0;
  bool is_lower_bound = false;
};

IdealHits ideal_hits(const TraceFile& file);

}  // namespace epsim
