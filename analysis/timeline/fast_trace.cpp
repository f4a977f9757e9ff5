#include "analysis/timeline/fast_trace.hpp"

#include <algorithm>
#include <map>

#include "step/message_list.hpp"

namespace epsim {
namespace {

/// What the mean GPU sends in a collective, and so also receives.
Bytes mean_bytes(const InstanceFabric& fabric, const ExpertRouting& routing,
                 const Collective& collective, bool is_exchange, double tokens) {
  const std::vector<double> per_target =
      is_exchange ? copies_per_token(routing, 0, collective.forwards, fabric.gpus_per_domain)
                  : std::vector<double>(collective.targets(fabric), 1);
  std::vector<double> copies;
  for (int gpu = 0; gpu < collective.group; ++gpu)
    copies.insert(copies.end(), per_target.begin(), per_target.end());
  Bytes total;
  for (const Bytes size : MessageList(fabric, collective, {0, collective.group}).sizes(copies))
    total += tokens * size;
  return total / collective.group;
}

/// Adds what a timeline shows of the collectives, and the step model has no use for.
void describe_collectives(const InstanceFabric& fabric, const ExpertRouting& routing,
                          const RankBatch& batch, StepTrace& trace) {
  const StageCosts costs(trace.design, trace.execution);
  std::map<std::pair<StageKind, double>, Bytes> bytes_by_tokens;
  for (std::size_t index = 0; index < trace.stages().size(); ++index) {
    const Stage& stage = trace.stages()[index];
    if (!stage.is_collective()) continue;
    const Collective collective = collective_of(trace.design, trace.execution.movement, stage.kind);
    const double tokens = costs.sent_tokens(stage).of(batch);
    const auto [bytes, is_new] = bytes_by_tokens.try_emplace({stage.kind, tokens});
    if (is_new)
      bytes->second = mean_bytes(fabric, routing, collective, stage.is_exchange(), tokens);
    Seconds last_start;
    for (const GpuTrace& gpu : trace.gpus)
      last_start = std::max(last_start, gpu.stages[index].start);
    for (GpuTrace& gpu : trace.gpus) {
      StageRun& run = gpu.stages[index];
      const Seconds notified =
          last_start + collective.latency + collective.added_latency.at(tokens);
      run.flowing = collective.forwards ? std::min(notified, run.end) : run.start;
      run.sent = run.received = bytes->second;
    }
  }
}

void draw_tracks_as_gpus(const std::vector<double>& speeds, StepTrace& trace) {
  const std::vector<GpuTrace> tracks = std::exchange(trace.gpus, {});
  const auto [slowest, fastest] = std::minmax_element(speeds.begin(), speeds.end());
  const auto first_healthy = std::find(speeds.begin(), speeds.end(), *fastest);
  for (auto speed = speeds.begin(); speed != speeds.end(); ++speed) {
    const Track track = speed == first_healthy && trace.design.layout.ep > 1 ? busiest_experts
                        : *speed == *slowest && *speed < *fastest            ? slowest_gpu
                                                                             : busiest_rank;
    trace.gpus.emplace_back(tracks[track]).speed = *speed;
  }
}

}  // namespace

PipelineTrace trace_fast_step(const LoneInstance& instance, const StepResult& result,
                              std::optional<int> layers) {
  PipelineTrace trace = instance.step_model().trace(even_load(result.batch), {.main = layers});
  for (StepTrace& stage : trace.stages) {
    const InstanceFabric fabric =
        instance.fabric.part({stage.first_gpu(), stage.design.layout.stage_gpus()});
    describe_collectives(fabric, *instance.routing, result.batch, stage);
    draw_tracks_as_gpus(fabric.gpu_speed, stage);
  }
  return trace;
}

}  // namespace epsim
