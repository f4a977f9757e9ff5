#include "results/run.hpp"

#include "results/diagnosis.hpp"
#include "results/warnings.hpp"

namespace epsim {
namespace {

RunResult part_of(const RunResult& whole, const Account& account, PoolSet pools) {
  RunResult part{whole, {}, {account, whole.fleet}};
  part.scenario.has_several_models = false;
  for (const PoolId pool : pools) {
    part.designs.push_back(whole.designs[pool]);
    part.fleet.pools.push_back(whole.fleet.pools[pool]);
  }
  return part;
}

}  // namespace

bool meets_objectives(const Account& account, const Slo& slo) {
  const Measurements& measured = account.measured;
  if (!measured.objectives.empty())
    return std::ranges::all_of(measured.objectives, &Objective::is_met);
  return measured.all.arrived == 0 || measured.all.attainment() >= slo.attainment;
}

RunResult RunResult::of_model(std::size_t model) const {
  return part_of(*this, fleet.of_models.empty() ? fleet : fleet.of_models[model],
                 routes.pools_of(model));
}

RunResult RunResult::way_through(PoolId pool) const {
  if (has_one_way()) return *this;
  const auto worst_of = [&](PoolSet pools) {
    const auto misses = [&](PoolId each) {
      const RequestTotals& own = fleet.of_pools[each].measured.all;
      return own.arrived - own.met_slo;
    };
    PoolId worst = pools.front();
    for (const PoolId each : pools) worst = misses(each) > misses(worst) ? each : worst;
    return PoolSet::of(worst);
  };
  const PoolSet pools = worst_of(routes.prefillers_of(pool)) | worst_of(routes.decoders_of(pool));
  RunResult part = part_of(*this, fleet.of_pools[pool], pools);
  for (const PoolId other : pools) {
    if (other != pool) part.fleet.work = part.fleet.work.plus(fleet.of_pools[other].work);
  }
  return part;
}

RunResult run_scenario(const Scenario& scenario, Deployment deployment, const RunOptions& options) {
  Workload& workload = deployment.workload;
  RunResult result{{.scenario = scenario,
                    .engine = options.engine,
                    .engine_detail = options.engine_detail,
                    .routes = deployment.routes,
                    .workload = workload.description,
                    .starts_at = workload.starts_at,
                    .classes = workload.classes,
                    .has_blocks = workload.has_blocks},
                   deployment.designs};
  const std::optional<TrainingDesign> job =
      scenario.training ? std::optional(design_training(scenario)) : std::nullopt;
  Platform platform(std::move(deployment.platform));
  // Read before any fault slows a link.
  const std::optional<TrainingLinks> links = job ? links_for_replica(*job, platform) : std::nullopt;
  result.fleet = locating(scenario.source, [&] {
    const std::unique_ptr<Backend> backend =
        warmed_up_fast(options.backend(platform), platform, workload.warm_up);
    return simulate_fleet(scenario, result.designs, result.routes, workload, platform, *backend,
                          options.observers, options.driver);
  });
  result.skipped = workload.source->skipped();
  result.limit = find_limit(result);
  for (const auto& notes :
       {deployment.notes, workload.source->notes(), result.fleet.notes, find_warnings(result)}) {
    result.warnings.insert(result.warnings.end(), notes.begin(), notes.end());
  }
  if (job) {
    result.training = train_on_released(*job, links, scenario, result.designs, result.fleet);
    result.warnings.insert(result.warnings.end(), result.training->notes.begin(),
                           result.training->notes.end());
  }
  return result;
}

RunResult run_scenario(const Scenario& scenario, const RunOptions& options) {
  return run_scenario(scenario, Deployment(scenario), options);
}

}  // namespace epsim
