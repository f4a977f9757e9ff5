#include "analysis/launch/export.hpp"

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace epsim::testing {
namespace {

using Catch::Contains;

std::string exported(const std::string& engine, const std::vector<std::string>& overrides,
                     const std::string& scenario = "one-node") {
  for (const launch::Engine& each : launch::all_engines()) {
    if (each.name == engine)
      return launch::export_scenario(load_scenario(scenario, overrides), each).text();
  }
  return "";
}

}  // namespace

TEST_CASE("a layout and its limits are written in each engine's own terms") {
  // SGLang, whose profile this is, divides 8,192 tokens and 256 requests among the four ranks.
  const std::vector<std::string> layout = {"colocated.attention_tp=2", "colocated.ep=8",
                                           "colocated.token_budget=8192",
                                           "colocated.max_batch=256"};
  CHECK_THAT(exported("sglang", layout),
             Contains("--tp-size 8") && Contains("--dp-size 4") &&
                 Contains("--enable-dp-attention") && Contains("--ep-size 8") &&
                 Contains("--chunked-prefill-size 8192") &&
                 Contains("--max-running-requests 256") && !Contains("router"));
  CHECK_THAT(exported("vllm", layout),
             Contains("--tensor-parallel-size 2") && Contains("--data-parallel-size 4") &&
                 Contains("--enable-expert-parallel") &&
                 Contains("--max-num-batched-tokens 2048") && Contains("--max-num-seqs 64") &&
                 Contains("--set\n#   software=vllm"));
  CHECK_THAT(exported("trtllm", {"colocated.attention_tp=1", "colocated.ep=8", layout[3]}),
             Contains("enable_attention_dp: true") && Contains("--max_batch_size 32"));
}

TEST_CASE("what an engine has no flag for is listed") {
  CHECK_THAT(exported("sglang", {"colocated.batching=running_first", "kv_cache=int4"}),
             Contains("batching.policy is running_first") && Contains("kv_cache is int4"));
  CHECK_THAT(exported("sglang", {"weights=int4"}), Contains("your int4 checkpoint"));
  CHECK_THAT(exported("trtllm", {"admission.max_wait=1s"}, "deepseek-day"),
             Contains("decode.overlap is true") && Contains("prefill.units varies") &&
                 Contains("prefill.attention_cap") && Contains("admission"));
}

TEST_CASE("priorities and a balancer that the router lacks are listed") {
  const std::string engine = GENERATE("vllm", "sglang", "trtllm");
  CHECK_THAT(exported(engine, {"classes.paid.priority=1", "cache.gpu=false"}),
             Contains("- classes:") && Contains("- admission.step_share:") &&
                 Contains("- cache.gpu is false"));
  CHECK_THAT(exported(engine, {"classes.paid.slo.ttft=1s"}),
             !Contains("- classes:") && !Contains("step_share"));
  CHECK_THAT(exported(engine, {"prefill.balancer=session", "decode.balancer=round_robin"},
                      "deepseek-peak-hour"),
             Contains("prefill.balancer is session") && !Contains("decode.balancer is"));
  CHECK_THAT(exported(engine, {"colocated.units=2", "colocated.balancer=session"}),
             Contains("- colocated.balancer"));
}

TEST_CASE("a balancer is written with its settings, or else as its nearest") {
  const auto with = [](const std::string& balancer) {
    return exported("sglang", {"colocated.units=2", "colocated.balancer=" + balancer});
  };
  CHECK_THAT(with("{policy: sglang_cache_aware, cache_threshold: 0.5}"),
             Contains("--policy cache_aware") && Contains("--cache-threshold 0.5") &&
                 !Contains("colocated.balancer"));
  CHECK_THAT(with("random"), Contains("--policy random") && !Contains("colocated.balancer"));
  CHECK_THAT(with("{policy: power_of_two, poll_interval: 1s}"),
             Contains("--policy power_of_two") && Contains("colocated.balancer.poll_interval is"));
  CHECK_THAT(with("llm_d"), Contains("--policy cache_aware") && Contains("endpoint"));
  CHECK_THAT(with("{policy: dynamo_kv, kv_events: false}"),
             Contains("dynamo.frontend") && Contains("--no-router-kv-events"));
}

TEST_CASE("a disaggregated fleet has a command for each pool and a router that lists every unit") {
  const Json script = epsim_json({"export", "deepseek-peak-hour", "--for", "sglang"});
  REQUIRE(script["commands"].size() == 3);
  CHECK(script["commands"][0]["units"] == 29);
  CHECK(script["commands"][1]["nodes"] == 144 / 8);
  CHECK_THAT(script["commands"][1]["command"].get<std::string>(),
             Contains("--disaggregation-mode decode") && Contains("--nnodes 18"));
  CHECK_THAT(script["commands"][2]["command"].get<std::string>(),
             Contains("--prefill http://prefill-28:") && Contains("--decode http://decode-8:") &&
                 !Contains("decode-9"));
}

TEST_CASE("a router is not asked to choose between two units where a pool has one") {
  const std::string engine = GENERATE("vllm", "sglang");
  CHECK_THAT(exported(engine, {"prefill.units=2", "decode.units=1"}, "deepseek-peak-hour"),
             Contains("--prefill-policy cache_aware") && Contains("--balance-abs-threshold 0") &&
                 !Contains("--decode-policy"));
}

TEST_CASE("SGLang's second limit on prompts is raised with a large token budget") {
  const auto with_budget = [](const std::string& tokens) {
    return exported("sglang", {"colocated.attention_tp=4", "colocated.token_budget=" + tokens});
  };
  CHECK_THAT(with_budget("65536"), Contains("--max-prefill-tokens 32768"));
  CHECK_THAT(with_budget("32768"), !Contains("--max-prefill-tokens"));
}

TEST_CASE("the order of the queue is SGLang's schedule policy, or else is listed") {
  const auto [scenario, key] = GENERATE(table<std::string, std::string>(
      {{"one-node", "colocated.batching.order"},
       {"deepseek-peak-hour", "prefill.software.scheduler.batching.order"}}));
  const auto listed = [&, scenario = scenario](const std::string& engine,
                                               const std::string& order) {
    const std::string pool = scenario == "one-node" ? "colocated" : "prefill";
    return epsim_json({"export", scenario, "--for", engine, "--set",
                       pool + ".software.scheduler.batching.order=" + order})
        .dump();
  };
  CHECK_THAT(listed("sglang", "longest_prefix"),
             Contains("--schedule-policy lpm") && !Contains("order is"));
  CHECK_THAT(listed("sglang", "fcfs"), !Contains("--schedule-policy") && !Contains("order is"));
  CHECK_THAT(listed("sglang", "shortest_prompt"),
             Contains(key + " is shortest_prompt, and the commands give fcfs"));
  for (const char* engine : {"vllm", "trtllm"})
    CHECK_THAT(listed(engine, "longest_prefix"), Contains(key + " is longest_prefix"));
}

TEST_CASE("a training job is not exported") {
  CHECK_THAT(refusal([] { exported("vllm", {}, "deepseek-training"); }), Contains("no workload"));
  CHECK_THAT(exported("vllm", {}, "deepseek-day-night-training"), Contains("- training:"));
}

TEST_CASE("a shell takes the user's text in a script as text") {
  const auto [engine, program] = GENERATE(table<std::string, std::string>(
      {{"vllm", "vllm"}, {"sglang", "python3"}, {"trtllm", "trtllm-serve"}}));
  const std::string checkpoint = "my 'r1' $(echo x) `echo y` \"z\";\n*";
  const ProcessResult script = run_epsim({"export", "one-node", "--for", engine, "--model",
                                          checkpoint, "--set", R"(name="a\necho from the name")"});
  const TempDir dir;
  const ProcessResult shell = run_program(
      {"bash", "-ec", "cd \"$0\"; " + program + "() { printf '[%s]' \"$@\"; }\n" + script.out,
       dir.path()});
  CHECK(shell.status == 0);
  CHECK_THAT(shell.out, Contains("[" + checkpoint + "]") && !Contains("from the name"));
}

}  // namespace epsim::testing
