#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>

#include "engine/messages/message_instance.hpp"

namespace epsim {

/// A whole instance on the `messages` engine: its pipeline stages, of which there mostly is one,
/// and the sends between them, which are flows from each GPU to its counterpart.
class MessagePipeline {
 public:
  /// Is told of a batch's passage so far, whenever one more of its steps is known.
  using Progress = std::function<void(const Passage&)>;

  /// Needs `prepare_flows`, and must outlive the run of the actors. `live` may be null.
  MessagePipeline(const InstanceDesign& design, InstancePorts ports, const InstanceFabric& fabric,
                  MessageDetail detail, Random random, const EngineClient* live);

  /// Takes a batch through the stages, behind those of earlier calls, and blocks the calling actor
  /// until its end is known. If the live instance is emptied, the call gives nothing or never
  /// returns.
  std::optional<PipelineTrace> pass(const StepInput& input, const Progress& progress);
  /// No stage begins a step before it has ended that one, which another engine ran.
  void follow(const Passage& ahead);
  /// Whether the instance has been emptied since this was made. It then takes no more batches.
  bool is_cut_short() const { return live_ != nullptr && live_->life != life_; }
  /// As Wiring's.
  void restore(const InstanceFabric& fabric) const;

 private:
  struct PipelineStage {
    MessageInstance gpus;
    std::uint64_t next_batch = 0;
    Seconds free_at;

    PipelineStage(const InstanceDesign& design, Wiring wiring, MessageDetail detail, Random random)
        : gpus(design, std::move(wiring), detail, random) {}
  };

  GpuRange gpus_of(int stage) const { return {stage * layout_.stage_gpus(), layout_.stage_gpus()}; }
  /// Blocks until all that leaves the stage at `start` has arrived, and returns that time.
  Seconds send(int stage, const StepInput& input, Seconds start, Alarm& alarm) const;

  Layout layout_;
  Collective send_;
  InstancePorts ports_;
  const EngineClient* live_;
  std::uint64_t life_;
  std::deque<PipelineStage> stages_;
  std::uint64_t batches_ = 0;
  std::map<std::uint64_t, Alarm> alarms_;  // of the batches in flight
};

/// A piece of a KV cache that moves while a step runs.
struct SideTransfer {
  const Way* way = nullptr;
  Bytes bytes;
  Seconds start;  // from the step's
};

/// One step as a simulation of its own, with nothing else on the network but `transfers`, which are
/// in order of their starts.
PipelineTrace run_step_alone(const InstanceDesign& design, const InstancePorts& ports,
                             const StepInput& input, MessageDetail detail, std::uint64_t seed,
                             std::span<const SideTransfer> transfers = {});

}  // namespace epsim
