#pragma once

#include <array>
#include <optional>
#include <queue>

#include "workload/sessions/session.hpp"

namespace epsim {

/// Names a turn of a live session.
struct TurnId {
  std::uint32_t session = 0;  // used again once that session has ended
  std::uint32_t turn = 0;
};

/// Where a session's last turn was served; -1 before its first.
struct SessionPlace {
  int pool = -1;
  int instance = -1;
  int rank = -1;
};

struct EndedSession {
  Seconds time;             // from its first request to its last answer
  Seconds waiting;          // the part of that in which it had a request in flight
  bool has_failed = false;  // some turn got no answer
  BranchRange own_branches;
};

/// Tracks the sessions under way, and when each sends its turns. Ended sessions free their memory.
class SessionPlayer {
 public:
  /// Begins the session that `start.session` points to.
  void begin(const Request& start, Seconds time);

  /// When the next turn is sent, as far as the answers so far decide it.
  Seconds next_time() const { return due_.empty() ? Seconds::infinite() : due_.top().time; }
  TurnId next_id() const { return due_.top().id; }
  /// The turn that is due at `next_time`. It is valid until the next call.
  const Request& next();
  void advance();

  /// The client has its answer, or has given up on it, at `time`.
  std::optional<EndedSession> answered(TurnId id, Seconds time, bool has_failed);

  SessionPlace& place(TurnId id, bool of_decode) {
    return live_[id.session].places[of_decode ? 1 : 0];
  }
  bool has_turns_left() const { return unsent_ > 0; }
  std::uint64_t begun() const { return begun_; }
  std::size_t most_live() const { return most_live_; }

 private:
  struct Wait {
    Seconds until;  // once the turn is due, when it is sent
    std::uint32_t answers = 0;
  };
  struct Live {
    Session session;
    std::uint16_t traffic_class = 0;
    std::uint8_t first_model = 0;
    std::vector<Wait> waits;  // by turn
    std::size_t unanswered = 0;
    std::size_t in_flight = 0;
    std::optional<Seconds> first_sent;
    Seconds waits_since;
    Seconds waiting;
    bool has_failed = false;
    std::array<SessionPlace, 2> places;
  };
  struct Due {
    Seconds time;
    std::uint64_t order;
    TurnId id;
    bool operator<(const Due& other) const {
      return time != other.time ? time > other.time : order > other.order;
    }
  };

  std::vector<Live> live_;
  std::vector<std::uint32_t> free_;
  std::priority_queue<Due> due_;
  std::uint64_t scheduled_ = 0;
  std::uint64_t unsent_ = 0;
  std::uint64_t begun_ = 0;  // that have sent a turn
  std::size_t now_live_ = 0;
  std::size_t most_live_ = 0;
  Request next_;
  std::vector<Branch> branches_;
};

}  // namespace epsim
