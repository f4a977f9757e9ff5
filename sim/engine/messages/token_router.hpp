#pragma once

#include <array>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "experts/gate.hpp"
#include "step/stage_costs.hpp"

namespace epsim {

/// The most tokens that each of an instance's `gpus` draws in one exchange.
inline int most_drawn_tokens(int gpus) {
  constexpr int in_instance = 1024;  // some dozens for each expert, whose sum is then nearly normal
  return (in_instance + gpus - 1) / gpus;
}

/// Where one microbatch's tokens go in one layer.
struct RoutedTokens {
  /// Targets are the groups of GPUs with different experts, and then in normal mode the nodes.
  int targets = 0;
  bool normal_mode = false;
  std::vector<double> copies;       // [token's GPU * targets + target]
  std::vector<ExpertWork> experts;  // by such group
};

/// Sends tokens through the gate and the experts' placement. Under the uniform load nothing is
/// drawn, and every target gets exactly its share.
class TokenRouter {
 public:
  TokenRouter(std::shared_ptr<const ExpertRouting> routing, const Layout& layout, double tile_rows);

  const ExpertRouting& routing() const { return *routing_; }

  /// `tokens` is by GPU; they are whole numbers unless the load is uniform.
  RoutedTokens route(int layer, TokenMovement movement, std::span<const double> tokens,
                     Random& random);

 private:
  struct LayerGate {
    TokenSampler sampler;
    std::array<std::vector<double>, 2> per_token;  // for each target, by `normal_mode`
  };

  void draw(int layer, std::span<const double> tokens, Random& random, RoutedTokens& routed);
  void share_out(int layer, std::span<const double> tokens, RoutedTokens& routed) const;

  std::shared_ptr<const ExpertRouting> routing_;
  int gpus_per_domain_;
  std::map<int, LayerGate> gates_;  // by layer
  double tile_rows_;
};

}  // namespace epsim
