#pragma once

#include <algorithm>

#include "config/values.hpp"
#include "workload/request.hpp"

namespace epsim {

/// What clients send as `max_tokens`.
struct MaxTokens {
  enum class Kind {
    automatic,  // as the traffic itself tells
    none,
    exact,  // each answer's own length, as a benchmark's client that ignores the end token does
    count
  };
  Kind kind = Kind::automatic;
  std::uint32_t count = max_request_tokens;

  /// Sets a request's or a turn's `max_tokens`, at which its answer stops.
  template <class RequestOrTurn>
  void apply_to(RequestOrTurn& request) const {
    request.output_tokens = std::min(request.output_tokens, count);
    request.max_tokens = kind == Kind::count   ? count
                         : kind == Kind::exact ? request.output_tokens
                                               : 0;
  }

  bool operator==(const MaxTokens&) const = default;
};

/// The answers of a log that are as long as its longest.
struct LongestAnswers {
  std::uint32_t tokens = 0;
  std::uint64_t count = 0;

  void add(std::uint32_t answer) {
    if (answer > tokens) *this = {answer};
    count += answer == tokens ? 1 : 0;
  }
  /// Answers that end by themselves seldom have one length, so a pile of them was cut off there.
  /// Assumed: how large a pile must be.
  bool show_a_limit(std::uint64_t answers) const { return count >= 10 && 10 * count >= answers; }
};

Value<MaxTokens> max_tokens_value();

}  // namespace epsim
