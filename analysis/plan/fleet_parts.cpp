#include "analysis/plan/fleet_parts.hpp"

#include <fmt/format.h>

#include "analysis/sweep/frontier.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "scenario/pool_list.hpp"
#include "scenario/pool_parts.hpp"
#include "scenario/routing.hpp"

namespace epsim {
namespace {

/// Routes need to know only what each pool serves, and not yet how.
Routes routes_of(const Scenario& scenario) {
  std::vector<PoolDesign> designs;
  for (const PoolSettings& pool : scenario.pools) {
    PoolDesign& design = designs.emplace_back();
    design.model = served_model(scenario, pool);
    design.role = pool.role;
    design.id = static_cast<PoolId>(designs.size() - 1);
    design.model_name = model_name(scenario, pool);
  }
  return route_traffic(scenario, designs,
                       open_workload(scenario.workload, scenario.seed, scenario.duration));
}

std::vector<Path> gpus_for(const Scenario& scenario, const std::vector<PoolId>& pools,
                           const std::vector<Path>& given) {
  const auto names_gpu = [&](PoolId pool) { return scenario.pools[pool].gpu.has_value(); };
  if (std::ranges::all_of(pools, names_gpu) || has_platform_file(scenario))
    return {scenario.platform};
  if (!given.empty()) return given;
  std::vector<Path> gpus;
  for (const auto& [type, stock] : scenario.fleet.inventory) {
    if (stock == 0) continue;
    if (lower_case(load_gpu(scenario.platform).name) == type) {
      gpus.push_back(scenario.platform);
    } else if (std::ranges::count(builtin_names(gpu_folder), type) > 0) {
      gpus.push_back(find_builtin_or_file(gpu_folder, type));
    }
  }
  return gpus.empty() ? std::vector{scenario.platform} : gpus;
}

/// The scenario as its user would have written it for those pools alone, so that the same keys are
/// held and the same defaults chosen.
Scenario scenario_for(const Scenario& whole, const std::vector<PoolId>& pools, const Path& gpu) {
  Node source = whole.source;
  for (const char* key : {"pools", "prefill", "decode", "colocated", "failures.events",
                          "fleet.inventory", "fleet.max_nodes", "fleet.max_power"})
    erase_key(source, key);
  set_value(source, "platform", {.kind = Node::Kind::text, .text = gpu});
  for (const PoolId id : pools) {
    const PoolSettings& pool = whole.pools[id];
    Node own = *whole.source.find(pool.key());
    own.kind = Node::Kind::map;
    for (const char* key : {"model", "weights", "activations", "kv_cache"}) {
      const Node* stated = own.find(key);
      if (stated != nullptr && !values::is_word(*stated, "scenario"))
        set_value(source, key, *stated);
    }
    for (const char* key : {"role", "model", "served_name", "serves", "decode_in", "weights",
                            "activations", "kv_cache", "experts", "node_mtbf", "units", "nodes"})
      erase_key(own, key);
    set_value(source, role_name(pool.role), std::move(own));
  }
  Scenario part = read_scenario(std::move(source));
  const PoolSettings& last = whole.pools[pools.back()];
  if (const Node* stated = whole.source.find(last.key("experts.eplb")))
    set_value(part.source, "experts.eplb", *stated);
  if (whole.source.find(last.key("experts")) != nullptr) part.experts = whole.experts_of(last);
  if (last.node_mtbf) part.failures.node_mtbf = last.node_mtbf;
  part.workload = whole.workload;
  // The tiers are the whole fleet's, so no part chooses their sizes or pays for the disk.
  part.cache = whole.cache;
  part.prices.storage_hour = {};
  part.prices.disk_cache.reset();
  if (!whole.cache.host.capacity) part.prices.host_cache.reset();
  return part;
}

std::vector<FleetPart> find_parts(const Scenario& scenario, const std::vector<Path>& gpus) {
  const Routes routes = routes_of(scenario);
  std::vector<FleetPart> parts;
  std::vector<std::size_t> part_of(scenario.pools.size());
  for (const PoolId id : routes.prefilling()) {
    const PoolSettings& pool = scenario.pools[id];
    const PoolSet decoders = routes.decoders_of(id);
    if (decoders.size() > 1)
      throw SettingError(pool.key("decode_in"),
                         "a plan needs one decode pool for each prefill pool", "name one here");
    const PoolId first = routes.prefilling()
                             .where([&](PoolId other) {
                               return serve_the_same(scenario, pool, scenario.pools[other]);
                             })
                             .front();
    part_of[id] = first == id ? parts.size() : part_of[first];
    if (first == id) parts.push_back({pool.name()});
    std::vector<PoolId> pools{id};
    if (decoders.front() != id) pools.push_back(decoders.front());
    for (const Path& gpu : gpus_for(scenario, pools, gpus)) {
      Scenario own = scenario_for(scenario, pools, gpu);
      const std::string name =
          gpus_name(gpu_of(own, own.pools.front()).name, gpu_of(own, own.pools.back()).name);
      parts[part_of[id]].ways.push_back({pools, name, std::move(own)});
    }
  }
  if (parts.size() > 1 && scenario.workload.is_closed_loop()) {
    throw SettingError(
        "workload.concurrency",
        "one closed loop ties the pools' traffic together, so none can be sized by itself",
        "give each class a rate, or plan each in a scenario of its own");
  }
  for (std::size_t part = 0; part < parts.size(); ++part) {
    for (FleetPart::Way& way : parts[part].ways) {
      way.scenario.workload.keeps = [=](const Request& request) {
        const PoolSet pools = routes.prompt_pools(routes.model_asked_for(request.model),
                                                  request.traffic_class, request.input_tokens);
        return part_of[pools.front()] == part;
      };
    }
  }
  return parts;
}

}  // namespace

bool serve_the_same(const Scenario& scenario, const PoolSettings& one, const PoolSettings& other) {
  const auto keys = [&](const PoolSettings& pool) {
    return std::tuple(lower_case(model_name(scenario, pool)), pool.serves.classes,
                      pool.serves.min_input, pool.serves.max_input);
  };
  return keys(one) == keys(other);
}

std::vector<FleetPart> parts_of(const Scenario& scenario, const std::vector<Path>& gpus) {
  return locating(scenario.source, [&] { return find_parts(scenario, gpus); });
}

std::vector<PoolSettings> as_named_pools(const Scenario& whole, const FleetPart::Way& way,
                                         const Scenario& planned) {
  std::vector<PoolSettings> pools = planned.pools;
  for (std::size_t at = 0; at < pools.size(); ++at) {
    const PoolSettings& given = whole.pools[way.pools[at]];
    PoolSettings& pool = pools[at];
    pool.given_name = given.given_name;
    pool.model = given.model;
    pool.served_name = given.served_name;
    pool.weights = given.weights;
    pool.activations = given.activations;
    pool.kv_cache = given.kv_cache;
    pool.node_mtbf = given.node_mtbf;
    pool.serves = given.serves;
    pool.decode_in = given.decode_in;
    if (!served_model(whole, given).is_dense()) pool.experts = planned.experts;
    if (!pool.gpu && !has_platform_file(whole)) pool.gpu = planned.platform;
    if (!pool.software && planned.software.profile != whole.software.profile)
      pool.software = planned.software;
  }
  return pools;
}

}  // namespace epsim
