#include "analysis/launch/facts.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/text.hpp"
#include "scenario/pool_list.hpp"

namespace epsim::launch {
namespace {

template <class T>
std::string as_fact(const T& value) {
  return fmt::format("{}", value);
}

void add_batching(Facts& facts, PolicyChoice choice) {
  if (choice.settings.empty()) choice.settings = "{}";  // so that its defaults are shown
  for (const Node& setting : batching_value().show(choice).children)
    facts["batching." + setting.key] = setting.text;
}

/// The order of the queue means the same on every engine, and so is carried over from any profile.
/// So are limits on a prompt's chunks, of which export says so if the engine has none.
/// A plug-in's policy may have any order, and only its name can stand for that.
void add_order(Facts& facts, const PolicyChoice& policy) {
  if (policy.name == "running_first" || policy.name == "prefill_first") {
    Facts own;
    add_batching(own, policy);
    facts["batching.order"] = own.at("batching.order");
    for (const char* name : chunking_facts) {
      if (own.contains(name) && own[name] != "none") facts[name] = own[name];
    }
  } else {
    facts["batching.policy"] = policy.name;
    facts.erase("batching.order");
  }
}

void add_software(Facts& facts, const Software& software) {
  const Graphs& graphs = software.rules.graphs;
  facts["software.graphs.max_batch"] = graphs.max_batch ? as_fact(*graphs.max_batch) : "all";
  facts["software.graphs.max_tokens"] = as_fact(graphs.max_tokens);
  facts["software.host.overlaps"] = as_fact(software.rules.overlaps_scheduling);
  facts["software.front_end.stream_interval"] = as_fact(software.rules.stream_interval);
  facts["software.front_end.receive_interval"] = as_fact(software.rules.receive_interval);
  facts["software.in_service.fused_all_reduce"] = as_fact(software.rules.fused_all_reduce);
  facts["software.pp.extra_batches"] = as_fact(software.rules.pp.extra_batches);
  facts["software.dcp.repeats_queries"] = as_fact(software.rules.dcp.repeats_queries);
  facts["software.dcp.merges_outputs"] = as_fact(software.rules.dcp.merges_outputs);
  if (!software.rules.first_moe_backends.empty())
    facts["kernels"] = software.rules.first_moe_backends.front();
}

void add_experts(Facts& facts, const PoolDesign& design) {
  const Layout& layout = design.layout;
  const bool balances = design.experts.eplb && layout.ep > 1;
  facts["experts.eplb"] = as_fact(balances);
  facts["redundant_experts"] = as_fact(layout.redundant_experts);
  LayoutOptions options = layout;
  options.eplb_policy = EplbPolicy::automatic;
  const Layout by_default =
      lay_out(design.model, layout, layout.all_to_all, layout.redundant_experts, options,
              design.gpu.gpus_per_node, design.gpu.nvlink_domain);
  // Within one NVLink domain the two policies are the same.
  if (balances && layout.stage_domains() > 1 && by_default.eplb_policy != layout.eplb_policy)
    facts["eplb_policy"] = "global";
}

void add_exchange(Facts& facts, const Layout& layout, const Software& software,
                  const Software& profile) {
  facts["exchange"] = "none";
  if (!layout.all_to_all) return;
  // Across NVLink domains the all-to-all is DeepEP. An engine that picks NVLink by itself falls
  // back to DeepEP there without any flag, so for that engine the fact stays `nvlink`.
  const bool is_nvlink = layout.stage_domains() == 1 ? software.rules.nvlink_all_to_all
                                                     : profile.rules.nvlink_all_to_all;
  facts["exchange"] = is_nvlink ? "nvlink" : "deepep";
  facts["overlap"] = overlap_name(layout.overlap);
  facts["dispatch"] = format_of(layout.dispatch).name;
  facts["combine"] = format_of(layout.combine).name;
}

/// The size of a fixed pool of windows or states, unless the engine would choose the same.
void add_own_pool(Facts& facts, const PoolSettings& pool, const PoolDesign& design,
                  const Software& profile) {
  if (design.memory.snapshots.own_pool == 0) return;
  const bool is_usual = design.software.memory == profile.memory;
  if (!design.memory.snapshots.has_states) {
    if (pool.window_ratio || !is_usual) facts["window_ratio"] = as_fact(design.limits.window_ratio);
  } else if (pool.state_slots) {
    facts["state_slots"] = as_fact(*pool.state_slots);
  } else if (pool.state_ratio || !is_usual) {
    facts["state_ratio"] = as_fact(design.limits.state_ratio);
  }
}

}  // namespace

std::string fact(const Facts& facts, const std::string& name) {
  const auto found = facts.find(name);
  return found == facts.end() ? "" : found->second;
}

int count_of(const Facts& facts, const std::string& name, int absent, int least) {
  constexpr int most = 1 << 14;  // above any real count, and a product of two still fits an int
  if (!facts.contains(name)) return absent;
  const double count = parse_number(facts.at(name)).value_or(-1);
  if (count >= least && count <= most && count == std::floor(count)) return static_cast<int>(count);
  throw SettingError(name, in_quotes(facts.at(name)) + " is out of range",
                     fmt::format("give a whole number from {} to {}", least, most));
}

double number_of(const Facts& facts, const std::string& name) {
  return parse_number(fact(facts, name)).value_or(0);
}

int stage_gpus_of(const Facts& facts) { return count_of(facts, "gpus") / count_of(facts, "pp"); }

int ranks_of(const Facts& facts) {
  return stage_gpus_of(facts) / (count_of(facts, "attention_tp") * count_of(facts, "cp"));
}

Facts default_facts(const Software& profile, const Model& model) {
  Facts facts = {{"role", "colocated"},
                 {"pp", "1"},
                 {"cp", "1"},
                 {"dcp", "1"},
                 {"exchange", "none"},
                 {"overlap", "false"},
                 {"dispatch", model.formats.weights == Precision::nvfp4 ? "nvfp4" : "fp8"},
                 {"combine", "bf16"},
                 {"experts.eplb", "false"},
                 {"redundant_experts", "0"},
                 {"eplb_policy", "auto"},
                 {"kv_block", as_fact(profile.rules.kv_block)},
                 {"usual_max_batch", as_fact(profile.rules.max_batch)},
                 {"cache.enabled", "true"},
                 {"drafter", "none"},
                 {"mtp.draft_tokens", "0"}};
  if (const auto& tokens = profile.rules.low_latency_tokens)
    facts["usual_low_latency_tokens"] = as_fact(tokens->usual);
  add_batching(facts, profile.rules.batching);
  add_software(facts, profile);
  return facts;
}

bool is_like(const Software& software, const Software& profile) {
  return software.rules.name == profile.rules.name;
}

void add_limits(Facts& facts, const PoolDesign& design, const Software& profile) {
  const RankLimits& limits = design.limits;
  const std::int64_t ranks = ranks_sharing_limits(profile, design.layout);
  if (prefills(design.role)) facts["token_budget"] = as_fact(limits.token_budget * ranks);
  facts["max_batch"] =
      limits.max_batch == RankLimits::none ? "none" : as_fact(limits.max_batch * ranks);
}

const PoolSettings& drafting_pool(const Scenario& scenario, const PoolSettings& pool) {
  return decodes(pool.role) ? pool : scenario.pools[decode_pools_of(scenario, pool).front()];
}

Facts pool_facts(const Scenario& scenario, const PoolDesign& design, const Software& profile) {
  const PoolSettings& pool = scenario.pools[design.id];
  const Layout& layout = design.layout;
  const bool is_own = is_like(design.software, profile);
  const Software& software = is_own ? design.software : profile;
  const MtpSettings& mtp = drafting_pool(scenario, pool).mtp;
  Facts facts = {{"role", role_name(design.role)},
                 {"gpus", as_fact(layout.gpus)},
                 {"attention_tp", as_fact(layout.attention_tp)},
                 {"ep", as_fact(layout.ep)},
                 {"pp", as_fact(layout.pp)},
                 {"cp", as_fact(layout.cp)},
                 {"dcp", as_fact(layout.dcp)},
                 {"kv_cache", format_of(layout.kv).name},
                 {"cache.enabled", as_fact(scenario.cache.enabled)},
                 {"drafter", std::array{"none", "mtp", "eagle", "model",
                                        "ngram"}[static_cast<int>(mtp.drafting())]},
                 {"mtp.draft_tokens", as_fact(mtp.draft_tokens)}};
  if (is_own || pool.memory_fraction)
    facts["memory_fraction"] = as_fact(design.limits.memory_fraction);
  // The engine raises the block by itself where it must.
  if (is_own || pool.kv_block)
    facts["kv_block"] = as_fact(pool.kv_block.value_or(software.rules.kv_block));
  if (layout.pp > 1 && pool.pp_layers)
    facts["pp_layers"] = fmt::to_string(fmt::join(*pool.pp_layers, ","));
  add_own_pool(facts, pool, design, profile);
  if (scenario.state_cache && design.memory.snapshots.has_states)
    facts["state_cache"] = state_format_value().show(*scenario.state_cache).text;
  if (design.role == Role::colocated) add_batching(facts, pool.batching_on(software));
  if (prefills(design.role)) {
    add_order(facts, pool.batching_on(design.software));
  } else {
    Facts policy;
    add_batching(policy, software.rules.batching);
    facts.insert(policy.extract("batching.preempts"));
  }
  if (pool.max_model_len) facts["max_model_len"] = as_fact(*pool.max_model_len);
  if (const Bytes host = scenario.cache.host.capacity.value_or(Bytes{});
      prefills(design.role) && scenario.cache.enabled && host > Bytes{})
    facts["host_cache"] = as_fact(std::round(host.value / design.gpu.gpus_per_node));
  add_limits(facts, design, profile);
  add_experts(facts, design);
  add_exchange(facts, layout, software, profile);
  add_software(facts, software);
  return facts;
}

void read_host_cache(Facts& facts, const std::string& name, double bytes, bool applies) {
  if (!applies || fact(facts, "cache.enabled") == "false") facts.erase(name);
  if (const double size = number_of(facts, name); size > 0)
    facts["host_cache"] = as_fact(std::round(size * bytes));
}

bool bears_on(Role role, const std::string& name, const Facts& facts, const EngineRules& rules) {
  if (name == "token_budget")
    return prefills(role) || rules.limits_per == SchedulerDefaults::Scope::rank;
  if (name == "connector") return role != Role::colocated || facts.contains("host_cache");
  if (name == "batching.preempts") return decodes(role);
  if (name == "batching.order") return prefills(role) || fact(facts, name) == "fcfs";
  if (name == "batching.chunked" && fact(facts, name) == "true") return true;
  if (std::ranges::count(chunking_facts, name) > 0) return prefills(role);
  for (const char* start : {"host_", "hicache", "offload_", "lmcache"}) {
    if (name.starts_with(start)) return prefills(role);
  }
  const bool is_batching =
      name.starts_with("batching.") || name.starts_with("balance") || name.starts_with("wait_");
  return role == Role::colocated || !is_batching;
}

void settle(Facts& facts, const Model& model) {
  if (model.is_dense()) {
    facts["ep"] = "1";
    facts.erase("kernels");
  }
  if (count_of(facts, "pp") == 1) facts.erase("pp_layers");
  const int ep = count_of(facts, "ep");
  if (ep == 1 || ep != stage_gpus_of(facts)) facts["exchange"] = "none";
  if (facts["exchange"] == "none") {
    facts["overlap"] = "false";
    facts.erase("dispatch");
    facts.erase("combine");
  }
  if (facts["overlap"] == "shared_expert" && model.experts.shared == 0) facts["overlap"] = "false";
  if (ep == 1) facts["experts.eplb"] = "false";
  if (facts["experts.eplb"] == "false") facts["eplb_policy"] = "auto";
  // An engine may give some GPUs an expert more than others. The fullest sets the pace.
  const int redundant = count_of(facts, "redundant_experts", 0, 0);
  facts["redundant_experts"] =
      as_fact(ep == 1 ? 0 : fitting_redundancy(model.experts.routed, ep, redundant));
  // vLLM tells by a checkpoint's name what kind of drafter it is.
  if (const std::string name = lower_case(fact(facts, "draft_model"));
      facts["drafter"] == "none" && !name.empty() && facts["mtp.draft_tokens"] != "0")
    facts["drafter"] = name.find("eagle") != std::string::npos   ? "eagle"
                       : name.find("ngram") != std::string::npos ? "ngram"
                                                                 : "model";
  if (facts["drafter"] == "mtp" && model.mtp_layers == 0) facts["drafter"] = "eagle";
  if (facts["drafter"] == "none") {
    facts["mtp.draft_tokens"] = "0";
    facts.erase("draft_model");
  } else if (facts["mtp.draft_tokens"] == "0") {
    facts["mtp.draft_tokens"] = "1";
  }
}

}  // namespace epsim::launch
