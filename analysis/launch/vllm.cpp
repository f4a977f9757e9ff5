// From vllm/engine/arg_utils.py and vllm/config, and the README of vllm-project/router.

#include <fmt/core.h>

#include "analysis/launch/engine.hpp"
#include "core/text.hpp"

namespace epsim::launch {
namespace {

/// Those of the connectors that hand KV to another server, or to the host's memory.
FlagTable vllm_connector_flags() {
  const std::string config = "--kv-transfer-config.";
  const std::string extra = "kv_connector_extra_config.";
  const std::string first = config + extra + "connectors.0.";
  const std::string second = config + extra + "connectors.1.";
  const std::string size = extra + "cpu_bytes_to_use";
  return {{config + "kv_connector", "connector", any_text},
          {config + "kv_role",
           "role",
           {{"kv_producer", "prefill"}, {"kv_consumer", "decode"}, {"kv_both", ""}}},
          // As a worker of Dynamo
          {"--disaggregation-mode",
           "role",
           {{"prefill", "prefill"}, {"decode", "decode"}, {"agg", ""}},
           read_only},
          {"--is-prefill-worker", "role", {{"", "prefill"}}, read_only},
          {"--is-decode-worker", "role", {{"", "decode"}}, read_only},
          {"--kv-events-config --discovery-backend", ""},
          {first + "kv_connector", "first_connector", any_text},
          {first + "kv_role", "first_role", any_text},
          {second + "kv_connector", "second_connector", any_text},
          {second + "kv_role", "second_role", any_text},
          {fmt::format("{}{} {}{} {}{}", second, size, first, size, config, size), "offload_bytes"},
          {config + size + "_per_rank", "offload_bytes_each", {}, read_only},
          {"--kv-offloading-size", "offload_gib"},
          {"--kv-offloading-backend", "offload_backend", {{"native", ""}}},
          lmcache_variable()};
}

FlagTable vllm_split_flags() {
  return {
      {"--pipeline-parallel-size -pp", "pp"},
      {"VLLM_PP_LAYER_PARTITION", "pp_layers", any_text},
      {"--prefill-context-parallel-size -pcp", "cp"},
      {"--decode-context-parallel-size -dcp", "dcp"},
      {"--dcp-comm-backend", "software.dcp.merges_outputs", {{"a2a", "true"}, {"ag_rs", "false"}}},
      {"VLLM_DCP_Q_REPLICATE", "software.dcp.repeats_queries", {{"1", "true"}, {"0", "false"}}},
      {"--long-prefill-token-threshold", "batching.long_prefill_threshold", {{"0", ""}}, read_only},
      {"--long-prefill-token-threshold", "batching.long_prefill_threshold"},
      {"--compilation-config.cudagraph_mode -cc.cudagraph_mode",
       "graph_mode",
       {{"PIECEWISE", "pieces"}, {"NONE", "none"}, {"FULL_AND_PIECEWISE", ""}}}};
}

FlagTable vllm_flags() {
  FlagTable flags = {
      {"--model --model_id", "model", any_text, read_only},  // the second is KServe's
      {"--config", "file", any_text},
      quantisation_flag(),
      {"--tensor-parallel-size -tp", "tp"},
      {"--data-parallel-size -dp", "dp"},
      {"--enable-expert-parallel -ep", "expert_parallel", turns_on},
      {"--all2all-backend VLLM_ALL2ALL_BACKEND",
       "all2all",
       {{"allgather_reducescatter", "gather"},
        {"deepep_low_latency", "low_latency"},
        {"deepep_high_throughput", "normal"},
        {"deepep_v2", "both"},
        {"flashinfer_nvlink_one_sided", "nvlink"},
        {"flashinfer_nvlink_two_sided", "nvlink"}}},
      queue_depth_variable(),
      {"--enable-dbo", "overlap", turns_on},
      {"--enable-eplb", "experts.eplb", turns_on},
      {"--eplb-config.num_redundant_experts --num-redundant-experts",
       "redundant_experts",
       {},
       "experts.eplb=true"},
      moe_backend_flag("--moe-backend"),
      {"--max-model-len", "max_model_len", {{"auto", ""}, {"-1", ""}}, read_only},
      {"--max-model-len", "max_model_len"},
      {"--max-num-batched-tokens", "token_budget"},
      {"--max-num-seqs", "max_batch"},
      {"--gpu-memory-utilization --device-memory-utilization", "memory_fraction"},
      {"--block-size", "kv_block"},
      {"--kv-cache-dtype",
       "kv_cache",
       {{"auto", ""},
        {"bfloat16", "bf16"},
        {"fp8", "fp8"},
        {"fp8_e4m3", "fp8"},
        {"fp8_e5m2", "fp8"},
        {"fp8_ds_mla", "fp8"},
        {"nvfp4", "nvfp4"}}},
      state_cache_flag("--mamba-ssm-cache-dtype"),
      {"--enable-prefix-caching", "cache.enabled", turns_on},
      {"--no-enable-prefix-caching", "cache.enabled", turns_off},
      {"--enable-chunked-prefill", "batching.chunked", turns_on},
      {"--no-enable-chunked-prefill", "batching.chunked", turns_off},
      {"--async-scheduling", "software.host.overlaps", turns_on},
      {"--no-async-scheduling", "software.host.overlaps", turns_off},
      {"--stream-interval", "software.front_end.stream_interval"},
      {"--enforce-eager", "eager", turns_on},
      {"--max-cudagraph-capture-size --cudagraph-capture-sizes --cuda-graph-sizes "
       "--compilation-config.max_cudagraph_capture_size -cc.max_cudagraph_capture_size "
       "--compilation-config.cudagraph_capture_sizes -cc.cudagraph_capture_sizes",
       "software.graphs.max_batch",
       {},
       "eager=false"},
      {"--compilation-config.pass_config.fuse_allreduce_rms -cc.pass_config.fuse_allreduce_rms",
       "software.in_service.fused_all_reduce", turns_on},
      {"--speculative-config.method -sc.method --spec-method",
       "drafter",
       {{"mtp", "mtp"},
        {"*_mtp", "mtp"},
        {"eagle3", "eagle"},
        {"eagle", "eagle"},
        {"ngram", "ngram"},
        {"draft_model", "model"}}},
      {"--speculative-config.model -sc.model --spec-model", "draft_model", any_text},
      {"--speculative-config.num_speculative_tokens -sc.num_speculative_tokens --spec-tokens",
       "mtp.draft_tokens"},
      {"--port", "port", any_text},
      {"--node-rank -r --data-parallel-rank -dpn --data-parallel-start-rank -dpr", "node_rank",
       any_text},
      {"--headless", "headless", turns_on},
      {"--device", "device", {{"auto", ""}, {"cuda", ""}}},
      dtype_flag(),
      {"--trust-remote-code --enable-auto-tool-choice --disable-log-requests --disable-log-stats "
       "--enable-log-requests --disable-uvicorn-access-log",
       "", turns_on},
      {"--host --served-model-name --model_name --dyn-reasoning-parser --dyn-tool-call-parser "
       "VLLM_LOGGING_LEVEL VLLM_CACHE_ROOT NCCL_DEBUG NCCL_SOCKET_IFNAME --api-key --hf-token "
       "--download-dir --revision --tokenizer "
       "--chat-template --tool-call-parser --reasoning-parser --seed --load-format --nnodes -n "
       "--master-addr --master-port --data-parallel-size-local -dpl --data-parallel-address -dpa "
       "--data-parallel-rpc-port -dpp --distributed-executor-backend VLLM_NIXL_SIDE_CHANNEL_HOST "
       "VLLM_NIXL_SIDE_CHANNEL_PORT",
       ""}};
  for (const FlagTable& more : {vllm_split_flags(), vllm_connector_flags()})
    flags.insert(flags.end(), more.begin(), more.end());
  return flags;
}

/// vLLM runs every step in one mode of DeepEP. The low-latency one has a buffer for the whole token
/// budget, which no GPU holds for a budget of prompts, and the second version has no microbatches.
std::string deepep_mode_for(Role role, bool overlaps) {
  if (role == Role::decode) return "low_latency";
  return role == Role::prefill || overlaps ? "normal" : "both";
}

void add_vllm_connectors(Facts& facts, const PoolDesign& design) {
  const double offload =
      number_of(facts, "host_cache") * design.layout.gpus / design.layout.ranks();
  if (design.role == Role::colocated) {
    if (offload > 0) facts["offload_gib"] = fmt::format("{:.6g}", offload / gibibyte.value);
    return;
  }
  facts["connector"] = offload > 0 ? "MultiConnector" : "NixlConnector";
  if (offload == 0) return;
  // --kv-offloading-size would replace the connector that joins the pools.
  facts.insert({{"first_connector", "NixlConnector"},
                {"first_role", "kv_producer"},
                {"second_connector", "OffloadingConnector"},
                {"second_role", "kv_both"},
                {"offload_bytes", fmt::format("{:.0f}", offload)}});
}

void translate_for_vllm(Facts& facts, const PoolDesign& design) {
  const Layout& layout = design.layout;
  facts["tp"] = facts["attention_tp"];
  if (layout.ranks() > 1) facts["dp"] = std::to_string(layout.ranks());
  if (layout.ep > 1) facts["expert_parallel"] = "true";
  if (!layout.all_to_all) {
    facts.erase("overlap");
  } else if (facts["exchange"] == "nvlink") {
    facts["all2all"] = "nvlink";
    facts.erase("overlap");
  } else {
    facts["all2all"] = deepep_mode_for(design.role, facts["overlap"] == "true");
  }
  if (design.limits.has_low_latency_buffer) facts["token_budget"] = facts["low_latency_tokens"];
  add_queue_depth(facts);
  facts["eager"] = facts["software.graphs.max_batch"] == "0" ? "true" : "false";
  if (layout.cp > 1 && facts["software.graphs.max_tokens"] != "0") {
    facts["eager"] = "false";
    facts["graph_mode"] = "pieces";
    facts["software.graphs.max_batch"] = facts["software.graphs.max_tokens"];
  }
  add_vllm_connectors(facts, design);
}

void interpret_vllm(Facts& facts, const Model& model) {
  const int tp = count_of(facts, "tp");
  const int dp = count_of(facts, "dp");
  // Only experts join the data-parallel ranks into one instance.
  facts["replicas"] = std::to_string(model.is_dense() ? dp : 1);
  const int rank_gpus = tp * count_of(facts, "cp");
  const std::int64_t stage_gpus = std::int64_t{rank_gpus} * (model.is_dense() ? 1 : dp);
  const int pp = count_of(facts, "pp");
  facts["gpus"] = std::to_string(pp * stage_gpus);
  facts["attention_tp"] = facts["tp"];
  facts["ep"] = fact(facts, "expert_parallel") == "true" ? std::to_string(stage_gpus) : "1";
  if (dp == 1 || facts["ep"] == "1" || model.is_dense()) facts.erase("all2all");
  const std::string mode = fact(facts, "all2all");
  facts["exchange"] = mode.empty() || mode == "gather" ? "none"
                      : mode == "nvlink"               ? "nvlink"
                                                       : "deepep";
  if (mode == "low_latency") facts.try_emplace("token_budget", facts["usual_low_latency_tokens"]);
  // DeepEP's normal mode cannot be captured, so vLLM drops its graphs.
  if (fact(facts, "eager") == "true" || fact(facts, "graph_mode") == "none" ||
      (mode == "normal" && facts["role"] != "prefill"))
    facts["software.graphs.max_batch"] = "0";
  facts["software.graphs.max_tokens"] = facts["software.graphs.max_batch"];
  if (fact(facts, "graph_mode") == "pieces") facts["software.graphs.max_batch"] = "0";
  const std::string connectors = lower_case(
      fact(facts, "connector") + fact(facts, "first_connector") + fact(facts, "second_connector"));
  read_host_cache(facts, "lmcache_gib", gibibyte.value,
                  connectors.find("lmcache") != std::string::npos);
  read_host_cache(facts, "offload_bytes", 1.0 / rank_gpus / pp);
  read_host_cache(facts, "offload_bytes_each", 1);
  read_host_cache(facts, "offload_gib", gibibyte.value / rank_gpus / pp);
}

std::string vllm_server(const ServerPlan& plan) {
  const std::string start =
      variable_lines(plan.options) +
      (plan.role == Role::colocated ? "" : "VLLM_NIXL_SIDE_CHANNEL_HOST=\"$(hostname -i)\" \\\n") +
      ("vllm serve " + shell_word(plan.checkpoint));
  std::vector<std::string> first = flag_lines(plan.options);
  if (plan.nodes == 1) return command_text(start, first);
  std::vector<std::string> others;
  if (const int ranks = plan.layout.ranks(); ranks % plan.nodes == 0 && plan.layout.pp == 1) {
    first.push_back(fmt::format("--data-parallel-size-local {} --data-parallel-address \"$HEAD\"",
                                ranks / plan.nodes));
    others = first;
    others.push_back(
        fmt::format("--data-parallel-start-rank $((NODE_RANK * {}))", ranks / plan.nodes));
  } else {
    first.push_back(fmt::format("--nnodes {} --master-addr \"$HEAD\"", plan.nodes));
    others = first;
    others.emplace_back("--node-rank \"$NODE_RANK\"");
  }
  others.emplace_back("--headless");
  return "# On an instance's first node:\n" + command_text(start, first) + other_nodes_mark +
         command_text(start, others);
}

std::string vllm_router(const RouterPlan& plan) {
  return gateway_command(plan.is_colocated ? "vllm-router" : "vllm-router --vllm-pd-disaggregation",
                         plan);
}

}  // namespace

Engine vllm_engine() {
  return {.name = "vllm",
          .title = "vLLM",
          .version = "0.3x, commit 0009a88",
          .server_programs = {"vllm serve", "vllm.entrypoints.openai.api_server", "dynamo.vllm"},
          .flags = vllm_flags(),
          .router = gateway("vllm-router"),
          .default_port = 8000,
          .image = "vllm/vllm-openai",
          .gauges = {"vllm:num_requests_waiting", "vllm:num_requests_running",
                     "vllm:kv_cache_usage_perc"},
          .translate = translate_for_vllm,
          .interpret = interpret_vllm,
          .server_command = vllm_server,
          .router_command = vllm_router};
}

}  // namespace epsim::launch
