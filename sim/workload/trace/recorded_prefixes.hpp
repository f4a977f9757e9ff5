#pragma once

#include <fmt/core.h>

#include "core/text.hpp"
#include "prefix/prefix_tree.hpp"
#include "workload/trace/trace_parser.hpp"

namespace epsim {

/// While a trace is read, each takes 4 bytes.
inline constexpr std::uint64_t max_distinct_blocks = 1'000'000'000;

/// `where` gives the place for a refusal.
template <class Where>
void check_blocks(const PrefixTree& tree, const Where& where) {
  if (tree.blocks() <= max_distinct_blocks) return;
  throw InputError(where(),
                   fmt::format("the hash ids are over the limit of {} distinct blocks",
                               with_commas(max_distinct_blocks)),
                   "use a part of the trace, with `repeat` or `scale` for more load");
}

/// The branches of a trace's rows. Their ids are read once, and a row then needs only its place.
class RecordedPrefixes {
 public:
  /// For each row in the file's order, as `parser` has just given it.
  void add(const Request& row, const TraceParser& parser);
  /// After the last, with the same rows in order of arrival and the size of the blocks of those
  /// that state none. It finds the answers that later prompts continue.
  void finish(RowCursor& rows, std::uint16_t block_tokens);

  /// Gives the row of that `number` its block size and its branches, which it keeps in `branches`.
  void name(Request& row, std::uint32_t number, std::vector<Branch>& branches) const;

 private:
  struct Entry {
    PrefixTree::Place end;
    /// It may be of a part of a block, which cannot be told until the size is known.
    std::optional<std::uint64_t> last_id;
  };

  PrefixTree tree_;
  std::vector<Entry> entries_;  // by row, as far as the last with ids
  std::uint16_t block_tokens_ = 0;
};

}  // namespace epsim
