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
  return key == "platform" || key.ends_with(".gpu") || key == "prefill" || key == "decode" ||
         key == "colocated";
}

std::vector<Gpu> gpus_in(const Path& file) {
  if (file_type(file) != ".xml") return {load_gpu(file)};
  std::vector<Gpu> gpus;
  for (const NodeGroup& group : parse_platform(read_file(file, 1 << 20), file).groups)
    gpus.push_back(group.gpu);
  return gpus;
}

/// What the points of a grid run on, and what they pay for it.
struct GpusCompared {
  std::map<Path, std::vector<Gpu>> files;
  std::map<std::string, std::optional<Dollars>> rents;
  std::set<std::set<std::string>> fleets;
  std::set<double> prices;
  bool has_unpriced = false;

  void add(const Scenario& scenario) {
    std::set<std::string> fleet;
    for (const PoolSettings& pool : scenario.pools) {
      const Path file = pool.gpu.value_or(scenario.platform);
      if (!files.contains(file)) files.emplace(file, gpus_in(file));
      for (const Gpu& gpu : files[file]) {
        has_unpriced |= scenario.prices.gpu_hour && !scenario.prices.has_own_price(gpu.name);
        prices.insert(scenario.prices.gpu_hour_of(gpu).value);
        rents[gpu.name] = gpu.rent;
        fleet.insert(gpu.name);
      }
    }
    fleets.insert(fleet);
  }
};

}  // namespace

std::optional<std::string> one_price_warning(const Grid& grid) {
  const std::vector<std::string> keys = grid.keys();
  if (std::none_of(keys.begin(), keys.end(), may_choose_gpu)) return {};
  GpusCompared gpus;
  for (std::size_t point = 0; point < grid.points(); ++point) {
    try {
      gpus.add(grid.run(point * grid.settings().seeds).scenario);
    } catch (const InputError&) {
      continue;  // its row says why
    }
  }
  if (gpus.fleets.size() < 2 || gpus.prices.size() > 1 || !gpus.has_unpriced) return {};
  std::vector<std::string> rents;
  rents.reserve(gpus.rents.size());
  for (const auto& [name, rent] : gpus.rents)
    rents.push_back(rent ? fmt::format("{} ${:.2f}", name, rent->value) : name + " unknown");
  return fmt::format(
      "every GPU costs ${:.2f} an hour here, but their rents are {}; to compare costs, remove "
      "prices.gpu_hour, or give each its price under prices.gpus",
      *gpus.prices.begin(), fmt::join(rents, ", "));
}

}  // namespace epsim
