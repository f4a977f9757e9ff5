#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <map>
#include <vector>

namespace epsim::testing {

/// A prefix cache as an engine keeps it: a list of blocks in order of use. It is slow and plain, so
/// that the real one can be compared with it.
class BlockCache {
 public:
  /// A prompt as a trace records it.
  struct Prompt {
    std::vector<std::uint64_t> ids;
    std::uint32_t id_tokens = 1;
    std::uint32_t tokens = 0;  // that are used, which may be fewer than the ids stand for
  };

  explicit BlockCache(std::uint32_t block_tokens) : block_tokens_(block_tokens) {}

  std::uint32_t match(const Prompt& prompt) const {
    const std::vector<Block> blocks = blocks_of(prompt);
    const auto missing = [&](const Block& block) { return !pins_.contains(block); };
    return block_tokens_ * (std::ranges::find_if(blocks, missing) - blocks.begin());
  }
  /// Uses the prompt's blocks from the last to the first, and adds `pins` to each.
  void use(const Prompt& prompt, int pins = 0) {
    std::vector<Block> blocks = blocks_of(prompt);
    std::reverse(blocks.begin(), blocks.end());
    for (const Block& block : blocks) {
      oldest_first_.remove(block);
      if ((pins_[block] += pins) == 0) oldest_first_.push_back(block);
    }
  }
  void add_unnamed(std::uint32_t blocks) { oldest_first_.insert(oldest_first_.end(), blocks, {}); }
  void shrink_to(double tokens) {
    for (; 1.0 * block_tokens_ * std::ssize(oldest_first_) > tokens; oldest_first_.pop_front())
      pins_.erase(oldest_first_.front());
  }
  double shared_tokens() const {
    double saved = 0;
    for (const auto& [block, pins] : pins_) saved += std::max(pins - 1, 0);
    return saved * block_tokens_;
  }

 private:
  /// The ids as far as its last token, and then its place.
  using Block = std::vector<std::uint64_t>;

  std::vector<Block> blocks_of(const Prompt& prompt) const {
    std::vector<Block> blocks;
    for (std::uint32_t end = block_tokens_; end <= prompt.tokens; end += block_tokens_) {
      blocks.emplace_back(prompt.ids.begin(), prompt.ids.begin() + (end - 1) / prompt.id_tokens + 1)
          .push_back(end);
    }
    return blocks;
  }

  std::uint32_t block_tokens_;
  std::map<Block, int> pins_;      // of every block that is here
  std::list<Block> oldest_first_;  // those without pins
};

}  // namespace epsim::testing
