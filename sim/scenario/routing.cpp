#include "scenario/routing.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "scenario/pool_list.hpp"

namespace epsim {
namespace {

/// Of a closed loop, which may have no end.
constexpr std::uint64_t most_requests_checked = 10'000'000;

/// Finds the pools that a name in the traffic means.
class ModelFinder {
 public:
  ModelFinder(const Scenario& scenario, const std::vector<PoolDesign>& designs)
      : scenario_(scenario), designs_(designs), models_(model_names(scenario)) {}

  /// Its place among the served models. `key` is where the traffic is described.
  std::size_t find(const std::string& name, const std::string& key) const {
    if (name.empty()) return unnamed(key);
    // Logs have "meta-llama/Llama-3.3-70B" where a scenario has llama-3.3-70b.
    const std::string bare = lower_case(name_in_path(name));
    const auto is_bare = [&](const std::string& known) {
      return lower_case(name_in_path(known)) == bare;
    };
    for (const PoolSet pools : {pools_of_model(scenario_, name), where([&](const PoolDesign& pool) {
                                  return is_bare(pool.model_name);
                                }),
                                where([&](const PoolDesign& pool) {
                                  return is_bare(pool.model.name) ||
                                         is_bare(model_file(scenario_, scenario_.pools[pool.id]));
                                })}) {
      if (const std::optional<std::size_t> model = only_model(pools)) return *model;
    }
    throw SettingError(key, "no pool serves the model " + in_quotes(name),
                       suggest(name, models_) + "; or give its pools that `served_name`");
  }

  std::size_t of_pool(PoolId pool) const { return *only_model(PoolSet::of(pool)); }
  const std::vector<std::string>& models() const { return models_; }

 private:
  template <class Test>
  PoolSet where(const Test& test) const {
    return PoolSet::first(designs_.size()).where([&](PoolId pool) { return test(designs_[pool]); });
  }

  std::optional<std::size_t> only_model(PoolSet pools) const {
    for (std::size_t model = 0; model < models_.size() && !pools.empty(); ++model) {
      if ((pools_of_model(scenario_, models_[model]) & pools) == pools) return model;
    }
    return {};
  }

  std::size_t unnamed(const std::string& key) const {
    if (models_.size() == 1) return 0;
    const std::optional<std::size_t> own = only_model(where([&](const PoolDesign& pool) {
      return model_file(scenario_, scenario_.pools[pool.id]) == scenario_.model;
    }));
    if (own && scenario_.source.find("model") != nullptr) return *own;
    throw SettingError(
        key,
        fmt::format("it has requests that name no model, and the pools serve {}",
                    fmt::join(models_, ", ")),
        "give each class of workload.mix a `model`, name a trace's column under columns.model, or "
        "set the scenario's `model` to the one for such requests");
  }

  const Scenario& scenario_;
  const std::vector<PoolDesign>& designs_;
  std::vector<std::string> models_;
};

void check_handover(const Scenario& scenario, const PoolDesign& from, const PoolDesign& to) {
  const PoolSettings& sender = scenario.pools[from.id];
  const PoolSettings& receiver = scenario.pools[to.id];
  if (from.model.name != to.model.name) {
    throw SettingError(sender.key("model"),
                       fmt::format("{} cannot decode the KV of {}", to.model.name, from.model.name),
                       fmt::format("give it the model of {}", receiver.key()));
  }
  if (from.layout.kv != to.layout.kv) {
    throw SettingError(
        receiver.key("kv_cache"),
        fmt::format("it is {}, and {} hands it KV in {}", format_of(to.layout.kv).name,
                    sender.key(), format_of(from.layout.kv).name),
        "give both the same `kv_cache`");
  }
}

}  // namespace

Routes route_traffic(const Scenario& scenario, const std::vector<PoolDesign>& designs,
                     const Workload& workload) {
  const ModelFinder finder(scenario, designs);
  std::vector<Routes::Entry> entries;
  for (const PoolDesign& design : designs) {
    const PoolSettings& pool = scenario.pools[design.id];
    const PoolSet decoders =
        pool.role == Role::prefill ? decode_pools_of(scenario, pool) : PoolSet{};
    for (const PoolId decoder : decoders) check_handover(scenario, design, designs[decoder]);
    entries.push_back({pool.key(), pool.role, finder.of_pool(design.id), pool.serves, decoders});
  }
  std::vector<std::size_t> asked_for;
  for (const std::string& name : workload.models) {
    std::size_t index = 0;
    while (!workload.may_ask(index, asked_for.size())) ++index;
    const std::string key =
        scenario.workload.mix.empty() ? "workload" : fmt::format("workload.mix.{}", index);
    asked_for.push_back(
        finder.find(name, scenario.source.find(key + ".model") != nullptr ? key + ".model" : key));
  }
  return {std::move(entries), finder.models(), std::move(asked_for), workload};
}

void check_all_are_served(const Scenario& scenario, const Routes& routes) {
  if (!routes.has_gaps()) return;
  const Workload workload = preview_workload(scenario.workload, scenario.seed, scenario.duration,
                                             scenario.wanted_warm_up());
  std::uint64_t seen = 0;
  for (auto batch = workload.source->next_batch();
       !batch.empty() && (!workload.concurrency || seen < most_requests_checked);
       batch = workload.source->next_batch()) {
    seen += batch.size();
    for (const Request& request : batch) {
      const std::size_t model = routes.model_asked_for(request.model);
      for (const PoolId pool :
           routes.prompt_pools(model, request.traffic_class, request.input_tokens))
        routes.decode_pools(pool, request.traffic_class, request.input_tokens);
    }
  }
}

}  // namespace epsim
