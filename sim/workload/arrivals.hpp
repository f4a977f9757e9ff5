#pragma once

#include <functional>
#include <queue>

#include "workload/sessions/session_player.hpp"
#include "workload/workload.hpp"

namespace epsim {

/// The workload's requests as they fall due: at their own times, in a closed loop whenever a
/// client is free, or in a session once the answers that they wait for have come.
class Arrivals {
 public:
  explicit Arrivals(Workload& workload);

  /// When the next request is due; infinite at the end, or while all clients wait for answers.
  Seconds next_time() const { return next_time_; }
  /// The request that is due at `next_time`. It lasts until `advance`.
  const Request& next() { return awaits_answers_ ? next_slowly() : batch_.front(); }
  /// Which turn that is, if it belongs to a session.
  std::optional<TurnId> next_turn() const {
    return is_turn_next_ ? std::optional(sessions_.next_id()) : std::nullopt;
  }
  void advance() {
    latest_ = next_time_;
    if (batch_.size() == 1 || awaits_answers_) [[unlikely]]
      return advance_slowly();
    batch_ = batch_.subspan(1);
    next_time_ = batch_.front().arrival;
  }

  /// Whether `answered` must be called for every request.
  bool awaits_answers() const { return awaits_answers_; }
  /// Reports that a request's client got its answer, or gave up, at `time`. Returns the request's
  /// session if this has ended it.
  std::optional<EndedSession> answered(std::optional<TurnId> turn, Seconds time, bool has_failed);
  SessionPlayer& sessions() { return sessions_; }

  /// No request is due from `now` on.
  void stop(Seconds now);

  /// Whether no request will ever be due again.
  bool ended(Seconds now) const {
    return (batch_.empty() && !sessions_.has_turns_left()) ||
           (now >= end_ && next_time_ == Seconds::infinite());
  }
  Seconds latest() const { return latest_; }

 private:
  // The paths for closed loops, sessions and the end of a batch, kept out of line for speed.
  const Request& next_slowly();
  void advance_slowly();
  /// When the source's next request or session begins.
  Seconds next_start() const;
  void take_from_source();
  void find_next_time();

  RequestSource& source_;
  Seconds end_;
  bool is_closed_;
  bool awaits_answers_;
  std::function<Seconds()> next_gap_;
  Seconds offered_;  // with `max_rate`, a closed loop's next request cannot be sent before this
  std::span<const Request> batch_;
  Seconds next_time_;
  Seconds latest_;
  std::priority_queue<Seconds, std::vector<Seconds>, std::greater<>> free_clients_;
  Request timed_;
  SessionPlayer sessions_;
  bool is_turn_next_ = false;
};

}  // namespace epsim
