// From tensorrt_llm/commands/serve.py, and llm_args.py and disagg_utils.py in tensorrt_llm/llmapi.

#include <fmt/core.h>

#include <boost/algorithm/string/erase.hpp>

#include "analysis/launch/engine.hpp"

namespace epsim::launch {
namespace {

FlagTable trtllm_flags() {
  const Words either = {{"true", "true"}, {"false", "false"}};
  return {
      {"--extra_llm_api_options --config", "file", any_text},
      {"--server_role", "role", {{"CONTEXT", "prefill"}, {"GENERATION", "decode"}}, read_only},
      {"--tp_size --tensor_parallel_size", "tp"},
      {"--pp_size --pipeline_parallel_size", "pp"},
      {"pp_partition", "pp_layers", any_text},
      {"--context_parallel_size --cp_size", "dcp"},
      {"cp_config.cp_type", "helix", {{"HELIX", "true"}}},
      {"--ep_size --moe_expert_parallel_size", "ep_size"},
      {"enable_attention_dp", "dp_attention", turns_on},
      {"moe_config.backend",
       "kernels",
       {{"AUTO", ""},
        {"TRTLLM", "trtllm"},
        {"DEEPGEMM", "deepgemm"},
        {"CUTLASS", "cutlass"},
        {"TRITON", "triton"},
        {"MARLIN", "marlin"}}},
      {"moe_config.backend", "wide_ep", {{"WIDEEP", "true"}}, read_only},  // since removed
      {"moe_config.use_low_precision_moe_combine", "combine", {{"", "fp8"}}},
      {"moe_config.load_balancer.num_slots", "slots"},
      {"moe_config.load_balancer.layer_updates_per_iter", "layers_balanced"},
      {"moe_config.load_balancer.initial_global_assignments", "placement", any_text},
      {"--max_seq_len", "max_model_len"},
      {"--max_num_tokens", "token_budget"},
      {"--max_batch_size", "max_batch"},
      {"--kv_cache_free_gpu_memory_fraction --free_gpu_memory_fraction "
       "kv_cache_config.free_gpu_memory_fraction",
       "memory_fraction"},
      {"kv_cache_config.tokens_per_block", "kv_block"},
      {"kv_cache_config.dtype --kv_cache_dtype",
       "kv_cache",
       {{"auto", ""}, {"fp8", "fp8"}, {"nvfp4", "nvfp4"}}},
      state_cache_flag("kv_cache_config.mamba_ssm_cache_dtype"),
      {"kv_cache_config.enable_block_reuse", "cache.enabled", either},
      {"kv_cache_config.host_cache_size", "host_bytes"},
      {"enable_chunked_prefill", "batching.chunked", turns_on},
      {"scheduler_config.capacity_scheduler_policy",
       "batching.preempts",
       {{"MAX_UTILIZATION", "true"}, {"GUARANTEED_NO_EVICT", "false"}}},
      {"attention_dp_config.enable_balance", "balances_ranks", turns_on},
      {"attention_dp_config.timeout_iters", "balance_steps"},
      {"batch_wait_timeout_iters", "wait_steps"},
      {"batch_wait_max_tokens_ratio", "wait_share"},
      {"disable_overlap_scheduler", "schedules_serially", turns_on},
      {"stream_interval", "software.front_end.stream_interval"},
      {"cuda_graph_config", "graph_batch", {{"null", "0"}}},
      {"cuda_graph_config.max_batch_size cuda_graph_config.batch_sizes", "graph_batch"},
      {"cuda_graph_config.enable_padding", "pads", {{"true", "true"}}},
      {"speculative_config.decoding_type",
       "drafter",
       {{"MTP", "mtp"},
        {"Eagle", "eagle"},
        {"Eagle3", "eagle"},
        {"NGram", "ngram"},
        {"DraftTarget", "model"}}},
      {"speculative_config.num_nextn_predict_layers", "mtp.draft_tokens", {}, "drafter=mtp"},
      {"speculative_config.max_draft_len", "mtp.draft_tokens"},
      {"speculative_config.speculative_model speculative_config.speculative_model_dir",
       "draft_model", any_text},
      {"cache_transceiver_config.backend", "connector", any_text},
      {"--port", "port", any_text},
      {"--backend", "backend", {{"pytorch", ""}}},
      {"--trust_remote_code print_iter_log", "", turns_on},
      {"--host --served_model_name --tokenizer --chat_template --tool_parser --reasoning_parser "
       "--log_level --revision --hf_revision --gpus_per_node",
       ""}};
}

FlagTable trtllm_router_flags() {
  const Words policies = {{"load_balancing", "least_loaded"},
                          {"round_robin", "round_robin"},
                          {"kv_cache_aware", "cache_aware"},
                          // These are only written, as their nearest.
                          {"load_balancing", "power_of_two"},
                          {"kv_cache_aware", "sglang_cache_aware"},
                          {"kv_cache_aware", "llm_d"},
                          {"kv_cache_aware", "dynamo_kv"}};
  return {
      {"-c --config --config_file", "file", any_text},
      {"context_servers.num_instances", "prefill.units"},
      {"context_servers.urls", "prefill.urls", any_text},
      {"context_servers.router.type", "prefill.balancer", policies},
      {"generation_servers.num_instances", "decode.units"},
      {"generation_servers.urls", "decode.urls", any_text},
      {"generation_servers.router.type", "decode.balancer", policies},
      {"hostname port backend model -t --server_start_timeout -r --request_timeout -l --log_level",
       ""}};
}

std::string largest_batch(const Facts& facts) {
  return fact(facts, facts.contains("max_batch") ? "max_batch" : "usual_max_batch");
}

void translate_for_trtllm(Facts& facts, const PoolDesign& design) {
  const Model& model = design.model;
  // Helix's GPUs are beside those of the TP size, where `dcp` is among them.
  const Layout& layout = design.layout;
  facts["tp"] = std::to_string(layout.stage_gpus() / layout.dcp);
  if (layout.dcp > 1) facts["helix"] = "true";
  if (!model.is_dense()) facts["ep_size"] = facts["ep"];
  if (layout.ranks() > 1) facts["dp_attention"] = "true";
  facts["host_bytes"] = fact(facts, "host_cache");
  const int redundant = count_of(facts, "redundant_experts", 0, 0);
  if (facts["experts.eplb"] == "true") facts["layers_balanced"] = "1";
  if (facts["experts.eplb"] == "true" || redundant > 0)
    facts["slots"] = std::to_string(model.experts.routed + redundant);

  if (const std::string steps = fact(facts, "batching.hold_steps");
      !steps.empty() && steps != "0") {
    const bool waits_for_ranks = facts["batching.hold_until"] == "every_rank";
    facts[waits_for_ranks ? "balance_steps" : "wait_steps"] = steps;
    facts[waits_for_ranks ? "balances_ranks" : "wait_share"] =
        waits_for_ranks ? "true" : facts["batching.hold_until"];
  }
  const std::string graphs = facts["software.graphs.max_batch"];
  facts["graph_batch"] = graphs == "all" ? largest_batch(facts) : graphs;
  if (graphs != "0") facts["pads"] = "true";
  if (facts["role"] == "prefill") facts["batching.chunked"] = "true";
  // TensorRT-LLM's examples turn the overlap scheduler off on every context server, and the profile
  // assumes that.
  if (facts["role"] == "prefill" || facts["software.host.overlaps"] == "false")
    facts["schedules_serially"] = "true";
  if (facts["role"] != "colocated") facts["connector"] = "DEFAULT";
}

void interpret_trtllm(Facts& facts, const Model& model) {
  const bool has_dp_attention = fact(facts, "dp_attention") == "true";
  const int tp = count_of(facts, "tp");
  const int dcp = count_of(facts, "dcp");
  if (dcp > 1 && fact(facts, "helix") != "true") {
    throw SettingError("dcp", "of TensorRT-LLM's context parallelism, only Helix is modelled",
                       "give cp_config.cp_type: HELIX in its options, or leave this flag out");
  }
  facts["gpus"] = std::to_string(std::int64_t{tp} * dcp * count_of(facts, "pp"));
  facts["attention_tp"] = std::to_string((has_dp_attention ? 1 : tp) * dcp);
  facts["ep"] = std::to_string(count_of(facts, "ep_size"));
  facts["exchange"] = has_dp_attention ? "nvlink" : "none";  // it picks one by itself
  const int experts = model.experts.routed;
  facts["redundant_experts"] = std::to_string(count_of(facts, "slots", experts, experts) - experts);
  if (count_of(facts, "layers_balanced", 0, 0) > 0 || facts.contains("placement"))
    facts["experts.eplb"] = "true";

  constexpr const char* usual_balance_steps = "50";  // published
  const bool balances = fact(facts, "balances_ranks") == "true";
  if (balances) {
    facts.try_emplace("balance_steps", usual_balance_steps);
    facts["batching.hold_steps"] = facts["balance_steps"];
  } else {
    facts.erase("balance_steps");
  }
  if (!balances && facts.contains("wait_steps") && facts.contains("wait_share")) {
    facts["batching.hold_steps"] = facts["wait_steps"];
    facts["batching.hold_until"] = facts["wait_share"];
  } else {
    facts.erase("wait_steps");
    facts.erase("wait_share");
  }
  if (facts["role"] != "prefill" && fact(facts, "schedules_serially") == "true")
    facts["software.host.overlaps"] = "false";
  if (facts.contains("graph_batch") && facts["graph_batch"] != largest_batch(facts))
    facts["software.graphs.max_batch"] = facts["graph_batch"];
  read_host_cache(facts, "host_bytes", 1);
}

std::string trtllm_server(const ServerPlan& plan) {
  const std::string file = fmt::format("trtllm-{}.yaml", plan.pool);
  const std::string writes_file = file_command(plan.options, file);
  std::vector<std::string> lines = flag_lines(plan.options);
  if (!writes_file.empty()) lines.push_back("--extra_llm_api_options " + file);
  const std::string launcher =
      plan.nodes == 1
          ? ""
          : fmt::format("srun --nodes {} --ntasks {} --mpi pmix trtllm-llmapi-launch \\\n",
                        plan.nodes, plan.layout.gpus);
  return writes_file +
         command_text(launcher + "trtllm-serve " + shell_word(plan.checkpoint), lines);
}

std::string trtllm_router(const RouterPlan& plan) {
  if (plan.is_colocated) return "";
  std::vector<Option> keys = plan.options;
  keys.insert(keys.begin(), {"port", {std::to_string(plan.port)}});
  for (Option& key : keys) {
    for (std::string& value : key.values) boost::erase_first(value, "http://");
  }
  const std::string file = fmt::format("trtllm-{}.yaml", plan.name);
  return file_command(keys, file) + "trtllm-serve disaggregated -c " + file + "\n";
}

}  // namespace

Engine trtllm_engine() {
  return {.name = "trtllm",
          .title = "TensorRT-LLM",
          .version = "1.x, commit 000f4ba",
          .server_programs = {"trtllm-serve serve", "trtllm-serve"},
          .flags = trtllm_flags(),
          .router = {{"trtllm-serve disaggregated"}, trtllm_router_flags(), "round_robin"},
          .default_port = 8000,
          .served_name_flag = "--served_model_name",
          .image = "tensorrt-llm/release",
          .translate = translate_for_trtllm,
          .interpret = interpret_trtllm,
          .server_command = trtllm_server,
          .router_command = trtllm_router};
}

}  // namespace epsim::launch
