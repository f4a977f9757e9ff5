#include "analysis/plan/variants.hpp"

#include <fmt/format.h>

#include <set>

#include "analysis/sweep/frontier.hpp"
#include "config/yaml.hpp"
#include "instance/rank_limits.hpp"
#include "model/sizes.hpp"
#include "scenario/defaults.hpp"
#include "scenario/notes.hpp"
#include "scenario/pool_parts.hpp"

namespace epsim {

Scenario in_mode(Scenario scenario, Mode mode) {
  if (scenario.is_colocated() == (mode == Mode::colocated)) return scenario;
  const auto pool_for = [&](Role role) {
    const PoolSettings& old = decodes(role) ? scenario.pools.back() : scenario.pools.front();
    PoolSettings pool{default_instance(role)};
    pool.gpu = old.gpu;
    pool.software = old.software;
    pool.dispatch = old.dispatch;
    pool.combine = old.combine;
    pool.memory_fraction = old.memory_fraction;
    pool.kv_block = old.kv_block;
    pool.window_ratio = old.window_ratio;
    pool.state_ratio = old.state_ratio;
    pool.max_model_len = old.max_model_len;
    if (decodes(role)) pool.mtp = old.mtp;
    if (prefills(role)) pool.balancer = scenario.pools.front().balancer;
    return pool;
  };
  scenario.pools = mode == Mode::colocated
                       ? std::vector{pool_for(Role::colocated)}
                       : std::vector{pool_for(Role::prefill), pool_for(Role::decode)};
  for (Fault& fault : scenario.failures.events) fault.pool = scenario.pools.back().name();
  return scenario;
}

std::vector<std::string> left_behind(const Scenario& scenario, const std::vector<Mode>& modes) {
  std::vector<std::string> notes;
  std::vector<std::string> keys;  // that `in_mode` does not take over
  for (const PoolSettings& pool : scenario.pools) {
    const char* const name = role_name(pool.role);
    if (!pool.units.is_fixed()) {
      notes.push_back(fmt::format(
          "{}.units varies, but a plan is of a fixed fleet, large enough for the peak", name));
    }
    std::set<std::string> kept = {"units", "nodes"};
    if (prefills(pool.role)) kept.insert("balancer");
    if (decodes(pool.role))
      kept.insert({"gpu", "software", "dispatch", "combine", "memory_fraction", "kv_block",
                   "window_ratio", "state_ratio", "max_model_len", "mtp"});
    const Node* stated = scenario.source.find(name);
    if (stated == nullptr) continue;
    for (const Node& setting : stated->children) {
      if (!kept.contains(setting.key)) keys.push_back(fmt::format("{}.{}", name, setting.key));
    }
  }
  const Mode other = scenario.is_colocated() ? Mode::disaggregated : Mode::colocated;
  if (!keys.empty() && std::count(modes.begin(), modes.end(), other) > 0) {
    notes.push_back(fmt::format("the {} fleets do not inherit {}",
                                mode_name(other == Mode::colocated), fmt::join(keys, ", ")));
  }
  return notes;
}

void accept_long_prompts(Scenario& scenario, double longest_prompt,
                         std::vector<std::string>& notes) {
  PoolSettings& pool = scenario.pools.front();
  const PoolParts parts(scenario, pool.role);
  const int budget =
      pool.token_budget.value_or(parts.software.rules.limits_on(parts.gpu).token_budget);
  if (pool.batching || chunks_prompts(pool, parts.software) ||
      (longest_prompt <= budget && !pool.tokens_per_gpu))
    return;
  pool.batching = with_chunked_prefill(pool, parts.software);
  note_once(notes,
            fmt::format("the colocated fleets have chunked prefill, without which {} rejects "
                        "a prompt over its token budget",
                        parts.software.name));
}

Scenario on_gpus(Scenario scenario, const Path& prefill, const Path& decode) {
  scenario.platform = decode;
  if (prefill != decode && !scenario.pools.front().gpu) scenario.pools.front().gpu = prefill;
  choose_software(scenario);
  // A plan weighs redundant experts, which need EPLB.
  if (scenario.source.find("experts.eplb") == nullptr) {
    scenario.experts.eplb =
        std::all_of(scenario.pools.begin(), scenario.pools.end(), [&](const PoolSettings& pool) {
          const PoolParts parts(scenario, pool.role);
          return parts.software.rules.has_eplb_for(parts.model);
        });
  }
  return scenario;
}

void keep_within(Fault& fault, int gpus, int gpus_per_node) {
  if (fault.gpu >= gpus_per_node) return;  // a mistake, which is reported later
  fault.node %= (gpus + gpus_per_node - 1) / gpus_per_node;
  fault.gpu %= gpus - fault.node * gpus_per_node;
}

Scenario without_limits(Scenario scenario) {
  scenario.fleet.max_nodes.reset();
  scenario.fleet.max_power.reset();
  scenario.fleet.inventory.clear();
  return scenario;
}

Scenario with_lone_prompt(Scenario scenario, std::uint32_t tokens) {
  scenario.workload = read_settings<WorkloadSettings>(
      parse_yaml(fmt::format("{{concurrency: 1, synthetic: {{requests: 1, input: {}, output: 1}}}}",
                             std::max(1U, tokens)),
                 "a lone prompt"));
  scenario.duration.reset();
  scenario.classes = {};
  scenario.failures = {};
  scenario.prices.tariffs.clear();
  return scenario;
}

bool is_searched(const Scenario& scenario, Tier tier) {
  const Node* stated =
      scenario.source.find(tier == Tier::host ? "cache.host.capacity" : "cache.disk.capacity");
  return scenario.cache.enabled &&
         (tier == Tier::host ? scenario.prices.host_cache : scenario.prices.disk_cache) &&
         (stated == nullptr || values::is_word(*stated, "auto"));
}

std::vector<Bytes> capacities_of(const Scenario& scenario, const Demand& demand, Tier tier) {
  if (!is_searched(scenario, tier) || !demand.reuses_prefixes) return {};
  // Assumed: a node has at most 2 TB to spare.
  if (tier == Tier::host)
    return {2 * terabyte, terabyte, 500 * gigabyte, 250 * gigabyte, 125 * gigabyte, {}};
  // No store need be larger than all that the traffic computes.
  const PoolParts parts(scenario, Role::prefill);
  const Bytes all = cache_size(parts.model, parts.kv_cache).per_token *
                    (demand.computed_tokens + demand.output_tokens);
  const Bytes largest = std::exp2(std::ceil(std::log2(std::max(1.0, all / terabyte)))) * terabyte;
  return {largest, largest / 4, largest / 16, largest / 64, {}};
}

Scenario with_capacity(Scenario scenario, Tier tier, Bytes capacity) {
  (tier == Tier::host ? scenario.cache.host.capacity : scenario.cache.disk.capacity) = capacity;
  return scenario;
}

}  // namespace epsim
