#include "engine/messages/message_pipeline.hpp"

#include <algorithm>
#include <stdexcept>

#include "model/sizes.hpp"

namespace epsim {

MessagePipeline::MessagePipeline(const InstanceDesign& design, InstancePorts ports,
                                 const InstanceFabric& fabric, MessageDetail detail, Random random,
                                 const EngineClient* live)
    : layout_(design.layout),
      send_(pipeline_send(design.software, design.gpu, activation_between_stages(design.model))),
      ports_(std::move(ports)),
      live_(live),
      life_(live != nullptr ? live->life : 0) {
  for (int stage = 0; stage < layout_.pp; ++stage) {
    const GpuRange gpus = gpus_of(stage);
    stages_.emplace_back(design, Wiring(ports_, fabric.part(gpus), gpus.first), detail,
                         stage == 0 ? random : Random(random(), "pipeline stage", stage));
  }
}

void MessagePipeline::follow(const Passage& ahead) {
  if (ahead.end() == Seconds::infinite()) return;
  for (int stage = 0; stage < layout_.pp; ++stage)
    stages_[stage].free_at = std::max(stages_[stage].free_at, ahead.legs[step_leg(stage)].end);
}

void MessagePipeline::restore(const InstanceFabric& fabric) const {
  for (int stage = 0; stage < layout_.pp; ++stage)
    stages_[stage].gpus.wiring().restore(fabric.part(gpus_of(stage)));
}

// The GPUs' actors run only a sample of the layers, so they end before the stage's step does.
std::optional<PipelineTrace> MessagePipeline::pass(const StepInput& input,
                                                   const Progress& progress) {
  const std::uint64_t batch = batches_++;
  Alarm& alarm = alarms_[batch];
  PipelineTrace trace{.passage = {std::vector<Passage::Leg>(step_leg(layout_.pp))}};
  Seconds time = now();
  for (int index = 0; index < layout_.pp; ++index) {
    PipelineStage& stage = stages_[index];
    while (stage.next_batch != batch) alarm.wait_until();
    const Seconds start = std::max({time, stage.free_at, now()});
    if (start > now()) sleep_until(start);
    if (is_cut_short()) return {};
    StepInput own = input;
    own.execution.pipeline_stage = index;
    if (layout_.pp > 1)
      own.fabric = std::make_shared<InstanceFabric>(input.fabric->part(gpus_of(index)));
    const Seconds step = trace.stages.emplace_back(stage.gpus.step(std::move(own), live_)).step;
    if (is_cut_short()) return {};
    stage.free_at = std::max(now(), start + step);
    if (const auto next = alarms_.find(++stage.next_batch); next != alarms_.end())
      next->second.ring();
    trace.passage.legs[step_leg(index)] = {start, stage.free_at};
    const bool is_last = index == layout_.pp - 1;
    if (!is_last) progress(trace.passage);
    const Seconds end = stage.free_at;
    time = layout_.pp > 1 ? send(index, input, end, alarm) : end;
    trace.passage.legs[send_leg(index)] = {end, time};
  }
  alarms_.erase(batch);
  progress(trace.passage);
  return trace;
}

Seconds MessagePipeline::send(int stage, const StepInput& input, Seconds start,
                              Alarm& alarm) const {
  const InstanceFabric& fabric = *input.fabric;
  const GpuRange gpus = gpus_of(stage);
  // The sampled tokens are too few bytes to need a flow.
  if (stage == layout_.pp - 1) return start + send_.latency + fabric.route(gpus.first, 0).latency;
  sleep_until(start + send_.latency);
  std::vector<Flow> flows;
  std::size_t arrived = 0;
  for (int from = gpus.first; from < gpus.end(); ++from) {
    const int to = from + gpus.count;
    const RankBatch& batch = input.ranks[(from - gpus.first) / layout_.rank_gpus()];
    const Bytes bytes = sent_between_stages(layout_).of(batch) * send_.copy_size;
    flows.push_back({&way_between(ports_.gpus[from], ports_.gpus[to]),
                     bytes / send_.efficiency(fabric, fabric.route(from, to)), [&] {
                       ++arrived;
                       alarm.ring();
                     }});
  }
  const std::size_t sent = flows.size();
  start_flows(std::move(flows));
  while (arrived < sent) alarm.wait_until();
  return now();
}

PipelineTrace run_step_alone(const InstanceDesign& design, const InstancePorts& ports,
                             const StepInput& input, MessageDetail detail, std::uint64_t seed,
                             std::span<const SideTransfer> transfers) {
  prepare_flows();
  MessagePipeline pipeline(design, ports, *input.fabric, detail, Random(seed, "routed tokens"),
                           nullptr);
  pipeline.restore(*input.fabric);
  std::optional<PipelineTrace> trace;
  run_actors([&] {
    start_actor("KV transfers", [transfers, start = now()] {
      for (const SideTransfer& transfer : transfers) {
        sleep_until(start + transfer.start);
        start_flows({{transfer.way, transfer.bytes, [] {}}});
      }
    });
    trace = pipeline.pass(input, [](const Passage& /*so_far*/) {});
  });
  if (!trace) throw std::logic_error("the step deadlocked");
  trace->passage.delay(trace->passage.start() * -1);
  return std::move(*trace);
}

}  // namespace epsim
