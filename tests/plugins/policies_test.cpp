#include "core/text.hpp"
#include "plugins/plugin_support.hpp"

namespace epsim::testing {
namespace {

/// What the balancer `spy` was asked, in order.
std::vector<Json> questions_in(const Arguments& overrides) {
  const ProcessResult result = run_with_probes(overrides);
  INFO(result.err.substr(result.err.size() - std::min<std::size_t>(result.err.size(), 500)));
  REQUIRE(result.status == 0);
  std::vector<Json> questions;
  for (const std::string& line : split(result.err, '\n')) {
    if (line.starts_with('{')) questions.push_back(Json::parse(line));
  }
  return questions;
}

constexpr const char* three_and_one =
    "arrival_s,input_tokens,output_tokens\n0,4000,2000\n0,4000,2000\n0,4000,2000\n2,50,2\n";
constexpr const char* idle_view =
    R"({"open": 1, "waiting": 0, "running": 0, "kv": 0, "cached": 0, "backlog": 0})";

}  // namespace

TEST_CASE("a balancer of prompts sees each instance's queue and batch and memory") {
  const TempDir dir;
  const auto asked = questions_in(replaying(dir.write("t.csv", three_and_one)) +
                                  Arguments{"colocated.balancer={policy: spy, answer: 1}"});
  REQUIRE(asked.size() == 4);
  for (const Json& question : asked) CHECK(question["instances"][0] == Json::parse(idle_view));
  const auto busy = [&](int question, const char* field) {
    return asked[question]["instances"][1][field].get<double>();
  };
  CHECK(asked[2]["prompt"] == 4000);
  CHECK(busy(2, "waiting") == 2);
  CHECK(busy(1, "backlog") > 0);
  CHECK(busy(2, "backlog") == Approx(2 * busy(1, "backlog")));
  CHECK(asked[3]["prompt"] == 50);
  CHECK(busy(3, "waiting") == 0);
  CHECK(busy(3, "running") == 3);
  CHECK(busy(3, "backlog") == 0);
  CHECK((busy(3, "kv") > 0 && busy(3, "kv") < 1));
}

TEST_CASE("a balancer of a decode pool sees its instances") {
  const TempDir dir;
  const auto asked = questions_in(replaying(dir.write("t.csv", three_and_one)) + in_two_pools() +
                                  Arguments{"decode.balancer={policy: spy, answer: 2}"});
  REQUIRE(asked.size() == 4);
  CHECK(asked[3]["prompt"] == 50);
  CHECK(asked[3]["instances"][0] == Json::parse(idle_view));
  CHECK(asked[3]["instances"][2]["running"] == 3);
  CHECK(asked[3]["instances"][2]["kv"] > 0);
}

TEST_CASE("a balancer sees the memory in use now, though a lone request decodes in one stride") {
  const TempDir dir;
  const Arguments pools =
      GENERATE(Arguments{"colocated.balancer=spy", "colocated.kv_block=1"},
               in_two_pools() + Arguments{"decode.balancer=spy", "decode.kv_block=1"});
  const auto kv_at = [&](const std::string& time, const std::string& between = "") {
    const Path trace = dir.write(
        "t.csv", "arrival_s,input_tokens,output_tokens\n0,100,4000\n" + between + time + ",50,2\n");
    return questions_in(replaying(trace) + pools).back()["instances"][0]["kv"].get<double>();
  };
  const double first = kv_at("2");
  const double second = kv_at("4");
  CHECK(second > 1.5 * first);
  CHECK(kv_at("6") - second == Approx(second - first).epsilon(0.03));
  // A short request just before ends the stride, and so brings the batch itself up to date.
  CHECK(kv_at("4", "3.7,10,2\n") == Approx(second).epsilon(0.03));
}

TEST_CASE("a balancer sees where a prefix is cached") {
  const TempDir dir;
  const Path trace = dir.write("t.jsonl", R"(
{"timestamp": 0, "input_length": 1600, "output_length": 2, "hash_ids": [1, 2, 3, 4]}
{"timestamp": 5000, "input_length": 1600, "output_length": 2, "hash_ids": [1, 2, 3, 5]}
)");
  const auto asked = questions_in(replaying(trace) + Arguments{"colocated.balancer=spy"});
  REQUIRE(asked.size() == 2);
  CHECK(asked[1]["instances"][0]["cached"] == 3 * 512);
  CHECK(asked[1]["instances"][1]["cached"] == 0);
}

TEST_CASE("a balancer sees a request's priority and where its session was") {
  const TempDir dir;
  const Path trace = dir.write("t.csv",
                               "arrival_s,input_tokens,output_tokens,class,session_id\n"
                               "0,100,2,low,a\n1,100,2,high,b\n5,200,2,low,a\n");
  const auto asked = questions_in(
      replaying(trace) + Arguments{"workload.sessions=true", "classes={high: {priority: 5}}",
                                   "colocated.balancer={policy: spy, answer: 1}"});
  REQUIRE(asked.size() == 3);
  for (int index = 0; index < 3; ++index) {
    CHECK(asked[index]["level"] == (index == 1 ? 1 : 0));
    CHECK(asked[index]["previous"] == (index == 2 ? 1 : -1));
  }
}

TEST_CASE("a plug-in that takes instances in turn gives the results of round_robin") {
  const auto with = [](const std::string& balancer) {
    return summary_with_probes({"colocated=none", "prefill={gpus: 2, attention_tp: 1, units: 2}",
                                "decode={gpus: 2, attention_tp: 1, units: 3}",
                                "prefill.balancer=" + balancer, "decode.balancer=" + balancer});
  };
  const Json built_in = with("round_robin");
  CHECK(with("{policy: in_turn, rank_balancer: round_robin}") == built_in);
  CHECK(with("in_turn") != built_in);
}

TEST_CASE("a policy's wrong answer or exception ends the run with its name") {
  const auto [overrides, message] = GENERATE(table<Arguments, std::string>(
      {{{"colocated.balancer={policy: spy, answer: 2}"},
        "the balancer 'spy' chose instance 2, but the last is 1"},
       {{"colocated.balancer={policy: spy, answer: -1}"}, "chose instance -1, but"},
       {{"colocated.balancer={policy: spy, answer: 1}", "workload.synthetic.duration=3min",
         "workload.synthetic.rate=0.2",
         "colocated.units={schedule: [{from: +0, units: 2}, {from: +1min, units: 1}]}"},
        "chose instance 1, which is closed"},
       {in_two_pools() + Arguments{"decode.balancer={policy: spy, answer: 3}"},
        "chose instance 3, but the last is 2"},
       {{"colocated.balancer=throws"}, "the balancer 'throws' threw an exception: no idea"},
       {{"colocated.balancer=throws_int"}, "'throws_int' threw something that is no"},
       {{"colocated.units={autoscaler: {policy: {policy: expects, square: -1}}}",
         "workload.synthetic.duration=3min", "workload.synthetic.rate=0.2"},
        "the scaling policy 'expects' expects a load of"}}));
  const ProcessResult result = run_with_probes(overrides);
  CHECK(result.status == 1);
  CHECK_THAT(result.err, Catch::Contains(message));
}

TEST_CASE("a balancer's exception ends a run on the messages engine too") {
  const ProcessResult result =
      run_with_probes({"colocated.balancer=throws_int"}, {"--engine", "messages"});
  CHECK(result.status == 1);
  CHECK_THAT(result.err, Catch::Contains("'throws_int' threw"));
}

TEST_CASE("a plug-in's batch policy sizes the steps") {
  const TempDir dir;
  const Path trace = dir.write("t.csv", "arrival_s,input_tokens,output_tokens\n0,1000,1\n");
  for (const int chunk : {100, 250}) {
    const Json summary = summary_with_probes(
        replaying(trace) + Arguments{"colocated.batching=chunks",
                                     "colocated.batching.chunk=" + std::to_string(chunk)});
    CHECK(summary["colocated"]["steps"] == 1000 / chunk);
  }
}

TEST_CASE("a plug-in's batch policy orders the queue, of a colocated or a prefill pool") {
  const TempDir dir;
  const auto [pools, key] = GENERATE(table<Arguments, std::string>(
      {{{"colocated.units=1", "colocated.token_budget=1000"}, "colocated.batching="},
       {in_two_pools() + Arguments{"prefill.units=1", "prefill.token_budget=1000"},
        "prefill.software.scheduler.batching="}}));
  // The first prompt begins at once, and the other three queue behind it.
  const auto ttft = [&, pools = pools, key = key](const std::string& policy, const char* rows) {
    const Path trace =
        dir.write("t.csv", std::string("arrival_s,input_tokens,output_tokens\n0,4000,1\n") + rows);
    return summary_with_probes(
               replaying(trace) + pools +
               Arguments{
                   key + policy,
                   "software.front_end={prompt_token: 0s, token_latency: 0s}"})["ttft_ms"]["mean"]
        .get<double>();
  };
  const char* const rising = "0,1000,1\n0,3000,1\n0,9000,1\n";
  const char* const falling = "0,9000,1\n0,3000,1\n0,1000,1\n";
  CHECK(ttft("longest_first", rising) == Approx(ttft("running_first", falling)));
  // They end after 4, 13, 16 and 17 steps, and in order of arrival after 4, 5, 8 and 17.
  CHECK(ttft("longest_first", rising) > 1.3 * ttft("running_first", rising));
}

TEST_CASE("a batch policy's bad answer or exception ends the run with its name") {
  const std::string threw = "threw something that is no std::exception";
  const auto [fault, message] = GENERATE_COPY(table<std::string, std::string>(
      {{"over", "allowed 4097 tokens; it must allow from 0 to the rank's token_budget of 4096"},
       {"negative", "allowed -1 tokens"},
       {"kv", "gave a kv_held_back of nan"},
       {"nan", "gave a sort_key of NaN"},
       {"fickle", "changed its answer to mixes"},
       {"input", "threw an exception: no idea"},
       {"allow", threw},
       {"mixes", threw},
       {"reserves_output", threw},
       {"holds", threw},
       {"may_hold", threw},
       {"prompts_to_sort", threw},
       {"sort_key", threw}}));
  for (const char* engine : {"fast", "messages"}) {
    const ProcessResult result =
        run_with_probes({"colocated.batching={policy: errs, in: " + fault + "}",
                         "colocated.units=1", "colocated.token_budget=4096"},
                        {"--engine", engine});
    CAPTURE(fault, engine);
    CHECK(result.status == 1);
    CHECK_THAT(result.err, Catch::Contains("the batch policy 'errs' " + message));
  }
}

TEST_CASE("a batch policy may sort more than there is, and allow what decodes leave of a budget") {
  CHECK(run_with_probes({"colocated.batching=errs"}).status == 0);
  // Eight requests with three drafts each take 32 tokens of the 16.
  CHECK(
      run_with_probes({"colocated.batching=longest_first", "software=deepseek-2025-02",
                       "colocated.token_budget=16", "colocated.max_batch=16",
                       "colocated.mtp={draft_tokens: 3, eagle: {}}", "workload.synthetic.rate=200",
                       "workload.synthetic.input=2", "workload.synthetic.output=200"})
          .status == 0);
}

TEST_CASE("export lists a plug-in's batch policy, for a prefill pool too") {
  const auto exported = [](const std::string& scenario, const std::string& key) {
    return epsim_json({"export", scenario, "--for", "sglang", "--plugin", built_plugin("probes"),
                       "--set", key + "=longest_first"})["not_expressed"]
        .dump();
  };
  CHECK_THAT(exported("one-node", "colocated.batching"),
             Catch::Contains("colocated.batching.policy is longest_first"));
  CHECK_THAT(exported("deepseek-peak-hour", "prefill.software.scheduler.batching"),
             Catch::Contains("prefill.software.scheduler.batching.policy is longest_first"));
}

TEST_CASE("a plug-in's scaling policy sizes the pool") {
  const Json summary = summary_with_probes(
      {"workload.synthetic.duration=10min", "workload.synthetic.rate=0.1",
       "colocated.units={autoscaler: {policy: {policy: expects, square: 9}, utilisation: 0.5}}"});
  CHECK(summary["gpus"]["peak"] == 3 / 0.5);
}

}  // namespace epsim::testing
