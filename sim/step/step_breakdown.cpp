#include "step/step_breakdown.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace epsim {
namespace {

void add_by_name(std::vector<Operator>& kernels, const Operator& kernel, double weight) {
  auto same = std::find_if(kernels.begin(), kernels.end(), [&](const Operator& other) {
    return std::string_view(other.name) == kernel.name && other.category == kernel.category;
  });
  if (same == kernels.end())
    same = kernels.insert(same, {kernel.name, kernel.category, {}, kernel.compute_bound});
  same->time += weight * kernel.time;
  same->flops += weight * kernel.flops;
  same->bytes += weight * kernel.bytes;
}

std::string describe_compute_limit(const StepBreakdown& step, Category category, Seconds time) {
  Seconds by_compute;
  for (const Operator& kernel : step.layer_operators) {
    if (kernel.category == category && kernel.compute_bound) by_compute += kernel.time;
  }
  const char* bound = "";
  if (category == Category::attention || category == Category::gemm ||
      category == Category::experts) {
    const char* reading = category == Category::attention ? ", bound by reading the KV cache"
                                                          : ", bound by reading weights";
    bound = 2 * by_compute > step.layer_time(category) ? ", bound by arithmetic" : reading;
  }
  return fmt::format("{}{}: {:.0f}% of the step", category_name(category), bound,
                     100 * (time / step.step));
}

StepBreakdown break_down_stage(const StepTrace& trace) {
  StepBreakdown result{.execution = trace.execution,
                       .step = trace.step,
                       .layer = trace.layer,
                       .expert_imbalance = trace.expert_imbalance};
  const GpuTrace& gpu = *std::max_element(trace.gpus.begin(), trace.gpus.end(),
                                          [&](const GpuTrace& a, const GpuTrace& b) {
                                            return trace.computing(a) < trace.computing(b);
                                          });
  const StageCosts costs(trace.design, trace.execution);
  const double per_layer = 1.0 / trace.layers();
  std::array<Seconds, categories> busy{};
  busy[static_cast<int>(Category::overhead)] = trace.host_wait;
  Seconds waiting = trace.step - trace.host_wait;
  Seconds for_dispatch;
  Seconds for_combine;
  for (int index = 0; index < std::ssize(trace.stages()); ++index) {
    const Stage& stage = trace.stages()[index];
    const double repeats = trace.graph.repeats[index];
    const bool is_main = is_main_layer(trace.design.model, stage);
    if (stage.is_exchange()) {
      (stage.kind == StageKind::dispatch ? result.layer_dispatch : result.layer_combine) +=
          (is_main ? per_layer : 0) * trace.transfers[index];
      continue;
    }
    if (const std::optional<int> exchange = stage.awaited()) {
      (trace.stages()[*exchange].kind == StageKind::dispatch ? for_dispatch : for_combine) +=
          repeats * (gpu.stages[index].start - gpu.stages[stage.after[0]].end);
    }
    for (const Operator& kernel : trace.operators(costs, gpu, index)) {
      busy[static_cast<int>(kernel.category)] += repeats * kernel.time;
      waiting -= repeats * kernel.time;
      if (is_main) add_by_name(result.layer_operators, kernel, per_layer);
    }
  }
  if (!trace.execution.is_all_to_all()) {
    // What is left over is a wait inside a collective, in layers that the graph only stands for.
    Seconds& communication = busy[static_cast<int>(Category::communication)];
    if (communication > Seconds{}) communication = std::max(Seconds{}, communication + waiting);
    waiting = {};
  }
  for (int category = 0; category < categories; ++category)
    result.parts.push_back({category_name(static_cast<Category>(category)), busy[category]});
  waiting = std::max(waiting, Seconds{});
  const double on_dispatch =
      for_dispatch > Seconds{} ? for_dispatch / (for_dispatch + for_combine) : 0;
  result.parts.push_back({"waiting for dispatch", waiting * on_dispatch});
  result.parts.push_back({"waiting for combine", waiting * (1 - on_dispatch)});

  const auto* const largest = std::max_element(busy.begin(), busy.end());
  result.limit =
      waiting > *largest
          ? fmt::format("the all-to-all, bound by {}: the GPUs wait for it {:.0f}% of the step",
                        trace.network_bound, 100 * (waiting / trace.step))
          : describe_compute_limit(result, static_cast<Category>(largest - busy.begin()), *largest);
  const auto is_faster = [&](const GpuTrace& other) { return other.speed > gpu.speed; };
  if (std::any_of(trace.gpus.begin(), trace.gpus.end(), is_faster))
    result.limit += ", on the slow GPU";
  return result;
}

}  // namespace

Seconds StepBreakdown::layer_time(Category category) const {
  Seconds total;
  for (const Operator& kernel : layer_operators) {
    if (kernel.category == category) total += kernel.time;
  }
  return total;
}

StepBreakdown break_down(const PipelineTrace& trace) {
  const StepTrace& slowest = trace.slowest();
  StepBreakdown whole = break_down_stage(slowest);
  for (const Passage::Leg& leg : trace.passage.legs) whole.legs.push_back(leg.time());
  if (trace.stages.size() == 1) return whole;
  whole.step = trace.time();
  whole.limit = fmt::format("in stage {}, {}", slowest.execution.pipeline_stage, whole.limit);
  Seconds sending = trace.time();
  for (const StepTrace& stage : trace.stages) {
    sending -= stage.step;
    if (&stage == &slowest) continue;
    const std::vector<StepPart> parts = break_down_stage(stage).parts;
    for (std::size_t part = 0; part < parts.size(); ++part)
      whole.parts[part].time += parts[part].time;
  }
  whole.parts.push_back({"sends between stages", sending});
  return whole;
}

}  // namespace epsim
