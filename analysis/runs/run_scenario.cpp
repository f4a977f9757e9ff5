// From the settings of a benchmark run to a scenario. A pool's cells become the facts that a launch
// command would give. None counts as usual, so they still hold when `--set software=...` replaces
// the profile.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/launch/engine.hpp"
#include "analysis/launch/import.hpp"
#include "analysis/runs/run_row.hpp"
#include "config/yaml.hpp"
#include "core/text.hpp"
#include "model/layout.hpp"
#include "model/sizes.hpp"

namespace epsim {
namespace {

using launch::Facts;

/// What an engine's name for an expert backend stands for.
struct ExpertBackend {
  std::string kernels;   // the nearest library that has a fit
  std::string exchange;  // if the name implies an all-to-all
};

/// The names that the engines' flags take for kernels, and some more.
std::map<std::string, ExpertBackend> known_backends() {
  std::map<std::string, ExpertBackend> all{{"cutedsl", {"trtllm"}},
                                           {"flashinfer_cutedsl", {"trtllm"}},
                                           {"deepep", {"deepgemm", "deepep"}}};
  for (const char* name : {"wideep", "flashinfer_nvlink_one_sided", "flashinfer_nvlink_two_sided",
                           "deep_gemm_mega_moe"})
    all[name].exchange = "nvlink";
  for (const launch::Engine& engine : launch::all_engines()) {
    for (const launch::Flag& flag : engine.flags) {
      for (const auto& [name, value] : flag.words) {
        if (flag.fact == "kernels" && !value.empty()) all[lower_case(name)].kernels = value;
      }
    }
  }
  return all;
}

/// The chance of accepting a draft that gives `tokens` a step.
double acceptance_for(int drafts, double tokens) {
  MtpSettings mtp{drafts};
  double low = 0;
  double high = 1;
  for (int halving = 0; halving < 20; ++halving) {
    mtp.acceptance = (low + high) / 2;
    (mtp.tokens_per_step() < tokens ? low : high) = mtp.acceptance;
  }
  return std::round(mtp.acceptance * 1e4) / 1e4;
}

/// The engine's profile for the run's date: the oldest dated one that is not older than the run's
/// month, or else the current one.
std::string profile_of(const RunRow& row) {
  std::string chosen = row.text("engine");
  if (!row.has("date")) return chosen;
  const std::string month = row.text("date");
  const std::string prefix = lower_case(chosen) + "-";
  std::vector<std::string> names = builtin_names(software_folder);
  std::sort(names.begin(), names.end());
  for (const std::string& name : names) {
    if (name.starts_with(prefix) && name >= prefix + month) return name;
  }
  return chosen;
}

void add_drafts(Facts& facts, const RunRow& row, const Model& model) {
  const int drafts = static_cast<int>(row.number("drafts"));
  facts["drafter"] = drafts == 0 ? "none" : model.mtp_layers == 0 ? "eagle" : "mtp";
  row.copy(facts, "mtp.draft_tokens", "drafts");
  if (drafts == 0 || !row.has("tokens_per_step")) return;
  const double tokens = row.number("tokens_per_step");
  if (tokens < 1 || tokens > drafts + 1) {
    throw InputError(row.where,
                     fmt::format("{} drafts cannot give {} tokens a step", drafts, tokens),
                     fmt::format("give a tokens_per_step from 1 to {}", drafts + 1));
  }
  facts["mtp.acceptance"] = fmt::to_string(acceptance_for(std::min(drafts, 100), tokens));
}

void add_backends(Facts& facts, const std::string& cell) {
  static const std::map<std::string, ExpertBackend> known = known_backends();
  std::vector<std::string> kernels;
  for (const std::string& name : split(cell, '+')) {
    if (name.empty()) continue;
    const ExpertBackend& backend = known.at(name);
    if (!backend.kernels.empty()) kernels.push_back(backend.kernels);
    if (!backend.exchange.empty()) facts["exchange"] = backend.exchange;
  }
  if (!kernels.empty()) facts["kernels"] = fmt::to_string(fmt::join(kernels, "+"));
}

void add_exchange(Facts& facts, const RunRow& row, Role role, const Software& engine) {
  // Only TensorRT-LLM picks an all-to-all by itself.
  if (!engine.rules.nvlink_all_to_all) facts.try_emplace("exchange", "none");
  if (launch::fact(facts, "exchange") == "none") return;
  facts["overlap"] = row.has_option("two_batch_overlap")                       ? "true"
                     : row.has_option("single_batch_overlap") && decodes(role) ? "shared_expert"
                                                                               : "false";
  if (lower_case(row.text("weights")) != "nvfp4") return;
  facts["dispatch"] = "nvfp4";
  if (row.has_option("low_precision_combine")) facts["combine"] = "fp8";
}

void add_engine_options(Facts& facts, const RunRow& row, Role role, const Software& engine) {
  row.copy(facts, "software.graphs.max_batch", "cuda_graph_max");
  // vLLM has one limit for both kinds of graph.
  if (engine.rules.graphs.max_tokens == engine.rules.graphs.max_batch)
    row.copy(facts, "software.graphs.max_tokens", "cuda_graph_max");
  if (row.has_option("piecewise_graph"))
    facts["software.graphs.max_tokens"] = std::to_string(1 << 24);
  row.copy(facts, "software.front_end.stream_interval", "stream_interval");
  if (row.has_option("allreduce_fusion")) facts["software.in_service.fused_all_reduce"] = "true";
  if (row.has_option("async_sched")) facts["software.host.overlaps"] = "true";
  if (role != Role::colocated) return;
  row.copy(facts, "software.front_end.receive_interval", "recv_interval");
  // Assumed: the values that TensorRT-LLM's own recipes give these options.
  const std::string batching = "software.scheduler.batching.";
  if (row.has_option("adp_balance")) {
    facts[batching + "hold_steps"] = "60";
  } else if (row.has_option("batch_wait")) {
    facts.insert({{batching + "hold_steps", "20"}, {batching + "hold_until", "0.9"}});
  }
}

Facts facts_of(const RunRow& row, Role role, const Model& model, const Software& engine) {
  const std::string prefix = role == Role::prefill ? "prefill_" : "";
  Facts facts{{"ep", "1"}, {"eplb_policy", "auto"}};
  row.copy(facts, "units", prefix + "workers");
  for (const char* name : {"gpus", "ep", "max_batch", "memory_fraction"})
    row.copy(facts, name, prefix + name);
  if (prefills(role)) row.copy(facts, "token_budget", prefix + "token_budget");
  const bool has_dp = row.number(prefix + "dp_attention") > 0;
  facts["attention_tp"] = has_dp ? "1" : facts["gpus"];
  const int ep = std::max(1, static_cast<int>(row.number(prefix + "ep")));
  facts["redundant_experts"] =
      row.has_option("eplb") && decodes(role)
          ? "auto"
          : std::to_string(fitting_redundancy(model.experts.routed, ep, 0));
  add_drafts(facts, row, model);
  add_backends(facts, row.text(prefix + "moe_backend"));
  if (!has_dp || ep == 1 || facts["ep"] != facts["gpus"]) facts["exchange"] = "none";
  add_exchange(facts, row, role, engine);
  add_engine_options(facts, row, role, engine);
  return facts;
}

/// Leaves out the keys that can have no effect, since a run of the scenario would warn of them.
void add_experts(Facts& keys, const RunRow& row, const Model& model, const Node& overrides) {
  const auto is_overridden = [&](const char* key) { return overrides.find(key) != nullptr; };
  if (model.is_dense() && !is_overridden("model")) return;
  if (row.number("ep") > 1 || row.number("prefill_ep") > 1 || is_overridden("colocated") ||
      is_overridden("prefill") || is_overridden("decode"))
    keys["experts.eplb"] = fmt::to_string(row.has_option("eplb"));
  // Assumed: a benchmark's random tokens have no subject, and so favour no group of experts.
  keys["experts.skew.groups"] = "0";
  keys["experts.skew.experts"] = fmt::to_string(random_prompt_skew);
}

Node client_of(const RunRow& row) {
  constexpr double usual_rounds = 10;  // of requests for each client
  const auto lengths = [&](const char* column) {
    const double most = row.number(column);
    const double least = std::max(1.0, std::floor(most * row.number("range_ratio", 1)));
    return fmt::format("{}: {{between: [{}, {}]}}", column, least, most);
  };
  return parse_yaml(
      fmt::format("{{synthetic: {{{}, {}, requests: {}}}}}", lengths("input"), lengths("output"),
                  row.number("requests", usual_rounds * row.number("concurrency"))),
      "");
}

}  // namespace

std::vector<std::string> backend_names() {
  std::vector<std::string> names;
  for (const auto& backend : known_backends()) names.push_back(backend.first);
  return names;
}

Node scenario_of(const RunRow& row, const Model& model, const Software& engine,
                 const Node& overrides) {
  const Path file = row.where.file;
  Facts keys{{"name", fmt::format("{} line {}", file.filename().string(), row.where.line)},
             {"platform", row.text("gpu")},
             {"software", profile_of(row)}};
  for (const char* key : {"model", "weights", "kv_cache", "state_cache"}) row.copy(keys, key, key);
  row.copy(keys, "workload.concurrency", "concurrency");
  row.copy(keys, "workload.max_rate", "rate");
  add_experts(keys, row, model, overrides);
  // Assumed: a server for prompts that share nothing runs without its prefix cache, as in the
  // engines' benchmark recipes. That matters only to states, of which a cache keeps copies.
  if (cache_size(model, Precision::bf16).has_states && !row.has_option("prefix_cache"))
    keys["cache.enabled"] = "false";
  Node root;
  set_value(root, "workload", client_of(row));
  for (const auto& [key, text] : keys)
    set_value(root, key, {.kind = Node::Kind::text, .text = text, .base = file.parent_path()});
  for (const Role role : all_roles) {
    if ((role == Role::colocated) == row.is_disaggregated()) continue;
    const Facts facts = facts_of(row, role, model, engine);
    for (const launch::PoolKey& key : launch::pool_keys(role, facts, {}, engine)) {
      // A pool's own value would win over `--set software.KEY=VALUE`, which is for every pool.
      if (!key.name.starts_with("software.") || overrides.find(key.name) == nullptr)
        set_value(root, fmt::format("{}.{}", role_name(role), key.name), key.value);
    }
  }
  attribute_to(root, row.where);
  return root;
}

}  // namespace epsim
