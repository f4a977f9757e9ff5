#include "fleet/service_settings.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace epsim {

std::vector<std::string> ServiceSettings::pool_names() const {
  std::vector<std::string> names;
  names.reserve(pools.size());
  for (const PoolSettings& each : pools) names.push_back(each.name());
  return names;
}

std::optional<PoolId> ServiceSettings::find_pool(const std::string& name) const {
  for (const PoolId id : PoolSet::first(pools.size())) {
    if (lower_case(pools[id].name()) == lower_case(name)) return id;
  }
  return {};
}

const PoolSettings& ServiceSettings::pool(Role role) const {
  const auto does_it = [&](const PoolSettings& each) {
    return prefills(role) ? prefills(each.role) : decodes(each.role);
  };
  if (std::ranges::count_if(pools, does_it) == 1) return *std::ranges::find_if(pools, does_it);
  throw SettingError(
      "pools", fmt::format("several of them {}", prefills(role) ? "take prompts" : "decode"),
      "name one with `--pool` if the command has it, or else set the others to none");
}

CacheSettings cache_of(const ServiceSettings& settings, const Software& engine) {
  CacheSettings cache = settings.cache;
  cache.host.capacity = cache.host.capacity.value_or(engine.own_cache.host);
  cache.disk.capacity = cache.disk.capacity.value_or(engine.own_cache.disk);
  return cache;
}

Dollars gpu_hour_in(const ServiceSettings& settings, Role pool, const Gpu& gpu,
                    const Software& engine) {
  const Bytes host = prefills(pool) ? cache_of(settings, engine).host_in_use() : Bytes{};
  return settings.prices.gpu_hour_of(gpu) + settings.prices.host_cache_hour(host, gpu);
}

}  // namespace epsim
