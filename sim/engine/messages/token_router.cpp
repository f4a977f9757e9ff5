#include "engine/messages/token_router.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "step/link_loads.hpp"

namespace epsim {

TokenRouter::TokenRouter(std::shared_ptr<const ExpertRouting> routing, const Layout& layout,
                         double tile_rows)
    : routing_(std::move(routing)),
      gpus_per_domain_(layout.stage_gpus() / layout.stage_domains()),
      tile_rows_(tile_rows) {}

RoutedTokens TokenRouter::route(int layer, TokenMovement movement, std::span<const double> tokens,
                                Random& random) {
  const int gpus = routing_->gpus;
  const bool normal_mode = movement == TokenMovement::normal;
  RoutedTokens routed{gpus + (normal_mode ? gpus / gpus_per_domain_ : 0), normal_mode};
  routed.copies.resize(tokens.size() * routed.targets);
  if (routing_->noisy) {
    draw(layer, tokens, random, routed);
  } else {
    share_out(layer, tokens, routed);
  }
  return routed;
}

// Of its n tokens a GPU draws only d. A count over n has n/d times the variance of one over d, so
// the drawn count's distance from its mean is stretched by sqrt(n/d) and added to the mean for n.
// Means, variances and covariances are then those of drawing all. It comes to the same to let each
// drawn token stand for sqrt(n/d), and to share out the rest evenly, which is how it is done.
void TokenRouter::draw(int layer, std::span<const double> tokens, Random& random,
                       RoutedTokens& routed) {
  if (!gates_.contains(layer)) gates_.emplace(layer, LayerGate{{*routing_, layer}});
  LayerGate& gate = gates_.at(layer);
  std::vector<double>& per_token = gate.per_token[routed.normal_mode ? 1 : 0];
  if (per_token.empty())
    per_token = copies_per_token(*routing_, layer, routed.normal_mode, gpus_per_domain_);
  const int gpus = routing_->gpus;
  const int slots_per_gpu = routing_->slots_per_gpu;
  const int most = most_drawn_tokens(static_cast<int>(tokens.size()));
  std::vector<double> slot_copies(static_cast<std::size_t>(gpus) * slots_per_gpu);
  std::vector<int> picks(routing_->experts.per_token);
  std::vector<int> last_token(routed.targets, -1);  // that has a copy for the target
  double all_shared_out = 0;
  int token = 0;
  for (int gpu = 0; gpu < std::ssize(tokens); ++gpu) {
    const int drawn = static_cast<int>(std::min<double>(tokens[gpu], most));
    if (drawn == 0) continue;
    const double weight = std::sqrt(tokens[gpu] / drawn);
    const double shared_out = tokens[gpu] - weight * drawn;
    all_shared_out += shared_out;
    double* const copies = &routed.copies[static_cast<std::size_t>(gpu) * routed.targets];
    for (int target = 0; target < routed.targets; ++target)
      copies[target] = shared_out * per_token[target];
    const auto copy_once = [&](int target) {
      copies[target] += weight * (std::exchange(last_token[target], token) != token);
    };
    for (const int end = token + drawn; token < end; ++token) {
      gate.sampler.sample(random, picks);
      for (const int slot : picks) {
        slot_copies[slot] += weight;
        const int expert_gpu = slot / slots_per_gpu;
        if (routed.normal_mode) {
          copy_once(expert_gpu);
          copy_once(gpus + expert_gpu / gpus_per_domain_);
        } else {
          copies[expert_gpu] += weight;
        }
      }
    }
  }
  const double undrawn_copies = all_shared_out * routing_->experts.per_token;
  double carry = 0;  // an expert's rows are whole, and none is lost to rounding
  for (std::size_t slot = 0; slot < slot_copies.size(); ++slot) {
    carry += slot_copies[slot] + undrawn_copies * routing_->layers[layer].slot_shares[slot];
    slot_copies[slot] = std::floor(carry + 0.5);
    carry -= slot_copies[slot];
  }
  for (int gpu = 0; gpu < gpus; ++gpu) {
    routed.experts.push_back(expert_work(
        std::span(slot_copies).subspan(gpu * slots_per_gpu, slots_per_gpu), tile_rows_));
  }
}

void TokenRouter::share_out(int layer, std::span<const double> tokens, RoutedTokens& routed) const {
  const std::vector<double> each =
      copies_per_token(*routing_, layer, routed.normal_mode, gpus_per_domain_);
  auto copies = routed.copies.begin();
  for (const double own : tokens) {
    for (const double share : each) *copies++ = own * share;
  }
  const double rows = std::accumulate(tokens.begin(), tokens.end(), 0.0) *
                      routing_->experts.per_token / routing_->gpus;
  const double active = std::min<double>(std::ceil(rows), routing_->slots_per_gpu);
  routed.experts.assign(
      routing_->gpus,
      expert_work(std::vector<double>(static_cast<std::size_t>(active), rows / active),
                  tile_rows_));
}

}  // namespace epsim
