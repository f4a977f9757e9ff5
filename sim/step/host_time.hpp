#pragma once

#include "step/stage_costs.hpp"

namespace epsim {

/// What the CPU adds to a step: scheduling, and launching the kernels that no graph holds.
class HostTime {
 public:
  HostTime(const StageCosts& costs, const StageGraph& graph);

  /// The whole step of a rank, of which the GPUs alone would take `on_gpus`.
  Seconds step(Seconds on_gpus, const RankBatch& rank) const;

 private:
  bool overlaps_;
  bool only_decodes_;
  double exposed_;
  int queries_;  // of a decoding request
  Graphs graphs_;
  Seconds per_step_;
  Seconds per_request_;
  Seconds all_launches_;
  Seconds attention_launches_;
};

}  // namespace epsim
