// What a client asks for besides its lengths: a limit on the answer, and several samples.

#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "instance/instance.hpp"
#include "results/run.hpp"
#include "results/summary.hpp"
#include "support/support.hpp"

namespace epsim::testing {
namespace {

using Catch::Contains;

/// Llama on TensorRT-LLM, with KV memory for a few of its contexts.
Scenario llama_scenario(const TempDir& dir, const std::string& keys) {
  const std::string deployment =
      "model: llama-3.3-70b\nweights: fp8\nkv_cache: fp8\nplatform: h200\nsoftware: trtllm\n";
  return load_scenario(dir.write("s.yaml", deployment + keys).string());
}

class LargestBatch final : public Observer {
 public:
  void on_step(const Instance& instance, const StepLoad& /*load*/, Seconds /*start*/,
               Seconds /*end*/) override {
    requests = std::max(requests, instance.running());
  }
  double requests = 0;
};

/// The summary, with the largest batch and the tokens that a rank's memory holds.
Json served(const TempDir& dir, const std::string& keys) {
  return answer_from_fork([&] {
    LargestBatch batch;
    const RunResult result = run_scenario(llama_scenario(dir, keys), {.observers = {&batch}});
    Json summary = summary_json(result);
    summary["batch"] = batch.requests;
    summary["capacity"] = result.designs.back().memory.kv_tokens_per_rank;
    return summary;
  });
}

double requests_that_fit(const Json& run, double tokens_each) {
  return std::floor(run["capacity"].get<double>() / tokens_each);
}

}  // namespace

TEST_CASE("requests that wait for reserved memory are not put down to prefill") {
  const TempDir dir;
  const Json run = served(
      dir,
      "colocated: {gpus: 2}\nslo: {ttft: 1s}\nworkload: {synthetic: {rate: 2, duration: 3min, "
      "input: 100, output: 400, max_tokens: none}}\n");
  CHECK(run["limit"]["cause"] == "decode_memory");
}

TEST_CASE("a scheduler that never preempts reserves max_tokens, or else a whole context") {
  const TempDir dir;
  const std::string pools = GENERATE("colocated: {gpus: 2}\n",
                                     "prefill: {gpus: 2, attention_tp: 2, ep: 1, units: 1}\n"
                                     "decode: {gpus: 2, attention_tp: 2, ep: 1, units: 1}\n");
  CAPTURE(pools);
  std::string limited = "time_s,isl,osl,max_tokens\n";
  for (int row = 0; row < 60; ++row) limited += "0,100,400,39900\n";
  dir.write("t.csv", limited);
  const auto replay = [&](const std::string& keys) {
    return served(dir, pools + "workload: {trace: t.csv, " + keys + "}");
  };

  const Json by_column = replay("");
  CHECK(by_column["batch"] == requests_that_fit(by_column, 40'000));
  CHECK_THAT(by_column["warnings"].dump(), !Contains("max_tokens"));
  const Json by_key = replay("max_tokens: 79900");
  CHECK(by_key["batch"] == requests_that_fit(by_key, 80'000));
  const Json unlimited = replay("max_tokens: none");
  CHECK(unlimited["batch"] == requests_that_fit(unlimited, 131'072));
  CHECK(unlimited["requests"]["completed"] == 60);
  CHECK_THAT(unlimited["warnings"].dump(), Contains("131,072") && Contains("workload.max_tokens"));
  CHECK(replay("max_tokens: exact")["batch"] == 60);
}

TEST_CASE("an autoscaler allows for the memory that requests reserve") {
  const TempDir dir;
  const Json run = served(dir, R"(
prefill: {gpus: 2, attention_tp: 2, ep: 1, units: 1}
decode: {gpus: 2, attention_tp: 2, ep: 1, units: {autoscaler: {max: 40}}}
workload: {synthetic: {rate: 10, duration: 10min, input: 500, output: 300, max_tokens: none}}
)");
  // By Little's law over 25 requests decode at once, and an instance has room for a few.
  REQUIRE(run["tpot_ms"]["mean"].get<double>() * 300 * 10 / 1000 > 25);
  REQUIRE(requests_that_fit(run, 131'072) < 12);
  CHECK(run["ttft_ms"]["p50"] < 2000);
}

TEST_CASE("a prompt that is half done holds its reservation too") {
  const TempDir dir;
  const Json run = served(dir,
                          "colocated: {gpus: 2, token_budget: 1000, batching: {policy: "
                          "running_first, preempts: false}}\nworkload: {synthetic: {requests: 30, "
                          "concurrency: 30, input: 1100, output: 200, max_tokens: 98900}}");
  CHECK(run["batch"] == requests_that_fit(run, 100'000));
}

TEST_CASE("a request without max_tokens is served where memory is smaller than a context") {
  const TempDir dir;
  const Json run =
      served(dir,
             "colocated: {gpus: 2, memory_fraction: 0.05}\nworkload: {synthetic: "
             "{requests: 3, concurrency: 3, input: 101, output: 9, max_tokens: none}}");
  REQUIRE(run["capacity"] < 131'072);
  CHECK(run["batch"] == 1);
  CHECK(run["requests"]["completed"] == 3);
}

TEST_CASE("the samples of a prompt compute it once, on any engine and however many instances") {
  const std::string engine = GENERATE("vllm", "sglang", "trtllm");
  const std::string pool = GENERATE("{gpus: 2, units: 3}", "{gpus: 2, attention_tp: 1, units: 1}");
  const std::string load = GENERATE("rate: 40", "concurrency: 80");
  CAPTURE(engine, pool, load);
  const TempDir dir;
  const std::string scenario = dir.write(
      "s.yaml",
      fmt::format("{{model: llama-3.3-70b, weights: fp8, platform: h200, software: {}, colocated: "
                  "{}, workload: {{synthetic: {{samples: 8, requests: 80, input: 1000, output: "
                  "{{between: [20, 60]}}, {}}}}}}}",
                  engine, pool, load));
  const Json run = epsim_json({"run", scenario, "--out", dir / "out"});
  CHECK(run["requests"]["completed"] == 80);
  // Seven samples of each of ten prompts find its 62 whole blocks of 16 tokens.
  CHECK(run["tokens"]["cache_hit"] == 10 * 7 * 62 * 16);
  CHECK(run["cache"]["gpu_hit_rate"] == Approx(7.0 / 8 * 0.992));

  epsim_json({"trace", "generate", scenario, "--out", dir / "t.csv"});
  const Json replay =
      epsim_json({"run", scenario, "--out", dir / "again", "--set",
                  "workload={synthetic: none, trace: " + (dir / "t.csv").string() + "}"});
  CHECK(replay["e2e_ms"] == run["e2e_ms"]);
}

TEST_CASE("a concurrency that another overrides is pointed out") {
  const TempDir dir;
  const auto warnings = [&](int outer) {
    return served(dir,
                  fmt::format("colocated: {{gpus: 2}}\nworkload: {{concurrency: {}, synthetic: "
                              "{{concurrency: 4, requests: 8, input: 9, output: 9}}}}",
                              outer))["warnings"]
        .dump();
  };
  CHECK_THAT(warnings(2), Contains("synthetic.concurrency of 4 has no effect"));
  CHECK_THAT(warnings(4), !Contains("concurrency"));
}

TEST_CASE("a run that outgrows its memory limit says so, in a sweep's worker too") {
  skip_if_sanitized("the sanitizer needs more address space than the limit");
  const TempDir dir;
  const std::string command =
      GENERATE("run agents-per-node", "sweep agents-per-node --vary seed=1");
  const ProcessResult capped =
      run_program({"sh", "-c",
                   "ulimit -v 600000; exec \"$0\" " + command +
                       " --set workload.max_rate=none --set workload.concurrency=10000000 "
                       "--out \"$1\"",
                   program_path(), dir / "out"});
  CHECK_THAT(capped.out + capped.err,
             Contains("out of memory") && Contains("0.61 GB") && !Contains("bad_alloc"));
}

}  // namespace epsim::testing
