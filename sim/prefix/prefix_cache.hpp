#pragma once

#include <array>
#include <limits>
#include <vector>

#include "core/prefetch.hpp"
#include "prefix/prefix_directory.hpp"

namespace epsim {

/// The most branches that one cache holds, whatever its capacity. They take 500 MB to simulate.
inline constexpr std::size_t max_cached_branches = 4'000'000;

/// A cache of prompts' KV in whole blocks. It forgets the least recently used block first, and a
/// prompt's end before its start, just as a list of blocks would. But each call costs as much as
/// the prompt has branches, however long they are.
///
/// A block belongs to the branch that has its last token. Whoever uses a block uses all those
/// before it, so a cache has each branch from its start, and along it the blocks only get older.
/// Blocks that were last used together are one *piece*, and pieces are what the LRU list orders.
class PrefixCache {
 public:
  struct Options {
    double capacity = std::numeric_limits<double>::infinity();  // in tokens
    std::uint32_t block = 1;
    bool has_snapshot_pool = false;  // snapshots are evicted apart from the KV
    std::size_t max_branches = max_cached_branches;
  };

  explicit PrefixCache(const Options& options);

  /// From now on. It must be empty.
  void list_in(Listing listing) { listing_ = listing; }

  /// How many of the leading tokens are here.
  std::uint32_t match(Prefix prefix) const { return leading(prefix, &Held::end); }
  /// Starts fetching what a use of the prefix will touch. In a large fleet nearly all of a cache's
  /// time is spent waiting for memory, and this lets the waits of several caches overlap.
  void prefetch(Prefix prefix) const {
    for (const Branch& branch : prefix.branches) {
      if (const auto entry = held_.find(branch.id); entry != held_.end())
        prefetch_memory(&pieces_[entry->second.kv]);
    }
  }
  /// Adds or refreshes the blocks. `unnamed` tokens follow them that no prompt will ask for, such
  /// as an answer that is not continued: those only take room until they are evicted.
  void insert(Prefix prefix, double unnamed = 0);
  /// Makes those that are here the last to be evicted, and returns how many tokens they have.
  std::uint32_t refresh(Prefix prefix);
  /// Saves the simulator's memory, for a branch that nothing will ask for again. Its tokens keep
  /// their room and their age, so that no later hit changes.
  void retire(std::uint64_t branch);
  /// Forgets all that is not pinned.
  void clear();

  // Running requests pin their blocks. Those cannot be evicted, and are charged to the requests
  // instead of this cache's capacity.

  /// Pins the blocks beyond the first `pinned` tokens, and adds any that are missing.
  void pin(Prefix prefix, std::uint32_t pinned = 0) { use(prefix, pinned, 1); }
  void unpin(Prefix prefix, double unnamed = 0);
  std::uint32_t match_pinned(Prefix prefix) const { return leading(prefix, &Held::pinned_end); }
  /// The tokens that requests save by sharing blocks: one with n pins saves n - 1 copies.
  double shared_tokens() const { return shared_tokens_; }
  /// Forgets blocks until those that are not pinned have at most `tokens`.
  void shrink_to(double tokens) {
    if (tokens_[kv_list] > tokens && tokens_[kv_list] > 0) evict(kv_list, tokens);
  }

  // A snapshot is the windows and states with which a model can go on from some token. Sizes are
  // given in the tokens of KV that would take as much memory.

  /// Adds or refreshes those from `from` tokens to the end of the prefix, as far as its KV is here.
  /// They take `size` at the end, and `size_per_token` more for each token before it.
  void add_snapshots(Prefix prefix, std::uint32_t from, double size, double size_per_token = 0);
  void add_unnamed_snapshots(double size) { add_dead(snapshot_list_, size); }
  /// The longest part of the prefix that has a snapshot at its end.
  std::uint32_t last_snapshot(Prefix prefix) const;
  /// As `shrink_to`, with a pool of snapshots.
  void shrink_snapshots_to(double tokens) { evict(snapshot_list_, tokens); }

  /// Whether `max_branches` made it forget what its capacity had room for.
  bool overflowed() const { return overflowed_; }

 private:
  using Index = std::uint32_t;
  /// The first two pieces are the heads of circular LRU lists. So 0 can also end a chain.
  static constexpr Index kv_list = 0;

  struct Piece {
    std::uint64_t branch = 0;
    std::uint32_t from = 0;
    std::uint32_t to = 0;
    Index next = 0;  // in its branch's chain, or among the free ones
    Index older = 0;
    Index newer = 0;
    std::uint32_t pins = 0;  // with any, it is in no list
    /// Tokens that nothing can hit, and that are next before it in its list. Kept as a sum, they
    /// need no pieces. A head has those that are newer than every piece.
    double dead = 0;
    double snapshot_size = 0;  // 0 for KV
  };

  /// What the cache has of a branch.
  struct Held {
    std::uint32_t end = 0;
    std::uint32_t pinned_end = 0;
    Index kv = 0;         // a chain from its start to `end`
    Index snapshots = 0;  // a chain from the furthest back
  };

  std::uint32_t in_blocks(std::uint32_t tokens) const {
    return block_ == 1 ? tokens : tokens - tokens % block_;
  }
  std::uint32_t leading(Prefix prefix, std::uint32_t Held::*end) const;
  void use(Prefix prefix, std::uint32_t from, int pins);
  void use_branch(std::uint64_t branch, std::uint32_t start, std::uint32_t from, std::uint32_t to,
                  int pins);
  void evict(Index list, double tokens);
  void evict_from(Index oldest, double tokens);
  void erase(std::uint64_t branch);
  void add_dead(Index list, double tokens);
  void reserve_pieces(std::size_t count);
  Index make(const Piece& piece);
  void free(Index at);
  void unlink(Index at);
  void link_newest(Index list, Index at);

  double capacity_;
  std::uint32_t block_;
  Index snapshot_list_;
  std::array<double, 2> tokens_{};  // in each list
  double shared_tokens_ = 0;
  tsl::robin_map<std::uint64_t, Held, BranchHash> held_;
  std::vector<Piece> pieces_;
  Index free_ = 0;
  Listing listing_;
  std::size_t max_branches_;
  bool overflowed_ = false;
};

}  // namespace epsim
