#pragma once

#include "metrics/pool_role.hpp"
#include "step/instance_design.hpp"

namespace epsim {

/// Assumed: SGLang's own rule is cautious, and its operators often state this much.
inline constexpr double usual_static_fraction = 0.89;

/// The `--mem-fraction-static` that SGLang chooses by itself, for the other `limits`.
double static_fraction(const Model& model, const Gpu& gpu, const Graphs& graphs, Role role,
                       const Layout& layout, const RankLimits& limits);

}  // namespace epsim
