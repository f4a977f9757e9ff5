#pragma once

#include "scenario/scenario.hpp"

// A scenario's pools: how they are written, and which models they serve.

namespace epsim {

/// The pool under the key `prefill`, `decode` or `colocated`, as one of the list; or `none`.
Value<std::vector<PoolSettings>> pool_value(Role role);
/// Those under `pools`.
Value<std::vector<PoolSettings>> named_pools_value();

/// For a scenario that has just been read. Leaves its named pools, a colocated one, or a prefill
/// and a decode pool, and refuses any that could never have a request from start to end.
void settle_pools(Scenario& scenario);

const Path& model_file(const Scenario& scenario, const PoolSettings& pool);
/// The name by which requests ask for the pool's model.
std::string model_name(const Scenario& scenario, const PoolSettings& pool);
/// Each once, in the order of the pools.
std::vector<std::string> model_names(const Scenario& scenario);
PoolSet pools_of_model(const Scenario& scenario, const std::string& name);
/// The name of a model's file or folder, without what only says that it is one.
std::string name_in_path(Path file);

/// The pools to which a prefill pool hands its requests.
PoolSet decode_pools_of(const Scenario& scenario, const PoolSettings& pool);

/// For a key from the command line. Any name is valid under `pools`, so a mistyped one would add a
/// pool.
void check_pool_exists(const Node& source, const std::string& key, const Location& where);

}  // namespace epsim
