// A scenario has only what it states, or what its engine has when launched with no flags.

#include <fmt/core.h>

#include "core/random.hpp"
#include "run/small_fleet.hpp"

namespace epsim::testing {
namespace {

const std::string light_load =
    "workload: {synthetic: {rate: 1, duration: 20s, input: 500, output: 20}}\n";

SmallRun run_yaml(const std::string& yaml, const std::vector<std::string>& overrides = {}) {
  const TempDir dir;
  return run_with_files(dir.write("given.yaml", yaml), overrides);
}

Json resolved(const std::string& yaml) {
  const TempDir dir;
  return epsim_json({"check", dir.write("given.yaml", yaml + light_load)})["scenario"];
}

/// `prompts` different prompts of 40,960 tokens, and then the same ones again.
std::string returning_prompts(const TempDir& dir, int prompts) {
  std::string rows;
  for (int row = 0; row < 2 * prompts; ++row) {
    const int id = 10 * (row % prompts);
    rows += fmt::format(
        R"({{"arrival_s":{},"input_tokens":40960,"output_tokens":2,"block_tokens":8192,"hash_ids":[{},{},{},{},{}]}})"
        "\n",
        20 * row, id, id + 1, id + 2, id + 3, id + 4);
  }
  return "workload.trace=" + dir.write("returning.jsonl", rows).string();
}

}  // namespace

TEST_CASE("a plain server finds only what its GPUs hold") {
  const TempDir dir;
  const std::string server =
      "{model: llama-3.3-70b, platform: h100, software: vllm, colocated: {gpus: 4}}";
  // Llama's KV is 320 kB a token, so 30 prompts take 400 GB: more than four H100s have.
  const SmallRun too_many = run_yaml(server, {returning_prompts(dir, 30)});
  CHECK(too_many["cache.ideal_hit_rate"] == Approx(0.5 * 40'959 / 40'960));
  const double all = 0.5 * (40'960 - 16) / 40'960;  // the block with the last token is computed
  CHECK(too_many["cache.hit_rate"] == 0);
  CHECK(too_many["cache.storage_write_gb_per_s"] == 0);
  const SmallRun with_host =
      run_yaml(server, {returning_prompts(dir, 30), "cache.host.capacity=1TB"});
  CHECK(with_host["cache.host_hit_rate"] == Approx(all));
  CHECK(run_yaml(server, {returning_prompts(dir, 3)})["cache.gpu_hit_rate"] == Approx(all));
  CHECK(run_yaml(server, {returning_prompts(dir, 1), "cache.host.bandwidth=1GB/s"})
            .warns("cache.host has no effect without a capacity"));
}

TEST_CASE("no scenario gets a hit from a tier that it did not state") {
  Random random(GENERATE(range(1, 13)), "tiers");
  const auto one_of = [&](const std::vector<std::string>& some) {
    return some[random.below(some.size())];
  };
  const bool has_host = random.below(2) == 0;
  const bool has_disk = random.below(3) == 0;
  const std::string yaml = fmt::format(
      "model: llama-3.3-70b\nplatform: h100\nsoftware: {}\nduration: 1min\n{}\n"
      "workload: {{synthetic: {{rate: 1, input: 300, output: 20, {}}}}}\ncache: {{{}{}}}\n",
      one_of({"auto", "vllm", "sglang", "trtllm", "sglang-2025-05"}),
      one_of({"", "colocated: {gpus: 4}", "prefill: {gpus: 4, ep: 1}\ndecode: {gpus: 4, ep: 1}"}),
      one_of({"cache_hit: {share: 0.5}", "conversations: {turn_gap: 10s, system_prompt: 512}",
              "conversations: {think_time: 5s}"}),
      has_host ? "host: {capacity: 100GB}, " : "", has_disk ? "disk: {capacity: 1TB}" : "");
  CAPTURE(yaml);
  const SmallRun run = run_yaml(yaml, {"weights=fp8"});
  if (!has_host) CHECK(run["cache.host_hit_rate"] == 0);
  if (!has_disk) CHECK(run["cache.disk_hit_rate"] + run["cache.storage_write_gb_per_s"] == 0);
  CHECK(run["cache.hit_rate"] * run["tokens.input"] == Approx(run["tokens.cache_hit"]));
}

TEST_CASE("a stated count of cached tokens hits without any tier") {
  const SmallRun run = run_yaml("model: llama-3.3-70b\nplatform: h200\n" + light_load,
                                {"workload.synthetic.cache_hit={share: 0.6, requests: 1}"});
  CHECK(run["cache.gpu_hit_rate"] == Approx(0.6).margin(0.002));
  CHECK(run["stages_ms.cache_load"] == 0);
}

TEST_CASE("only DeepSeek's deployment gets its profile and its store") {
  const auto [yaml, software] = GENERATE(table<std::string, std::string>(
      {{"", "deepseek-2025-02"},
       {"model: deepseek-r1\nplatform: h200\ndecode: {ep: 32}\n", "deepseek-2025-02"},
       {"model: deepseek-r1\nplatform: h200\n", "vllm"},
       {"colocated: {gpus: 16}\n", "vllm"},
       {"platform: b200\ndecode: {ep: 32}\n", "vllm"},
       {"model: kimi-k2\ndecode: {ep: 64}\n", "vllm"},
       {"model: gpt-oss-120b\nplatform: b200\ncolocated: {gpus: 2}\n", "vllm"}}));
  CAPTURE(yaml);
  CHECK(resolved(yaml)["software"] == software);
  const SmallRun run = run_yaml(yaml + light_load, {"workload.synthetic.cache_hit.share=0.5"});
  CHECK((run["cache.disk_hit_rate"] > 0) == (software != "vllm"));
}

TEST_CASE("a model that one node serves needs no pool sizes") {
  const std::string model = GENERATE("llama-3.3-70b", "gpt-oss-120b", "qwen3-235b", "deepseek-r1");
  const std::string head = fmt::format("model: {}\nplatform: b200\n", model);
  const SmallRun alone = run_yaml(head + light_load);
  CHECK(alone["colocated.gpus"] == 8);
  CHECK(alone["requests.completed"] == alone["requests.arrived"]);
  const SmallRun apart = run_yaml(head + "prefill: {}\ndecode: {}\n" + light_load);
  CHECK(apart["gpus.peak"] == 16);
}

TEST_CASE("an open engine's pools have none of DeepSeek's settings") {
  const std::string pools = "software: sglang\nprefill: {ep: 32}\n";
  const Json plain = resolved(pools + "decode: {ep: 64}\n");
  CHECK(plain["prefill"]["tokens_per_gpu"] == "auto");
  CHECK(plain["decode"]["redundant_experts"] == 0);
  CHECK(plain["decode"]["overlap"] == false);
  CHECK(plain["experts"]["eplb"] == false);
  CHECK(resolved(pools + "decode: {ep: 64, redundant_experts: 64}\n")["experts"]["eplb"] == true);
  // 256 experts do not divide among 72 GPUs without replicas.
  CHECK(resolved(pools + "decode: {ep: 72}\n")["experts"]["eplb"] == true);
  const SmallRun dense =
      run_yaml("model: llama-3.3-70b\nprefill: {gpus: 4}\ndecode: {gpus: 4}\n" + light_load);
  CHECK(dense.summary["decode"]["layout"] == "TP4");
}

TEST_CASE("a GPU costs its own rent and a margin needs the model's own prices") {
  const std::string llama = "model: llama-3.3-70b\nplatform: b200\n" + light_load;
  const SmallRun unpriced = run_yaml(llama);
  CHECK(unpriced["money.cost"] == Approx(8 * 2.60 * 20 / 3600));
  for (const char* field : {"revenue", "profit_over_cost", "profit_over_revenue"})
    CHECK(unpriced.summary["money"][field].is_null());

  const SmallRun priced = run_yaml(llama, {"prices={gpu_hour: 4, input_miss: 1, output: 3}"});
  CHECK(priced["money.cost"] == Approx(8 * 4.0 * 20 / 3600));
  CHECK(priced["money.revenue"] == Approx(priced["requests.completed"] * (500 + 3 * 20) / 1e6));
  CHECK(run_yaml(llama, {"prices.output=3"}).warns("no revenue without prices.input_miss"));

  const SmallRun published = run_yaml(llama, {"model=deepseek-r1"});
  CHECK(published["money.revenue"] ==
        Approx(published["requests.completed"] * (0.55 * 500 + 2.19 * 20) / 1e6));
}

TEST_CASE("the summary begins with what was simulated and prints the prices") {
  const TempDir dir;
  const Path file = dir.write("mine.yaml", "model: llama-3.3-70b\nplatform: b200\n" + light_load);
  const std::string text = run_epsim({"run", file}).out;
  CHECK_THAT(text, Catch::StartsWith("mine: llama-3.3-70b on 1 x TP8 b200 with vllm-"));
  CHECK_THAT(text, Catch::Contains("b200 $2.60 an hour; no revenue"));
  CHECK_THAT(text, !Catch::Contains("Margin"));
}

}  // namespace epsim::testing
