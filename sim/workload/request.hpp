#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/units.hpp"
#include "prefix/prefix.hpp"

namespace epsim {

/// No prompt or output is longer; a larger figure in a file is a mistake.
inline constexpr std::uint32_t max_request_tokens = 16'777'216;
/// The longest run that can be simulated, and the longest span of a trace or a setting.
inline constexpr Seconds max_run_time = 400 * day;  // so that its per-minute rows fit in memory
inline constexpr Seconds max_workload_time = 3660 * day;

struct Session;

/// A request as the service receives it.
struct Request {
  Seconds arrival;  // from the start of the run
  std::uint32_t input_tokens = 0;
  std::uint32_t output_tokens = 0;
  /// Cached prompt tokens as the traffic states them; always below `input_tokens`. For a request
  /// without `branches` this is its cache hit. With them, it is the part of the prompt that was
  /// cached before the run began.
  std::uint32_t stated_hit_tokens = 0;
  std::uint16_t traffic_class = 0;
  std::uint16_t block_tokens = 0;  // the traffic names tokens in whole blocks of this size
  /// Its prompt, and then any of its answer that a later prompt may have.
  std::span<const Branch> branches;
  /// If set, this stands for a whole session that begins at `arrival`, and has no lengths itself.
  const Session* session = nullptr;
  /// The longest answer that the client allows, which is all that a scheduler knows of its length.
  /// It is at least `output_tokens`, or 0 if the client sets no limit.
  std::uint32_t max_tokens = 0;
  /// One more answer to the prompt of the request before it, as a call with `n` above 1 asks for.
  bool is_later_sample = false;
  std::uint8_t model = 0;  // its place in Workload::models
  /// No later request has its last branch.
  bool is_last_turn = false;

  /// As much of the prompt as is named.
  Prefix prompt() const {
    if (branches.empty()) return {};
    return Prefix::of(branches).first(input_tokens - input_tokens % block_tokens);
  }
};

/// The tokens in whole blocks that have KV when a request ends. Its last token has none.
inline std::uint32_t answered_tokens(std::uint32_t input, std::uint32_t output,
                                     std::uint32_t block_tokens) {
  return (input + output - 1) / block_tokens * block_tokens;
}

/// Requests in order of arrival, made or read as they are needed.
class RequestSource {
 public:
  virtual ~RequestSource() = default;

  /// The next few requests, or none at the end. They and their branches last until the next call.
  virtual std::span<const Request> next_batch() = 0;

  /// What the user should know about rows left out or moved; complete once the source has ended.
  virtual std::vector<std::string> notes() const { return {}; }
  /// Rows that record a failed request.
  virtual std::uint64_t skipped() const { return 0; }
  /// The share given so far, from 0 to 1, or 0 if only a duration ends the source.
  virtual double progress() const { return 0; }
};

template <class Visit>
void for_each_request(RequestSource& source, const Visit& visit) {
  for (auto batch = source.next_batch(); !batch.empty(); batch = source.next_batch()) {
    for (const Request& request : batch) visit(request);
  }
}

}  // namespace epsim
