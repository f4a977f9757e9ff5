#include "experts/eplb.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

namespace epsim {
namespace {

/// The items, pack by pack, with as many in each: the heaviest goes first, into the lightest pack
/// that has room.
std::vector<int> pack_evenly(const std::vector<double>& weights, int packs) {
  const int per_pack = static_cast<int>(weights.size()) / packs;
  std::vector<int> order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  if (per_pack == 1) return order;
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return weights[a] > weights[b]; });

  using Pack = std::pair<double, int>;
  std::priority_queue<Pack, std::vector<Pack>, std::greater<>> with_room;
  for (int pack = 0; pack < packs; ++pack) with_room.emplace(0, pack);
  std::vector<int> filled(packs);
  std::vector<int> packed(weights.size());
  for (const int item : order) {
    const auto [weight, pack] = with_room.top();
    with_room.pop();
    packed[pack * per_pack + filled[pack]] = item;
    if (++filled[pack] < per_pack) with_room.emplace(weight + weights[item], pack);
  }
  return packed;
}

struct Replicas {
  std::vector<int> experts;
  std::vector<double> loads;
};

/// Gives each spare slot to the expert whose replicas carry the most.
Replicas replicate(const std::vector<int>& experts, std::span<const double> load, int slots) {
  using Candidate = std::pair<double, int>;  // the position is negated, so the first wins a tie
  std::priority_queue<Candidate> hottest;
  for (std::size_t i = 0; i < experts.size(); ++i)
    hottest.emplace(load[experts[i]], -static_cast<int>(i));
  Replicas replicas{.experts = experts};
  std::vector<int> counts(load.size(), 1);
  while (std::ssize(replicas.experts) < slots) {
    const int position = hottest.top().second;
    hottest.pop();
    const int expert = replicas.experts.emplace_back(experts[-position]);
    hottest.emplace(load[expert] / ++counts[expert], position);
  }
  for (const int expert : replicas.experts) replicas.loads.push_back(load[expert] / counts[expert]);
  return replicas;
}

}  // namespace

std::vector<int> place_experts(std::span<const double> load, EplbShape shape) {
  if (shape.groups % shape.nodes != 0) shape.groups = shape.nodes = 1;
  const int group_size = static_cast<int>(load.size()) / shape.groups;
  std::vector<double> group_loads(shape.groups);
  for (std::size_t expert = 0; expert < load.size(); ++expert)
    group_loads[expert / group_size] += load[expert];
  const std::vector<int> groups = pack_evenly(group_loads, shape.nodes);

  std::vector<int> placement;
  std::vector<int> on_node(load.size() / shape.nodes);
  for (int node = 0, next = 0; node < shape.nodes; ++node) {
    for (int& expert : on_node) {
      expert = groups[next / group_size] * group_size + next % group_size;
      ++next;
    }
    const Replicas replicas = replicate(on_node, load, shape.slots / shape.nodes);
    for (const int replica : pack_evenly(replicas.loads, shape.gpus / shape.nodes)) {
      placement.push_back(replicas.experts[replica]);
    }
  }
  return placement;
}

}  // namespace epsim
