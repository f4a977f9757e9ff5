// The KV memory that an engine finds at its start.

#include <fmt/core.h>

#include "run/small_fleet.hpp"

namespace epsim::testing {
namespace {

Json memory_of(const std::string& server) {
  const TempDir dir;
  const std::string traffic = "workload: {synthetic: {rate: 1, duration: 1s, input: 9, output: 9}}";
  return epsim_json(
      {"check", dir.write("s.yaml", "{" + traffic + ", " + server + "}")})["memory"]["colocated"];
}

}  // namespace

// Measured: the start-up logs that docs/memory.md credits.
TEST_CASE("the KV capacity is within 2% of what the engines log") {
  const auto [server, logged] = GENERATE(table<std::string, double>(
      {{"model: llama-3.3-70b, weights: fp8, platform: h100, software: vllm-2026-06, colocated: "
        "{gpus: 2, memory_fraction: 0.95, token_budget: 8192}",
        244'304},
       {"model: kimi-k2.5, platform: h200, software: vllm-2025-12, colocated: {gpus: 8, ep: 1}",
        715'072},
       {"model: deepseek-r1, platform: h20, software: sglang, colocated: {gpus: 16, attention_tp: "
        "16, ep: 1, memory_fraction: 0.93, token_budget: 8192}",
        712'400}}));
  CHECK(memory_of("kv_cache: bf16, " + server)["kv_tokens_per_rank"].get<double>() ==
        Approx(logged).epsilon(0.02));
}

TEST_CASE("the sampler's peak grows with the batch, and comes out of the KV memory") {
  const auto kv_gb = [](int batch) -> double {
    return memory_of(
        fmt::format("model: llama-3.3-70b, platform: h200, software: vllm-2026-06, "
                    "colocated: {{gpus: 4, max_batch: {}}}",
                    batch))["kv_capacity_gb"];
  };
  CHECK(kv_gb(1024) - kv_gb(2048) == Approx(1024 * 128'256 * 14e-9));
}

TEST_CASE("where SGLang's own fraction would not let it start, a usual one is taken and named") {
  const auto with_budget = [](const std::string& tokens) {
    return run_with_files("one-node", {"colocated.token_budget=" + tokens});
  };
  CHECK(with_budget("65536").warns("colocated.memory_fraction is taken to be 0.89"));
  CHECK_FALSE(with_budget("16384").warns("memory_fraction"));
}

TEST_CASE("SGLang's pool of states caps the batch") {
  const TempDir dir;
  const SmallRun run = run_with_files(dir.write("s.yaml", R"(
model: qwen3.5-397b
weights: fp8
platform: h200
software: sglang
colocated: {gpus: 8, state_slots: 20}
workload: {concurrency: 16, synthetic: {rate: 2, duration: 30s, input: 100, output: 500}})"),
                                      {});
  // Each running request has five slots, so 12 of the 16 clients wait for three answers each.
  const SmallRun::Columns log = run.requests();
  const auto was_served_at_once = [](double ttft_ms) { return ttft_ms < 1000; };
  CHECK(std::ranges::count_if(log.at("ttft_ms"), was_served_at_once) == 4);
}

TEST_CASE("16-bit states leave the memory that they save to the KV") {
  const auto tokens_with = [](const std::string& format) -> double {
    return memory_of(
        "model: qwen3.5-397b, weights: fp8, platform: h200, software: sglang, kv_cache: bf16, "
        "colocated: {gpus: 8, state_slots: 100}, state_cache: " +
        format)["kv_tokens_per_rank"];
  };
  // A GPU has 8 heads of 128 x 128 values in 45 layers, and one KV head of 256 in the other 15.
  const double saved = 100.0 * 45 * 8 * 128 * 128 * 2 / (15 * 2 * 256 * 2);
  CHECK(tokens_with("bf16") - tokens_with("auto") == Approx(saved).margin(1));
}

TEST_CASE("a model whose layers all have windows has as much room as one without") {
  const TempDir dir;
  const Path windowed =
      dir.write("m.yaml", "base: mistral-7b\nname: own\nattention: {kind: window, window: 4096}");
  const auto tokens = [](const std::string& model) {
    return memory_of("platform: h200, software: vllm, model: " + model)["kv_tokens_per_rank"];
  };
  CHECK(tokens(windowed) == tokens("mistral-7b"));
}

TEST_CASE("SGLang's pool of windows takes most of V4's cache memory") {
  const Json memory = memory_of(
      "model: deepseek-v4-flash, weights: fp8, platform: h20, software: sglang, colocated: {gpus: "
      "8, "
      "ep: 1, memory_fraction: 0.88, token_budget: 8192}");
  // Measured: its log gives 15,956 bytes a token.
  CHECK(1e9 * memory["kv_capacity_gb"].get<double>() / memory["kv_tokens_per_rank"].get<double>() ==
        Approx(15'956).epsilon(0.03));
}

}  // namespace epsim::testing
