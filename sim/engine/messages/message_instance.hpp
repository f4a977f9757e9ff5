#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/backend.hpp"
#include "engine/messages/collective_run.hpp"
#include "engine/messages/token_router.hpp"
#include "engine/messages/wiring.hpp"
#include "engine/simgrid/actors.hpp"
#include "step/step_trace.hpp"

namespace epsim {

/// How closely a step is simulated.
struct MessageDetail {
  FlowMode flows = FlowMode::bundled;
  std::optional<int> layers;  // only this many main layers, at least 2, which stand for the rest
};

/// An instance's state at the start of a step.
struct StepInput {
  std::vector<RankBatch> ranks;
  Execution execution;
  std::shared_ptr<const InstanceFabric> fabric;
  std::shared_ptr<const ExpertRouting> routing;
};

/// An instance, or one stage of a pipeline, on the `messages` engine: an actor for each GPU walks
/// the stage graph.
class MessageInstance {
 public:
  /// Needs `prepare_flows`, and must outlive the run of the actors.
  MessageInstance(InstanceDesign design, Wiring wiring, MessageDetail detail, Random random);
  ~MessageInstance();

  const Wiring& wiring() const { return wiring_; }

  /// Blocks the calling actor until the step's last collective is over, and so its end is known.
  /// A GPU of a `live` instance takes on a change of speed after its next collective. If that
  /// instance is emptied the call may never return, and no further step may follow on this object.
  StepTrace step(StepInput input, const EngineClient* live);

 private:
  class Step;

  InstanceDesign design_;
  Wiring wiring_;
  MessageDetail detail_;
  Random random_;
  std::optional<TokenRouter> router_;
  std::array<std::vector<Alarm>, 2> alarms_;  // by stream and GPU
  Alarm done_;
  std::unique_ptr<Step> step_;  // here, as its flows go on when the end of a run cuts it short
};

}  // namespace epsim
