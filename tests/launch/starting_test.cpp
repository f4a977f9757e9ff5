// Exported commands must start, and a server's flags must come back as what they do.

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>
#include <regex>

#include "analysis/launch/export.hpp"
#include "analysis/launch/import.hpp"
#include "config/yaml.hpp"
#include "scenario/deployment.hpp"
#include "support/support.hpp"

namespace epsim::testing {
namespace {

using Catch::Contains;

Scenario lightly_loaded(const std::string& keys, int prompt = 1500) {
  return read_scenario(parse_yaml(
      "workload: {synthetic: {rate: 2, duration: 5s, output: 50, input: " + std::to_string(prompt) +
          "}}\n" + keys,
      "s.yaml"));
}

launch::LaunchScript script_for(const std::string& name, const Scenario& scenario) {
  const std::vector<launch::Engine>& engines = launch::all_engines();
  return launch::export_scenario(
      scenario, *std::find_if(engines.begin(), engines.end(),
                              [&](const launch::Engine& each) { return each.name == name; }));
}

double number_after(const std::string& text, const std::string& flag) {
  std::smatch found;
  REQUIRE(std::regex_search(text, found, std::regex(flag + "[ =]([0-9.]+)")));
  return std::stod(found[1]);
}

Scenario started_by(const std::string& commands, const std::string& gpu) {
  return read_scenario(launch::import_commands(commands, "a.sh", {.gpu = gpu}).keys);
}

PoolDesign server_of(const std::string& commands, const std::string& gpu) {
  return design_pool(started_by(commands, gpu), Role::decode);
}

const std::string v3_on_h200 = "model: deepseek-v3\nplatform: h200\n";
const std::string sglang_v3 = "sglang serve --model-path deepseek-ai/DeepSeek-V3 --tp 8 ";

}  // namespace

TEST_CASE("a command without flags has its engine's own defaults") {
  const PoolDesign vllm = server_of("vllm serve openai/gpt-oss-120b", "b300");
  CHECK(vllm.limits.token_budget == 16384);
  CHECK(vllm.limits.memory_fraction == 0.92);
  CHECK(server_of("vllm serve openai/gpt-oss-120b", "h200").limits.token_budget == 8192);
  CHECK(server_of(sglang_v3 + "--speculative-algorithm NEXTN", "h200").limits.max_batch == 48);
  CHECK(server_of(sglang_v3 + "--attn-dp-size 4 --speculative-algorithm NEXTN", "h200")
            .limits.max_batch == 12);
  const std::string scaled = "vllm serve nvidia/Llama-3.3-70B-Instruct-FP8 -tp 2";
  CHECK(
      server_of(scaled, "h200").memory.kv_tokens_per_rank ==
      Approx(2 * server_of(scaled + " --kv-cache-dtype bfloat16", "h200").memory.kv_tokens_per_rank)
          .margin(32));
}

TEST_CASE("weights that are quantised as they load bring no scales for the KV cache") {
  CHECK(server_of("vllm serve meta-llama/Llama-3.3-70B-Instruct -tp 2 -q fp8", "h200").layout.kv ==
        Precision::bf16);
}

TEST_CASE("a later version of a checkpoint has its own context") {
  const auto context = [](const std::string& command) {
    return server_of("vllm serve " + command + " -tp 8 -ep", "b300").limits.max_model_len;
  };
  CHECK(context("Qwen/Qwen3-235B-A22B-FP8") == 40960);
  CHECK(context("Qwen/Qwen3-235B-A22B-Thinking-2507-FP8") == 262144);
  CHECK(context("moonshotai/Kimi-K2-Instruct") == 131072);
  CHECK(context("moonshotai/Kimi-K2-Instruct-0905") == 262144);
  CHECK(context("moonshotai/Kimi-K2-Thinking") == 262144);
  CHECK(context("moonshotai/Kimi-K2-Thinking --max-model-len 32K") == 32768);
  CHECK(context("moonshotai/Kimi-K2-Thinking --max-model-len auto") == 262144);
  CHECK(context("moonshotai/Kimi-K2-Thinking --max-model-len -1") == 262144);
}

TEST_CASE("a quantisation flag that names a loader keeps the checkpoint's format") {
  const auto experts = [](const std::string& command) {
    return server_of(command, "h200").model.formats.of(WeightPart::experts);
  };
  const std::string flash = "vllm serve deepseek-ai/DeepSeek-V4-Flash -tp 4 --quantization ";
  CHECK(experts(flash + "deepseek_v4_fp8").weights == Precision::mxfp4);
  CHECK(experts(flash + "fp8").weights == Precision::mxfp4);
  CHECK(experts(sglang_v3 + "--quantization w4afp8").weights == Precision::int4);
  CHECK(experts(sglang_v3 + "--quantization w4afp8").activations == Precision::fp8);
}

TEST_CASE("a pipeline starts where TP over all its GPUs would not") {
  const Scenario staged = started_by("vllm serve MiniMaxAI/MiniMax-M2.5 -tp 4 -pp 2", "h200");
  CHECK(design_pool(staged, Role::decode).layout.gpus == 8);
  CHECK(number_after(script_for("vllm", staged).text(), "--pipeline-parallel-size") == 2);
  const Scenario flat = lightly_loaded("model: minimax-m2.5\nplatform: h200\ncolocated: {gpus: 8}");
  CHECK_THAT(refusal([&] { script_for("vllm", flat); }), Contains("FP8 blocks"));
}

TEST_CASE("a disaggregated server has the limits that its other flags imply") {
  const std::string trtllm = "trtllm-serve openai/gpt-oss-120b --max_num_tokens ";
  const Scenario pools = started_by(
      trtllm + "4608 --server_role CONTEXT\n" + trtllm + "96 --server_role GENERATION", "b200");
  CHECK(design_pool(pools, Role::prefill).limits.longest_prompt == 4608);
  CHECK(design_pool(pools, Role::decode).limits.max_batch == 96);
  const std::string wide = sglang_v3 + "--tp 16 --attn-dp-size 16 --moe-a2a-backend deepep";
  CHECK(server_of(wide, "h200").limits.max_batch == 128);
  CHECK(server_of("SGLANG_DEEPEP_NUM_MAX_DISPATCH_TOKENS_PER_RANK=384 " + wide, "h200")
            .limits.max_batch == 384);
}

TEST_CASE("each engine's host cache becomes a node's") {
  const auto per_node = [](const std::string& commands) {
    return started_by(commands, "h200").cache.host.capacity.value() / gigabyte;
  };
  const std::string hicache = sglang_v3 + "--enable-hierarchical-cache ";
  const double on_gpu = server_of(sglang_v3, "h200").memory.kv_capacity / gigabyte;
  CHECK(per_node(hicache + "--hicache-size 30 --hicache-ratio 9") == 8 * 30);
  CHECK(per_node(hicache + "--hicache-ratio 3") == Approx(8 * 3 * on_gpu).epsilon(1e-4));
  CHECK(per_node(hicache) == Approx(8 * 2 * on_gpu).epsilon(1e-4));
  CHECK_THAT(launch::import_commands(sglang_v3 + "--hicache-size 30", "a.sh").not_modelled_text(),
             Contains("--hicache-size"));
  // A node holds two such servers.
  const std::string vllm = "vllm serve meta-llama/Llama-3.3-70B-Instruct -tp 4 ";
  CHECK(per_node(vllm + "--kv-offloading-size 100") == Approx(2 * 107.374).epsilon(1e-4));
  CHECK(per_node(vllm + R"(--kv-transfer-config '{"kv_connector": "OffloadingConnector",
      "kv_role": "kv_both", "kv_connector_extra_config": {"cpu_bytes_to_use": 5e10}}')") == 100);
  CHECK(per_node("LMCACHE_MAX_LOCAL_CPU_SIZE=10 " + vllm +
                 R"(--kv-transfer-config '{"kv_connector": "LMCacheConnectorV1"}')") ==
        Approx(8 * 10.7374).epsilon(1e-4));
  CHECK(per_node("cat > o.yml <<E\nkv_cache_config: {host_cache_size: 20000000000}\nE\n"
                 "trtllm-serve openai/gpt-oss-120b --config o.yml") == 8 * 20);
}

TEST_CASE("a host cache is exported in each engine's unit and comes back") {
  const auto [engine, flag] = GENERATE(
      table<std::string, std::string>({{"sglang", "--hicache-size 50"},
                                       {"vllm", "--kv-offloading-size 372.529"},  // 400 GB in GiB
                                       {"trtllm", "host_cache_size: 50000000000"}}));
  const std::string keys = v3_on_h200 + "cache: {host: {capacity: 400GB}}\nsoftware: " + engine;
  const std::string text =
      script_for(engine, lightly_loaded(keys + "\ncolocated: {gpus: 8}")).text();
  CHECK_THAT(text, Contains(flag) && !Contains("cache.host"));
  const std::string pools =
      script_for(engine, lightly_loaded(keys + "\nprefill: {gpus: 16}\ndecode: {gpus: 16}")).text();
  for (const std::string& commands : {text, pools})
    CHECK(started_by(commands, "h200").cache.host.capacity.value() / gigabyte == Approx(400));
  if (engine == "vllm")
    CHECK_THAT(pools, Contains(R"("connectors":[{"kv_connector":"NixlConnector")"));
}

TEST_CASE("vLLM is given a context that its KV memory holds") {
  // Two H100s hold this model's 141 GB and little else.
  const std::string keys = "model: llama-3.3-70b\nsoftware: vllm\ncolocated: {gpus: 2}\nplatform: ";
  const Scenario tight = lightly_loaded(keys + "h100");
  const double room = design_pool(tight, Role::decode).memory.kv_tokens_per_rank;
  REQUIRE(room < 131072);
  const double length = number_after(script_for("vllm", tight).text(), "--max-model-len");
  CHECK(length >= 1550);
  CHECK(length <= 0.9 * room);
  const int long_prompt = static_cast<int>(0.95 * room);
  CHECK(number_after(script_for("vllm", lightly_loaded(keys + "h100", long_prompt)).text(),
                     "--max-model-len") == long_prompt + 50);
  CHECK_THAT(script_for("vllm", lightly_loaded(keys + "b200")).text(),
             !Contains("--max-model-len"));
}

TEST_CASE("wide EP is exported with buffers that hold its batch and fit its GPUs") {
  const Scenario wide =
      lightly_loaded(v3_on_h200 + "software: vllm\ncolocated: {gpus: 32, attention_tp: 1, ep: 32}");
  CHECK_THAT(script_for("vllm", wide).text(), Contains("deepep_v2") && !Contains("low_latency"));
  CHECK_THAT(script_for("trtllm", wide).text(), !Contains("WIDEEP"));
  const std::string sglang = script_for("sglang", wide).text();
  CHECK(number_after(sglang, "DISPATCH_TOKENS_PER_RANK") * 32 ==
        number_after(sglang, "--max-running-requests"));

  const auto decode = [](const std::string& engine, const std::string& limit) {
    return script_for(engine,
                      lightly_loaded(v3_on_h200 + "software: " + engine +
                                     "\nprefill: {gpus: 16}\ndecode: {gpus: 32, max_batch: " +
                                     limit + ", mtp: {draft_tokens: 1}}"))
        .steps.at(1)
        .command;
  };
  CHECK_THAT(decode("vllm", "200"), Contains("--max-num-seqs 200") &&
                                        Contains("--max-num-batched-tokens 400") &&
                                        Contains("deepep_low_latency") && !Contains("QP_DEPTH"));
  CHECK_THAT(decode("trtllm", "5000"), Contains("--max_num_tokens 10000"));
  const std::string large = decode("sglang", "512");
  CHECK_THAT(large, Contains("DISPATCH_TOKENS_PER_RANK=1024") && Contains("NVSHMEM_QP_DEPTH=4096"));
  // Four copies of 1,024 tokens for 288 experts must fit in what the fraction leaves of 141 GiB.
  CHECK((1 - number_after(large, "--mem-fraction-static")) * 151.4e9 > 4.0 * 1024 * 288 * 7168 * 2);
}

TEST_CASE("SGLang is told its batch limit when it drafts, and gets its flags' present names") {
  const std::string keys = v3_on_h200 + "software: sglang\ncolocated: {gpus: 8, ";
  CHECK_THAT(script_for("sglang", lightly_loaded(keys + "mtp: {draft_tokens: 2}, max_batch: 4096}"))
                 .text(),
             Contains("--max-running-requests 4096"));
  CHECK_THAT(script_for("sglang", started_by(sglang_v3 + "--cuda-graph-max-bs 96", "h200")).text(),
             Contains("--cuda-graph-max-bs-decode 96"));
}

TEST_CASE("TensorRT-LLM is told to chunk the prompts that it would reject") {
  const std::string keys = v3_on_h200 + "software: trtllm\ncolocated: {gpus: 8}";
  CHECK_THAT(script_for("trtllm", lightly_loaded(keys, 8193)).text(),
             Contains("enable_chunked_prefill: true") && Contains("8,193 tokens"));
  CHECK_THAT(script_for("trtllm", lightly_loaded(keys, 8192)).text(), !Contains("chunked"));
}

TEST_CASE("a fleet that no command can start is refused") {
  const TempDir dir;
  const auto error = [&](const std::string& engine, const std::string& keys) {
    const ProcessResult result =
        run_epsim({"export", dir.write("s.yaml", "software: sglang\n" + keys), "--for", engine});
    CHECK(result.status == 2);
    CHECK(result.out.empty());
    return result.err;
  };
  CHECK_THAT(error("trtllm", "platform: mi355x\ncolocated: {gpus: 8}"),
             Contains("s.yaml:2") && Contains("AMD"));
  CHECK_THAT(error("trtllm", v3_on_h200 + "colocated: {gpus: 8, attention_tp: 2, ep: 8}"),
             Contains("TP or DP") && Contains("which works"));
  CHECK_THAT(error("vllm", v3_on_h200 + "colocated: {gpus: 8, ep: 2}"),
             Contains("set ep to 1 or 8"));
}

TEST_CASE("a batch without a limit does not get the engine's low one for drafting") {
  const auto batch_with = [](int drafts) {
    const Scenario scenario = lightly_loaded(
        "model: deepseek-v3\nplatform: h800\nprefill: {}\ndecode: {mtp: {draft_tokens: " +
        std::to_string(drafts) + "}}");
    const std::string text = script_for("sglang", scenario).text();
    return number_after(text.substr(text.find("--disaggregation-mode decode")),
                        "--max-running-requests");
  };
  CHECK(batch_with(1) == 144 * 128);
  CHECK(batch_with(0) == 144 * 128);
}

TEST_CASE("nothing turns EPLB on for a model that the engine cannot balance") {
  const std::string minimax = "model: minimax-m2.5\nplatform: h200\nsoftware: vllm\n";
  const auto refusal_of = [&](const std::string& keys) {
    return refusal([&] { design_pool(lightly_loaded(minimax + keys), Role::colocated); });
  };
  CHECK_THAT(refusal_of("colocated: {gpus: 4, ep: 4}\nexperts: {eplb: true}"),
             Contains("vllm has no EPLB"));
  CHECK_THAT(refusal_of("colocated: {gpus: 4, ep: 4, redundant_experts: 4}"),
             Contains("need EPLB"));

  const TempDir dir;
  const Path file = dir.write(
      "s.yaml", minimax +
                    "colocated: {gpus: 4, ep: 4}\n"
                    "workload: {synthetic: {rate: 2, duration: 5s, output: 50, input: 500}}");
  epsim_json({"plan", file, "--out", dir / "plan"});
  const Scenario planned = load_scenario(dir / "plan/scenario.yaml", {});
  CHECK_THAT(script_for("vllm", planned).text(), !Contains("--enable-eplb"));
}

}  // namespace epsim::testing
