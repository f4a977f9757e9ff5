#include "experts/routing.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "experts/eplb.hpp"
#include "model/sizes.hpp"

namespace epsim {
namespace {

std::span<const int> experts_on(const ExpertRouting& routing, const LayerRouting& layer, int gpu) {
  return std::span(layer.slot_experts)
      .subspan(1UL * gpu * routing.slots_per_gpu, routing.slots_per_gpu);
}

/// Counts the different experts in a list that are not in another. Neither list is sorted, and this
/// takes one pass over each.
class NewExperts {
 public:
  /// Every expert has a slot, so none is numbered beyond the slots.
  explicit NewExperts(const ExpertRouting& routing)
      : last_seen_(1UL * routing.gpus * routing.slots_per_gpu) {}

  int count(std::span<const int> experts, std::span<const int> known = {}) {
    ++call_;
    for (const int expert : known) last_seen_[expert] = call_;
    int found = 0;
    for (const int expert : experts)
      found += std::exchange(last_seen_[expert], call_) != call_ ? 1 : 0;
    return found;
  }

 private:
  std::vector<int> last_seen_;
  int call_ = 0;
};

}  // namespace

std::vector<int> experts_in_order(int experts, int slots) {
  std::vector<int> placement(slots);
  for (int slot = 0; slot < slots; ++slot) placement[slot] = slot % experts;
  return placement;
}

LayerRouting route_layer(const std::vector<int>& placement, const std::vector<double>& load) {
  const double total = std::accumulate(load.begin(), load.end(), 0.0);
  std::vector<int> replicas(load.size());
  for (const int expert : placement) ++replicas[expert];
  LayerRouting layer{.slot_experts = placement};
  for (const int expert : placement)
    layer.slot_shares.push_back(load[expert] / total / replicas[expert]);
  return layer;
}

std::vector<double> ExpertRouting::gpu_shares(int layer) const {
  std::vector<double> shares(gpus);
  for (int slot = 0; slot < gpus * slots_per_gpu; ++slot) {
    shares[slot / slots_per_gpu] += layers[layer].slot_shares[slot];
  }
  return shares;
}

double ExpertRouting::imbalance() const {
  if (!noisy || layers.empty()) return 1;
  double total = 0;
  for (int layer = 0; layer < std::ssize(layers); ++layer) {
    const std::vector<double> shares = gpu_shares(layer);
    total += *std::max_element(shares.begin(), shares.end()) * gpus;
  }
  return total / static_cast<double>(layers.size());
}

double ExpertRouting::colocated_replicas() const {
  if (layers.empty()) return 0;
  NewExperts different(*this);
  double total = 0;
  for (const LayerRouting& layer : layers) {
    for (int gpu = 0; gpu < gpus; ++gpu) {
      total += slots_per_gpu - different.count(experts_on(*this, layer, gpu));
    }
  }
  return total / static_cast<double>(layers.size());
}

ExpertRouting route_experts(const Model& model, const Layout& layout,
                            const ExpertSettings& settings, std::uint64_t seed) {
  if (model.is_dense()) return {};
  const LoadMatrix popularity = expert_popularity(model, settings, seed, {});
  return route_experts(model, layout, settings, popularity, popularity);
}

ExpertRouting route_experts(const Model& model, const Layout& layout,
                            const ExpertSettings& settings, const LoadMatrix& fitted,
                            const LoadMatrix& current) {
  EplbShape shape{.slots = layout.ep * layout.slots_per_gpu, .gpus = layout.ep};
  if (layout.eplb_policy == EplbPolicy::hierarchical) {
    shape.groups = model.experts.groups;
    shape.nodes = layout.stage_domains();
  }
  ExpertRouting routing{.experts = model.experts,
                        .gpus = layout.ep,
                        .slots_per_gpu = layout.slots_per_gpu,
                        .noisy = settings.load != ExpertSettings::Load::uniform};
  for (std::size_t index = 0; index < fitted.size(); ++index) {
    const std::vector<int> placement = settings.eplb && layout.ep > 1
                                           ? place_experts(fitted[index], shape)
                                           : experts_in_order(model.experts.routed, shape.slots);
    LayerRouting& layer = routing.layers.emplace_back(route_layer(placement, current[index]));
    if (!routing.noisy) layer.slot_shares.assign(shape.slots, 1.0 / shape.slots);
  }
  return routing;
}

Bytes moved_weights(const Model& model, const ExpertRouting& before, const ExpertRouting& after) {
  NewExperts missing(after);
  int most = 0;
  for (int gpu = 0; gpu < after.gpus; ++gpu) {
    int received = 0;
    for (std::size_t layer = 0; layer < after.layers.size(); ++layer) {
      received += missing.count(experts_on(after, after.layers[layer], gpu),
                                experts_on(before, before.layers[layer], gpu));
    }
    most = std::max(most, received);
  }
  return static_cast<double>(most) * expert_weights(model);
}

}  // namespace epsim
