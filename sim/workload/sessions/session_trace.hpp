#pragma once

#include <map>
#include "workload/sessions/session.hpp"
#include "workload/trace/trace_settings.hpp"

namespace epsim {

/// A trace of sessions is held in memory, at about 200 bytes a turn.
inline constexpr std::uint64_t max_session_turns = 10'000'000;

struct SessionTrace {
  struct Entry {
    Seconds start;  // ascending, from 0
    std::shared_ptr<const SessionScript> script;
  };

  std::vector<Entry> sessions;
  std::string description;
  bool has_times = false;  // for the sessions' starts
  bool has_blocks = false;
  bool lacks_max_tokens = false;
  bool shares_ids = false;  // an id means the same in every session
  Seconds starts_at;
  std::vector<std::string> classes{"all"};
  std::vector<std::string> models{""};
  std::map<std::string, Location> first_asked;
  std::uint64_t turns = 0;
  std::uint64_t skipped = 0;
  std::uint64_t cut_answers = 0;          // of agent sessions, by a stated max_tokens
  std::uint64_t guessed_think_times = 0;  // for which the gap between two arrivals stands
  std::vector<std::string> notes;

  /// Counts one more turn, which was read at `where`.
  void count_turn(const Location& where);
  /// The client's delay before a turn, given what the trace says of it and of the turn before.
  Delay think_time(std::optional<Seconds> stated, Seconds gap, std::optional<Seconds> answer_time);
};

/// Names the answer of `turn`, so that the `next` can hit it. Traces give no ids for an answer, so
/// it is taken from the next prompt, if that begins with this one and is long enough for both.
void name_answer(Turn& turn, const Turn& next, std::uint32_t block_tokens);
/// Sets a turn's branches.
void name_turn(Turn& turn, Prefix prefix);

/// Reads agent sessions, or a table of requests with a session column.
SessionTrace read_sessions(const Path& path, const TraceSettings& settings);

}  // namespace epsim
