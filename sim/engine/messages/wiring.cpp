#include "engine/messages/wiring.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/simgrid/simgrid.hpp"

namespace epsim {

InstancePorts::InstancePorts(const Platform& platform, InstanceGpus of_instance) {
  for (int gpu = 0; gpu < of_instance.count; ++gpu) gpus.emplace_back(platform, of_instance[gpu]);
}

Wiring::Wiring(const InstancePorts& ports, const InstanceFabric& fabric, int first_gpu)
    : ports_(ports.gpus.begin() + first_gpu, ports.gpus.begin() + first_gpu + fabric.gpus),
      links_(fabric.links.size()),
      names_(links_.size()) {
  const int together = fabric.gpus_per_domain;
  const auto are_connected = [&](std::span<const std::uint16_t> hops) {
    return std::ranges::all_of(hops, [&](int hop) { return links_[hop] != nullptr; });
  };
  for (int gpu = 0; gpu < fabric.gpus; ++gpu) {
    const Way& own_nic = way_by_nics(ports_[gpu], ports_[gpu]);
    const auto loop = fabric.rdma(gpu, gpu).links();
    connect(loop.front(), own_nic.links.front(),
            fmt::format("NIC of GPU {}, out", first_gpu + gpu));
    connect(loop.back(), own_nic.links.back(), fmt::format("NIC of GPU {}, in", first_gpu + gpu));
  }
  for (int from = 0; from < fabric.gpus; ++from) {
    const char* const port = port_name_of(ports_[from].gpu);
    for (int to = from - from % together; to < from - from % together + together; ++to) {
      const auto hops = fabric.nvlink(from, to).links();
      if (are_connected(hops)) continue;
      const Way& way = way_by_nvlink(ports_[from], ports_[to]);
      connect(hops.front(), way.links.front(),
              fmt::format("{} of GPU {}, out", port, first_gpu + from));
      connect(hops.back(), way.links.back(), fmt::format("{} of GPU {}, in", port, first_gpu + to));
      for (std::size_t hop = 1; hop + 1 < hops.size(); ++hop) {
        connect(hops[hop], way.links[hop],
                fmt::format("{}, hop {} from GPU {} to {}", port, hop, first_gpu + from,
                            first_gpu + to));
      }
    }
  }
  for (int from = 0; from < fabric.gpus; ++from) {
    for (int to = 0; to < fabric.gpus; ++to) {
      const auto hops = fabric.rdma(from, to).links();
      if (are_connected(hops)) continue;
      const Way& crossing = way_by_nics(ports_[from], ports_[to]);
      for (std::size_t hop = 0; hop < hops.size(); ++hop) {
        connect(hops[hop], crossing.links[hop],
                fmt::format("spine, {} from GPU {} to {}", 2 * hop < hops.size() ? "up" : "down",
                            first_gpu + from, first_gpu + to));
      }
    }
  }
}

void Wiring::connect(int number, PlatformLink link, std::string name) {
  if (links_[number] != nullptr) return;
  links_[number] = link;
  names_[number] = std::move(name);
}

void Wiring::restore(const InstanceFabric& fabric) const {
  for (std::size_t number = 0; number < links_.size(); ++number)
    links_[number]->set_bandwidth(fabric.links[number].bandwidth.value);
}

}  // namespace epsim
