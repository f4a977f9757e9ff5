#pragma once

#include <boost/container/small_vector.hpp>
#include <memory>
#include <vector>

#include "workload/request.hpp"

namespace epsim {

/// How long a turn waits for an earlier one.
struct Delay {
  Seconds time;
  /// It counts from when that turn was sent, and lasts at least until its answer. Otherwise it
  /// counts from the answer.
  bool is_from_sending = false;
};

/// One request of a session.
struct Turn {
  /// A later turn that waits for this one's answer, and for a Delay.
  struct Follower {
    std::uint32_t turn;
    bool is_from_sending;
    Seconds delay;
  };

  std::uint32_t input_tokens = 0;
  std::uint32_t output_tokens = 0;
  std::uint32_t stated_hit_tokens = 0;
  std::uint16_t traffic_class = 0;
  std::uint8_t model = 0;  // added to that of the request that stands for its session
  std::uint32_t max_tokens = 0;
  boost::container::small_vector<Branch, 2> branches;  // as a Request has them
  Seconds earliest;                                    // from the session's start
  std::uint32_t awaited = 0;  // how many turns must be answered before it is sent
  boost::container::small_vector<Follower, 1> followers;

  Prefix prefix() const { return Prefix::of({branches.data(), branches.size()}); }
};

/// What a client does in a session. A subagent's turns are a branch that leaves and rejoins.
struct SessionScript {
  std::vector<Turn> turns;
  std::uint16_t block_tokens = 0;
  BranchRange own_branches;  // that no other session uses, and that are dead once it ends

  void add_wait(std::size_t turn, std::size_t follower, Delay delay) {
    turns[turn].followers.push_back(
        {static_cast<std::uint32_t>(follower), delay.is_from_sending, delay.time});
    ++turns[follower].awaited;
  }
};

/// One run of a script. A repeated trace runs the same script many times.
struct Session {
  std::shared_ptr<const SessionScript> script;
  std::uint64_t salt = 0;    // added to the script's branches, so that runs share no cache
  bool has_classes = false;  // each turn has its own traffic class, in place of the session's
};

}  // namespace epsim
