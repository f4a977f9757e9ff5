#pragma once

namespace epsim {

struct RankLoad {
  double rows = 0;
  double active = 0;  // experts that get any
};

/// The mean load of the busiest of `ep` ranks under the power law of AIConfigurator's benchmark.
RankLoad skewed_load(int tokens, int experts, int top_k, int ep);

}  // namespace epsim
