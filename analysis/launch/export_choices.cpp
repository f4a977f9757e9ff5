#include "analysis/launch/export_choices.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "scenario/pool_list.hpp"

namespace epsim::launch {
namespace {

/// One --model.
struct GivenCheckpoint {
  PoolSet pools;
  std::string checkpoint;
  bool names_pool = false;
};

GivenCheckpoint read_given_checkpoint(const Scenario& scenario, PoolSet exported,
                                      const std::string& text) {
  const std::size_t first = text.find('=');
  // Both a model's name and a path may hold an equals sign.
  for (std::size_t at = first; at != std::string::npos; at = text.find('=', at + 1)) {
    const std::string name = text.substr(0, at);
    if (const PoolSet pools = pools_of_model(scenario, name); !pools.empty())
      return {pools, text.substr(at + 1)};
    if (const std::optional<PoolId> pool = scenario.find_pool(name))
      return {PoolSet::of(*pool), text.substr(at + 1), true};
  }
  if (first != std::string::npos && scenario.has_named_pools()) {
    std::vector<std::string> names = model_names(scenario);
    for (const std::string& name : scenario.pool_names()) names.push_back(name);
    throw InputError({"--model"}, "there is no model or pool " + in_quotes(text.substr(0, first)),
                     suggest(text.substr(0, first), names));
  }
  if ((pools_beside(scenario, exported.front()) & exported) != exported) {
    throw InputError({"--model"},
                     "the pools serve several models, and this does not say whose checkpoint it is",
                     "write NAME=CHECKPOINT, with the name of a model or of a pool: " +
                         names_of(scenario, exported));
  }
  return {exported, text};
}

}  // namespace

PoolSet ExportChoices::chosen_pools(const Scenario& scenario) const {
  PoolSet chosen;
  for (const std::string& name : pools) {
    const std::optional<PoolId> pool = scenario.find_pool(name);
    if (!pool) {
      throw InputError({"--pool"}, "there is no pool " + in_quotes(name),
                       suggest(name, scenario.pool_names()));
    }
    chosen.add(*pool);
  }
  return pools.empty() ? PoolSet::first(scenario.pools.size()) : chosen;
}

std::vector<std::string> ExportChoices::given_checkpoints(const Scenario& scenario) const {
  const PoolSet exported = chosen_pools(scenario);
  std::vector<std::string> by_model(scenario.pools.size());
  std::vector<std::string> by_pool(scenario.pools.size());
  for (const std::string& text : checkpoints) {
    const auto [named, checkpoint, names_pool] = read_given_checkpoint(scenario, exported, text);
    if (checkpoint.empty() || checkpoint.starts_with('-')) {
      throw InputError({"--model"}, "this is not the name of a checkpoint",
                       "give its repository or path");
    }
    if ((named & exported).empty()) {
      throw InputError({"--model"}, in_quotes(text) + " is for no pool that is exported",
                       "leave it out, or add --pool " + scenario.pools[named.front()].name());
    }
    for (const PoolId pool : named) {
      if (std::exchange((names_pool ? by_pool : by_model)[pool], checkpoint).empty()) continue;
      throw InputError(
          {"--model"},
          fmt::format("the pool {} is given two checkpoints", scenario.pools[pool].name()),
          "keep one");
    }
  }
  for (const PoolId pool : exported) {
    if (by_pool[pool].empty()) by_pool[pool] = by_model[pool];
  }
  return by_pool;
}

std::string names_of(const Scenario& scenario, PoolSet pools) {
  std::string names;
  for (const PoolId pool : pools)
    names += (names.empty() ? "" : ", ") + scenario.pools[pool].name();
  return names;
}

PoolSet pools_beside(const Scenario& scenario, PoolId pool) {
  return pools_of_model(scenario, model_name(scenario, scenario.pools[pool]));
}

}  // namespace epsim::launch
