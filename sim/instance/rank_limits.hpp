#pragma once

// The limits of an instance's scheduler: those that its pool states, and else its engine's own.
// Errors are SettingErrors, with keys that lack the pool's name.

#include "instance/instance_settings.hpp"
#include "step/instance_design.hpp"

namespace epsim {

RankLimits rank_limits(const Model& model, const Gpu& gpu, const Software& software,
                       const InstanceSettings& settings, const Layout& layout);

/// Lowers the batch limit to what a fixed pool of windows or states holds.
void fit_batch_to_memory(InstanceDesign& design, const InstanceSettings& settings);

/// The pool's setting that sizes that fixed pool.
const char* own_pool_key(const InstanceDesign& design, const InstanceSettings& settings);

/// Settles `max_model_len`, for an engine that starts only if its KV memory holds such a request.
void fit_context_to_memory(InstanceDesign& design, const InstanceSettings& settings);

/// Whether the pool's prompts are cut to fit its steps. Those of a prefill pool always are.
bool chunks_prompts(const InstanceSettings& settings, const Software& software);

/// The KEY=VALUE that turns chunked prefill on, and keeps the rest of the pool's batch policy.
std::string chunked_prefill_setting(const InstanceSettings& settings);

/// The pool's batch policy, with chunked prefill turned on.
PolicyChoice with_chunked_prefill(const InstanceSettings& settings, const Software& software);

}  // namespace epsim
