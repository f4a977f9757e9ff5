#pragma once

#include <map>
#include <string>

#include <array>
#include "scenario/scenario.hpp"

namespace epsim::launch {

/// A pool's settings as names and values that belong to no particular engine. Export goes from a
/// scenario to facts to flags, and import goes the other way. Most facts have the names and values
/// of a scenario's keys, relative to the pool. These do not:
///
///   role      prefill, decode or colocated
///   exchange  the all-to-all: none, deepep or nvlink
///   drafter   none, mtp or eagle
///   kernels   the first of software.first_moe_backends
///   pp_layers  with commas between
///   host_cache          the bytes of host memory for each GPU's prefixes
///   host_cache_ratio    the same, over the GPU's own KV memory
///   low_latency_tokens  those of a GPU that DeepEP's low-latency buffer holds
///
/// An engine adds facts of its own, such as `tp` and `dp`.
using Facts = std::map<std::string, std::string>;

/// The settings of batch policies that bear on a prefill pool too, beside its order.
inline constexpr std::array chunking_facts{"batching.long_prefill_threshold",
                                           "batching.dynamic_chunks"};

/// Empty if it is not known.
std::string fact(const Facts& facts, const std::string& name);
/// Throws a SettingError under the fact's name unless it is a whole number from `least` up.
int count_of(const Facts& facts, const std::string& name, int absent = 1, int least = 1);

/// 0 if it is not known.
double number_of(const Facts& facts, const std::string& name);

/// The GPUs of one pipeline stage.
int stage_gpus_of(const Facts& facts);
/// The attention ranks of an instance, which is its attention DP.
int ranks_of(const Facts& facts);

/// What holds for an engine with `profile` that is given no flags.
Facts default_facts(const Software& profile, const Model& model);

/// Whether `software` is of the same engine as `profile`, so that its options and limits mean the
/// same.
bool is_like(const Software& software, const Software& profile);

/// Adds the token budget and the batch limit, as the engine of `profile` counts them.
void add_limits(Facts& facts, const PoolDesign& design, const Software& profile);

/// The pool whose `mtp` the servers of `pool` need: a prefill pool makes its decode pool's
/// drafter's KV.
const PoolSettings& drafting_pool(const Scenario& scenario, const PoolSettings& pool);

/// A pool as it is simulated, with its limits counted as the engine of `profile` counts them.
Facts pool_facts(const Scenario& scenario, const PoolDesign& design, const Software& profile);

/// Sets `host_cache` from an engine's own fact `name`, a unit of which gives each GPU `bytes`. That
/// fact is dropped if it has no effect: where `applies` is false, or prefixes are not cached.
void read_host_cache(Facts& facts, const std::string& name, double bytes, bool applies = true);

/// Whether the fact can be honoured in a pool with `role`: the pool has a key for it, or behaves
/// that way anyway.
bool bears_on(Role role, const std::string& name, const Facts& facts, const EngineRules& rules);

/// Makes the facts consistent, by resetting those that the others leave without effect. For
/// example, there is no overlap without an all-to-all.
void settle(Facts& facts, const Model& model);

}  // namespace epsim::launch
