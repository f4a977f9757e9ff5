#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cache/kv_store.hpp"

namespace epsim {

/// A request's hash ids, and what it has of the prefix cache.
struct RequestPrefix {
  std::uint16_t block_tokens = 0;
  std::size_t prompt_blocks = 0;
  std::vector<std::uint64_t> ids;  // the prompt's, and then any of its answer
  bool is_later_sample = false;

  CacheLoad found;               // where the hit that it counts on is
  bool is_counted = false;       // its hit is final in the hit rates, and can no longer grow
  std::optional<int> port;       // of the colocated instance that has it
  BlockIndex* holder = nullptr;  // the rank whose GPU memory has its first `held` blocks
  std::size_t held = 0;

  std::span<const std::uint64_t> prompt() const { return std::span(ids).first(prompt_blocks); }

  /// Pins at least its first `blocks` on `rank`, and gives up those on any other.
  void hold(BlockIndex& rank, std::size_t blocks) {
    if (holder != &rank) release();
    holder = &rank;
    if (blocks <= held) return;
    rank.pin(std::span(ids).subspan(held, blocks - held), block_tokens);
    held = blocks;
  }

  void release() {
    if (holder != nullptr) holder->unpin(std::span(ids).first(held));
    holder = nullptr;
    held = 0;
  }
};

}  // namespace epsim
