#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>

#include "cache/kv_store.hpp"

namespace epsim {

/// A request's branches, and what it has of the prefix cache.
struct RequestPrefix {
  boost::container::small_vector<Branch, 2> branches;
  std::uint16_t block_tokens = 0;
  bool is_later_sample = false;
  bool is_last_turn = false;

  bool is_counted = false;  // its hit is final in the hit rates, and can no longer grow
  CacheLoad found;          // where the hit that it counts on is
  std::optional<int> port;  // of the colocated instance that has it

  // In the GPU memory of a rank
  PrefixCache* holder = nullptr;
  const HitRules* rules = nullptr;  // of the holder
  std::uint32_t pinned = 0;
  std::uint32_t computed = 0;  // tokens that have KV there, with a name or without

  Prefix named() const { return Prefix::of({branches.data(), branches.size()}); }

  /// Pins at least its first `tokens` on `rank`, and gives up those on any other.
  void hold(PrefixCache& rank, const HitRules& its_rules, std::uint32_t tokens) {
    if (holder != &rank) release();
    holder = &rank;
    rules = &its_rules;
    if (tokens <= pinned) return;
    rank.pin(named().first(tokens), pinned);
    pinned = tokens;
  }

  /// The request, whose prompt or answer it is, now has the KV of `tokens` on its holder.
  void advance(const Request& request, std::uint32_t tokens) {
    const Prefix whole = tokens > request.input_tokens ? named() : request.prompt();
    hold(*holder, *rules, std::min(whole.tokens, tokens));
    rules->take_snapshots(*holder, request, computed, tokens, found.matched);
    computed = std::max(computed, tokens);
  }

  void release() {
    if (holder != nullptr) {
      holder->unpin(named().first(pinned),
                    rules->in_blocks(std::max(computed, pinned)) - rules->in_blocks(pinned));
    }
    holder = nullptr;
    pinned = computed = 0;
  }
};

}  // namespace epsim
