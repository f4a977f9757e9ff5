#pragma once

#include <cstdint>

#include "prefix/prefix_cache.hpp"
#include "workload/request.hpp"

namespace epsim {

class TraceFile;
struct SessionTrace;

/// The start of a request's prompt that was already cached before the run began.
inline Prefix earlier_prefix(const Request& request) {
  return request.prompt().first(request.stated_hit_tokens);
}

/// The hits of an unbounded cache that holds each prompt from the moment it arrives, and has
/// neither blocks nor any other rule of an engine. Only a prompt's last token is always computed.
class IdealCache {
 public:
  std::uint32_t hit_tokens(const Request& request) {
    if (request.branches.empty()) return request.stated_hit_tokens;
    return std::min(std::max(add(request.prompt()), earlier_prefix(request).tokens),
                    request.input_tokens - 1);
  }
  /// The same for an estimate, in which a request is answered at once.
  std::uint32_t hit_and_answer(const Request& request) {
    const std::uint32_t hit = hit_tokens(request);
    if (request.is_last_turn) {
      retire(request.branches.back().id);
    } else {
      insert(request);
    }
    return hit;
  }

  /// Adds a request that has been answered.
  void insert(const Request& request) { add(Prefix::of(request.branches)); }
  /// Adds all that `earlier` has, if it is not null.
  void warm(RequestSource* earlier) {
    if (earlier != nullptr) for_each_request(*earlier, [&](const Request& each) { insert(each); });
  }
  void retire(std::uint64_t branch) { ends_.erase(branch); }

  /// Whether it had to start anew at `max_cached_branches`. If so, its hits are a lower bound.
  bool overflowed() const { return overflowed_; }

 private:
  /// Returns how much of it was here.
  std::uint32_t add(Prefix prefix);

  tsl::robin_map<std::uint64_t, std::uint32_t, BranchHash> ends_;  // how far each branch is known
  bool overflowed_ = false;
};

struct IdealHits {
  std::uint64_t tokens = 0;
  bool is_lower_bound = false;
};

/// With `keeps_answers`, a prompt also hits the answers that it continues.
IdealHits ideal_hits(const TraceFile& file, bool keeps_answers);
/// The same when each session runs once.
IdealHits ideal_hits(const SessionTrace& trace, bool keeps_answers);

}  // namespace epsim
