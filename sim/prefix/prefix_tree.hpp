#pragma once

#include <tsl/robin_map.h>

#include <vector>

#include "prefix/prefix.hpp"

namespace epsim {

/// Turns the lists of hash ids that traces record into branches. A prompt that goes on from the end
/// of a branch makes it longer, and one that leaves it sooner begins another.
class PrefixTree {
 public:
  /// The end of a prefix. Without blocks, it is the root.
  struct Place {
    std::uint32_t branch = 0;
    std::uint32_t blocks = 0;
  };

  /// The place that `ids` lead to from `from`. Prompts of different `kind`s share nothing.
  Place add(std::span<const std::uint64_t> ids, Place from, std::uint16_t kind = 0);
  /// Frees the ids, which only `add` needs.
  void finish();

  /// Sets `path` to the branches that lead to `place`, which are numbered from 0.
  void path_to(Place place, std::uint32_t block_tokens, std::vector<Branch>& path) const;
  /// Where a branch leaves its parent.
  Place fork_of(std::uint32_t branch) const { return forks_[branch]; }
  /// The place after the first `blocks` of those that lead to `place`.
  Place back_to(Place place, std::uint32_t blocks) const;

  std::uint32_t branches() const { return static_cast<std::uint32_t>(forks_.size()); }
  /// Those that are the end of a distinct prefix.
  std::uint64_t blocks() const { return blocks_; }

 private:
  std::vector<Place> forks_;
  /// Each branch's ids, folded to 32 bits. Two prompts that part are then taken to share one more
  /// block once in four billion times.
  std::vector<std::vector<std::uint32_t>> ids_;
  tsl::robin_map<std::uint64_t, std::uint32_t, BranchHash> children_;  // by a fork and a first id
  std::uint64_t blocks_ = 0;
};

}  // namespace epsim
