#pragma once

#include "analysis/serve/api_request.hpp"
#include "prefix/prefix_tree.hpp"

namespace epsim::serve {

/// Gives prompts their branches by their content, as an engine hashes its blocks.
class PromptNames {
 public:
  static constexpr std::uint16_t block_tokens = 16;

  /// `tokens` are a prompt and then its answer. Prompts with different `salt`s share nothing.
  std::vector<Branch> name(std::span<const std::uint32_t> tokens, std::uint64_t salt);

 private:
  PrefixTree tree_;
  std::uint64_t first_branch_ = 0;
};

}  // namespace epsim::serve
