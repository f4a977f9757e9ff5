#include "analysis/serve/prompt_names.hpp"

#include "core/log.hpp"

namespace epsim::serve {

std::vector<Branch> PromptNames::name(std::span<const std::uint32_t> tokens, std::uint64_t salt) {
  // A server may run for ever. These keep the tree to about 500 MB.
  constexpr std::uint64_t most_blocks = 1 << 26;
  constexpr std::uint32_t most_branches = 1 << 21;
  if (tree_.blocks() > most_blocks || tree_.branches() > most_branches) {
    log_warning("after a billion distinct tokens or two million prompts, earlier ones hit no more");
    first_branch_ += tree_.branches();
    tree_ = {};
  }
  std::vector<std::uint64_t> ids(tokens.size() / block_tokens, salt);
  for (std::size_t at = 0; at < ids.size() * block_tokens; ++at)
    ids[at / block_tokens] = mix_bits(ids[at / block_tokens] + tokens[at] + 1);
  std::vector<Branch> path;
  tree_.path_to(tree_.add(ids, {}), block_tokens, path);
  for (Branch& branch : path) branch.id += first_branch_;
  return path;
}

}  // namespace epsim::serve
