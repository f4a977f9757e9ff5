#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "workload/request.hpp"

namespace epsim {

/// The most blocks that one index holds, whatever its capacity. They take 256 MiB to simulate.
inline constexpr std::size_t max_indexed_blocks = 1 << 23;

/// A set of prompt blocks that forgets the least recently used beyond a capacity in tokens.
class BlockIndex {
 public:
  explicit BlockIndex(double capacity_tokens, std::size_t max_blocks = max_indexed_blocks)
      : capacity_tokens_(capacity_tokens), max_blocks_(max_blocks) {}

  bool contains(std::uint64_t id) const { return find(id) != 0; }
  /// How many of the leading `blocks` are here.
  std::size_t match(std::span<const std::uint64_t> blocks) const;
  /// Adds or refreshes a prompt's blocks. Its end will be forgotten before its start.
  void insert(std::span<const std::uint64_t> blocks, std::uint32_t block_tokens);
  /// As `insert`, for the blocks that are here already.
  void refresh(std::span<const std::uint64_t> blocks);

  /// For a block that is not pinned.
  void erase(std::uint64_t id);

  // In GPU memory, running requests pin their blocks. A pinned block cannot be evicted, and is
  // charged to its requests' KV memory instead of this index's capacity.

  /// Pins the blocks, first adding any that are missing.
  void pin(std::span<const std::uint64_t> blocks, std::uint32_t block_tokens);
  void unpin(std::span<const std::uint64_t> blocks);
  /// How many of the leading `blocks` are pinned.
  std::size_t match_pinned(std::span<const std::uint64_t> blocks) const;
  /// The KV tokens saved because requests share blocks: a block with n pins saves n - 1 copies.
  double shared_tokens() const { return shared_tokens_; }
  /// Forgets blocks until those that are not pinned have at most `tokens`.
  void shrink_to(double tokens) {
    while (tokens_ > 0 && tokens_ > tokens) forget(entries_[0].newer);
  }

  /// Whether `max_blocks` made it forget a block that its capacity had room for.
  bool overflowed() const { return overflowed_; }

 private:
  static constexpr std::uint32_t pinned = ~std::uint32_t{0};

  /// Each entry is in two linked lists: its hash bucket's chain, and a circular LRU list. Entry 0
  /// is the sentinel of both, so its `newer` is the oldest block and its `older` the newest. A
  /// pinned entry leaves the LRU list: its `newer` is then `pinned`, and its `older` counts its
  /// pins.
  struct Entry {
    std::uint64_t id = 0;
    std::uint32_t older = 0;
    std::uint32_t newer = 0;
    std::uint32_t chained = 0;  // the next in its bucket, or among the free entries
    std::uint32_t tokens = 0;
  };

  std::size_t bucket_of(std::uint64_t id) const;
  std::uint32_t find(std::uint64_t id) const;
  bool refresh_one(std::uint64_t id);
  void add(std::uint64_t id, std::uint32_t tokens);
  void forget(std::uint32_t at);
  void unlink(std::uint32_t at);
  void link_newest(std::uint32_t at);
  void grow_buckets();

  double capacity_tokens_;
  std::size_t max_blocks_;
  double tokens_ = 0;  // of the blocks that are not pinned
  double shared_tokens_ = 0;
  std::size_t blocks_ = 0;
  std::uint32_t free_ = 0;
  bool overflowed_ = false;
  std::vector<Entry> entries_{1};
  std::vector<std::uint32_t> buckets_{0};
};

/// The tokens that a request's first `blocks` save it. The block with its last token is always
/// computed, since that gives the first token of the output.
inline std::uint32_t cached_tokens(const Request& request, std::size_t blocks) {
  const auto tokens = static_cast<std::uint32_t>(blocks) * request.block_tokens;
  return tokens < request.input_tokens ? tokens : tokens - request.block_tokens;
}

/// The leading blocks of a request that were already cached before the run began.
inline std::span<const std::uint64_t> earlier_blocks(const Request& request) {
  if (request.blocks.empty()) return {};  // and then it has no block size
  return request.blocks.first(std::min<std::size_t>(
      request.stated_hit_tokens / request.block_tokens, request.blocks.size()));
}

}  // namespace epsim
