// GPUs without FP8, without NVLink, or without timings.

#include <fmt/core.h>

#include "config/yaml.hpp"
#include "core/random.hpp"
#include "hardware/software.hpp"
#include "run/small_fleet.hpp"

namespace epsim::testing {
namespace {

using Catch::Contains;

/// A step of `batch` on the scenario `keys`, with files of its own in `dir`.
Json step_of(const TempDir& dir, const std::string& keys, const std::string& phase, int batch,
             const std::string& engine = "fast") {
  return epsim_json({"step", dir.write("step.yaml", keys), "--phase", phase, "--batch",
                     std::to_string(batch), "--per-rank", "--context", "2048", "--engine", engine});
}

std::string at_line_rates(const std::string& sheet, int gpus) {
  return fmt::format(
      "model: qwen3-8b\nplatform: {}\nsoftware: {{base: ideal, kernels: {{all_reduce: {{nvlink: "
      "1}}}}}}\ncolocated: {{gpus: {}}}",
      sheet, gpus);
}

}  // namespace

TEST_CASE("an all-reduce takes as long as its busiest link needs, in both engines") {
  // Each of n GPUs sends 2 / n of the tokens to each other one, so a link that carries p of the
  // pairs takes 2 p / n times as long as one copy would.
  const auto [links, gpus, copies] = GENERATE(table<std::string, int, double>(
      {{"nvlink_bandwidth: 1GB/s", 4, 2.0 * 3 / 4},
       {"nvlink_bandwidth: 7GB/s, mesh: true", 2, 2.0 * 1 / 2},
       {"pcie_bandwidth: 1GB/s", 2, 2.0 * 1 / 2},
       {"pcie_bandwidth: 1GB/s", 8, 2.0 * 12 / 8},
       {"pcie_bandwidth: 1GB/s, pcie_switch_gpus: 4", 8, 2.0 * 16 / 8},
       {"pcie_bandwidth: 1GB/s, pcie_host_bandwidth: 1GB/s", 4, 2.0 * 8 / 4}}));
  CAPTURE(links, gpus);
  const TempDir dir;
  dir.write("g.yaml",
            "{name: g, sms: 1, bf16: 1000PFLOPS, memory: 1TB, memory_bandwidth: 1000TB/s, " +
                links + "}");
  const Path platform = dir / "g.xml";
  REQUIRE(
      run_epsim({"platform", "--gpu", dir / "g.yaml", "--nodes", "1", "--out", platform}).status ==
      0);
  const double one_copy_ms = 2 * 36 * 2048 * 4096 * 2 / 1e6;  // twice in each layer
  for (const char* engine : {"fast", "messages"}) {
    CHECK(step_of(dir, at_line_rates(platform, gpus), "prefill", 2048, engine)["step_ms"]
              .get<double>() == Approx(copies * one_copy_ms).epsilon(0.02));
  }
}

TEST_CASE("the engines agree on PCIe when only one rank has a prompt") {
  const TempDir dir;
  const Path scenario = dir.write("s.yaml", R"(
model: qwen3-30b-a3b
platform: l40s
colocated: {gpus: 4, attention_tp: 1, ep: 4}
workload: {concurrency: 1, synthetic: {requests: 3, input: 1000, output: 1}})");
  const auto ttft = [&](const char* engine) -> double {
    return epsim_json({"run", scenario, "--no-advice", "--engine", engine})["ttft_ms"]["mean"];
  };
  CHECK(ttft("fast") == Approx(ttft("messages")).epsilon(0.06));
}

TEST_CASE("without FP8 units, FP8 weights speed up decode and not prefill") {
  const TempDir dir;
  const auto ratio = [&](const char* gpu, const char* phase, int batch) {
    const auto time = [&](const char* weights) -> double {
      return step_of(dir,
                     fmt::format("{{model: qwen3-8b, platform: {}, weights: {}}}", gpu, weights),
                     phase, batch)["step_ms"];
    };
    return time("fp8") / time("bf16");
  };
  // Measured: with 8-bit weights, the smallest of its products takes 82% of the time.
  CHECK(ratio("a100", "decode", 1) < 0.82);
  CHECK(ratio("a100", "prefill", 2048) > 0.95);
  CHECK(ratio("h100", "prefill", 2048) < 0.85);
}

TEST_CASE("a GPU without timings borrows from the nearest of its generation") {
  const Software vllm = load_software(find_builtin_or_file(software_folder, "vllm"));
  const auto renamed = [](const char* name) {
    Gpu gpu = load_gpu(find_builtin_or_file(gpu_folder, name));
    gpu.name = "own";
    return gpu;
  };
  for (const auto& [name, timed] : {std::pair{"a100", "a100"},
                                    {"l4", "l40s"},
                                    {"rtx4090", "l40s"},
                                    {"h100", "h100"},
                                    {"mi325x", "h200"},
                                    {"rtx-pro-6000", "rtx-pro-6000"}})
    CHECK(vllm.timed_gpu_for(renamed(name)) == timed);
  Gpu on_pcie = renamed("a100");
  on_pcie.pcie_bandwidth = 32 * gigabyte_per_s;
  on_pcie.nvlink_bandwidth.reset();
  CHECK(vllm.timed_gpu_for(on_pcie) == "a100");
  CHECK((vllm.collectives_on(on_pcie) != vllm.kernels_on(on_pcie)));
  CHECK_THAT(run_epsim({"run", "one-node", "--set", "model=qwen3-8b", "--set", "platform=l4",
                        "--no-advice"})
                 .out,
             Contains("kernels of l40s"));
}

TEST_CASE("a GPU that is no better in any rate is never faster") {
  const int seed = GENERATE(range(0, 40));
  Random random(seed, "weaker GPUs");
  const auto pick = [&](const auto& choices) { return choices[random.below(choices.size())]; };
  const Gpu own = load_gpu(find_builtin_or_file(
      gpu_folder, pick(std::array{"a100", "l40s", "l4", "rtx4090", "rtx-pro-6000", "h100", "h200",
                                  "b200", "mi300x"})));
  Gpu weaker = own;
  weaker.name = "weaker";
  const auto less = [&] { return random.below(2) == 0 ? 1 : 0.5 + random.uniform() / 2; };
  const double tensor = less();
  weaker.bf16 = own.bf16 * tensor;
  for (std::optional<FlopRate>* rate : {&weaker.fp8, &weaker.fp4, &weaker.int8}) {
    if (*rate) *rate = rate->value_or(FlopRate{}) * tensor;
  }
  weaker.memory_bandwidth = own.memory_bandwidth * less();
  (own.nvlink_bandwidth ? weaker.nvlink_bandwidth : weaker.pcie_bandwidth) =
      own.port_bandwidth() * less();
  Node sheet = show_settings(weaker);
  if (own.nvlink_bandwidth) {
    for (const char* key : {"pcie_switch_gpus", "pcie_host_bandwidth"}) erase_key(sheet, key);
  }
  const TempDir dir;
  dir.write("weaker.yaml", to_yaml(sheet));
  const std::string keys =
      fmt::format("model: {}\ncolocated: {{gpus: 4, ep: 1}}\nplatform: ",
                  pick(std::array{"qwen3-8b", "Qwen/Qwen3-8B-FP8", "Qwen/Qwen3-32B-AWQ",
                                  "qwen3-30b-a3b", "gpt-oss-20b", "qwen3.5-9b"}));
  CAPTURE(keys, own.name, to_yaml(sheet));
  for (const auto& [phase, batch] : {std::pair{"prefill", 2048}, {"decode", 1}, {"decode", 32}}) {
    CHECK(step_of(dir, keys + "weaker.yaml", phase, batch)["step_ms"] >=
          step_of(dir, keys + own.name, phase, batch)["step_ms"]);
  }
}

TEST_CASE("a small model gets one GPU, and on PCIe a larger one no more than it needs") {
  const TempDir dir;
  const auto gpus_for = [&](const std::string& keys) {
    return epsim_json(
        {"run", dir.write("s.yaml",
                          "{workload: {synthetic: {rate: 1, duration: 5s, input: 9, output: 9}}, " +
                              keys + "}")})["gpus"]["peak"];
  };
  CHECK(gpus_for("model: qwen3-8b, platform: h100") == 1);
  CHECK(gpus_for("model: llama-3.3-70b, weights: fp8, platform: l40s") == 4);
  CHECK(gpus_for("model: llama-3.3-70b, weights: fp8, platform: h100") == 8);
}

TEST_CASE("a launch command for a small model leads to a plan with no other file") {
  const TempDir dir;
  REQUIRE(run_epsim({"init", "--launch", "vllm serve Qwen/Qwen3-8B", "--gpu", "l40s", "--out",
                     dir / "s.yaml"})
              .status == 0);
  const ProcessResult plan = run_epsim({"plan", dir / "s.yaml", "--set", "duration=2min"});
  CHECK(plan.status == 0);
  CHECK_THAT(plan.out, Contains("x TP1 colocated on l40s"));
}

}  // namespace epsim::testing
