#pragma once

#include <memory>
#include <vector>

#include "workload/request.hpp"

namespace epsim {

/// Consecutive block ids. A context grows at its end, so a few of these hold a long prompt.
struct IdRun {
  std::uint64_t first = 0;
  std::uint32_t count = 0;
};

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
    std::uint32_t turn = 0;
    bool is_from_sending = false;
    Seconds delay;
  };

  std::uint32_t input_tokens = 0;
  std::uint32_t output_tokens = 0;
  std::uint32_t stated_hit_tokens = 0;
  std::uint16_t traffic_class = 0;
  std::uint8_t model = 0;  // added to that of the request that stands for its session
  std::uint32_t prompt_blocks = 0;
  std::uint32_t max_tokens = 0;
  /// The prompt's blocks, and then any that its answer completes and a later prompt has.
  std::vector<IdRun> ids;
  Seconds earliest;           // from the session's start
  std::uint32_t awaited = 0;  // how many turns must be answered before it is sent
  std::vector<Follower> followers;
};

/// What a client does in a session. A subagent's turns are a branch that leaves and rejoins.
struct SessionScript {
  std::vector<Turn> turns;
  std::uint16_t block_tokens = 0;
  IdRun own_ids;  // blocks that no other session uses, and that are dead once it ends

  void add_wait(std::size_t turn, std::size_t follower, Delay delay) {
    turns[turn].followers.push_back(
        {static_cast<std::uint32_t>(follower), delay.is_from_sending, delay.time});
    ++turns[follower].awaited;
  }
};

/// One run of a script. A repeated trace runs the same script many times.
struct Session {
  std::shared_ptr<const SessionScript> script;
  std::uint64_t salt = 0;    // added to the script's block ids, so that runs share no cache
  bool has_classes = false;  // each turn has its own traffic class, in place of the session's
};

/// Sets `ids` to those of the runs, each plus `salt`.
inline void expand_ids(std::span<const IdRun> runs, std::uint64_t salt,
                       std::vector<std::uint64_t>& ids) {
  ids.clear();
  for (const IdRun& run : runs) {
    for (std::uint32_t i = 0; i < run.count; ++i) ids.push_back(salt + run.first + i);
  }
}

/// The whole blocks that have KV when a request ends. Its last token has none.
inline std::uint32_t answered_blocks(std::uint32_t input, std::uint32_t output,
                                     std::uint32_t block_tokens) {
  return (input + output - 1) / block_tokens;
}

}  // namespace epsim
