#include "workload/trace/recorded_prefixes.hpp"

namespace epsim {
namespace {

using Place = PrefixTree::Place;

/// Traces have no ids for answers. So a prompt is taken to continue an earlier request if it is the
/// first to go on from the end of that one's prompt, and is long enough to hold its answer too.
/// Prompts that part after a system prompt continue nothing, since others have gone on from there.
class Continuations {
 public:
  explicit Continuations(const PrefixTree& tree) : tree_(tree) {}

  /// Takes the rows in order of arrival. `end` is that of the row's prompt, and is moved on to the
  /// end of its answer once a later row continues that.
  void add(const Request& row, Place& end) {
    frontiers_.resize(tree_.branches());
    Place known = end;
    for (; known.blocks > 0 && frontiers_[known.branch].blocks == 0;
         known = tree_.fork_of(known.branch))
      frontiers_[known.branch].blocks = known.blocks;
    bool is_new = known.blocks < end.blocks;
    if (known.blocks > 0) {
      Frontier& met = frontiers_[known.branch];
      if (known.blocks > met.blocks || (is_new && known.blocks == met.blocks)) {
        if (met.waiting != nullptr && row.input_tokens >= met.tokens)
          *met.waiting = tree_.back_to(end, met.answered_blocks);
        met = {known.blocks};
        is_new = true;
      }
    }
    Frontier& own = frontiers_[end.branch];
    const bool repeats = own.waiting != nullptr && own.blocks == end.blocks;
    if ((is_new || repeats) && end.blocks == row.input_tokens / row.block_tokens) {
      own = {end.blocks, &end, row.input_tokens + row.output_tokens,
             answered_tokens(row.input_tokens, row.output_tokens, row.block_tokens) /
                 row.block_tokens};
    }
  }

 private:
  /// How far the rows so far have followed a branch, and the request that ended there, if none has
  /// gone further.
  struct Frontier {
    std::uint32_t blocks = 0;
    Place* waiting = nullptr;
    std::uint32_t tokens = 0;
    std::uint32_t answered_blocks = 0;
  };

  const PrefixTree& tree_;
  std::vector<Frontier> frontiers_;
};

}  // namespace

void RecordedPrefixes::add(const Request& row, const TraceParser& parser) {
  const std::span<const std::uint64_t> ids = parser.ids();
  const bool states_answer = parser.answer_ids() && row.block_tokens != 0;
  if (ids.empty() && !states_answer) return;
  entries_.resize(parser.number() + 1);
  Entry& entry = entries_.back();
  if (states_answer) {
    const std::span<const std::uint64_t> answer = *parser.answer_ids();
    const std::size_t whole = row.input_tokens / row.block_tokens;
    const std::size_t most =
        answered_tokens(row.input_tokens, row.output_tokens, row.block_tokens) / row.block_tokens;
    if (!answer.empty() && (ids.size() != whole || whole + answer.size() > most)) {
      throw InputError(parser.where(), "the answer_ids do not fit the row's tokens and hash_ids",
                       "give an id for each whole block that the answer completes, or none");
    }
    entry.end = tree_.add(ids.first(std::min(ids.size(), whole)), {}, row.block_tokens);
    entry.end = tree_.add(answer, entry.end, row.block_tokens);
  } else {
    entry = {tree_.add(ids.first(ids.size() - 1), {}, row.block_tokens), ids.back()};
  }
  check_blocks(tree_, [&] { return parser.where(); });
}

void RecordedPrefixes::finish(RowCursor& rows, std::uint16_t block_tokens) {
  block_tokens_ = block_tokens;
  Continuations continuations(tree_);
  for (Request row; !entries_.empty() && rows.next(row);) {
    if (rows.number() >= entries_.size() || !entries_[rows.number()].last_id) continue;
    Entry& entry = entries_[rows.number()];
    const std::uint16_t stated = row.block_tokens;
    if (stated == 0) row.block_tokens = block_tokens;
    if (entry.end.blocks < row.input_tokens / row.block_tokens)
      entry.end = tree_.add({&*entry.last_id, 1}, entry.end, stated);
    if (entry.end.blocks > 0) continuations.add(row, entry.end);
  }
  tree_.finish();
}

void RecordedPrefixes::name(Request& row, std::uint32_t number,
                            std::vector<Branch>& branches) const {
  if (number >= entries_.size()) return;
  const Entry& entry = entries_[number];
  if (row.block_tokens == 0 && entry.last_id) row.block_tokens = block_tokens_;
  tree_.path_to(entry.end, row.block_tokens, branches);
  row.branches = branches;
}

}  // namespace epsim
