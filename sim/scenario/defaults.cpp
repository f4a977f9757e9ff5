#include "scenario/defaults.hpp"

#include "core/text.hpp"
#include "model/sizes.hpp"
#include "scenario/pool_list.hpp"
#include "scenario/pool_parts.hpp"

namespace epsim {
namespace {

Path deepseeks_profile() { return find_builtin_or_file(software_folder, "deepseek-2025-02"); }
Path open_profile() { return find_builtin_or_file(software_folder, "vllm"); }

bool is_v3_or_r1(const Model& model) {
  const std::string name = lower_case(model.name) + "-";  // a date may follow
  return !model.is_dense() &&
         (name.starts_with("deepseek-v3-") || name.starts_with("deepseek-r1-"));
}

bool is_hopper(const Gpu& gpu) {
  const std::string name = lower_case(gpu.name);
  return name == "h100" || name == "h200" || name == "h800" || name == "h20";
}

bool is_deepseeks_deployment(const Scenario& scenario, PoolSet pools) {
  return pools == pools.where([&](PoolId id) {
    const PoolSettings& pool = scenario.pools[id];
    return pool.role != Role::colocated && is_v3_or_r1(served_model(scenario, pool)) &&
           is_hopper(gpu_of(scenario, pool));
  });
}

/// Whether the weights leave a node room for requests. It spares most failed designs.
bool may_fit_one_node(const Model& model, const Gpu& gpu, int stages = 1) {
  return size_of(model).weights < stages * gpu.gpus_per_node * gpu.memory;
}

/// Values of attention_tp and ep, from the most usual on. TP over a whole node pays only on NVLink,
/// and for a model that would not leave most of one GPU to its KV cache.
std::vector<std::pair<int, int>> usual_layouts(const Model& model, const Gpu& gpu) {
  const int node = gpu.gpus_per_node;
  const double gpus_filled = size_of(model).weights / gpu.memory;
  int tp = node;
  if (gpus_filled < 1.0 / 3) tp = 1;
  while (!gpu.nvlink_bandwidth && tp % 2 == 0 && gpus_filled < tp / 3.0) tp /= 2;
  std::vector<std::pair<int, int>> layouts{{tp, 1}, {node, 1}, {node, node}, {1, node}};
  for (tp = node / 2; tp > 0; tp /= 2)
    layouts.emplace_back(tp, 1);  // for heads that it cannot split
  return layouts;
}

/// Lays the pool's instances, or their pipeline stages, out within one node, if the model can be
/// served so: by TP, or else with whole experts. `gpus` is left to follow, unless it is only a part
/// of the node.
bool size_for_one_node(PoolSettings& pool, const PoolParts& parts) {
  if (!may_fit_one_node(parts.model, parts.gpu, pool.pp)) return false;
  const int node = parts.gpu.gpus_per_node;
  for (const auto& [rank_gpus, ep] : usual_layouts(parts.model, parts.gpu)) {
    if (rank_gpus % pool.cp != 0) continue;
    const int attention_tp = rank_gpus / pool.cp;
    InstanceSettings tried = pool;
    tried.attention_tp = attention_tp;
    tried.ep = ep;
    if (rank_gpus < node && ep == 1) tried.gpus = pool.pp * rank_gpus;
    tried.redundant_experts = pool.redundant_experts.value_or(0);
    try {
      parts.design(tried);
    } catch (const SettingError&) {
      continue;
    }
    pool.gpus = tried.gpus;
    if (pool.role != Role::colocated || rank_gpus != node) pool.attention_tp = attention_tp;
    pool.ep = ep;
    return true;
  }
  return false;
}

/// Replaces the defaults of a pool, which are those of DeepSeek's service, with an open engine's.
void use_engines_defaults(const Scenario& scenario, PoolSettings& pool, const PoolParts& parts) {
  const auto leaves = [&](const char* key) {
    return scenario.source.find(pool.key(key)) == nullptr;
  };
  if (leaves("overlap")) pool.overlap = Overlap::none;
  if (leaves("tokens_per_gpu")) pool.tokens_per_gpu.reset();
  // KV is split only among the GPUs of a rank, so whoever asks for that wants TP.
  if (leaves("attention_tp") && (parts.model.is_dense() || pool.dcp > 1)) pool.attention_tp.reset();
  if (leaves("gpus") && leaves("ep")) {
    if (leaves("attention_tp")) {
      size_for_one_node(pool, parts);
    } else if (may_fit_one_node(parts.model, parts.gpu) && pool.role != Role::colocated) {
      pool.ep = parts.model.is_dense()
                    ? 1
                    : std::max(parts.gpu.gpus_per_node, pool.attention_tp.value_or(1));
    }
  }
  if (leaves("ep") && pool.ep == 1 && pool.cp > 1 &&
      has_attention_among(parts.model, parts.software.rules.cp.with_all_to_all))
    pool.ep.reset();
  const int ep = pool.ep.value_or(std::max(1, pool.gpus.value_or(1) / pool.pp));
  if (leaves("redundant_experts") && parts.model.experts.routed % ep == 0)
    pool.redundant_experts = 0;
}

/// With no word on pools, a model that one node serves gets one colocated instance.
void choose_mode(Scenario& scenario) {
  const auto is_stated = [&](Role role) {
    return scenario.source.find(role_name(role)) != nullptr;
  };
  const PoolSettings& first = scenario.pools.front();
  if (first.is_named() || std::any_of(all_roles.begin(), all_roles.end(), is_stated) ||
      !may_fit_one_node(served_model(scenario, first), gpu_of(scenario, first)))
    return;
  Scenario alone = scenario;
  alone.pools = {{default_instance(Role::colocated)}};
  choose_software(alone);
  const PoolParts parts(alone, Role::colocated);
  // DeepSeek's stack has its own pools, unless the model has no experts for them to spread.
  const bool has_own_pools = !parts.software.rules.can_be_launched() && !parts.model.is_dense();
  if (PoolSettings pool = alone.pools.front(); !has_own_pools && size_for_one_node(pool, parts))
    scenario.pools = alone.pools;
}

/// Gives the pools of one model what they would have in a scenario of their own.
void choose_for_model(Scenario& scenario, PoolSet pools) {
  const bool has_own_stack = scenario.has_default_software && scenario.has_several_models &&
                             is_deepseeks_deployment(scenario, pools) &&
                             scenario.software.profile != deepseeks_profile();
  bool has_whole_experts = false;
  bool has_eplb = false;
  for (const PoolId id : pools) {
    PoolSettings& pool = scenario.pools[id];
    if (has_own_stack && !pool.software && scenario.software.changes.children.empty())
      pool.software = {deepseeks_profile()};
    // The default EP size is that of a whole instance, and so gives way to `gpus`.
    if (pool.gpus && pool.role != Role::colocated &&
        scenario.source.find(pool.key("ep")) == nullptr)
      pool.ep.reset();
    const PoolParts parts(scenario, pool);
    const bool is_open_engine = parts.software.rules.can_be_launched();
    if (is_open_engine) use_engines_defaults(scenario, pool, parts);
    has_whole_experts |= !parts.model.is_dense() && pool.ep != 1;
    // An open engine balances its experts only if it is told to, as by replicas of them.
    has_eplb |= !is_open_engine || pool.redundant_experts != 0;
  }
  if (!has_whole_experts || scenario.source.find("experts.eplb") != nullptr) return;
  if (!scenario.has_several_models) scenario.experts.eplb = has_eplb;
  for (const PoolId id : pools) {
    PoolSettings& pool = scenario.pools[id];
    if (scenario.experts_of(pool).eplb == has_eplb ||
        scenario.source.find(pool.key("experts.eplb")) != nullptr)
      continue;
    pool.experts = scenario.experts_of(pool);
    pool.experts->eplb = has_eplb;
  }
}

}  // namespace

void choose_software(Scenario& scenario) {
  if (!scenario.has_default_software) return;
  // DeepSeek's is also the one profile whose kernels have been seen to train.
  const bool is_deepseeks =
      scenario.only_trains() ||
      is_deepseeks_deployment(scenario, PoolSet::first(scenario.pools.size()));
  scenario.software.profile = is_deepseeks ? deepseeks_profile() : open_profile();
}

void choose_defaults(Scenario& scenario) {
  scenario.has_default_software = !scenario.software.profile;
  if (scenario.has_default_software) scenario.software.profile = deepseeks_profile();
  if (scenario.only_trains()) return;
  try {
    choose_mode(scenario);
    choose_software(scenario);
    for (const std::string& model : model_names(scenario))
      choose_for_model(scenario, pools_of_model(scenario, model));
  } catch (const InputError&) {
    return;  // a file that cannot be read is reported by whatever needs it
  }
}

}  // namespace epsim
