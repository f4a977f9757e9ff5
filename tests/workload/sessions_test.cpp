// Reading sessions, and when their turns are sent.

#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <map>
#include <nlohmann/json.hpp>

#include "workload/arrivals.hpp"
#include "workload_support.hpp"

namespace epsim::testing {
namespace {

struct Played {
  std::map<std::uint32_t, std::vector<double>> sent;  // by the prompt's length
  std::vector<double> session_times;
  std::map<std::uint32_t, std::size_t> answer_blocks;
  std::string notes;
};

/// Against a service that takes `answer` for every request.
Played played(const std::string& text, Seconds answer, const std::string& keys = "") {
  const TempDir dir;
  dir.write("t", text);
  Workload workload = workload_of("{trace: t, " + keys + "}", dir.path());
  Played result;
  for (Arrivals arrivals(workload); arrivals.next_time() < Seconds::infinite();) {
    const Request request = arrivals.next();
    result.sent[request.input_tokens].push_back(request.arrival.value);
    result.answer_blocks[request.input_tokens] =
        request.branches.empty()
            ? 0
            : (request.branches.back().end - request.prompt().tokens) / request.block_tokens;
    const std::optional<TurnId> turn = arrivals.next_turn();
    arrivals.advance();
    if (const auto ended = arrivals.answered(turn, request.arrival + answer, false))
      result.session_times.push_back(ended->time.value);
  }
  for (const std::string& note : workload.source->notes()) result.notes += note;
  return result;
}

using Sent = decltype(Played::sent);

// Recorded with answers of 2 s. The parent goes on 1 s after the first subagent, and does not wait
// for the second.
constexpr const char* agent_session = R"({"block_size": 4, "requests": [
  {"t": 0, "in": 8, "out": 9, "hash_ids": [1, 2], "api_time": 2, "think_time": 0},
  {"t": 5, "in": 20, "out": 5, "hash_ids": [1, 2, 3, 4, 5], "api_time": 2, "think_time": 3},
  {"t": 8, "type": "subagent", "requests": [
    {"t": 0, "in": 4, "out": 9, "hash_ids": [7], "api_time": 2},
    {"t": 6, "in": 9, "out": 1, "hash_ids": [7, 8], "api_time": 2}]},
  {"t": 16, "type": "subagent", "requests": [{"t": 0, "in": 5, "out": 1, "api_time": 2}]},
  {"t": 17, "in": 28, "out": 1, "hash_ids": [1, 2, 3, 4, 9, 10, 11], "think_time": 10}]})";

}  // namespace

TEST_CASE("an agent session keeps its recorded times at its recorded speed") {
  const Played got = played(agent_session, 2 * second);
  CHECK(got.sent == Sent{{8, {0}}, {20, {5}}, {4, {8}}, {9, {14}}, {5, {16}}, {28, {17}}});
  CHECK(got.session_times == std::vector{19.0});
  CHECK(got.notes.empty());
}

TEST_CASE("slower answers delay every turn that waits for them") {
  const Played got = played(agent_session, 12 * second);
  CHECK(got.sent == Sent{{8, {0}}, {20, {15}}, {4, {28}}, {9, {44}}, {5, {36}}, {28, {57}}});
  CHECK(got.session_times == std::vector{69.0});
}

TEST_CASE("an answer has ids only where the next prompt can hold it") {
  const Played got = played(agent_session, second);
  CHECK(got.answer_blocks.at(8) == 2);   // 8 + 9 tokens, of which the last has no KV
  CHECK(got.answer_blocks.at(4) == 0);   // the next prompt is too short
  CHECK(got.answer_blocks.at(20) == 0);  // the next prompt differs before it
}

TEST_CASE("sessions are replayed at a rate or by a number of clients") {
  const Played paced =
      played(agent_session, 2 * second, "arrivals: {rate: 0.25, arrival_cv: 0}, repeat: 3");
  const std::vector<double>& starts = paced.sent.at(8);
  REQUIRE(starts.size() == 3);
  CHECK(starts[2] - starts[0] == Approx(8));
  CHECK(played(agent_session, 2 * second, "concurrency: 2, repeat: 5").sent.at(8) ==
        std::vector<double>{0, 0, 19, 19, 38});
  CHECK_THAT(played(agent_session, second, "concurrency: 9").notes,
             Catch::Contains("too few for a concurrency of 9"));
  CHECK_THAT(trace_refusal(agent_session, "repeat: 2"), Catch::Contains("when its sessions begin"));
  CHECK_THAT(trace_refusal(agent_session, "window: +0..+1s"), Catch::Contains("does not apply"));
}

TEST_CASE("a session column makes turns wait when it is asked for") {
  const std::string rows = "0,a,1,1,4\n3,b,2,1,1\n10,a,3,1,1\n4,,4,1,1\n";
  const std::string timed = "time_s,Session ID,isl,osl,Elapsed time\n" + rows;
  CHECK(replayed(timed).times == std::vector<double>{0, 3, 4, 10});
  CHECK_THAT(played(timed, second).notes, Catch::Contains("session column is not used"));
  CHECK(played(timed, 20 * second, "sessions: true").sent ==
        Sent{{1, {0}}, {2, {3}}, {3, {26}}, {4, {4}}});
  CHECK(played("time_s,session,isl,osl,think_time_ms\n" + rows, 20 * second).sent.at(3)[0] ==
        20.001);
  const Played guessed =
      played("time_s,user,isl,osl,x\n" + rows, 20 * second, "columns: {session: user}");
  CHECK(guessed.sent.at(3)[0] == 20);
  CHECK_THAT(guessed.notes, Catch::Contains("unknown duration"));
  CHECK(played("time_s,session,isl,osl,x\n" + rows, 2 * second, "sessions: true").sent.at(3)[0] ==
        10);
  CHECK_THAT(trace_refusal("time_s,isl,osl\n0,1,1\n", "sessions: true"),
             Catch::Contains("no session column"));
}

TEST_CASE("a faulty agent session is refused with the request's place") {
  const auto [request, message] = GENERATE(table<std::string, std::string>({
      {R"({"t": 0, "in": 8})", "in requests[1], there is no `out`"},
      {R"({"t": 0, "in": 8.5, "out": 1})", "`in` cannot be 8.5"},
      {R"({"t": "soon", "in": 8, "out": 1})", "`t` cannot be"},
      {R"({"t": 0, "in": 8, "out": 1, "think_time": -1})", "`think_time` cannot be"},
      {R"({"t": 0, "in": 8, "out": 1, "hash_ids": [1, 2, 3, 4]})", "do not fit blocks of 4"},
      {R"({"t": 0, "type": "subagent", "requests": [{"in": 1}]})", "requests[1].requests[0]"},
      {R"({"t": 0, "in": 8, "out": })", "not valid JSON"},
  }));
  CHECK_THAT(trace_refusal(R"({"block_size": 4, "requests": [{"t": 0, "in": 1, "out": 1}, )" +
                           request + "]}"),
             Catch::Contains(message));
}

TEST_CASE("a folder's sessions are read with ids of their own") {
  const TempDir dir;
  dir.write("a.json", agent_session);
  dir.write("b.json", fmt::format("[{0},\n{0}]", agent_session));
  dir.write("README.md", "not a session");
  const Json stats = epsim_json({"trace", "stats", dir.path()});
  CHECK(stats["sessions"] == 3);
  CHECK(stats["input_tokens"] == 3 * 74);
  CHECK(stats["ideal_hit_rate"].get<double>() == Approx((8 + 4 + 16) / 74.0));
  CHECK(stats["ideal_hit_rate_with_answers"].get<double>() == Approx((16 + 4 + 16) / 74.0));
}

TEST_CASE("a session's turns carry their max_tokens") {
  const TempDir dir;
  dir.write("t", R"({"requests": [{"t": 0, "in": 50, "out": 90}]})");
  Workload workload = workload_of("{trace: t, max_tokens: 64}", dir.path());
  Arrivals arrivals(workload);
  CHECK(arrivals.next().max_tokens == 64);
  CHECK(arrivals.next().output_tokens == 64);
  CHECK_THAT(workload.source->notes().at(0), Catch::Contains("cut off at max_tokens: 1"));
}

TEST_CASE("sessions whose hash ids are global share their prefixes") {
  const TempDir dir;
  const auto hit_tokens = [&](const char* scope) {
    const std::string session = fmt::format(
        R"({{"hash_id_scope": "{}", "block_size": 64, "requests": [{{"t": 0, "in": 150, "out": 5, )"
        R"("hash_ids": [4, 5]}}]}})",
        scope);
    return epsim_json(
        {"run", "one-node", "--out", dir / "out", "--set", "workload.concurrency=1", "--set",
         "workload.trace=" +
             dir.write("t.jsonl", session + "\n" + session).string()})["tokens"]["cache_hit"];
  };
  CHECK(hit_tokens("global") == 128);
  CHECK(hit_tokens("local") == 0);
}

TEST_CASE("the public agent sessions give their totals") {
  const Json stats = epsim_json({"trace", "stats", public_data("traces/agent_sessions")});
  CHECK(stats["requests"] == 62);
  CHECK(stats["input_tokens"] == 3'386'006);
  CHECK(stats["output_tokens"] == 41'365);
}

}  // namespace epsim::testing
