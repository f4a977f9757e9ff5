#include "cache/ideal_cache.hpp"

#include <utility>

#include "workload/sessions/session_trace.hpp"
#include "workload/trace/trace_pass.hpp"

namespace epsim {

// Whoever has had a part of a branch has had all before it, so the last one found decides.
std::uint32_t IdealCache::add(Prefix prefix) {
  if (ends_.size() >= max_cached_branches) {
    overflowed_ = true;
    ends_.clear();
  }
  for (std::size_t branch = prefix.depth(); branch-- > 0;) {
    const std::uint32_t end = prefix.end_of(branch);
    std::uint32_t& known = ends_[prefix.branches[branch].id];
    const std::uint32_t matched = std::min(std::exchange(known, std::max(known, end)), end);
    if (matched > 0) return matched;
  }
  return 0;
}

IdealHits ideal_hits(const TraceFile& file, bool keeps_answers) {
  IdealCache cache;
  std::uint64_t tokens = 0;
  const std::unique_ptr<RowCursor> rows = file.rows();
  for (Request row; rows->next(row);)
    tokens += keeps_answers ? cache.hit_and_answer(row) : cache.hit_tokens(row);
  return {tokens, cache.overflowed()};
}

IdealHits ideal_hits(const SessionTrace& trace, bool keeps_answers) {
  IdealCache cache;
  IdealHits hits;
  for (const SessionTrace::Entry& session : trace.sessions) {
    if (!trace.shares_ids) cache = {};
    for (const Turn& turn : session.script->turns) {
      const Request request{.input_tokens = turn.input_tokens,
                            .block_tokens = session.script->block_tokens,
                            .branches = turn.prefix().branches};
      hits.tokens += keeps_answers ? cache.hit_and_answer(request) : cache.hit_tokens(request);
    }
    hits.is_lower_bound |= cache.overflowed();
  }
  return hits;
}

}  // namespace epsim
