#include "results/messages_step.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/log.hpp"
#include "core/quantities.hpp"
#include "engine/messages/trace_totals.hpp"

namespace epsim {

MessageDetail detail_for_step(const InstanceDesign& design, const Execution& execution,
                              const MessageOptions& options, double tokens_per_gpu) {
  const MessageDetail detail = choose_detail(design, execution, options, 5 * second);
  const Seconds estimate = host_time(design, execution, detail, tokens_per_gpu);
  const std::string problem =
      fmt::format("a {} step of {} takes about {} to simulate", flow_mode_name(detail.flows),
                  parallelism_text(design.layout), rounded_text(estimate));
  const std::string remedy = detail.flows == FlowMode::pairwise
                                 ? "--flows bundled and --layers 2 are each far quicker"
                                 : "--layers 4 is far quicker";
  if (estimate > max_host_time) throw InputError({}, problem, remedy);
  if (estimate > notable_host_time) log_warning(problem + "; " + remedy);
  return detail;
}

MessagesStep retime_on_messages(const LoneInstance& instance, StepResult& result,
                                const MessageOptions& options, std::uint64_t seed) {
  const InstanceDesign& design = instance.design;
  const Execution& execution = result.breakdown.execution;
  const MessageDetail detail = detail_for_step(design, execution, options,
                                               result.batch.tokens() / design.layout.rank_gpus());
  const StepInput input{std::vector(design.layout.ranks(), result.batch), execution,
                        std::make_shared<InstanceFabric>(instance.fabric), instance.routing};
  MessagesStep step{
      run_step_alone(design, InstancePorts(instance.platform, instance.gpus), input, detail, seed),
      detail.flows};
  result.breakdown = break_down(step.trace);
  return step;
}

std::vector<GpuUse> slowest_gpus(const StepTrace& trace) {
  std::vector<GpuUse> uses;
  for (const GpuTrace& gpu : trace.gpus) {
    const auto time_in = [&](StageKind kind) {
      return trace.time_in(gpu, [=](const Stage& stage) { return stage.kind == kind; });
    };
    uses.push_back({static_cast<int>(uses.size()), trace.computing(gpu),
                    time_in(StageKind::attention_core), time_in(StageKind::experts)});
  }
  // A rank's own all-reduce says nothing of who is late in the instance.
  const Layout& layout = trace.design.layout;
  const auto is_meeting = [&](const Stage& stage) {
    return stage.is_collective() &&
           collective_of(trace.design, trace.execution.movement, stage.kind).group ==
               layout.stage_gpus();
  };
  const auto meetings = std::count_if(trace.stages().begin(), trace.stages().end(), is_meeting);
  for (int index = 0; index < std::ssize(trace.stages()); ++index) {
    if (!is_meeting(trace.stages()[index])) continue;
    const GpuTrace& last = last_to_start(trace, index);
    const auto as_late = [&](const GpuTrace& other) {
      return other.stages[index].start >= last.stages[index].start - 0.01 * microsecond;
    };
    // Where all begin together, none is late.
    const auto late = std::count_if(trace.gpus.begin(), trace.gpus.end(), as_late);
    if (late <= layout.rank_gpus() && late < layout.stage_gpus())
      uses[&last - trace.gpus.data()].came_last += 1 / static_cast<double>(meetings);
  }
  std::stable_sort(uses.begin(), uses.end(),
                   [](const GpuUse& a, const GpuUse& b) { return a.computing > b.computing; });
  return uses;
}

}  // namespace epsim
