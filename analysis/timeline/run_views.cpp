#include "analysis/timeline/run_views.hpp"

#include <fmt/core.h>

#include "analysis/timeline/step_timeline.hpp"
#include "core/quantities.hpp"
#include "results/messages_run.hpp"

namespace epsim {

RunViews::RunViews(const ViewRequest& request, const Scenario& scenario,
                   const Deployment& deployment, RunOptions& options) {
  const Workload& workload = deployment.workload;
  const TimelineWindow window =
      request.window ? parse_window(*request.window, workload.starts_at) : TimelineWindow{};
  if (workload.duration &&
      window.from > *workload.duration + scenario.fleet.run_out.value_or(longest_standstill)) {
    throw InputError(
        {},
        fmt::format("--window starts at +{}, but the run lasts {} from {}", exact_text(window.from),
                    exact_text(*workload.duration), clock_text(workload.starts_at)),
        "choose a window within the run");
  }
  if (request.replay) {
    const StepChoice choice = parse_step_choice(*request.replay, scenario.pool_names());
    const PoolDesign& design = deployment.designs[choice.pool];
    const int instances = design.most_units;
    if (choice.instance >= instances) {
      throw InputError({},
                       fmt::format("--replay names {}, but the last instance of that pool is {}",
                                   InstanceSite::name_of(design.name, *choice.instance),
                                   InstanceSite::name_of(design.name, instances - 1)),
                       "instances are numbered from 0");
    }
    replayed_pool_ = choice.pool;
    const Layout& layout = design.layout;
    detail_ = detail_for_step(design, costliest_execution(design), request.replay_options,
                              static_cast<double>(design.limits.token_budget) / layout.rank_gpus());
    gpus_ = parse_gpu_list(request.gpus, layout.gpus);
    recorder_.emplace(choice, window, options);
  }
  if (request.timeline) {
    std::vector<PoolLabel> pools;
    pools.reserve(deployment.designs.size());
    for (const PoolDesign& pool : deployment.designs) pools.push_back({pool.name, pool.model_name});
    options.observers.push_back(&fleet_.emplace(writer_.emplace(*request.timeline), window,
                                                workload.classes, std::move(pools)));
  }
}

std::optional<ReplayedStep> RunViews::finish(RunResult& result) {
  std::optional<ReplayedStep> step;
  if (recorder_) {
    step = recorder_->replay(result.designs[replayed_pool_], detail_, result.scenario.seed);
    if (!step) result.warnings.emplace_back("nothing is replayed: no such step ran in the window");
  }
  if (!writer_) return step;
  for (std::string& warning : fleet_->finish()) result.warnings.push_back(std::move(warning));
  if (step) {
    const std::optional<std::string> warning =
        write_step_timeline(*writer_, step->replay.trace, {gpus_, step->instance, step->start});
    if (warning) result.warnings.push_back(*warning);
  }
  writer_->commit();
  return step;
}

}  // namespace epsim
