#include "analysis/launch/import.hpp"

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "analysis/launch/shell.hpp"
#include "config/yaml.hpp"
#include "support/support.hpp"

namespace epsim::testing {
namespace {

launch::ImportedFleet imported(const std::string& text) {
  return launch::import_commands(text, "--launch");
}

/// Each of `expected` is KEY=VALUE.
void check_keys(const std::string& text, const std::vector<std::string>& expected) {
  const Node keys = imported(text).keys;
  CAPTURE(text, to_yaml(keys));
  for (const std::string& each : expected) {
    const std::string key = each.substr(0, each.find('='));
    REQUIRE(keys.find(key) != nullptr);
    CHECK(key + "=" + keys.find(key)->text == each);
  }
}

std::string refusal_of(const std::string& text) {
  return refusal([&] { imported(text); });
}

}  // namespace

TEST_CASE("a decode worker that may preempt is read as one") {
  check_keys(
      "cat > d.yml <<EOF\nscheduler_config: {capacity_scheduler_policy: MAX_UTILIZATION}\nEOF\n"
      "trtllm-serve openai/gpt-oss-120b --tp_size 2 --server_role CONTEXT\n"
      "trtllm-serve openai/gpt-oss-120b --tp_size 2 --server_role GENERATION --config d.yml",
      {"decode.software.scheduler.batching.preempts=true"});
}

TEST_CASE("the format of states is read from either engine") {
  const std::string model = " Qwen/Qwen3.5-397B-A17B-FP8 ";
  check_keys("vllm serve" + model + "-tp 8 --mamba-ssm-cache-dtype float16", {"state_cache=bf16"});
  check_keys("sglang serve --model-path" + model + "--tp 8 --mamba-ssm-dtype bfloat16",
             {"state_cache=bf16"});
}

TEST_CASE("a router's policy is read as the balancer that has its rules") {
  const std::string server = "vllm serve openai/gpt-oss-120b -tp 2\n";
  const std::string gateway = server + "vllm-router --worker-urls http://a:1 http://b:1";
  check_keys(gateway, {"colocated.balancer=sglang_cache_aware"});
  check_keys(gateway + " --policy power_of_two", {"colocated.balancer=power_of_two"});
  check_keys(gateway + " --balance-abs-threshold 8",
             {"colocated.balancer.policy=sglang_cache_aware",
              "colocated.balancer.balance_abs_threshold=8"});
  CHECK(imported(gateway + " --policy random --cache-threshold 0.5").no_bearing ==
        std::vector<std::string>{"--cache-threshold"});

  const std::string worker = "python3 -m dynamo.vllm --model openai/gpt-oss-120b -tp 2";
  const std::string workers = worker + " &\n" + worker + " &\n";
  check_keys(workers + "python3 -m dynamo.frontend",
             {"colocated.units=2", "colocated.balancer=round_robin"});
  check_keys(
      workers + worker + " --is-prefill-worker &\n" +
          "python3 -m dynamo.frontend --router-mode kv --no-router-kv-events",
      {"decode.units=2", "prefill.balancer.policy=dynamo_kv", "prefill.balancer.kv_events=false"});
}

TEST_CASE("a command gives the same fleet however it is pasted") {
  const std::string clean =
      R"(vllm serve deepseek-ai/DeepSeek-R1 --tensor-parallel-size 8 --max-num-batched-tokens 4096 )"
      R"(--speculative-config '{"method": "mtp", "num_speculative_tokens": 2}')";
  const std::string drafts = " --spec-method mtp --spec-tokens 2";
  const std::string flags = " -tp 8 --max-num-batched-tokens 4K" + drafts;
  const std::string model = "deepseek-ai/DeepSeek-R1";
  const std::vector<std::string> forms = {
      "$ vllm serve " + model +
          " \\\r\n  -tp 8 \\  # eight GPUs\r\n  --max_num_batched_tokens=4096" + drafts,
      "vllm serve " + model + " \\ -tp 8 \\ --max-num-batched 4096" + drafts,
      "vllm serve " + model + "\n  -tp 8\n  # --enforce-eager\n  --max-num-batched-tokens 4096" +
          drafts,
      "HF_TOKEN=x nohup /opt/bin/vllm serve --trust-remote-code " + model + flags + " >log 2>&1 &",
      "python -m vllm.entrypoints.openai.api_server --model " + model + " --host <HOST>" + flags,
      "docker run --gpus all -p 8000:8000 vllm/vllm-openai:v0.11.0 --model " + model + flags,
      "docker run --rm image bash -c \"vllm serve " + model + flags + "\" | tee log",
      "export M=" + model + "\nN=8; MORE=\"" + drafts +
          "\"\nvllm serve \"$M\" -tp ${N} --max-num-batched-tokens ${B:-4096} $MORE",
      "ARGS=(\n" + flags +
          "\n)\nvllm serve /hub/models--deepseek-ai--DeepSeek-R1/snapshots/1a \"${ARGS[@]}\"",
      "vllm\u00a0serve " + model +
          " \u2013tensor-parallel-size 8 --max-num-batched-tokens 4096 -sc " +
          "\u2018{\u201cmethod\u201d:\u201cdeepseek_mtp\u201d,\u201cnum_speculative_tokens\u201d:2}"
          "\u2019",
      "```bash\nvllm serve " + model + flags + "\n```\n",
      "# a comment\rvllm serve " + model + " \\\r" + flags,
      "`vllm serve " + model + flags + "`",
      "!vllm serve " + model + " --tensor 8 `# a comment` \\\n --device cuda --max-num-batched 4K" +
          drafts,
      "ssh -t node1 'vllm serve " + model + flags + "'",
      "start() {\n local N=8\n vllm serve " + model + flags + " -tp $N\n}",
      "vllm serve " + model + flags +
          " --enforce-eager -ep --no-enforce-eager --no-enable-expert-parallel",
      "cat <<EOF >c.yaml\nmodel: " + model +
          "\ntensor-parallel-size: 2\nmax_num_batched_tokens: 4096\nEOF\n" +
          "vllm serve --config c.yaml -tp 8 --speculative-config.method mtp "
          "-sc.num_speculative_tokens 2"};
  check_keys(clean, {"model=deepseek-r1", "software=vllm", "colocated.gpus=8",
                     "colocated.token_budget=4096", "colocated.mtp.draft_tokens=2"});
  for (const std::string& form : forms) {
    CAPTURE(form);
    CHECK(to_yaml(imported(form).keys) == to_yaml(imported(clean).keys));
  }
}

TEST_CASE("the engines' flags give the layouts that the manual lists") {
  const std::string sglang = "python -m sglang.launch_server --model Qwen/Qwen3-235B-A22B-FP8 ";
  const std::string vllm = "vllm serve Qwen/Qwen3-235B-A22B-FP8 ";
  const auto check = [](const std::string& text, const std::string& gpus, const std::string& tp,
                        const std::string& ep, const std::string& units = "1") {
    check_keys(text, {"colocated.gpus=" + gpus, "colocated.attention_tp=" + tp,
                      "colocated.ep=" + ep, "colocated.units=" + units});
  };
  check(sglang + "--tp 8 --ep 8", "8", "8", "8");
  check(sglang + "--tp 8 --dp 4 --enable-dp-attention --ep 8", "8", "2", "8");
  check(sglang + "--tp 8 --dp 8 --enable-dp-attention --moe-a2a-backend deepep", "8", "1", "8");
  check(sglang + "--tp 4 --dp 2", "4", "4", "1", "2");
  check("python -m sglang_router.launch_server --model openai/gpt-oss-120b --tp 2 --dp 4", "2", "2",
        "1", "4");
  check(sglang + "--tp 8 --attn-dp-size 4 --ep 8", "8", "2", "8");
  check(vllm + "-dp 4", "4", "1", "1");
  check("for i in 0 1 2; do\n" + vllm + "-tp $((2 * 2)) --port 800$i &\ndone", "4", "4", "1", "3");
  check(vllm + "-tp 2 -dp 4 --enable-expert-parallel", "8", "2", "8");
  check(vllm + "-tp 4 --port 1 &\n" + vllm + "-tp 4 --port 2", "4", "4", "1", "2");
  check("vllm serve meta-llama/Llama-3.3-70B-Instruct -tp 2 -dp 4", "2", "2", "1", "4");
  check(sglang + "--tp 16 --ep 16 --nnodes 2 --node-rank 0\n" + sglang +
            "--tp 16 --ep 16 --nnodes 2 --node-rank 1",
        "16", "16", "16");
}

TEST_CASE("a checkpoint's name gives the model and its format") {
  check_keys("vllm serve nvidia/DeepSeek-R1-0528-FP4 -tp 8",
             {"model=deepseek-r1", "weights=nvfp4", "platform=b200"});
  check_keys("vllm serve /data/DeepSeek-V3.2-Exp/ -tp 8", {"model=deepseek-v3.2"});
  check_keys("vllm serve Qwen/Qwen3-235B-A22B-Instruct-2507 -tp 8", {"weights=bf16"});
  check_keys("vllm serve moonshotai/Kimi-K2-Thinking -tp 8", {"model=kimi-k2-thinking"});
  check_keys("vllm serve meta-llama/Llama-3.1-70B-Instruct -q fp8", {"weights=fp8"});
  CHECK_THAT(refusal_of("vllm serve deepseek-ai/DeepSeek-R1-Distill-Llama-70B"),
             Catch::Contains("--model"));
}

TEST_CASE("TensorRT-LLM's options are read from their file") {
  const TempDir dir;
  const Path options = dir.write("options.yml", R"(
enable_attention_dp: True
kv_cache_config: {dtype: fp8, free_gpu_memory_fraction: 0.7, enable_block_reuse: false}
cuda_graph_config: {enable_padding: true, batch_sizes: [1, 16, 64, 32]}
moe_config: {load_balancer: {num_slots: 272, layer_updates_per_iter: 2}}
attention_dp_config: {enable_balance: true}
speculative_config: {decoding_type: MTP, num_nextn_predict_layers: 3}
)");
  const std::string command =
      "trtllm-serve deepseek-ai/DeepSeek-R1 --tp_size 8 --ep_size 8 --config ";
  check_keys(command + options.string(),
             {"kv_cache=fp8", "cache.enabled=false", "experts.eplb=true",
              "colocated.attention_tp=1", "colocated.memory_fraction=0.7",
              "colocated.software.graphs.max_batch=64", "colocated.redundant_experts=16",
              "colocated.batching.hold_steps=50", "colocated.mtp.draft_tokens=3"});
  CHECK_THAT(refusal_of(command + "absent.yml"),
             Catch::Contains("'absent.yml', which is not here"));
}

TEST_CASE("a router tells the roles of servers that do not know them") {
  const std::string server =
      R"(vllm serve openai/gpt-oss-120b --kv-transfer-config '{"kv_connector":"NixlConnector","kv_role":"kv_both"}')";
  check_keys(server + " -tp 4 --port 82\n" + server + " -tp 2 --port 81\n" +
                 "vllm-router --prefill http://a:81 --prefill http://b:81 --decode http://c:82 "
                 "--policy round_robin",
             {"prefill.gpus=2", "prefill.units=2", "decode.gpus=4", "decode.units=1",
              "decode.balancer=round_robin"});
}

TEST_CASE("servers that only store their KV elsewhere are colocated") {
  const std::string server =
      R"(vllm serve openai/gpt-oss-120b --kv-transfer-config '{"kv_connector":"LMCacheConnectorV1","kv_role":"kv_both"}')";
  check_keys(server + " --port 81\n" + server + " --port 82", {"colocated.units=2"});
}

TEST_CASE("what a script leaves open is said") {
  const std::string server = "vllm serve openai/gpt-oss-120b ";
  CHECK_THAT(Json(imported("up() {\n" + server + "\n}\nup; up").assumptions).dump(),
             Catch::Contains("function"));
  CHECK_THAT(Json(imported(server).assumptions).dump(), !Catch::Contains("function"));
  check_keys("if [ -z \"$HOST\" ]; then HOST=a; fi\n" + server + "--host $HOST",
             {"colocated.gpus=1"});
  CHECK_THAT(imported(server + "--host a $MORE --new-flag b $OTHERS").not_modelled_text(),
             Catch::Contains("$MORE") && Catch::Contains("$OTHERS"));
  const TempDir dir;
  const ProcessResult too_small = run_epsim(
      {"init", "--out", dir / "s.yaml", "--launch", "vllm serve deepseek-ai/DeepSeek-R1 $LAYOUT"});
  CHECK(too_small.status == 2);
  CHECK_THAT(too_small.err, Catch::Contains("$LAYOUT") && Catch::Contains("do not fit"));
}

TEST_CASE("every flag that did not reach the scenario is listed, and no secret") {
  const TempDir dir;
  const std::string command =
      "VLLM_USE_X=1 vllm serve deepseek-ai/DeepSeek-R1 -tp 4 -pp 2 --api-key hush --enable-lora "
      "--enable-dbo --moe-backend aiter --new-token hush "
      R"(-sc '{"method":"ngram","num_speculative_tokens":2,"prompt_lookup_max":4}')";
  const Json answer =
      epsim_json({"init", "--out", dir / "s.yaml", "--gpu", "b200", "--launch", command});
  const std::string scenario = read_file(dir / "s.yaml");
  for (const char* flag :
       {"VLLM_USE_X", "--enable-lora", "--enable-dbo", "aiter", "prompt_lookup_max"}) {
    CHECK_THAT(answer["not_modelled"].dump(), Catch::Contains(flag));
    CHECK_THAT(scenario, Catch::Contains(flag));
  }
  CHECK(answer["no_bearing"] == Json{"--api-key"});
  CHECK_THAT(scenario, !Catch::Contains("hush") && Catch::Contains("gpus: 8"));
  CHECK(run_epsim({"check", dir / "s.yaml"}).status == 0);
}

TEST_CASE("commands that cannot be read are refused with their line and a remedy") {
  const std::string vllm = "vllm serve openai/gpt-oss-120b ";
  const std::string sglang = "sglang serve --model-path openai/gpt-oss-120b ";
  std::string doubling = "A=12345678\n";
  for (int line = 0; line < 40; ++line) doubling += "A=$A$A\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"ls -l", "no command here starts a server"},
      {"\n\n" + vllm + "-tp $N", "--launch:3: -tp takes a number, not '$N'; write the number"},
      {vllm + "-tp 2.5", "-tp: '2.5' is out of range"},
      {vllm + "-tp", "has no value"},
      {vllm + "--gpu-memory-utilization 90", "--gpu-memory-utilization"},
      {vllm + "-sc '{", "a quote is never closed"},
      {"cat >a <<EOF\nb: 1\n", "never ends"},
      {"N=2\nif [ \"$BIG\" = 1 ]; then N=4; fi\n" + vllm + "-tp $N",
       "--launch:3: the value of N depends on '$BIG'"},
      {"case $GPU in h100) MORE=-ep;; esac\n" + vllm + "--host a $MORE", "MORE depends on '$GPU'"},
      {"for host in $HOSTS; do\n" + vllm + "\ndone",
       "whether this command runs depends on '$HOSTS'"},
      {"C='" + vllm + "'\n[ $EP = 1 ] && C=\"$C -ep\"\nexec $C", "C depends on '$EP'"},
      {"vllm serve -tp 8", "names no model"},
      {vllm + "-tp 2\n" + vllm + "-tp 4", "differs from the one on line 1"},
      {vllm + "--served-model-name a\n" + vllm + "--served-model-name b", "differs from the one"},
      {vllm + "\n" + sglang, "different engines"},
      {sglang + "--disaggregation-mode decode", "only a decode server"},
      {sglang + "--tp 8 --dp 3 --enable-dp-attention", "--dp: 3 attention ranks"},
      {"vllm serve deepseek-ai/DeepSeek-R1", "do not fit"},
      {doubling, "longer than 1 MiB"},
      {std::string(launch::max_script_bytes + 1, ' '), "longer than 1 MiB"}};
  for (const auto& [text, words] : cases) CHECK_THAT(refusal_of(text), Catch::Contains(words));
}

TEST_CASE("SGLang's schedule policy is the order of the queue where prompts are taken") {
  const std::string server =
      "python3 -m sglang.launch_server --model deepseek-ai/DeepSeek-R1 --tp 8 --schedule-policy ";
  check_keys(server + "lpm", {"colocated.batching.order=longest_prefix"});
  const std::string pair =
      server + "lpm --disaggregation-mode prefill\n" + server + "lpm --disaggregation-mode decode";
  check_keys(pair, {"prefill.software.scheduler.batching.order=longest_prefix"});
  CHECK(imported(pair).not_modelled ==
        std::vector<std::string>{"--schedule-policy in a decode pool"});
  CHECK(imported(server + "fcfs").not_modelled.empty());
  CHECK(imported(server + "lof").not_modelled ==
        std::vector<std::string>{"--schedule-policy 'lof'"});
}

}  // namespace epsim::testing
