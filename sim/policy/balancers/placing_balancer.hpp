#pragma once

#include "policy/balancer.hpp"
#include "policy/balancers/minimum_finder.hpp"

namespace epsim {

/// For balancers under which a conversation stays where it began. Placing one there is a promise of
/// work that no load shows yet. So they count recent placements, and of two targets with equal
/// loads the one with fewer comes first. Otherwise an idle pool would put them all on its first
/// target.
class PlacingBalancer : public Balancer {
 public:
  void observe(std::span<const Work> loads) override {
    placed_.resize(loads.size());
    loads_.assign(loads.size(), [&](std::size_t target) { return weighed(target, loads[target]); });
  }
  void update(std::size_t target, Work load) override { loads_.set(target, weighed(target, load)); }

 protected:
  const MinimumFinder& loads() const { return loads_; }
  float placed(std::size_t target) const { return placed_[target]; }

  /// Returns whether the counts were halved, as they are from time to time.
  bool give(std::size_t target, float work, bool is_placement) {
    loads_.set(target, loads_[target] + std::max(work, 0.0F) + (is_placement ? tie_weight : 0));
    if (!is_placement) return false;
    ++placed_[target];
    if (++since_halving_ < recent_placements * placed_.size()) return false;
    since_halving_ = 0;
    for (float& count : placed_) count /= 2;
    return true;
  }

 private:
  static constexpr std::size_t recent_placements = 32;  // for each target; assumed
  static constexpr float tie_weight = 1e-6F;            // far under the work of one token

  float weighed(std::size_t target, Work load) const {
    return load.size + load.attention + tie_weight * placed_[target];
  }

  MinimumFinder loads_;
  std::vector<float> placed_;
  std::size_t since_halving_ = 0;
};

}  // namespace epsim
