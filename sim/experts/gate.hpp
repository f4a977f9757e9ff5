#pragma once

#include <span>
#include <vector>

#include "core/random.hpp"
#include "experts/routing.hpp"

namespace epsim {

/// Group-limited top-k routing in one layer, as a random process that gives every slot its share:
/// a token picks its groups, and then its experts within them.
class Gate {
 public:
  Gate(const ExpertRouting& routing, int layer);

  /// For each run of `slots` slots (a GPU's or a node's), the chance that a token picks any of
  /// them.
  std::vector<double> reach(int slots) const;

 private:
  friend class TokenSampler;

  Experts experts_;
  int chosen_groups_;
  LayerRouting layer_;
  std::vector<double> group_shares_;
  std::vector<double> group_picks_;  // experts picked from a group, given that it is chosen
  // A set of groups is chosen with a chance proportional to the product of their weights.
  std::vector<double> group_weights_;
};

/// Draws tokens from a Gate.
class TokenSampler {
 public:
  TokenSampler(const ExpertRouting& routing, int layer);

  /// Fills `slots`, of `experts.per_token` entries, with one token's slots; a slot's GPU is its
  /// number over `slots_per_gpu`. They hold different experts, unless one expert has so much of its
  /// group's load that no top-k could give it.
  void sample(Random& random, std::span<int> slots) const;

 private:
  struct Interval {
    float end = 0;  // the group's slots lie end to end on [0, 1), an expert's together
    int slot = 0;
  };

  Gate gate_;
  std::vector<double> chances_;                // [group * (chosen + 1) + groups still to choose]
  std::vector<std::vector<Interval>> orders_;  // [order * groups + group]
};

}  // namespace epsim
