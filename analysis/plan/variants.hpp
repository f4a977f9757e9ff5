#pragma once

#include "analysis/plan/plan.hpp"

// The scenario in another mode or on other GPUs.

namespace epsim {

/// Pools of the other mode start from their defaults, and take over what is not about layout.
Scenario in_mode(Scenario scenario, Mode mode);

/// Sentences on what the scenario states of its pools and a plan of `modes` does not keep.
std::vector<std::string> left_behind(const Scenario& scenario, const std::vector<Mode>& modes);

/// Turns chunked prefill on, and says so in `notes`, if the scenario leaves batching to an engine
/// that would reject a prompt of `longest_prompt` tokens without it.
void accept_long_prompts(Scenario& scenario, double longest_prompt,
                         std::vector<std::string>& notes);

/// With a data sheet for each pool, except that a pool which names its GPU keeps it.
Scenario on_gpus(Scenario scenario, const Path& prefill, const Path& decode);

}  // namespace epsim
