#include "workload/trace/block_size.hpp"

#include <fmt/format.h>

#include <bit>

namespace epsim {

BlockSizeFinder::BlockSizeFinder(std::optional<int> stated)
    : is_stated_(stated.has_value()), least_(stated.value_or(1)), most_(stated.value_or(32'768)) {}

void BlockSizeFinder::add(const Request& row, const TraceParser& parser) {
  const auto ids = static_cast<std::uint32_t>(parser.ids().size());
  // With a stated size the ids may cover only the start of the prompt.
  const bool has_own_size = row.block_tokens != 0;
  const std::uint32_t least = is_stated_ || has_own_size ? 1 : row.input_tokens / (ids + 1) + 1;
  const std::uint32_t most = ids > 1 ? (row.input_tokens - 1) / (ids - 1) : max_request_tokens;
  if (has_own_size) {
    if (first_own_size_ == 0) first_own_size_ = row.block_tokens;
    if (row.block_tokens <= most) return;
  } else if (std::max(least, least_) <= std::min(most, most_)) {
    least_ = std::max(least, least_);
    most_ = std::min(most, most_);
    is_needed_ = true;
    return;
  }
  const std::string sizes = has_own_size      ? fmt::format("{}", row.block_tokens)
                            : least_ == most_ ? fmt::format("{}", most_)
                                              : fmt::format("{} to {}", least_, most_);
  throw InputError(parser.where(),
                   fmt::format("{} hash ids for {} input tokens do not fit blocks of {} tokens",
                               ids, row.input_tokens, sizes),
                   "check the row and block_tokens, which must be set if ids cover only the start "
                   "of a prompt");
}

int BlockSizeFinder::size(int usual, const std::string& file) const {
  if (!is_needed_) return static_cast<int>(first_own_size_);
  if (least_ == most_) return static_cast<int>(least_);
  if (usual >= static_cast<int>(least_) && usual <= static_cast<int>(most_)) return usual;
  if (std::bit_ceil(least_) == std::bit_floor(most_))
    return static_cast<int>(std::bit_ceil(least_));
  throw InputError({file}, fmt::format("a hash id may stand for {} to {} tokens", least_, most_),
                   "set block_tokens");
}

}  // namespace epsim
