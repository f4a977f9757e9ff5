#include "workload/sessions/session_trace.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "workload/sessions/agent_files.hpp"
#include "workload/trace/trace_file.hpp"

namespace epsim {
namespace {

struct SessionRow {
  Seconds time;
  std::optional<Seconds> think_time;
  std::optional<Seconds> answer_time;
  Turn turn;
};

/// The rows of each session, in the file's order. A row without a session is one by itself.
std::vector<std::vector<SessionRow>> rows_by_session(TraceParser& parser, const TraceFile& file,
                                                     SessionTrace& trace) {
  std::vector<std::vector<SessionRow>> sessions;
  std::unordered_map<std::string, std::size_t> places;
  std::vector<Branch> branches;
  const auto block_tokens = static_cast<std::uint32_t>(std::max(file.summary().block_tokens, 1));
  for (Request row; parser.next(row);) {
    trace.count_turn(parser.where());
    if (row.block_tokens != 0 && row.block_tokens != block_tokens)
      throw InputError(parser.where(), "sessions cannot mix sizes of block", "use one size");
    const std::string name(parser.session());
    const std::size_t place =
        name.empty() ? sessions.size() : places.try_emplace(name, sessions.size()).first->second;
    if (place == sessions.size()) sessions.emplace_back();
    file.prefixes().name(row, parser.number(), branches);
    Turn turn{row.input_tokens, row.output_tokens, parser.ids().empty() ? row.stated_hit_tokens : 0,
              file.class_of(row.traffic_class), row.model};
    turn.max_tokens = row.max_tokens;
    name_turn(turn, row.prompt());
    sessions[place].push_back({row.arrival, parser.duration(Field::think_time),
                               parser.duration(Field::answer_time), std::move(turn)});
  }
  return sessions;
}

SessionTrace read_session_table(const Path& path, const TraceSettings& settings) {
  const TraceFile file(path, settings);
  const TraceSummary& summary = file.summary();
  if (!summary.has_session) {
    throw InputError({path}, "the trace has no session column",
                     "name it under columns.session, or leave `sessions` out");
  }
  SessionTrace trace{.description = file.description(),
                     .has_times = summary.has_times,
                     .has_blocks = summary.has_blocks,
                     .lacks_max_tokens = summary.lacks_max_tokens,
                     .shares_ids = true,
                     .starts_at = summary.starts_at,
                     .classes = summary.classes,
                     .models = summary.models,
                     .first_asked = summary.first_asked,
                     .skipped = summary.skipped,
                     .notes = file.notes()};
  std::vector<std::vector<SessionRow>> sessions = rows_by_session(*file.parser(), file, trace);
  trace.sessions.reserve(sessions.size());
  for (std::vector<SessionRow>& held : sessions) {
    std::vector<SessionRow> rows = std::move(held);  // so that the scripts reuse their memory
    std::stable_sort(rows.begin(), rows.end(),
                     [](const SessionRow& a, const SessionRow& b) { return a.time < b.time; });
    SessionScript script{.block_tokens = static_cast<std::uint16_t>(summary.block_tokens)};
    script.turns.reserve(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      script.turns.push_back(std::move(rows[i].turn));
      if (i == 0) continue;
      name_answer(script.turns[i - 1], script.turns[i], script.block_tokens);
      script.add_wait(i - 1, i,
                      trace.think_time(rows[i].think_time, rows[i].time - rows[i - 1].time,
                                       rows[i - 1].answer_time));
    }
    trace.sessions.push_back({rows[0].time, std::make_shared<SessionScript>(std::move(script))});
  }
  std::stable_sort(trace.sessions.begin(), trace.sessions.end(),
                   [](const auto& a, const auto& b) { return a.start < b.start; });
  const Seconds first = trace.sessions.front().start;
  for (SessionTrace::Entry& session : trace.sessions) session.start -= first;
  return trace;
}

}  // namespace

void name_turn(Turn& turn, Prefix prefix) {
  turn.branches.clear();
  for (std::size_t index = 0, depth = prefix.depth(); index < depth; ++index)
    turn.branches.push_back({prefix.branches[index].id, prefix.end_of(index)});
}

void name_answer(Turn& turn, const Turn& next, std::uint32_t block_tokens) {
  const Prefix own = turn.prefix();
  const Prefix later = next.prefix();
  if (own.tokens == 0 || own.tokens + block_tokens <= turn.input_tokens ||
      next.input_tokens < turn.input_tokens + turn.output_tokens ||
      later.first(own.tokens).name() != own.name())
    return;
  name_turn(turn,
            later.first(answered_tokens(turn.input_tokens, turn.output_tokens, block_tokens)));
}

void SessionTrace::count_turn(const Location& where) {
  if (++turns <= max_session_turns) return;
  throw InputError(
      where,
      fmt::format("the sessions are over the limit of {} turns", with_commas(max_session_turns)),
      "use a part of them, with `repeat` for more load");
}

Delay SessionTrace::think_time(std::optional<Seconds> stated, Seconds gap,
                               std::optional<Seconds> answer_time) {
  if (stated) return {*stated};
  if (answer_time) return {std::max(gap - *answer_time, Seconds{})};
  // The gap holds an answer of unknown duration, which must not be waited for twice.
  ++guessed_think_times;
  return {gap, true};
}

SessionTrace read_sessions(const Path& path, const TraceSettings& settings) {
  SessionTrace trace = holds_agent_sessions(path, settings) ? read_agent_sessions(path, settings)
                                                            : read_session_table(path, settings);
  if (trace.guessed_think_times > 0) {
    trace.notes.push_back(fmt::format(
        "{}: {} of its {} turns have no think time and follow an answer of unknown duration, so "
        "each is sent as long after the turn before as it was recorded, or at that one's answer if "
        "that is later",
        trace_name(path), with_commas(static_cast<double>(trace.guessed_think_times)),
        with_commas(static_cast<double>(trace.turns))));
  }
  return trace;
}

}  // namespace epsim
