#pragma once

#include "prefix/prefix_cache.hpp"
#include "step/instance_design.hpp"
#include "workload/request.hpp"

namespace epsim {

/// How much of a cached prefix an engine can use, and what it stores to that end.
///
/// It uses whole blocks, and computes at least the last token, which gives the first of the output.
/// A model with windows or recurrent states can go on only from a token at which those were stored
/// too: from a snapshot.
class HitRules {
 public:
  HitRules() = default;
  explicit HitRules(const InstanceDesign& design);

  std::uint32_t block() const { return block_; }
  std::uint32_t in_blocks(std::uint32_t tokens) const {
    return block_ == 1 ? tokens : tokens - tokens % block_;
  }
  bool needs_snapshots() const { return snapshot_tokens_ > 0; }

  /// The most that a prompt of `input` tokens can hit, if the KV of its first `matched` is cached.
  std::uint32_t most(std::uint32_t matched, std::uint32_t input) const {
    return std::max(in_blocks(std::min(matched, input - 1)), recomputed_) - recomputed_;
  }
  /// What it does hit, with the snapshots that any of `caches` has. Those may be null.
  std::uint32_t hit(const Request& request, std::uint32_t matched,
                    std::initializer_list<const PrefixCache*> caches) const {
    const std::uint32_t limit = most(matched, request.input_tokens);
    return needs_snapshots() ? last_snapshot(request.prompt().first(limit), caches) : limit;
  }

  /// Stores the snapshots of a request that has gone on from its first `from` tokens to `to`, and
  /// whose KV is in the cache. It had found the KV of its first `matched`.
  void take_snapshots(PrefixCache& cache, const Request& request, std::uint32_t from,
                      std::uint32_t to, std::uint32_t matched) const;
  /// Makes the snapshot that a request has hit the last to be evicted.
  void use_snapshot(PrefixCache& cache, const Request& request, std::uint32_t hit) const {
    if (needs_snapshots() && hit > 0) add(cache, request.prompt(), hit);
  }

  /// Stores all that a request which was served before the run has left.
  void store_served(PrefixCache& cache, const Request& request) const;

  bool operator==(const HitRules&) const = default;

 private:
  static std::uint32_t last_snapshot(Prefix prefix,
                                     std::initializer_list<const PrefixCache*> caches);
  void add(PrefixCache& cache, Prefix prefix, std::uint32_t at) const {
    cache.add_snapshots(prefix.first(at), at, snapshot_tokens_);
  }

  std::uint32_t block_ = 1;
  std::uint32_t recomputed_ = 0;  // tokens at the end of a match
  // Sizes, in tokens of KV
  double snapshot_tokens_ = 0;
  double window_per_token_ = 0;
  SnapshotRules where_;
};

}  // namespace epsim
