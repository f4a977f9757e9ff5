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
    const StepChoice choice = parse_step_choice(*request.replay);
    const PoolDesign* design = find_pool(deployment.designs, choice.pool);
    if (design == nullptr) {
      throw InputError({},
                       fmt::format("--replay names a {} pool, which the scenario does not have",
                                   role_name(choice.pool)),
                       fmt::format("try --replay {}", role_name(scenario.pools.back().role)));
    }
    const int instances = scenario.pool(choice.pool).units.most();
    if (choice.instance >= instances) {
      throw InputError({},
                       fmt::format("--replay names {}, but the last instance of that pool is {}",
                                   InstanceSite::name_of(choice.pool, *choice.instance),
                                   InstanceSite::name_of(choice.pool, instances - 1)),
                       "instances are numbered from 0");
    }
    replayed_pool_ = choice.pool;
    const Layout& layout = design->layout;
    detail_ =
        detail_for_step(*design, costliest_execution(*design), request.replay_options,
                        static_cast<double>(design->limits.token_budget) / layout.attention_tp);
    gpus_ = parse_gpu_list(request.gpus, layout.gpus);
    recorder_.emplace(choice, window, options);
  }
  if (request.timeline) {
    options.observers.push_back(
        &fleet_.emplace(writer_.emplace(*request.timeline), window, workload.classes));
  }
}

std::optional<ReplayedStep> RunViews::finish(RunResult& result) {
  std::optional<ReplayedStep> step;
  if (recorder_) {
    step = recorder_->replay(*find_pool(result.designs, replayed_pool_), detail_,
                             result.scenario.seed);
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
