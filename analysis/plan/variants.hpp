#pragma once

#include "analysis/plan/plan.hpp"

// The scenario in another mode, on other GPUs, or otherwise changed for a trial.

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

/// Wraps the place that `fault` names around in a pool of so many GPUs.
void keep_within(Fault& fault, int gpus, int gpus_per_node);

/// So that an answer can say what it would take.
Scenario without_limits(Scenario scenario);

/// With one cold prompt for all its traffic.
Scenario with_lone_prompt(Scenario scenario, std::uint32_t tokens);

enum class Tier { host, disk };

/// Whether a plan chooses the tier's capacity: it has a price, and the user has stated none.
bool is_searched(const Scenario& scenario, Tier tier);
/// The capacities to try, the largest first; none if it is not searched.
std::vector<Bytes> capacities_of(const Scenario& scenario, const Demand& demand, Tier tier);
Scenario with_capacity(Scenario scenario, Tier tier, Bytes capacity);

}  // namespace epsim
