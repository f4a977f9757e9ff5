// From python/sglang/srt/server_args.py. A flag that has been renamed is read under all its names.

#include <fmt/core.h>

#include <cmath>

#include "analysis/launch/engine.hpp"
#include "core/text.hpp"

namespace epsim::launch {
namespace {

FlagTable sglang_graph_flags() {
  return {
      {"--cuda-graph-backend-decode", "eager", {{"disabled", "true"}, {"full", ""}}},
      {"--disable-cuda-graph --disable-decode-cuda-graph", "eager", turns_on},
      {"--cuda-graph-max-bs-decode --cuda-graph-max-bs --cuda-graph-bs --cuda-graph-bs-decode",
       "software.graphs.max_batch",
       {},
       "eager=false"},
      {"--cuda-graph-backend-prefill", "software.graphs.max_tokens", {{"disabled", "0"}}},
      {"--disable-prefill-cuda-graph --disable-piecewise-cuda-graph",
       "software.graphs.max_tokens",
       {{"", "0"}}},
      {"--cuda-graph-max-bs-prefill --piecewise-cuda-graph-max-tokens",
       "software.graphs.max_tokens"},
      {"--flashinfer-allreduce-fusion-backend",
       "software.in_service.fused_all_reduce",
       {{"auto", "true"}, {"*", "true"}}},
      {"--enable-flashinfer-allreduce-fusion", "software.in_service.fused_all_reduce", turns_on}};
}

FlagTable sglang_draft_flags() {
  return {{"--speculative-algorithm",
           "drafter",
           {{"EAGLE", "mtp"},
            {"NEXTN", "mtp"},
            {"EAGLE3", "eagle"},
            {"NGRAM", "ngram"},
            {"STANDALONE", "model"}}},
          {"--speculative-draft-model-path --speculative-draft-model", "draft_model", any_text},
          {"--speculative-num-steps", "mtp.draft_tokens"},
          {"--speculative-eagle-topk", "draft_branches"},
          {"--speculative-num-draft-tokens", "verified_tokens"}};
}

FlagTable sglang_split_flags() {
  return {{"--pp-size --pp --pipeline-parallel-size", "pp"},
          {"SGLANG_PP_LAYER_PARTITION", "pp_layers", any_text},
          {"--pp-async-batch-depth", "software.pp.extra_batches"},
          {"--enable-dynamic-chunking", "sizes_chunks", turns_on},
          {"SGLANG_DYNAMIC_CHUNKING_SMOOTH_FACTOR", "smoothing"},
          {"--prefill-decode-interval", "batching.decode_interval"},
          {"--enable-prefill-cp --enable-prefill-context-parallel "
           "--enable-nsa-prefill-context-parallel "
           "--enable-dsa-prefill-context-parallel",
           "splits_prompts", turns_on},
          {"--cp-strategy --prefill-cp-mode --nsa-prefill-cp-mode --dsa-prefill-cp-mode",
           "cp_strategy",
           {{"interleave", "interleave"},
            {"zigzag", "zigzag"},
            {"round-robin-split", "interleave"},
            {"in-seq-split", "zigzag"}}},
          {"--attn-cp-size --attention-context-parallel-size", "attention_cp"},
          {"--dcp-size --decode-context-parallel-size", "dcp"}};
}

FlagTable sglang_flags() {
  FlagTable flags = {
      {"--model-path --model", "model", any_text, read_only},
      {"--config", "file", any_text},
      quantisation_flag(),
      {"--disaggregation-mode",
       "role",
       {{"prefill", "prefill"}, {"decode", "decode"}, {"null", ""}}},
      {"--kv-events-config --discovery-backend", ""},
      {"--tp-size --tp --tensor-parallel-size", "tp"},
      {"--dp-size --dp --data-parallel-size", "dp"},
      {"--enable-dp-attention", "dp_attention", turns_on},
      {"--attn-dp-size --attention-data-parallel-size", "attention_dp"},
      {"--enable-dp-lm-head", "dp_lm_head", turns_on},
      {"--ep-size --ep --expert-parallel-size", "ep_size"},
      {"--enable-ep-moe", "expert_parallel", turns_on},
      {"--moe-a2a-backend",
       "exchange",
       {{"none", "none"}, {"deepep", "deepep"}, {"deepep_v2", "deepep"}, {"flashinfer", "nvlink"}}},
      {"--enable-deepep-moe", "exchange", {{"", "deepep"}}},
      {"--deepep-mode",
       "deepep_mode",
       {{"auto", ""}, {"normal", "prefill"}, {"low_latency", "decode"}}},
      {"--deepep-dispatcher-output-dtype",
       "dispatch",
       {{"auto", ""}, {"bf16", "bf16"}, {"fp8", "fp8"}, {"nvfp4", "nvfp4"}},
       "exchange=deepep"},
      {"SGLANG_DEEPEP_NUM_MAX_DISPATCH_TOKENS_PER_RANK", "low_latency_tokens"},
      {"SGLANG_FLASHINFER_NUM_MAX_DISPATCH_TOKENS_PER_RANK", "nvlink_tokens"},
      queue_depth_variable(),
      {"--moe-dense-tp-size", "dense_tp"},
      {"--enable-two-batch-overlap", "overlap", turns_on},
      {"--enable-single-batch-overlap", "overlap", {{"", "shared_expert"}}},
      {"--enable-eplb", "experts.eplb", turns_on},
      {"--ep-num-redundant-experts", "redundant_experts"},
      {"--eplb-algorithm",
       "eplb_policy",
       {{"auto", ""}, {"deepseek", "global"}, {"deepseek_hierarchical", "hierarchical"}}},
      moe_backend_flag("--moe-runner-backend"),
      {"--context-length", "max_model_len"},
      {"--chunked-prefill-size", "token_budget"},
      {"--max-prefill-tokens", "prefill_limit"},
      {"--max-running-requests", "max_batch"},
      {"--mem-fraction-static", "memory_fraction"},
      {"--page-size", "kv_block"},
      {"--swa-full-tokens-ratio", "window_ratio"},
      {"--mamba-full-memory-ratio", "state_ratio"},
      {"--max-mamba-cache-size", "state_slots"},
      state_cache_flag("--mamba-ssm-dtype"),
      {"--kv-cache-dtype",
       "kv_cache",
       {{"auto", ""},
        {"bf16", "bf16"},
        {"bfloat16", "bf16"},
        {"fp8_e4m3", "fp8"},
        {"fp8_e5m2", "fp8"},
        {"nvfp4", "nvfp4"}}},
      {"--disable-radix-cache", "cache.enabled", turns_off},
      {"--enable-hierarchical-cache", "hicache", turns_on},
      {"--hicache-size", "hicache_gb"},
      {"--hicache-ratio", "host_cache_ratio"},
      {"--enable-lmcache", "lmcache", turns_on},
      lmcache_variable(),
      {"--enable-mixed-chunk", "batching.mixed", turns_on},
      {"--schedule-policy", "batching.order", {{"fcfs", "fcfs"}, {"lpm", "longest_prefix"}}},
      {"--disable-overlap-schedule", "software.host.overlaps", turns_off},
      {"--stream-interval", "software.front_end.stream_interval"},
      {"--scheduler-recv-interval", "software.front_end.receive_interval"},
      {"--port", "port", any_text},
      {"--node-rank", "node_rank", any_text},
      dtype_flag(),
      {"--trust-remote-code --enable-metrics --log-requests --enable-cache-report", "", turns_on},
      {"--host --served-model-name --api-key --download-dir --revision --tokenizer-path "
       "--chat-template --tool-call-parser --reasoning-parser --random-seed --load-format --nnodes "
       "--dist-init-addr --dist-timeout --watchdog-timeout --log-level --decode-log-interval "
       "--base-gpu-id --disaggregation-ib-device --disaggregation-bootstrap-port",
       ""}};
  for (const FlagTable& more : {sglang_split_flags(), sglang_draft_flags(), sglang_graph_flags()})
    flags.insert(flags.end(), more.begin(), more.end());
  return flags;
}

/// The flags that have no key in a scenario, at the values that epsim simulates.
void add_sglang_implied(Facts& facts) {
  const bool exchanges = facts["exchange"] != "none";
  facts["dense_tp"] = exchanges || (facts["cp"] != "1" && facts["attention_tp"] == "1") ? "1" : "";
  facts["deepep_mode"] = facts["exchange"] == "deepep" ? facts["role"] : "";
  facts["dp_lm_head"] = fact(facts, "dp_attention") == "true" ? "true" : "";
  // A rank stops taking prompts at this second limit, whatever its share of the token budget.
  constexpr double usual_prefill_limit = 16384;  // published
  const double budget =
      std::floor(parse_number(fact(facts, "token_budget")).value_or(0) / ranks_of(facts));
  facts["prefill_limit"] = budget > usual_prefill_limit ? fmt::format("{}", budget) : "";
  const bool drafts = facts["drafter"] != "none";
  facts["draft_branches"] = drafts ? "1" : "";
  facts["verified_tokens"] =
      drafts ? std::to_string(count_of(facts, "mtp.draft_tokens", 0, 0) + 1) : "";
}

/// FlashInfer's all-to-all takes only its own expert kernels, and has a buffer of its own.
void add_sglang_nvlink(Facts& facts, const PoolDesign& design) {
  if (design.layout.rank_gpus() > 1) {
    throw SettingError(design.key + ".attention_tp",
                       "SGLang's NVLink all-to-all needs DP attention on every GPU",
                       "set attention_tp to 1, or software.nvlink_all_to_all to false");
  }
  constexpr std::int64_t usual_tokens = 1024;  // published
  const std::int64_t tokens = std::max<std::int64_t>(
      design.limits.token_budget,
      decodes(design.role) ? design.limits.max_batch * (1LL + design.layout.mtp.draft_tokens) : 0);
  if (tokens > usual_tokens) facts["nvlink_tokens"] = std::to_string(tokens);
  facts["kernels"] = "cutlass";
}

bool has_sparse_attention(const Model& model) {
  return has_attention_among(model, {"sparse", "compressed"});
}

void add_sglang_splits(Facts& facts, const PoolDesign& design) {
  if (const std::string smoothing = fact(facts, "batching.dynamic_chunks");
      parse_number(smoothing)) {
    facts["sizes_chunks"] = "true";
    facts["smoothing"] = smoothing;
  }
  if (design.layout.cp == 1) return;
  facts["splits_prompts"] = "true";
  facts["attention_cp"] = facts["cp"];
  facts["cp_strategy"] =
      has_sparse_attention(design.model) && design.layout.ranks() == 1 ? "interleave" : "zigzag";
}

/// For latent attention SGLang splits prompts over all of a rank's GPUs, whatever it is told, and
/// unless it interleaves them for sparse attention it turns DeepEP on.
void read_sglang_splits(Facts& facts, const Model& model, int rank_gpus) {
  if (fact(facts, "sizes_chunks") == "true" && count_of(facts, "pp") > 1 &&
      facts["role"] != "decode") {
    facts["batching.dynamic_chunks"] =
        facts.try_emplace("smoothing", "0.75").first->second;  // published
  } else {
    facts.erase("sizes_chunks");
    facts.erase("smoothing");
  }
  if (fact(facts, "splits_prompts") != "true") {
    facts.erase("cp_strategy");
    if (count_of(facts, "attention_cp") > 1) facts.erase("attention_cp");
    return;
  }
  const bool is_latent = has_sparse_attention(model) || model.has_attention("mla");
  if (is_latent) facts["attention_cp"] = std::to_string(rank_gpus);
  if (is_latent && (!has_sparse_attention(model) || fact(facts, "cp_strategy") == "zigzag"))
    facts["exchange"] = "deepep";
  const int cp = count_of(facts, "attention_cp");
  if (rank_gpus % cp != 0) {
    throw SettingError("attention_cp",
                       fmt::format("{} groups cannot share a rank's {} GPUs", cp, rank_gpus),
                       "give a divisor of --tp-size over the DP size");
  }
  facts["cp"] = std::to_string(cp);
}

void translate_for_sglang(Facts& facts, const PoolDesign& design) {
  if (fact(facts, "served_name").find(':') != std::string::npos) {
    throw SettingError(design.key + ".served_name",
                       "SGLang keeps ':' in a model's name for its LoRA adapters",
                       "give a name without one");
  }
  facts["tp"] = std::to_string(design.layout.stage_gpus());
  add_sglang_splits(facts, design);
  if (const int ranks = ranks_of(facts); ranks > 1) {
    facts["dp"] = std::to_string(ranks);
    facts["dp_attention"] = "true";
  }
  if (facts["ep"] != "1") facts["ep_size"] = facts["ep"];
  facts["eager"] = facts["software.graphs.max_batch"] == "0" ? "true" : "false";
  if (facts["exchange"] == "nvlink") add_sglang_nvlink(facts, design);
  add_queue_depth(facts);
  if (const double host = number_of(facts, "host_cache"); host > 0) {
    facts["hicache"] = "true";
    facts["hicache_gb"] = fmt::format("{:.0f}", std::max(1.0, std::floor(host / gigabyte.value)));
  }
  add_sglang_implied(facts);
}

void read_sglang_host_cache(Facts& facts) {
  const bool is_on = fact(facts, "hicache") == "true" && facts["cache.enabled"] != "false";
  read_host_cache(facts, "lmcache_gib", gibibyte.value, fact(facts, "lmcache") == "true");
  read_host_cache(facts, "hicache_gb", gigabyte.value, is_on);
  if (is_on && !facts.contains("host_cache")) {
    facts.try_emplace("host_cache_ratio", "2");  // published
  } else {
    facts.erase("host_cache_ratio");
  }
}

void interpret_sglang(Facts& facts, const Model& model) {
  const int tp = count_of(facts, "tp");
  const bool has_old_spelling = fact(facts, "dp_attention") == "true";
  const char* const ranks_fact =
      has_old_spelling && !facts.contains("attention_dp") ? "dp" : "attention_dp";
  const int ranks = count_of(facts, ranks_fact);
  if (tp % ranks != 0) {
    throw SettingError(ranks_fact,
                       fmt::format("{} attention ranks cannot share {} GPUs", ranks, tp),
                       "with DP attention, give a divisor of --tp-size");
  }
  facts["replicas"] = std::to_string(has_old_spelling ? 1 : count_of(facts, "dp"));
  if (ranks > 1) facts["dp_attention"] = "true";
  read_sglang_splits(facts, model, tp / ranks);
  facts["gpus"] = std::to_string(tp * count_of(facts, "pp"));
  facts["attention_tp"] = std::to_string(tp / ranks / count_of(facts, "cp"));
  const bool has_whole_experts =
      facts["exchange"] != "none" || fact(facts, "expert_parallel") == "true";
  facts["ep"] = std::to_string(has_whole_experts ? tp : count_of(facts, "ep_size"));
  if (fact(facts, "eager") == "true") facts["software.graphs.max_batch"] = "0";
  // Looking drafts up takes no steps, so only the tokens that are verified count.
  if (facts["drafter"] == "ngram" && facts.contains("verified_tokens"))
    facts["mtp.draft_tokens"] = std::to_string(count_of(facts, "verified_tokens") - 1);
  // Assumed: three steps, which is what SGLang chooses by itself for DeepSeek's models.
  if (facts["drafter"] != "none" && facts["mtp.draft_tokens"] == "0")
    facts["mtp.draft_tokens"] = "3";
  // With no other limit, the batch can grow as far as a larger buffer allows.
  if (facts.contains("low_latency_tokens") && facts["exchange"] == "deepep" &&
      facts["role"] != "prefill" && facts["drafter"] == "none")
    facts.try_emplace("max_batch", std::to_string(count_of(facts, "low_latency_tokens") * tp));
  read_sglang_host_cache(facts);
  add_sglang_implied(facts);
}

std::string sglang_server(const ServerPlan& plan) {
  std::vector<std::string> lines = flag_lines(plan.options);
  lines.insert(lines.begin(), "--model-path " + shell_word(plan.checkpoint));
  if (plan.nodes > 1) {
    lines.push_back(fmt::format(
        "--nnodes {} --node-rank \"$NODE_RANK\" --dist-init-addr \"$HEAD:5000\"", plan.nodes));
  }
  return command_text(variable_lines(plan.options) + "python3 -m sglang.launch_server", lines);
}

std::string sglang_router(const RouterPlan& plan) {
  return gateway_command(std::string("python3 -m sglang_router.launch_router") +
                             (plan.is_colocated ? "" : " --pd-disaggregation"),
                         plan);
}

}  // namespace

Engine sglang_engine() {
  return {.name = "sglang",
          .title = "SGLang",
          .version = "0.5, commit 001067f",
          .server_programs = {"sglang.launch_server", "sglang serve", "sglang_router.launch_server",
                              "dynamo.sglang"},
          .flags = sglang_flags(),
          .router = gateway("sglang_router.launch_router"),
          .default_port = 30000,
          .image = "lmsysorg/sglang",
          .gauges = {"sglang:num_queue_reqs", "sglang:num_running_reqs", "sglang:token_usage"},
          .metrics_flag = "--enable-metrics",
          .translate = translate_for_sglang,
          .interpret = interpret_sglang,
          .server_command = sglang_server,
          .router_command = sglang_router};
}

}  // namespace epsim::launch
