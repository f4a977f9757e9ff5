#include "hardware/fabric.hpp"

#include <algorithm>

namespace epsim {

// The links are numbered again as they are met, so that parts which are alike come out equal.
InstanceFabric InstanceFabric::part(GpuRange range) const {
  if (range.count == gpus) return *this;
  InstanceFabric own{range.count,
                     std::min(range.count, gpus_per_domain),
                     {gpu_speed.begin() + range.first, gpu_speed.begin() + range.end()}};
  std::vector<int> numbers(links.size(), -1);
  const auto renumbered = [&](Route way) {
    for (std::uint16_t& hop : std::span(way.hops).first(way.length)) {
      if (numbers[hop] < 0) {
        numbers[hop] = static_cast<int>(own.links.size());
        own.links.push_back(links[hop]);
      }
      hop = static_cast<std::uint16_t>(numbers[hop]);
    }
    return way;
  };
  for (int from = range.first; from < range.end(); ++from) {
    for (int to = range.first; to < range.end(); ++to) {
      own.rdma_routes.push_back(renumbered(rdma(from, to)));
      if (from / own.gpus_per_domain == to / own.gpus_per_domain)
        own.nvlink_routes.push_back(renumbered(nvlink(from, to)));
    }
  }
  return own;
}

}  // namespace epsim
