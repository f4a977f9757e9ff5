// What an engine refuses, every command refuses.

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace epsim::testing {
namespace {

using Catch::Contains;

/// Two requests of each length, with 10 tokens of output, on Llama at TP4.
Path with_prompts(const TempDir& dir, const std::vector<int>& lengths, const std::string& keys) {
  std::string rows = "timestamp,input_tokens,output_tokens\n";
  for (std::size_t row = 0; row < 2 * lengths.size(); ++row)
    rows += std::to_string(10 * row) + "," + std::to_string(lengths[row / 2]) + ",10\n";
  dir.write("t.csv", rows);
  return dir.write("s.yaml",
                   "model: llama-3.3-70b\nplatform: h200\nslo: {ttft: 9s, tpot: 1s}\n"
                   "workload: {trace: t.csv, time_unit: s}\n" +
                       keys);
}

}  // namespace

TEST_CASE("a layout that the engine refuses is refused by every command, with one that works") {
  const TempDir dir;
  const std::string command = GENERATE("check", "run", "step");
  const Path scenario = with_prompts(dir, {100}, "software: sglang\ncolocated: {gpus: 8}");
  const auto with = [&](const std::string& first, const std::string& second) {
    std::vector<std::string> arguments = {command, scenario, "--set", first, "--set", second};
    if (command == "step")
      arguments.insert(arguments.end(), {"--phase", "decode", "--batch", "1", "--context", "100"});
    return run_epsim(arguments);
  };
  // 1,536 / 8 is one and a half blocks.
  const ProcessResult result = with("model=minimax-m2.5", "colocated.ep=1");
  CHECK(result.status == 2);
  CHECK_THAT(result.err, Contains("FP8 blocks") && Contains("{gpus: 8, attention_tp: 8, ep: 8"));
  CHECK(with("model=minimax-m2.5", "colocated.ep=8").status == 0);
  const ProcessResult on_amd = with("software=trtllm", "platform=mi355x");
  CHECK(on_amd.status == 2);
  CHECK_THAT(on_amd.err, Contains("AMD") && Contains("software: vllm"));
}

TEST_CASE("vLLM's limits must go together") {
  const TempDir dir;
  const auto error = [&](const std::string& pool) {
    return run_epsim({"check", with_prompts(dir, {100}, "software: vllm\ncolocated: " + pool)}).err;
  };
  CHECK_THAT(error("{gpus: 4, token_budget: 256, max_batch: 257}"),
             Contains("s.yaml:6") && Contains("raise token_budget to 257"));
  CHECK_THAT(error("{gpus: 4, max_model_len: 131073}"), Contains("over the context"));
  CHECK_THAT(error("{gpus: 2, gpu: h100, max_model_len: 131072}"), Contains("starts only if"));
  CHECK_THAT(error("{gpus: 4, token_budget: 4096, max_model_len: 4097, batching: {policy: "
                   "running_first, chunked: false}}"),
             Contains("without chunked prefill"));
  CHECK(error("{gpus: 4, token_budget: 256}").empty());
}

TEST_CASE("a request over max_model_len is rejected, and the summary names the limit") {
  const TempDir dir;
  const std::string pools = GENERATE("colocated: {gpus: 4, max_model_len: 1010}",
                                     "prefill: {gpus: 4, attention_tp: 4}\ndecode: {gpus: 4, "
                                     "attention_tp: 4, max_model_len: 1010}",
                                     "prefill: {gpus: 4, attention_tp: 4, max_model_len: "
                                     "1000}\ndecode: {gpus: 4, attention_tp: 4}");
  const Json run = epsim_json({"run", with_prompts(dir, {1000, 1001}, "software: vllm\n" + pools)});
  CHECK(run["requests"]["completed"] == 2);
  CHECK(run["requests"]["rejected"] == 2);
  CHECK_THAT(run["warnings"].dump(), Contains(".max_model_len (1,0"));
  CHECK_THAT(run.dump(), Contains(".max_model_len=auto"));
}

TEST_CASE("TensorRT-LLM rejects a prompt over its token budget, and a plan lets it be cut") {
  const TempDir dir;
  const Path scenario = with_prompts(dir, {8192, 8193}, "software: trtllm\ncolocated: {gpus: 4}");
  const Json run = epsim_json({"run", scenario});
  CHECK(run["requests"]["completed"] == 2);
  CHECK(run["requests"]["rejected"] == 2);
  CHECK_THAT(run["warnings"].dump(), Contains("8,192 tokens: turn on chunked prefill"));
  CHECK_THAT(run.dump(), Contains("accept longer requests"));

  // Half may miss the SLO, and yet none is to be rejected.
  epsim_json({"plan", scenario, "--set", "slo.attainment=0.4", "--out", dir / "plan"});
  CHECK(epsim_json({"run", dir / "plan/scenario.yaml"})["requests"]["completed"] == 4);
}

TEST_CASE("a plan offers no GPU that its engine does not run on") {
  const TempDir dir;
  const Json plan = epsim_json({"plan", with_prompts(dir, {100}, "software: trtllm\ncolocated: {}"),
                                "--gpus", "b300,mi355x", "--out", dir / "plan"});
  CHECK_THAT(plan.dump(), Contains("does not run on AMD"));
  CHECK_THAT(read_file(dir / "plan/scenario.yaml"), Contains("platform: b300"));
}

TEST_CASE("a host cache holds less where each GPU stores its own copy of a latent cache") {
  const TempDir dir;
  std::string rows;
  for (int row = 0; row < 4; ++row) {
    rows += Json{{"timestamp", 5000 * row},
                 {"input_length", 1025},
                 {"output_length", 2},
                 {"hash_ids", {row % 2, 10 + row % 2, 20 + row}}}
                .dump() +
            "\n";
  }
  dir.write("t.jsonl", rows);
  const auto hits = [&](const std::string& engine) {
    return epsim_json({"run", dir.write("s.yaml", "software: " + engine + R"(
model: deepseek-v3
platform: h200
colocated: {gpus: 8}
workload: {trace: t.jsonl, block_tokens: 512}
cache: {gpu: false, host: {capacity: 400MB}, disk: {capacity: 0}})")})["tokens"]["cache_hit"];
  };
  // At 70,272 bytes a token, that is 11 blocks, or one block in eight copies.
  CHECK(hits("vllm") == 2 * 1024);
  CHECK(hits("sglang") == 0);
}

TEST_CASE("a plan for SGLang with drafts raises its limit of 48 requests") {
  const TempDir dir;
  const Path scenario = dir.write("s.yaml", R"(
model: deepseek-v3
platform: b200
software: sglang
colocated: {gpus: 8, attention_tp: 8, ep: 1, mtp: {draft_tokens: 1}}
workload: {synthetic: {rate: 16, duration: 30s, input: 100, output: 600}}
slo: {ttft: 1s, tpot: 50ms})");
  const auto planned = [&](const std::string& limit) {
    epsim_json({"plan", scenario, "--set", "colocated.max_batch=" + limit, "--out", dir / limit});
    return epsim_json({"check", dir / limit / "scenario.yaml"})["scenario"]["colocated"];
  };
  const Json open = planned("auto");
  CHECK(open["max_batch"] > 48);
  CHECK(open["units"] < planned("48")["units"]);
  CHECK(open["units"] <= planned("4096")["units"]);
}

TEST_CASE("an acceptance rate without drafts gets a message") {
  const TempDir dir;
  const auto notes = [&](const std::string& mtp) {
    return run_epsim({"check", with_prompts(dir, {100}, "colocated: {gpus: 4, mtp: " + mtp + "}")})
        .err;
  };
  CHECK_THAT(notes("{acceptance: 0.85}"), Contains("colocated.mtp.acceptance has no effect"));
  CHECK_THAT(notes("{acceptance: 0.6, draft_tokens: 0}"), Contains("acceptance has no effect"));
  CHECK_THAT(notes("{acceptance: 0.6, draft_tokens: 1, eagle: {}}"), !Contains("acceptance"));
}

}  // namespace epsim::testing
