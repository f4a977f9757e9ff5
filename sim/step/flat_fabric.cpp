#include "step/flat_fabric.hpp"

#include <map>
#include <utility>

#include "model/layout.hpp"

namespace epsim {

InstanceFabric flat_fabric(const Gpu& gpu, int gpus) {
  constexpr Seconds across_leaves = 3.7 * microsecond;  // published for DeepSeek's fabric
  const int together = gpus_per_domain(gpus, gpu.nvlink_domain);
  InstanceFabric fabric{gpus, together, std::vector<double>(gpus, 1)};
  const int sharing = gpu.gpus_per_node / gpu.nics_per_node;
  fabric.links.assign(2 * gpus, {FabricLink::Kind::nvlink, gpu.port_bandwidth()});
  fabric.links.resize(2 * gpus + 2 * ((gpus + sharing - 1) / sharing),
                      {FabricLink::Kind::nic, gpu.nic_bandwidth});
  const auto route = [](int out, int in, Seconds latency) {
    return Route{
        {static_cast<std::uint16_t>(2 * out), static_cast<std::uint16_t>(2 * in + 1)}, 2, latency};
  };
  std::map<std::pair<int, int>, std::uint16_t> inner;  // by domain and number
  const auto within_domain = [&](int from, int to) {
    Route way = route(from, to, microsecond);
    for (const InnerLink& link : gpu.inner_links(from % together, to % together)) {
      const auto [entry, is_new] =
          inner.try_emplace({from / together, link.number}, fabric.links.size());
      if (is_new) fabric.links.push_back({FabricLink::Kind::nvlink, link.bandwidth});
      way.hops[way.length] = std::exchange(way.hops[way.length - 1], entry->second);
      ++way.length;
    }
    return way;
  };
  for (int from = 0; from < gpus; ++from) {
    for (int to = 0; to < gpus; ++to) {
      fabric.rdma_routes.push_back(
          route(gpus + from / sharing, gpus + to / sharing, across_leaves));
      if (from / together != to / together) continue;
      fabric.nvlink_routes.push_back(from == to ? Route{} : within_domain(from, to));
    }
  }
  return fabric;
}

}  // namespace epsim
