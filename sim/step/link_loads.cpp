#include "step/link_loads.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "core/wide_loops.hpp"
#include "experts/gate.hpp"

namespace epsim {
namespace {

EPSIM_WIDE_LOOPS void add_crossings(std::span<const std::pair<int, int>> crossings,
                                    const double* by_target, double* sums, std::size_t layers) {
  for (const auto& [target, senders] : crossings) {
    const double* const copies = by_target + target * layers;
    const double times = senders;
#pragma omp simd
    for (std::size_t layer = 0; layer < layers; ++layer) sums[layer] += copies[layer] * times;
  }
}

}  // namespace

std::vector<double> copies_per_token(const ExpertRouting& routing, int layer, bool normal_mode,
                                     int gpus_per_domain) {
  if (!normal_mode) {
    std::vector<double> copies = routing.gpu_shares(layer);
    for (double& each : copies) each *= routing.experts.per_token;
    return copies;
  }
  const Gate gate(routing, layer);
  std::vector<double> copies = gate.reach(routing.slots_per_gpu);
  const std::vector<double> nodes = gate.reach(routing.slots_per_gpu * gpus_per_domain);
  copies.insert(copies.end(), nodes.begin(), nodes.end());
  return copies;
}

LinkLoads::LinkLoads(const InstanceFabric& fabric, const Collective& collective)
    : collective_(collective) {
  for (const FabricLink& link : fabric.links) {
    time_per_copy_.push_back(collective.copy_size / collective.rate(link));
  }
  std::vector<Crossings> by_link(fabric.links.size());
  for (int target = 0; target < collective.targets(fabric); ++target) {
    for (int gpu = 0; gpu < fabric.gpus; ++gpu) {
      for_each_hop(fabric, collective, gpu, target, [&](const Hop& hop) {
        const Route& route = hop.route(fabric);
        route_latency_ = std::max(route_latency_, route.latency);
        for (const int link : route.links()) {
          Crossings& crossings = by_link[link];
          if (crossings.empty() || crossings.back().first != target)
            crossings.emplace_back(target, 0);
          ++crossings.back().second;
        }
      });
    }
  }
  std::map<Crossings, int> numbers;
  for (Crossings& crossings : by_link) {
    const auto [entry, is_new] = numbers.try_emplace(std::move(crossings), numbers.size());
    if (is_new) distinct_crossings_.push_back(entry->first);
    crossings_of_link_.push_back(entry->second);
  }
}

// The layers are the inner loop, so that their sums are independent and fill the CPU's vectors.
std::vector<std::vector<double>> LinkLoads::copies_by_layer(
    const std::vector<std::vector<double>>& layers) const {
  const std::size_t count = layers.size();
  if (count == 0) return {};
  std::vector<double> by_target(layers.front().size() * count);
  for (std::size_t layer = 0; layer < count; ++layer) {
    for (std::size_t target = 0; target < layers[layer].size(); ++target)
      by_target[target * count + layer] = layers[layer][target];
  }
  std::vector<double> sums(distinct_crossings_.size() * count);
  for (std::size_t index = 0; index < distinct_crossings_.size(); ++index)
    add_crossings(distinct_crossings_[index], by_target.data(), &sums[index * count], count);
  std::vector on_links(count, std::vector<double>(crossings_of_link_.size()));
  for (std::size_t layer = 0; layer < count; ++layer) {
    for (std::size_t link = 0; link < crossings_of_link_.size(); ++link)
      on_links[layer][link] = sums[crossings_of_link_[link] * count + layer];
  }
  return on_links;
}

CollectiveRates LinkLoads::rates(const InstanceFabric& fabric,
                                 const std::vector<double>& per_target, double slowdown) const {
  const std::vector<double> all = copies(per_target);
  std::vector<CollectiveRates> gpus(fabric.gpus);
  std::vector<double> own(all.size());
  const int targets = collective_.targets(fabric);
  for (int gpu = 0; gpu < fabric.gpus; ++gpu) {
    for (int target = 0; target < targets; ++target) {
      for_each_hop(fabric, collective_, gpu, target, [&](const Hop& hop) {
        for (const int link : hop.route(fabric).links()) own[link] += per_target[target];
      });
    }
    for (std::size_t link = 0; link < own.size(); ++link) {
      const Seconds time = std::exchange(own[link], 0) * time_per_copy_[link];
      if (time > gpus[gpu].own) gpus[gpu] = {.own = time, .all = all[link] * time_per_copy_[link]};
    }
  }
  const auto median = gpus.begin() + fabric.gpus / 2;
  std::nth_element(gpus.begin(), median, gpus.end(),
                   [](const auto& a, const auto& b) { return a.own < b.own; });
  CollectiveRates rates = *median;
  rates.latency = collective_.latency + route_latency_ * slowdown;
  rates.added_latency = collective_.added_latency;
  for (std::size_t link = 0; link < all.size(); ++link) {
    if (all[link] * time_per_copy_[link] <= rates.busiest) continue;
    rates.busiest = all[link] * time_per_copy_[link];
    rates.bottleneck = fabric.links[link].kind;
  }
  // Its links then carry one rank's tokens and no others.
  if (collective_.is_within_rank) rates.own = rates.all = rates.busiest;
  return rates;
}

}  // namespace epsim
