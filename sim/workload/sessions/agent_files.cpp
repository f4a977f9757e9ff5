#include "workload/sessions/agent_files.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "io/json_objects.hpp"
#include "workload/trace/json_ids.hpp"
#include "workload/trace/recorded_prefixes.hpp"
#include "workload/trace/records.hpp"

namespace epsim {
namespace {

constexpr std::size_t max_session_bytes = 256 << 20;

bool is_session_file(const std::filesystem::directory_entry& entry) {
  const std::string type = file_type(entry.path());
  return (type == ".json" || type == ".jsonl") &&
         !entry.path().filename().string().starts_with('.');
}

/// Turns one session's JSON into a script.
class AgentSessionReader {
 public:
  using Object = simdjson::dom::object;

  /// `shared` has the branches if other sessions may have them too, and is otherwise null.
  AgentSessionReader(Location where, MaxTokens limit, PrefixTree* shared, SessionTrace& trace)
      : where_(std::move(where)),
        limit_(limit),
        trace_(trace),
        tree_(shared != nullptr ? *shared : own_tree_) {}

  SessionScript read(Object session, std::optional<int> block_tokens) {
    constexpr double largest_block = 32'768;
    const std::optional<double> stated = whole(session, "block_size", largest_block);
    script_.block_tokens =
        static_cast<std::uint16_t>(block_tokens ? *block_tokens : stated.value_or(0));
    read_thread(session, {}, {});
    script_.own_branches = {0, own_tree_.branches()};
    return std::move(script_);
  }

 private:
  /// A turn as it was recorded, in the session's time.
  struct Recorded {
    std::size_t turn = 0;
    Seconds sent;
    std::optional<Seconds> answer_time;
    Seconds answered() const { return sent + answer_time.value_or(Seconds{}); }
  };

  /// Reads the requests of the agent, or of a subagent that began at `origin` after its parent's
  /// turn `before`. Returns its last turn, if it has any.
  std::optional<Recorded> read_thread(Object agent, Seconds origin,
                                      std::optional<Recorded> before) {
    simdjson::dom::array entries;
    if (agent["requests"].get(entries) != simdjson::SUCCESS)
      refuse("there is no list of `requests`", "add one");
    std::optional<Recorded> last;
    std::vector<Recorded> subagents;  // the last turns of those that began since `last`
    const std::string outer = place_;
    std::size_t index = 0;
    for (const simdjson::dom::element element : entries) {
      place_ = fmt::format("{}requests[{}]", outer.empty() ? "" : outer + ".", index++);
      Object entry;
      if (element.get(entry) != simdjson::SUCCESS) refuse("it is not an object", "correct it");
      const Seconds sent = origin + required(seconds(entry, "t"), "t");
      if (is_subagent(entry)) {
        if (const auto end = read_thread(entry, sent, last ? last : before))
          subagents.push_back(*end);
        continue;
      }
      if (!add_turn(entry)) continue;
      const Recorded turn{script_.turns.size() - 1, sent, seconds(entry, "api_time")};
      if (last) name_answer(script_.turns[last->turn], script_.turns.back(), script_.block_tokens);
      const bool has_joined = join(std::exchange(subagents, {}), turn);
      if (last && sent < last->sent)
        refuse("its `t` is before the last request's", "put them in order");
      if (last) {
        // A recorded think time includes the wait for subagents, which the run simulates itself.
        script_.add_wait(last->turn, turn.turn,
                         has_joined ? Delay{}
                                    : trace_.think_time(seconds(entry, "think_time"),
                                                        sent - last->sent, last->answer_time));
      } else if (before) {
        script_.add_wait(before->turn, turn.turn,
                         trace_.think_time({}, sent - before->sent, before->answer_time));
      } else {
        script_.turns.back().earliest = sent;
      }
      last = turn;
    }
    place_ = outer;
    return last;
  }

  /// Makes `turn` wait for the subagents that, in the recording, had ended before it was sent. The
  /// others run in the background. Returns whether it waits for any.
  bool join(const std::vector<Recorded>& subagents, const Recorded& turn) {
    std::optional<Seconds> latest;
    for (const Recorded& end : subagents) {
      if (end.answered() <= turn.sent)
        latest = std::max(latest.value_or(Seconds{}), end.answered());
    }
    for (const Recorded& end : subagents) {
      if (end.answered() <= turn.sent) script_.add_wait(end.turn, turn.turn, {turn.sent - *latest});
    }
    return latest.has_value();
  }

  static bool is_subagent(Object entry) {
    std::string_view type;
    return (entry["type"].get(type) == simdjson::SUCCESS && type == "subagent") ||
           entry["requests"].error() == simdjson::SUCCESS;
  }

  /// False for a failed request.
  bool add_turn(Object entry) {
    const auto tokens = [&](const char* key) {
      return static_cast<std::uint32_t>(required(whole(entry, key, max_request_tokens), key));
    };
    Turn turn{tokens("in"), tokens("out")};
    if (turn.input_tokens == 0 || turn.output_tokens == 0) {
      ++trace_.skipped;
      return false;
    }
    trace_.cut_answers += turn.output_tokens > limit_.count ? 1 : 0;
    limit_.apply_to(turn);
    trace_.lacks_max_tokens |= turn.max_tokens == 0;
    trace_.count_turn(where_);
    read_ids(entry, turn.input_tokens);
    tree_.path_to(tree_.add(ids_, {}), script_.block_tokens, path_);
    check_blocks(tree_, [&] { return where_; });
    name_turn(turn, Prefix::of(path_));
    trace_.has_blocks |= !ids_.empty();
    script_.turns.push_back(std::move(turn));
    return true;
  }

  void read_ids(Object entry, std::uint32_t input) {
    ids_.clear();
    simdjson::dom::element given;
    if (entry["hash_ids"].get(given) != simdjson::SUCCESS || given.is_null()) return;
    if (!given.is_array()) refuse("`hash_ids` is not a list", "write [1, 2, 3]");
    for (const simdjson::dom::element id : simdjson::dom::array(given))
      ids_.push_back(numeric_id(id, [&] { return where_; }));
    if (ids_.empty()) return;
    const std::uint32_t block = script_.block_tokens;
    if (block == 0) refuse("the session has hash ids but no `block_size`", "set block_tokens");
    if (ids_.size() > input / block + 1) {
      refuse(fmt::format("{} hash ids for {} input tokens do not fit blocks of {} tokens",
                         ids_.size(), input, block),
             "check `block_size`");
    }
    ids_.resize(std::min<std::size_t>(ids_.size(), input / block));
  }

  std::optional<double> number(Object object, const char* key, double most) const {
    simdjson::dom::element given;
    if (object[key].get(given) != simdjson::SUCCESS || given.is_null()) return std::nullopt;
    const double value = given.is_number() ? given.get_double().value_unsafe() : -1;
    if (value < 0 || value > most) {
      refuse(fmt::format("`{}` cannot be {}", key, in_quotes(simdjson::minify(given))),
             "give a plain number from 0 to " + with_commas(most));
    }
    return value;
  }

  std::optional<double> whole(Object object, const char* key, double most) const {
    const std::optional<double> value = number(object, key, most);
    if (value && *value != std::floor(*value))
      refuse(fmt::format("`{}` cannot be {}", key, *value), "give a whole number of tokens");
    return value;
  }

  std::optional<Seconds> seconds(Object object, const char* key) const {
    const std::optional<double> value = number(object, key, max_run_time / second);
    return value ? std::optional(*value * second) : std::nullopt;
  }

  template <class T>
  T required(const std::optional<T>& value, const char* key) const {
    if (!value) refuse(fmt::format("there is no `{}`", key), "complete or remove the request");
    return *value;
  }

  [[noreturn]] void refuse(const std::string& problem, const std::string& remedy) const {
    throw InputError(where_, place_.empty() ? problem : "in " + place_ + ", " + problem, remedy);
  }

  Location where_;
  std::string place_;  // within the session, such as requests[3].requests[0]
  MaxTokens limit_;
  SessionTrace& trace_;
  SessionScript script_;
  PrefixTree own_tree_;
  PrefixTree& tree_;
  std::vector<std::uint64_t> ids_;
  std::vector<Branch> path_;
};

void refuse_table_settings(const Path& path, const TraceSettings& settings) {
  TraceSettings others = settings;
  others.format.reset();
  others.block_tokens.reset();
  others.max_tokens = {};
  others.looks_for_model = false;
  if (others == TraceSettings{}) return;
  throw InputError({path}, "agent sessions have fixed fields, in seconds",
                   "remove columns, time_unit and date_order");
}

}  // namespace

bool holds_agent_sessions(const Path& path, const TraceSettings& settings) {
  std::error_code counts_as_file;
  if (std::filesystem::is_directory(path, counts_as_file)) return true;
  if (settings.format) return *settings.format == agent_format;
  const LineReader file(path);
  std::string opening(file.ahead());
  std::erase_if(opening, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  return (opening.starts_with('{') || opening.starts_with("[{")) &&
         opening.find("\"requests\":[{") != std::string::npos;
}

std::vector<Path> agent_session_files(const Path& path) {
  std::error_code error;
  if (!std::filesystem::is_directory(path, error)) return {path};
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(path, error)) {
    if (is_session_file(entry)) files.push_back(entry.path());
  }
  std::sort(files.begin(), files.end());
  return files;
}

SessionTrace read_agent_sessions(const Path& path, const TraceSettings& settings) {
  refuse_table_settings(path, settings);
  SessionTrace trace;
  simdjson::dom::parser parser;
  if (parser.allocate(1 << 12, max_json_depth + 1) != simdjson::SUCCESS) throw std::bad_alloc();
  PrefixTree global_tree;
  bool has_global = false;
  bool has_local = false;
  for (const Path& file : agent_session_files(path)) {
    for (JsonObjects objects(std::make_unique<LineReader>(file), max_session_bytes);
         objects.next();) {
      simdjson::dom::object session;
      if (const auto error =
              parser.parse(objects.text().data(), objects.text().size(), false).get(session)) {
        if (error == simdjson::MEMALLOC) throw std::bad_alloc();
        throw InputError(objects.where(),
                         fmt::format("the session is not valid JSON of at most {} levels ({})",
                                     max_json_depth, simdjson::error_message(error)),
                         "correct it, and save it as UTF-8");
      }
      std::string_view scope;
      const bool is_global =
          session["hash_id_scope"].get(scope) == simdjson::SUCCESS && scope == "global";
      (is_global ? has_global : has_local) = true;
      SessionScript script = AgentSessionReader(objects.where(), settings.max_tokens,
                                                is_global ? &global_tree : nullptr, trace)
                                 .read(session, settings.block_tokens);
      if (!script.turns.empty())
        trace.sessions.push_back({{}, std::make_shared<SessionScript>(std::move(script))});
    }
  }
  const std::string name = trace_name(path);
  if (trace.sessions.empty()) {
    throw InputError({path}, "there is no session with a request here",
                     "give a file of requests, or a folder of agent sessions named *.json");
  }
  trace.description = fmt::format("{} ({} format)", name, agent_format);
  if (trace.skipped > 0) {
    trace.notes.push_back(
        fmt::format("{}: requests with 0 input or output tokens skipped as failed: {}", name,
                    with_commas(static_cast<double>(trace.skipped))));
  }
  if (trace.cut_answers > 0) {
    trace.notes.push_back(fmt::format("{}: answers that were cut off at max_tokens: {}", name,
                                      with_commas(static_cast<double>(trace.cut_answers))));
  }
  trace.shares_ids = !has_local;
  if (has_global && has_local) {
    trace.notes.push_back(
        name +
        ": only some sessions have global hash ids, so no two share a prefix; give "
        "the global ones a class of their own under workload.mix");
  }
  return trace;
}

}  // namespace epsim
