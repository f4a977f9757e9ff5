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

  /// Its place among the served models.
  std::optional<std::size_t> find(const std::string& name) const {
    if (name.empty()) return unnamed();
    // Logs have "meta-llama/Llama-3.3-70B-Instruct" where a scenario has llama-3.3-70b.
    const std::string bare = lower_case(name_in_path(name));
    const auto is_bare = [&](const std::string& known) {
      const std::string own = lower_case(name_in_path(known));
      return own == bare || own + "-instruct" == bare;
    };
    for (const PoolSet pools : {pools_of_model(scenario_, name), where([&](const PoolDesign& pool) {
                                  return lower_case(name_in_path(pool.model_name)) == bare;
                                }),
                                where([&](const PoolDesign& pool) {
                                  return is_bare(pool.model_name) || is_bare(pool.model.name) ||
                                         is_bare(model_file(scenario_, scenario_.pools[pool.id]));
                                })}) {
      // What only some of a model's pools hold is not that model.
      const std::optional<std::size_t> model = only_model(pools);
      if (model && pools == pools_of_model(scenario_, models_[*model])) return model;
    }
    return {};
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

  std::optional<std::size_t> unnamed() const {
    if (models_.size() == 1) return 0;
    if (scenario_.source.find("model") == nullptr) return {};
    return only_model(where([&](const PoolDesign& pool) {
      return model_file(scenario_, scenario_.pools[pool.id]) == scenario_.model;
    }));
  }

  const Scenario& scenario_;
  const std::vector<PoolDesign>& designs_;
  std::vector<std::string> models_;
};

/// For the first of the workload's models that no pool serves. `key` is where its traffic stands.
[[noreturn]] void refuse_model(const std::string& name, const std::string& key,
                               const ModelFinder& finder, const Workload& workload) {
  const auto row = workload.first_asked.find(name);
  const bool is_in_trace = row != workload.first_asked.end();
  const std::string in_row =
      is_in_trace ? fmt::format(" (first at {}:{})", row->second.file, row->second.line) : "";
  if (name.empty()) {
    throw SettingError(
        key,
        fmt::format("it has requests that name no model{}, and the pools serve {}", in_row,
                    fmt::join(finder.models(), ", ")),
        fmt::format("{}, or set the scenario's `model` to the one for such requests",
                    is_in_trace ? "fill in each row's model, name its column under columns.model"
                                : "give each class of workload.mix a `model`"));
  }
  std::vector<std::string> others;
  for (const std::string& other : workload.models) {
    if (other != name && !other.empty() && !finder.find(other)) others.push_back(in_quotes(other));
  }
  throw SettingError(
      key,
      fmt::format("no pool serves the model {}{}{}{}", in_quotes(name), in_row,
                  others.empty() ? "" : ", nor ", fmt::join(others, ", ")),
      fmt::format("{} (or give a pool that `served_name`{})", suggest(name, finder.models()),
                  is_in_trace ? ", or set columns.model to none" : ""));
}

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
  const EngineRules& rules = to.software.rules;
  if (rules.refuses(Refusal::other_pp_in_decode_pool) && to.layout.pp > 1 &&
      to.layout.pp != from.layout.pp) {
    throw SettingError(
        receiver.key("pp"),
        fmt::format("{} takes KV into a pipeline only from one of as many stages, and {} has {}",
                    rules.title(), sender.key(), from.layout.pp),
        fmt::format("use {{gpus: {}, pp: 1}} if that holds the model, or give both the same pp",
                    to.layout.stage_gpus()));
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
    const std::optional<std::size_t> model = finder.find(name);
    if (!model) {
      refuse_model(name, scenario.source.find(key + ".model") != nullptr ? key + ".model" : key,
                   finder, workload);
    }
    asked_for.push_back(*model);
  }
  return {std::move(entries), finder.models(), std::move(asked_for), workload};
}

std::optional<std::size_t> find_served_model(const Scenario& scenario,
                                             const std::vector<PoolDesign>& designs,
                                             const std::string& name) {
  return ModelFinder(scenario, designs).find(name);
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
