// Whole runs on instances that split their layers, their prompts or their KV.

#include <fmt/format.h>

#include "core/random.hpp"
#include "run/small_fleet.hpp"

namespace epsim::testing {
namespace {

Json answer_to(const std::string& command, const std::string& scenario,
               const std::vector<std::string>& overrides = {}) {
  const TempDir dir;
  std::vector<std::string> arguments{command, dir.write("s.yaml", scenario)};
  for (const std::string& assignment : overrides)
    arguments.insert(arguments.end(), {"--set", assignment});
  return epsim_json(arguments);
}

/// A loaded fleet of the small model with some of everything, and a failure in most.
std::vector<std::string> drawn_splits(int seed) {
  Random random(seed, "splits");
  const auto one_of = [&](const std::vector<std::string>& choices) {
    return choices[random.below(choices.size())];
  };
  const auto pool = [&](const std::string& name, const std::string& split) {
    return fmt::format("{}={{gpus: 16, ep: 1, units: 2, {}{}}}", name,
                       name == "decode" ? "" : "token_budget: 2048, ",
                       one_of({"pp: 2, attention_tp: 8", "pp: 4, attention_tp: 4",
                               "pp: 2, attention_tp: 4", split}));
  };
  const bool is_colocated = seed % 2 == 0;
  const std::string last = is_colocated ? "colocated" : "decode";
  std::vector<std::string> overrides{
      "prefill=none",
      "decode=none",
      fmt::format("seed={}", seed),
      "duration=1min",
      traffic(
          8, "{mean: 3000, cv: 1.5, max: 20000}", "{mean: 600, cv: 1, max: 3000}",
          one_of({"", "conversations: {turn_gap: 5s, system_prompt: 500, max_context: 24000}"})),
      pool(last, "pp: 2, attention_tp: 8, dcp: 2"),
      last + ".mtp.draft_tokens=" + one_of({"0", "1"}),
      last + ".memory_fraction=0.5"};
  overrides.push_back(
      is_colocated
          ? "colocated.batching=" +
                one_of({"running_first", "{policy: running_first, long_prefill_threshold: 512}",
                        "{policy: prefill_first, output_reserve: 0, dynamic_chunks: 0.75}",
                        "{policy: prefill_first, output_reserve: 0, decode_interval: 4}"})
          : pool("prefill", "pp: 2, attention_tp: 1, cp: 8"));
  const std::string kind = one_of({"node_loss", "gpu_loss", "slow_gpu", "slow_nic"});
  const auto at = 10 + random.below(40);
  overrides.push_back(fmt::format(
      "failures.events=[{{kind: {}, pool: {}, node: 1, at: +{}s{}}}]", kind,
      one_of({last, is_colocated ? last : "prefill"}), at,
      kind.starts_with("slow") ? fmt::format(", speed: 0.05, until: +{}s", at + 7) : ""));
  return overrides;
}

/// Agents' warm turns, and one cold prompt that would hold them up for over a minute.
std::string whale_among_agents(const TempDir& dir) {
  return fmt::format(
      R"(
model: deepseek-v4-pro
platform: gb300
software: sglang
duration: 5min
workload:
  mix:
    - {{name: warm, synthetic: {{rate: 1, input: 200000, output: 400, cache_hit: {{share: 0.985, requests: 1}}}}}}
    - {{name: whale, trace: {}}}
colocated: {{gpus: 4, mtp: {{draft_tokens: 2}}}}
slo: {{ttft: 8s, tpot: 25ms}}
)",
      dir.write("whale.csv", "arrival_s,input_tokens,output_tokens\n0,10,1\n120,800000,100\n")
          .string());
}

}  // namespace

TEST_CASE("a lone prompt's equal chunks fill a pipeline as the formula says") {
  // With so little attention beside so wide an FFN, chunks are equal and sends are nothing.
  const int stages = GENERATE(2, 4, 8);
  const int chunks = GENERATE(1, 4, 16);
  const TempDir dir;
  dir.write(
      "m.yaml",
      "{name: even, layers: 16, hidden: 4096, vocabulary: 256, dense_width: 262144, "
      "context_limit: 65536, attention: {heads: 8, kv_heads: 8, head_size: 16, value_size: 16}}");
  const Path scenario = dir.write("s.yaml", "{model: m.yaml, platform: h200, software: ideal}");
  const auto prefill_ms = [&](int pp) {
    return run_with_files(scenario,
                          {trace_of(dir, fmt::format("0,{},1\n", 2048 * chunks)),
                           fmt::format("colocated={{gpus: {0}, pp: {0}, token_budget: 2048}}",
                                       pp)})["stages_ms.prefill"];
  };
  CHECK(1 - prefill_ms(1) / stages / prefill_ms(stages) ==
        Approx((stages - 1.0) / (stages - 1 + chunks)).margin(0.01));
}

TEST_CASE("split instances keep their accounts through failures and preemption") {
  double preemptions = 0;
  double retries = 0;
  for (int seed = 0; seed < 24; ++seed) {
    const std::vector<std::string> overrides = drawn_splits(seed);
    CAPTURE(overrides);
    // A run checks for itself that its requests, tokens and KV memory add up, and fails if not.
    const SmallRun run = run_small(overrides, /*small_memory=*/true);
    check_totals_agree(run);
    CHECK(run["requests.unfinished"] == 0);
    CHECK(run["requests.completed"] > 0.8 * run["requests.arrived"]);
    CHECK_FALSE(run.warns("struck no instance"));
    if (seed < 2) CHECK(run_small(overrides, true).request_log == run.request_log);
    preemptions += run["incidents.preemptions"];
    retries += run["incidents.retries"];
  }
  CHECK(preemptions > 50);
  CHECK(retries > 50);
}

TEST_CASE("a split that the engine refuses comes with a layout that works") {
  const auto [fleet, cause] = GENERATE(table<std::string, std::string>({
      {"software: vllm\ncolocated: {gpus: 16, pp: 2, mtp: {draft_tokens: 1}}", "MTP in a pipeline"},
      {"software: vllm\ncolocated: {gpus: 16, pp: 2, cp: 8}", "prompts in a pipeline"},
      {"software: sglang\ncolocated: {gpus: 16, pp: 2, dcp: 8, mtp: {draft_tokens: 1}}",
       "speculative"},
      {"software: trtllm\ncolocated: {gpus: 8, cp: 8}", "cannot split prompts"},
      {"software: trtllm\ncolocated: {gpus: 8, dcp: 8}", "on Blackwell"},
      {"model: llama-3.3-70b\ncolocated: {gpus: 8, dcp: 2}", "does not divide"},
      {"model: gpt-oss-120b\ncolocated: {gpus: 8, dcp: 2}", "sliding windows"},
      {"model: qwen3.5-397b\nsoftware: sglang\ncolocated: {gpus: 8, cp: 8}", "recurrent"},
      {"colocated: {gpus: 16, pp: 3}", "evenly"},
  }));
  const TempDir dir;
  const Path scenario =
      dir.write("s.yaml", "platform: h200\nworkload: {synthetic: chat}\n" + fleet);
  const ProcessResult refused = run_epsim({"check", scenario});
  INFO(fleet << refused.err);
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, Catch::Contains(cause));
  const std::size_t from = refused.err.find("use {");
  const std::size_t to = refused.err.find(", which works");
  REQUIRE(from < to);
  CHECK(run_epsim({"check", scenario, "--set",
                   "colocated=" + refused.err.substr(from + 4, to - from - 4)})
            .status == 0);
}

TEST_CASE("the advice for one cold prompt among warm ones protects those and serves it") {
  skip_if_sanitized("it tries many fleets");
  const TempDir dir;
  const std::string scenario = whale_among_agents(dir);
  const Json before = answer_to("run", scenario);
  REQUIRE(before["classes"]["warm"]["slo"]["attainment"] < 0.5);
  const std::vector<std::string> advice = before["limit"]["advice"]["set"];
  const Json after = answer_to("run", scenario, advice);
  CHECK(after["classes"]["warm"]["slo"]["attainment"] > 0.99);
  CHECK(after["requests"]["completed"] == after["requests"]["arrived"]);
}

TEST_CASE("the advice for a prompt that is late by itself splits it") {
  skip_if_sanitized("it tries many fleets");
  const std::string scenario = R"(
model: deepseek-v4-pro
platform: gb300
software: sglang
workload: {synthetic: {requests: 1, input: 800000, output: 100}}
colocated: {gpus: 4}
slo: {ttft: 40s, tpot: none}
)";
  const std::vector<std::string> advice = answer_to("run", scenario)["limit"]["advice"]["set"];
  CHECK_THAT(fmt::format("{}", fmt::join(advice, " ")),
             Catch::Contains(".cp=") || Catch::Contains(".pp="));
  CHECK(answer_to("run", scenario, advice)["slo"]["met"] == true);
}

TEST_CASE("a plan keeps a pool's splits") {
  skip_if_sanitized("it tries many fleets");
  const Json plan = answer_to("plan", R"(
model: llama-3.3-70b
platform: l40s
colocated: {pp: 2}
workload: {synthetic: {rate: 0.5, input: 2000, output: 50, duration: 3min}}
slo: {ttft: 10s, tpot: 200ms}
)");
  CHECK_THAT(plan["colocated"]["layout"], Catch::StartsWith("PP2"));
  CHECK(plan["held"] == Json{"colocated.pp"});
}

}  // namespace epsim::testing
