#include "analysis/report/starter.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "config/yaml.hpp"
#include "core/log.hpp"
#include "core/quantities.hpp"
#include "core/text.hpp"
#include "results/wording.hpp"
#include "workload/sessions/agent_files.hpp"
#include "workload/trace/trace_stats.hpp"

namespace epsim {
namespace {

std::string starter_part(const std::string& name) {
  return read_file(builtin_path("analysis/report/" + name + ".yaml"));
}

/// starter.yaml, with the lines of the fleet and the workload in place of their markers.
std::string starter_with(const StarterFleet& fleet, const std::string& workload) {
  std::string text = starter_part("starter");
  boost::replace_first(text, "  # TRAFFIC\n", workload);
  boost::replace_first(text, "# FLEET\n", fleet.yaml);
  return text;
}

std::string under_workload(const std::string& text) {
  return "  " + boost::replace_all_copy(std::string(trimmed(text)), "\n", "\n  ") + "\n";
}

/// Relative if the trace is in `folder` or below, so that the two can move together.
Path path_from(const Path& folder, const Path& trace) {
  Path whole = resolve_path(trace, {});
  const Path relative = whole.lexically_relative(resolve_path(folder, {}));
  if (relative.empty() || *relative.begin() == "..") return whole;
  // A bare name could be one of the key's words, such as `none`.
  return relative.has_extension() ? relative : "." / relative;
}

/// What a starter scenario says of its trace.
struct TraceLines {
  std::string size;
  TraceStats stats;
  std::string load;  // a key that sets it, where the trace has no times
};

TraceLines request_lines(const Path& trace, const TraceSettings& settings) {
  const TraceFile file(trace, settings);
  for (const std::string& note : file.notes()) log_warning(note);
  const TraceSummary& summary = file.summary();
  return {
      requests_text(summary.requests) +
          (summary.has_times ? " in " + rounded_text(summary.span) : ""),
      trace_stats(file),
      summary.has_times ? "" : "  arrivals: {rate: 10}      # a second; the trace has no times\n"};
}

TraceLines session_lines(const Path& trace, const TraceSettings& settings) {
  constexpr std::size_t few_agents = 8;
  const SessionTrace read = read_sessions(trace, settings);
  for (const std::string& note : read.notes) log_warning(note);
  return {fmt::format("{} in {}", requests_text(read.turns),
                      counted(static_cast<double>(read.sessions.size()), "session")),
          trace_stats(read),
          fmt::format("  concurrency: {:<12} # agents at once; the sessions have no start times\n",
                      std::min(read.sessions.size(), few_agents))};
}

}  // namespace

StarterFleet starter_fleet(bool colocated) {
  return {starter_part(colocated ? "starter-colocated" : "starter-pools"), colocated};
}

std::string starter_scenario(const StarterFleet& fleet) {
  return starter_with(
      fleet,
      fmt::format("  synthetic: {:<14} # or coding-agent, reasoning, deepseek-day, or a file\n"
                  "  # trace: requests.csv     # your own requests, in place of `synthetic`\n",
                  fleet.may_be_small ? "{base: chat, rate: 2}" : "chat"));
}

std::string starter_scenario(const StarterFleet& fleet, const Node& traffic,
                             const std::string& comments) {
  Node workload;
  set_value(workload, "synthetic", traffic);
  return starter_with(fleet, under_workload(comments + to_yaml(workload)));
}

std::string starter_scenario(const StarterFleet& fleet, const Path& trace, const Node& reading,
                             const Path& folder) {
  const auto settings = read_settings<TraceSettings>(reading);
  const TraceLines lines = holds_agent_sessions(trace, settings) ? session_lines(trace, settings)
                                                                 : request_lines(trace, settings);
  Node keys = reading;
  keys.children.insert(
      keys.children.begin(),
      Node{.kind = Node::Kind::text, .text = path_from(folder, trace), .key = "trace"});
  std::string workload =
      fmt::format("  # {}, with {} tokens in and {} out on average.\n", lines.size,
                  with_commas(lines.stats.input.mean()), with_commas(lines.stats.output.mean()));
  workload += under_workload(to_yaml(keys));
  workload += lines.load + "  # repeat: 1h              # plays a short trace again and again\n";
  return starter_with(fleet, workload);
}

}  // namespace epsim
