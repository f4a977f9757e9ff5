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

}  // namespace epsim
