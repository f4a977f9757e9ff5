#pragma once

#include "metrics/pool_role.hpp"
#include "step/instance_design.hpp"

namespace epsim {

/// Throws a SettingError, with the key "pp", "cp" or "dcp", if the engine does not start with it.
void check_splits(const Model& model, const Gpu& gpu, const EngineRules& rules, Role role,
                  const Layout& layout);

}  // namespace epsim
