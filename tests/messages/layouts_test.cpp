// The engines on instances that all-reduce, all-gather and mix prompts with decodes.

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace epsim::testing {
namespace {

Json colocated_step(const std::string& scenario, const std::string& phase) {
  const TempDir dir;
  std::vector<std::string> command = {
      "step",
      dir.write("s.yaml", "platform: h200\nsoftware: vllm\n" + scenario),
      "--phase",
      phase,
      "--per-rank",
      "--batch",
      phase == "prefill" ? "2048" : "32",
      "--context",
      "2048",
      "--engine",
      "messages",
      "--layers",
      "20",
      "--flows",
      "bundled"};
  if (phase == "mixed") command.insert(command.end(), {"--chunk", "1024"});
  return epsim_json(command);
}

}  // namespace

TEST_CASE("the engines agree within 5% on TP and DP attention in every kind of step") {
  const std::string scenario = GENERATE(
      "colocated: {gpus: 8}", "colocated: {gpus: 8, ep: 8}",
      "colocated: {gpus: 8, attention_tp: 1}", "colocated: {gpus: 8, attention_tp: 1, ep: 8}",
      "colocated: {gpus: 8, attention_tp: 1, ep: 8, all_to_all: true}", "colocated: {gpus: 16}",
      "colocated: {gpus: 16, attention_tp: 1, ep: 16}",
      "colocated: {gpus: 16, attention_tp: 4, ep: 16, all_to_all: false}",
      "colocated: {gpus: 8, mtp: {draft_tokens: 2}}", "model: llama-3.3-70b\ncolocated: {gpus: 4}");
  const std::string phase = GENERATE("decode", "prefill", "mixed");
  CAPTURE(scenario, phase);
  const Json step = colocated_step(scenario, phase);
  CHECK(step["fast_step_ms"].get<double>() == Approx(step["step_ms"].get<double>()).epsilon(0.05));
}

TEST_CASE("the engines agree within 5% where layers or contexts are split") {
  const std::string scenario = GENERATE(
      "colocated: {gpus: 16, pp: 2}", "colocated: {gpus: 32, pp: 4, attention_tp: 1, ep: 8}",
      "colocated: {gpus: 8, cp: 8}", "colocated: {gpus: 8, cp: 2, ep: 8}",
      "colocated: {gpus: 8, dcp: 8}", "colocated: {gpus: 16, pp: 2, dcp: 4}",
      "model: llama-3.3-70b\ncolocated: {gpus: 16, dcp: 2}");
  const std::string phase = GENERATE("decode", "prefill", "mixed");
  CAPTURE(scenario, phase);
  const Json step = colocated_step(scenario, phase);
  CHECK(step["fast_step_ms"].get<double>() == Approx(step["step_ms"].get<double>()).epsilon(0.05));
}

TEST_CASE("a pipeline's run has the same latencies on both engines within 5%") {
  const std::string event =
      GENERATE("", "{kind: node_loss, pool: colocated, node: 1, at: +1s}",
               "{kind: slow_gpu, pool: colocated, gpu: 5, at: +1s, speed: 0.5}");
  CAPTURE(event);
  const TempDir dir;
  std::vector<std::string> command = {"run", dir.write("s.yaml", R"(
model: llama-3.3-70b
platform: h100
colocated: {gpus: 16, pp: 4, units: 2, token_budget: 2048}
workload: {synthetic: {rate: 5, requests: 12, input: {mean: 6000, cv: 0.5}, output: 12}}
failures: {events: [)" + event + "]}"),
                                      "--no-advice"};
  const Json fast = epsim_json(command);
  command.insert(command.end(), {"--engine", "messages", "--layers", "2"});
  const Json messages = epsim_json(command);
  CHECK(messages["requests"] == fast["requests"]);
  CHECK(messages["incidents"] == fast["incidents"]);
  for (const char* latency : {"ttft_ms", "e2e_ms"})
    CHECK(messages[latency]["mean"].get<double>() ==
          Approx(fast[latency]["mean"].get<double>()).epsilon(0.05));
}

TEST_CASE("the engines agree within 5% on each kind of attention") {
  const std::string model =
      GENERATE("gpt-oss-120b", "deepseek-v3.2", "deepseek-v4-flash", "qwen3.5-397b");
  const std::string phase = GENERATE("decode", "prefill");
  CAPTURE(model, phase);
  const TempDir dir;
  // With all its layers, `messages` times each by its own kind, where `fast` takes their mean.
  const Json step = epsim_json(
      {"step",
       dir.write("s.yaml",
                 "platform: b300\nsoftware: ideal\ncolocated: {gpus: 4}\nmodel: " + model),
       "--phase", phase, "--per-rank", "--batch", phase == "prefill" ? "8192" : "32", "--context",
       "32768", "--engine", "messages", "--flows", "bundled"});
  CHECK(step["fast_step_ms"].get<double>() == Approx(step["step_ms"].get<double>()).epsilon(0.05));
}

TEST_CASE("an all-reduce across nodes crosses the NICs and feels a slow one") {
  const std::string tp16 = "colocated: {gpus: 16}\n";
  const Json healthy = colocated_step(tp16, "prefill");
  const Json slow = colocated_step(
      tp16 + "failures: {events: [{kind: slow_nic, pool: colocated, gpu: 3, speed: 0.05}]}",
      "prefill");
  CHECK(slow["step_ms"].get<double>() > 1.5 * healthy["step_ms"].get<double>());
  CHECK(slow["fast_step_ms"].get<double>() == Approx(slow["step_ms"].get<double>()).epsilon(0.05));
  CHECK_THAT(slow["busiest_links"][0]["link"].get<std::string>(), Catch::Contains("NIC of GPU 3"));
}

TEST_CASE("an all-reduce sends twice the bytes that are not on a GPU already") {
  const Json step = colocated_step("model: llama-3.3-70b\ncolocated: {gpus: 4}", "prefill");
  // Two in each of 80 layers, of 2,048 hidden states in BF16.
  CHECK(step["busiest_links"][0]["carried_gb"].get<double>() ==
        Approx(2 * 80 * 2 * (3.0 / 4) * 2048 * 8192 * 2 / 1e9));
}

TEST_CASE("a short colocated run has the same latencies on both engines within 10%") {
  const std::string layout = GENERATE("colocated.attention_tp=8", "colocated.attention_tp=1");
  std::vector<std::string> command = {
      "run",
      "one-node",
      "--set",
      "software=vllm",
      "--set",
      layout,
      "--set",
      "workload.trace=none",
      "--set",
      "workload.synthetic={rate: 10, duration: 2s, input: {mean: 1000, cv: 0.5}, output: 12}"};
  const Json fast = epsim_json(command);
  command.insert(command.end(), {"--engine", "messages", "--layers", "2"});
  const Json messages = epsim_json(command);
  CHECK(messages["engine"] == "messages");
  CHECK(messages["requests"] == fast["requests"]);
  for (const char* latency : {"ttft_ms", "tpot_ms"}) {
    CHECK(messages[latency]["mean"].get<double>() ==
          Approx(fast[latency]["mean"].get<double>()).epsilon(0.1));
  }
}

}  // namespace epsim::testing
