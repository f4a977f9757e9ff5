// Whole runs of models whose attention has knees and states.

#include <fmt/format.h>

#include <catch2/catch.hpp>

#include "instance/instance.hpp"
#include "results/run.hpp"
#include "run/small_fleet.hpp"

namespace epsim::testing {
namespace {

/// Adds up the work of every rank in every step.
struct WorkSeen : Observer {
  RankBatch sum;

  void on_step(const Instance& instance, const StepLoad& /*load*/, Seconds /*start*/,
               Seconds /*end*/) override {
    for (const RankBatch& rank : instance.rank_batches()) sum = sum.plus(rank);
  }
};

constexpr const char* model_with_knees = R"(
{name: knees, context_limit: 8192, layers: 3, dense_width: 1024, mtp_layers: 1, hidden: 1024,
 vocabulary: 1000, layer_pattern: [window, linear, sparse], attention: [
  {kind: window, window: 128, heads: 8, kv_heads: 8, head_size: 64, value_size: 64},
  {kind: linear, heads: 8, key_heads: 8, head_size: 32, value_size: 32},
  {kind: sparse, heads: 8, head_size: 64, value_size: 64, kv_rank: 512, index_heads: 4, top_k: 500}]}
)";

Json run_on_b300(const std::string& keys, const std::vector<std::string>& command) {
  const TempDir dir;
  std::vector<std::string> arguments = command;
  arguments.insert(arguments.begin() + 1, dir.write("s.yaml", "platform: b300\n" + keys));
  return epsim_json(arguments);
}

}  // namespace

TEST_CASE("a run's work up to each knee is the sum over its tokens") {
  const int drafts = GENERATE(0, 2);
  const bool is_tight = GENERATE(false, true);
  CAPTURE(drafts, is_tight);
  const TempDir dir;
  dir.write("model.yaml", model_with_knees);
  std::string rows;
  UpToKnees prompts{};
  UpToKnees decodes{};
  for (int request = 0; request < 40; ++request) {
    const int input = 20 + request * 37 % 700;
    const int output = 1 + 3 * (10 + request * 53 % 300);  // whole steps, if every draft is kept
    rows += fmt::format("{},{},{}\n", 0.001 * request, input, output);
    for (const int knee : {0, 1}) {
      const int reach = knee == 0 ? 128 : 500;
      for (int token = 1; token <= input; ++token) prompts[knee] += std::min(token, reach);
      for (int context = input + 1; context < input + output; context += 1 + drafts)
        decodes[knee] += std::min(context, reach);
    }
  }
  const Path file = dir.write("s.yaml", fmt::format(R"(
model: model.yaml
software: {{base: ideal, reserved_memory: 85GB, host: {{step: 1us}},
  scheduler: {{memory_fraction_of: free_memory}}}}
prefill: {{gpus: 1, ep: 1, token_budget: 300}}
decode: {{gpus: 2, ep: 1, memory_fraction: {}, mtp: {{draft_tokens: {}, acceptance: 1}}}}
)",
                                                    is_tight ? 0.01 : 1, drafts));
  const std::string trace = trace_of(dir, rows);
  const Json seen = answer_from_fork([&]() -> Json {
    WorkSeen work;
    const RunResult run = run_scenario(load_scenario(file, {trace}), {.observers = {&work}});
    return {{"prompts", work.sum.prefill.near_pairs},
            {"decodes", work.sum.decode.near_kv},
            {"preemptions", run.fleet.work.incidents.preemptions}};
  });
  CHECK((seen["preemptions"] > 0) == is_tight);
  for (const int knee : {0, 1}) {
    CHECK(seen["decodes"][knee].get<double>() == decodes[knee]);
    // A request that loses its memory is prefilled again, but decodes no token twice.
    if (!is_tight) CHECK(seen["prompts"][knee].get<double>() == prompts[knee]);
  }
}

TEST_CASE("a million tokens on V4-Pro take steps in proportion to their number") {
  const auto steps = [](int tokens) {
    const TempDir dir;
    const Json run = run_on_b300(
        "model: deepseek-v4-pro\nsoftware: ideal\ncolocated: {gpus: 8, token_budget: 8192}\nfleet: "
        "{run_out: 1h}",
        {"run", "--set", trace_of(dir, fmt::format("0,{},100\n", tokens))});
    CHECK(run["requests"]["completed"] == 1);
    return run["colocated"]["steps_with_prompts"].get<double>();
  };
  for (const int tokens : {250'000, 1'000'000}) CHECK(steps(tokens) == std::ceil(tokens / 8192.0));
}

TEST_CASE("states limit the batch of a model with linear attention") {
  const std::string keys =
      "model: qwen3.5-397b\nweights: nvfp4\nsoftware: ideal\ncolocated: {gpus: 1, max_batch: "
      "4096}\n";
  const Json memory = run_on_b300(
      keys, {"step", "--phase", "decode", "--batch", "1", "--context", "100"})["memory"];
  const double fit = memory["kv_capacity_gb"].get<double>() * 1e9 / (188.7e6 + 3.3e6 + 100 * 30720);
  CHECK(memory["max_batch"].get<double>() == Approx(fit).margin(1.5));
}

TEST_CASE("an EAGLE head gives a model without MTP the tokens that are accepted") {
  const TempDir dir;
  const Json run = run_on_b300(
      "model: llama-3.3-70b\nsoftware: ideal\n"
      "colocated: {gpus: 2, mtp: {draft_tokens: 4, acceptance: 1, eagle: {}}}",
      {"run", "--set", trace_of(dir, "0,100,501\n")});
  CHECK(run["colocated"]["steps"] == 1 + 500 / 5);
}

TEST_CASE("a pool runs its own software and --set reaches a profile's values") {
  const auto step_ms = [](const char* phase, const std::string& more,
                          const std::string& set = "seed=1") {
    return run_on_b300("software: ideal\nprefill: {ep: 8}\ndecode: {ep: 8, " + more + "}",
                       {"step", "--phase", phase, "--batch", "64", "--context", "64", "--set",
                        set})["step_ms"]
        .get<double>();
  };
  const std::string none = "software.decode_overhead=0";
  const double plain = step_ms("decode", "", none);
  CHECK(step_ms("decode", "", "software.decode_overhead=7ms") == Approx(plain + 7));
  CHECK(step_ms("decode", "software: {decode_overhead: 3ms}", "software.decode_overhead=7ms") ==
        Approx(plain + 3));
  CHECK(step_ms("decode", "software: sglang-2025-05", "software.decode_overhead=7ms") ==
        step_ms("decode", "", "software=sglang-2025-05"));
  CHECK(step_ms("prefill", "software: sglang-2025-05") == step_ms("prefill", ""));
}

TEST_CASE("settings of formats and drafts and kernels that can have no effect get a note") {
  const auto [idle, working, note] = GENERATE(table<std::string, std::string, std::string>(
      {{"activations=nvfp4", "activations=bf16", "activations has no effect"},
       {"colocated.mtp={eagle: {}}", "colocated.mtp={eagle: {}, draft_tokens: 1}",
        "mtp.eagle has no effect"},
       {"software.first_moe_backends=[cutlass]", "software.first_moe_backends=[triton]",
        "no fit of cutlass"},
       {"weights=nvfp4", "weights=int4", "no FP4 units"}}));
  const TempDir dir;
  const Path file = dir.write("s.yaml", R"(
workload: {synthetic: {rate: 1, duration: 5s, input: 10, output: 10}}
platform: h200
software: {base: ideal, kernels: {triton: {fp8: {compute: 0.5}}}}
colocated: {gpus: 8}
)");
  const ProcessResult quiet = run_epsim({"check", file, "--set", working});
  CHECK(quiet.status == 0);
  CHECK(quiet.err.empty());
  CHECK_THAT(run_epsim({"check", file, "--set", idle}).err, Catch::Contains(note));
}

TEST_CASE("a sweep over GPUs at one price says so and names their rents") {
  const auto warnings = [](const std::string& vary,
                           const std::string& prices = "prices: {gpu_hour: 2}") {
    const TempDir out;
    return run_on_b300("model: gpt-oss-120b\ncolocated: {gpus: 1}\n" + prices,
                       {"sweep", "--phase", "decode", "--batch", "1", "--context", "9", "--vary",
                        vary, "--out", out.path()})["warnings"]
        .dump();
  };
  CHECK_THAT(warnings("platform=h200,b200"),
             Catch::Contains("$2.00 an hour") && Catch::Contains("b200 $2.60, h200 $2.05"));
  CHECK_THAT(warnings("colocated.gpu=h200,b200"), Catch::Contains("their rents"));
  CHECK_THAT(
      warnings("platform=h200,b200", "prices: {gpu_hour: 2, gpus: [{gpu: b200, gpu_hour: 3}]}"),
      !Catch::Contains("their rents"));
  CHECK_THAT(warnings("platform=h200,b200", ""), !Catch::Contains("their rents"));
  CHECK_THAT(warnings("colocated.gpus=1,2"), !Catch::Contains("their rents"));
}

}  // namespace epsim::testing
