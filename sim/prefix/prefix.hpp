#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/random.hpp"

namespace epsim {

/// All prompts together form a tree, in which two share a path for as long as their tokens agree.
/// A branch is one line of that tree, such as a system prompt or a conversation. It always begins
/// at the same token of the same parent, and each prompt follows it as far as its own `end`.
///
/// So a prompt of any length is a few branches, and no cache or router looks at its blocks.
struct Branch {
  std::uint64_t id = 0;
  std::uint32_t end = 0;  // in tokens, from the start of the prompt

  bool operator==(const Branch&) const = default;
};

/// The first `tokens` of a path through the tree, which has at least that many.
struct Prefix {
  std::span<const Branch> branches;
  std::uint32_t tokens = 0;

  static Prefix of(std::span<const Branch> path) {
    return {path, path.empty() ? 0 : path.back().end};
  }
  Prefix first(std::uint32_t most) const { return {branches, std::min(tokens, most)}; }
  /// How many of `branches` it reaches into.
  std::size_t depth() const {
    std::size_t depth = branches.size();
    while (depth > 0 && start_of(depth - 1) >= tokens) --depth;
    return depth;
  }
  std::uint32_t start_of(std::size_t branch) const {
    return branch == 0 ? 0 : branches[branch - 1].end;
  }
  std::uint32_t end_of(std::size_t branch) const { return std::min(branches[branch].end, tokens); }
  /// A number that only equal prefixes share.
  std::uint64_t name() const {
    return tokens == 0 ? 0 : mix_bits(branches[depth() - 1].id) + tokens;
  }
};

/// Branches that are numbered in a row.
struct BranchRange {
  std::uint64_t first = 0;
  std::uint32_t count = 0;
};

/// For tables of branches, whose ids are often consecutive.
struct BranchHash {
  std::size_t operator()(std::uint64_t id) const { return id * 0x9E3779B97F4A7C15 >> 32; }
};

}  // namespace epsim
