#pragma once

#include <vector>

#include "policy/balancer.hpp"

namespace epsim {

/// A balancer that stands in front of the servers, as a gateway does. Of their loads it sees only
/// which are open, and it leaves the choice of a rank to each instance.
class FrontBalancer : public Balancer {
 public:
  explicit FrontBalancer(const char* rank_balancer = "least_loaded")
      : rank_balancer_(rank_balancer) {}

  void declare_settings(Settings& settings) override;
  void observe(std::span<const Work> loads) final;
  void update(std::size_t target, Work load) final;
  void seed(Random random) final { random_ = random; }
  std::optional<PolicyChoice> rank_balancer() const final { return PolicyChoice{rank_balancer_}; }

 protected:
  /// Called when a target opens or closes, and before that for each new one.
  virtual void openness_changed(std::size_t /*target*/) {}

  std::size_t targets() const { return places_.size(); }
  bool is_open(std::size_t target) const { return places_[target] >= 0; }
  /// In no order.
  std::span<const std::uint32_t> open_targets() const { return open_; }
  Random& random() { return random_; }

 private:
  std::string rank_balancer_;
  std::vector<std::uint32_t> open_;
  std::vector<int> places_;  // in `open_`, or -1
  Random random_{0, "balancer"};
};

}  // namespace epsim
