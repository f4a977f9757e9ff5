#include "scenario/pool_parts.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "instance/design.hpp"
#include "scenario/pool_list.hpp"

namespace epsim {

bool has_platform_file(const Scenario& scenario) { return file_type(scenario.platform) == ".xml"; }

PlatformFile read_platform_file(const Scenario& scenario) {
  PlatformFile file = parse_platform(read_file(scenario.platform, 1 << 20), scenario.platform);
  file.oversubscription = scenario.network.oversubscription.value_or(file.oversubscription);
  return file;
}

// In a platform file, a pool's data sheet only says which of the file's own GPUs it means.
Gpu gpu_of(const Scenario& scenario, const PoolSettings& pool) {
  if (!has_platform_file(scenario)) return load_gpu(pool.gpu.value_or(scenario.platform));
  std::vector<NodeGroup> groups = read_platform_file(scenario).groups;
  if (!prefills(pool.role)) std::ranges::reverse(groups);
  if (!pool.gpu) return groups.front().gpu;
  const std::string wanted = load_gpu(*pool.gpu).name;
  std::vector<std::string> names;
  for (const NodeGroup& group : groups) {
    if (lower_case(group.gpu.name) == lower_case(wanted)) return group.gpu;
    names.push_back(group.gpu.name);
  }
  throw SettingError(
      pool.key("gpu"), "the platform file has no " + wanted,
      fmt::format("name one of its GPUs ({}), or add a cluster to it", fmt::join(names, ", ")));
}

Model served_model(const Scenario& scenario, const PoolSettings& pool) {
  Model model = load_model(model_file(scenario, pool));
  WeightFormats& formats = model.formats;
  const Precision weights = pool.weights.value_or(scenario.weights.value_or(formats.weights));
  if (std::exchange(formats.weights, weights) != weights) formats.activations.reset();
  for (const std::optional<Precision>& stated : {scenario.activations, pool.activations}) {
    if (stated) formats.activations = stated;
  }
  model.state_cache = scenario.state_cache;
  return model;
}

PoolParts::PoolParts(const Scenario& scenario, const PoolSettings& pool)
    : caches_prefixes(scenario.cache.enabled),
      id(scenario.find_pool(pool.name()).value()),
      model_name(epsim::model_name(scenario, pool)),
      experts(scenario.experts_of(pool)) {
  locating(scenario.source, [&] {
    model = served_model(scenario, pool);
    software = load_software(scenario.software, pool.software);
    software.slowdown = scenario.slowdown;
    gpu = gpu_of(scenario, pool);
    software.rules.check_gpu(gpu, pool.gpu_key());
    // KV moves between pools as it is stored, so the pool that decodes chooses for both.
    if (pool.kv_cache) {
      kv_cache = *pool.kv_cache;
    } else if (pool.role == Role::prefill) {
      kv_cache =
          PoolParts(scenario, scenario.pools[decode_pools_of(scenario, pool).front()]).kv_cache;
    } else {
      kv_cache = scenario.kv_cache ? *scenario.kv_cache : software.rules.kv_format(model, gpu);
    }
  });
}

PoolParts::PoolParts(const Scenario& scenario, Role role)
    : PoolParts(scenario, scenario.pool(role)) {}

PoolDesign PoolParts::design(InstanceSettings settings) const {
  settings.kv = kv_cache;
  settings.caches_prefixes = caches_prefixes;
  return {design_instance(model, gpu, software, settings),
          settings.role,
          id,
          settings.name(),
          settings.key(),
          model_name,
          experts};
}

}  // namespace epsim
