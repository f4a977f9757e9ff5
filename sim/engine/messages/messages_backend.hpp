#pragma once

#include "engine/backend.hpp"
#include "engine/messages/message_pipeline.hpp"

namespace epsim {

/// The state that the instance's current step runs on.
StepInput step_input_of(const EngineClient& instance, const StepLoad& load);

/// An actor for each GPU in a step, and KV transfers as flows on the links that its collectives
/// use. `detail` is by pool.
std::unique_ptr<Backend> make_messages_backend(Platform& platform,
                                               std::vector<MessageDetail> detail,
                                               std::uint64_t seed);

}  // namespace epsim
