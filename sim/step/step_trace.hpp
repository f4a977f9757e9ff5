#pragma once

#include <string>
#include <vector>

#include "hardware/fabric.hpp"
#include "step/passage.hpp"
#include "step/stage_costs.hpp"

namespace epsim {

/// One stage on one GPU. Times count from the step's start.
struct StageRun {
  Seconds start;
  Seconds end;
  ExpertWork experts;  // of a stage that serves them
  // A collective's:
  Seconds flowing;  // the barrier and the notification are over
  Bytes sent;
  Bytes received;
  int last_sender = -1;  // whose copies came last, if the engine knows
};

struct GpuTrace {
  RankBatch batch;  // its rank's
  double speed = 1;
  std::string stands_for;  // where the engine does not follow every GPU
  std::vector<StageRun> stages;
};

/// One link over a whole step.
struct LinkUse {
  std::string name;
  FabricLink link;
  Bytes bytes;
  Seconds busy;  // what these bytes take at the rate that copies get
};

/// What the GPUs of an instance, or of one pipeline stage, did in one step. Both engines give one,
/// and breakdowns and timelines are made from it.
struct StepTrace {
  InstanceDesign design;
  Execution execution;
  StageGraph graph;
  std::vector<GpuTrace> gpus;
  std::vector<LinkUse> links;  // on `messages` only

  Seconds step;
  Seconds host_wait;               // the part of it in which the GPUs wait for the CPU
  Seconds layer;                   // the period with which the main layers follow one another
  std::vector<Seconds> transfers;  // by stage: a collective's time once every GPU has begun it
  double expert_imbalance = 1;     // the busiest GPU over the mean, with this batch's noise
  std::string network_bound;       // what limits the all-to-all, in words

  const std::vector<Stage>& stages() const { return graph.stages; }
  /// The instance's number for the first of `gpus`.
  int first_gpu() const { return execution.pipeline_stage * design.layout.stage_gpus(); }
  /// How many main layers the graph holds, or else leading ones.
  int layers() const { return graph.runs.front().kept; }
  /// How long a GPU spends in the whole step on the stages that `counts`.
  template <class Counts>
  Seconds time_in(const GpuTrace& gpu, const Counts& counts) const {
    Seconds total;
    for (std::size_t index = 0; index < gpu.stages.size(); ++index) {
      if (!counts(graph.stages[index])) continue;
      total += graph.repeats[index] * (gpu.stages[index].end - gpu.stages[index].start);
    }
    return total;
  }
  Seconds computing(const GpuTrace& gpu) const {
    return time_in(gpu, [](const Stage& stage) { return !stage.is_collective(); });
  }
  /// The kernels of a stage of the compute stream on a GPU. Their times fill the stage.
  std::vector<Operator> operators(const StageCosts& costs, const GpuTrace& gpu, int stage) const;
};

/// One step of a whole instance.
struct PipelineTrace {
  std::vector<StepTrace> stages;  // one, without a pipeline
  Passage passage;                // from 0

  Seconds time() const { return passage.end(); }
  const StepTrace& slowest() const {
    return *std::ranges::max_element(stages, {}, &StepTrace::step);
  }
};

}  // namespace epsim
