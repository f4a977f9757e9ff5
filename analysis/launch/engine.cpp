#include "analysis/launch/engine.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "core/text.hpp"
#include "policy/balancer.hpp"

namespace epsim::launch {
namespace {

/// A decode pool has no token budget, but the engine's still bounds its batch.
void fit_batch_to_budget(Facts& facts) {
  if (fact(facts, "role") != "decode" || !facts.contains("token_budget")) return;
  const double batch =
      number_of(facts, facts.contains("max_batch") ? "max_batch" : "usual_max_batch");
  const double room =
      std::floor(number_of(facts, "token_budget") / (1 + number_of(facts, "mtp.draft_tokens")));
  facts["max_batch"] = std::to_string(std::llround(std::min(batch, room)));
}

}  // namespace

const std::vector<Engine>& all_engines() {
  static const std::vector<Engine> engines = {vllm_engine(), sglang_engine(), trtllm_engine()};
  return engines;
}

Facts instance_facts(const Engine& engine, const Facts& stated, const Model& model) {
  Facts facts = stated;
  const Software profile = engine.profile();
  facts.merge(default_facts(profile, model));
  facts.try_emplace("tp", "1");
  engine.interpret(facts, model);
  settle(facts, model);
  if (profile.rules.limits_per == SchedulerDefaults::Scope::rank) fit_batch_to_budget(facts);
  return facts;
}

Flag quantisation_flag() {
  return {"--quantization -q",
          "weights",
          // The first only name the loader of a checkpoint, which has its own format.
          {{"modelopt", ""},
           {"modelopt_mixed", ""},
           {"compressed-tensors", ""},
           {"quark", ""},
           {"deepseek_v4_fp8", ""},
           {"w4afp8", "w4afp8"},
           {"quark_int4fp8_moe", "w4afp8"},
           {"fp8_per_tensor", "fp8"},
           {"fp8_per_block", "fp8"},
           {"fp8_per_channel", "fp8"},
           {"nvfp4_online", "nvfp4"},
           {"*fp8", "fp8"},
           {"*mxfp4", "mxfp4"},
           {"*fp4", "nvfp4"},
           {"*awq", "int4"},
           {"*gptq", "int4"},
           {"*_marlin", "int4"},
           {"moe_wna16", "int4"}},
          read_only};
}

Flag state_cache_flag(const char* name) {
  return {name,
          "state_cache",
          {{"auto", ""}, {"float32", "fp32"}, {"bfloat16", "bf16"}, {"float16", "bf16"}}};
}

Flag dtype_flag() {
  return {"--dtype", "dtype", {{"auto", ""}, {"bfloat16", ""}, {"float16", ""}, {"half", ""}}};
}

Flag queue_depth_variable() { return {"NVSHMEM_QP_DEPTH", "queue_depth"}; }

void add_queue_depth(Facts& facts) {
  constexpr unsigned usual_depth = 1024;  // published
  const auto depth = 2 * (1 + static_cast<unsigned>(number_of(facts, "low_latency_tokens")));
  if (depth > usual_depth) facts["queue_depth"] = std::to_string(std::bit_ceil(depth));
}

Flag lmcache_variable() { return {"LMCACHE_MAX_LOCAL_CPU_SIZE", "lmcache_gib"}; }

Flag moe_backend_flag(const char* name) {
  return {name,
          "kernels",
          {{"auto", ""},
           {"flashinfer_trtllm", "trtllm"},
           {"deep_gemm", "deepgemm"},
           {"flashinfer_cutlass", "cutlass"},
           {"cutlass", "cutlass"},
           {"triton", "triton"},
           {"marlin", "marlin"}}};
}

namespace {

// The gateway has no policy that takes the least loaded worker, and its `power_of_two` acts on
// loads that are up to 30 s old. But `cache_aware` does so whenever the loads are uneven, which
// with these thresholds is whenever they differ.
const Facts least_loaded_thresholds = {{"sglang_cache_aware.balance_abs_threshold", "0"},
                                       {"sglang_cache_aware.balance_rel_threshold", "1"}};
constexpr std::array balancer_facts = {"balancer", "prefill.balancer", "decode.balancer"};

// Both pools have the same thresholds, so beside one that follows prefixes this cannot be done.
void translate_for_gateway(Facts& facts) {
  const auto follows_prefixes = [&](const char* name) {
    return facts.contains(name) && make_policy<Balancer>({facts.at(name)})->follows_prefixes();
  };
  if (std::ranges::any_of(balancer_facts, follows_prefixes)) return;
  for (const char* name : balancer_facts) {
    if (fact(facts, name) != "least_loaded") continue;
    facts[name] = "sglang_cache_aware";
    facts.insert(least_loaded_thresholds.begin(), least_loaded_thresholds.end());
  }
}

void interpret_gateway(Facts& facts) {
  for (const auto& [name, value] : least_loaded_thresholds) {
    if (parse_number(fact(facts, name)) != parse_number(value)) return;
  }
  for (const auto& each : least_loaded_thresholds) facts.erase(each.first);
  facts.try_emplace("balancer", "sglang_cache_aware");
  for (const char* name : balancer_facts) {
    if (fact(facts, name) == "sglang_cache_aware") facts[name] = "least_loaded";
  }
}

}  // namespace

RouterProgram gateway(const char* name) {
  // The first four are the same. The others are written as their nearest, and never read.
  const Words policies = {{"random", "random"},
                          {"round_robin", "round_robin"},
                          {"power_of_two", "power_of_two"},
                          {"cache_aware", "sglang_cache_aware"},
                          {"round_robin", "least_loaded"},
                          {"cache_aware", "cache_aware"},
                          {"cache_aware", "llm_d"},
                          {"cache_aware", "dynamo_kv"}};
  return {{name},
          {{"--worker-urls", "colocated.urls", any_text},
           {"--prefill", "prefill.urls", any_text},
           {"--decode", "decode.urls", any_text},
           {"--policy", "balancer", policies},
           {"--prefill-policy", "prefill.balancer", policies},
           {"--decode-policy", "decode.balancer", policies},
           {"--cache-threshold", "sglang_cache_aware.cache_threshold"},
           {"--balance-abs-threshold", "sglang_cache_aware.balance_abs_threshold"},
           {"--balance-rel-threshold", "sglang_cache_aware.balance_rel_threshold"},
           {"--pd-disaggregation --vllm-pd-disaggregation", "disaggregates", turns_on},
           {"--host --port --log-level --log-dir --api-key --prometheus-host --prometheus-port "
            "--service-discovery --service-discovery-namespace --service-discovery-port --selector "
            "--prefill-selector --decode-selector",
            ""}},
          "sglang_cache_aware",
          translate_for_gateway,
          interpret_gateway};
}

// From components/src/dynamo/frontend and common/configuration/groups/kv_router_args.py.
const RouterProgram& dynamo_frontend() {
  static const RouterProgram frontend = {
      {"dynamo.frontend"},
      {{"--router-mode",
        "balancer",
        {{"kv", "dynamo_kv"}, {"round-robin", "round_robin"}, {"random", "random"}}},
       {"--router-prefill-load-scale --router-kv-overlap-score-weight --kv-overlap-score-weight",
        "dynamo_kv.prefill_weight"},
       {"--router-kv-events --kv-events", "dynamo_kv.kv_events", turns_on},
       {"--no-router-kv-events --no-kv-events", "dynamo_kv.kv_events", turns_off},
       {"--router-reset-states --trust-remote-code", "", turns_on},
       {"--http-host --http-port --discovery-backend --namespace --kv-cache-block-size", ""}},
      "round_robin"};
  return frontend;
}

std::string gateway_command(const std::string& start, const RouterPlan& plan) {
  std::vector<Option> spelled;
  for (const Option& option : plan.options) {
    if (option.name != "--prefill" && option.name != "--decode") {
      spelled.push_back(option);
      continue;
    }
    for (const std::string& url : option.values) spelled.push_back({option.name, {url}});
  }
  spelled.push_back({"--port", {std::to_string(plan.port)}});
  // Routers that share a machine cannot share the port of their metrics either.
  constexpr int usual_metrics_port = 29000;  // published
  if (const int offset = plan.port - first_router_port; offset > 0)
    spelled.push_back({"--prometheus-port", {std::to_string(usual_metrics_port + offset)}});
  return command_text(start, flag_lines(spelled));
}

}  // namespace epsim::launch
