#include "results/run.hpp"

#include "results/diagnosis.hpp"
#include "results/warnings.hpp"

namespace epsim {

RunResult run_scenario(const Scenario& scenario, Deployment deployment, const RunOptions& options) {
  Workload& workload = deployment.workload;
  RunResult result{.scenario = scenario,
                   .engine = options.engine,
                   .engine_detail = options.engine_detail,
                   .designs = deployment.designs,
                   .workload = workload.description,
                   .starts_at = workload.starts_at,
                   .classes = workload.classes,
                   .has_blocks = workload.has_blocks};
  const std::optional<TrainingDesign> job =
      scenario.training ? std::optional(design_training(scenario)) : std::nullopt;
  Platform platform(std::move(deployment.platform));
  // Read before any fault slows a link.
  const std::optional<TrainingLinks> links = job ? links_for_replica(*job, platform) : std::nullopt;
  result.fleet = locating(scenario.source, [&] {
    const std::unique_ptr<Backend> backend =
        warmed_up_fast(options.backend(platform), platform, workload.warm_up);
    return simulate_fleet(scenario, result.designs, workload, platform, *backend,
                          options.observers);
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
