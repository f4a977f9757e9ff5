#include "analysis/sweep/gpu_prices.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/text.hpp"
#include "hardware/platform_file.hpp"

namespace epsim {
namespace {

bool may_choose_gpu(const std::string& key) {
  const bool holds_pools = key == "prefill" || key == "decode" || key == "colocated" ||
                           (key.starts_with("pools") && std::ranges::count(key, '.') < 2);
  return key == "platform" || key.ends_with(".gpu") || holds_pools;
}

std::vector<Gpu> gpus_in(const Path& file) {
  if (file_type(file) != ".xml") return {load_gpu(file)};
  std::vector<Gpu> gpus;
  for (const NodeGroup& group : parse_platform(read_file(file, 1 << 20), file).groups)
    gpus.push_back(group.gpu);
  return gpus;
}

}  // namespace

std::optional<std::string> one_price_warning(std::size_t count,
                                             const std::function<Scenario(std::size_t)>& scenario) {
  std::map<Path, std::vector<Gpu>> files;
  std::map<double, std::set<std::string>> rents;  // of the GPUs that are given each price
  for (std::size_t index = 0; index < count; ++index) {
    try {
      const Scenario each = scenario(index);
      for (const PoolSettings& pool : each.pools) {
        const Path file = pool.gpu.value_or(each.platform);
        if (!files.contains(file)) files.emplace(file, gpus_in(file));
        for (const Gpu& gpu : files[file]) {
          if (!each.prices.gpu_hour || each.prices.has_own_price(gpu.name)) continue;
          rents[each.prices.gpu_hour->value].insert(
              gpu.name + (gpu.rent ? fmt::format(" ${:.2f}", gpu.rent->value) : " unknown"));
        }
      }
    } catch (const InputError&) {
      continue;  // its row of the results says why
    }
  }
  if (rents.size() != 1 || rents.begin()->second.size() < 2) return {};
  return fmt::format(
      "these GPUs all cost ${:.2f} an hour here, but their rents are {}; to compare costs, remove "
      "prices.gpu_hour, or give each its price under prices.gpus",
      rents.begin()->first, fmt::join(rents.begin()->second, ", "));
}

std::optional<std::string> one_price_warning(const Grid& grid) {
  const std::vector<std::string> keys = grid.keys();
  if (std::none_of(keys.begin(), keys.end(), may_choose_gpu)) return {};
  return one_price_warning(grid.points(), [&](std::size_t point) {
    return grid.run(point * grid.settings().seeds).scenario;
  });
}

}  // namespace epsim
