#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/units.hpp"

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
  /// without `blocks` this is its cache hit. With them, it is the part of the prompt that was
  /// cached before the run began.
  std::uint32_t stated_hit_tokens = 0;
  std::uint16_t traffic_class = 0;
  std::uint16_t block_tokens = 0;
  /// One id per whole block of the prompt. An id stands for the entire prefix up to its block.
  std::span<const std::uint64_t> blocks;
  /// If set, this stands for a whole session that begins at `arrival`, and has no lengths itself.
  const Session* session = nullptr;
  /// The longest answer that the client allows, which is all that a scheduler knows of its length.
  /// It is at least `output_tokens`, or 0 if the client sets no limit.
  std::uint32_t max_tokens = 0;
  /// One more answer to the prompt of the request before it, as a call with `n` above 1 asks for.
  bool is_later_sample = false;
  std::uint8_t model = 0;  // its place in Workload::models
};

/// Requests in order of arrival, made or read as they are needed.
class RequestSource {
 public:
  virtual ~RequestSource() = default;

  /// The next few requests, or none at the end. They and their blocks last until the next call.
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
