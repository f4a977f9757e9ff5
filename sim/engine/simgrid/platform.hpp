#pragma once

#include <array>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "hardware/fabric.hpp"
#include "hardware/platform_file.hpp"

namespace simgrid::s4u {
class Link;
}

namespace epsim {

/// A platform file loaded into SimGrid, from which all bandwidths, latencies and routes are read.
/// A process can load one. GPUs and NICs go by their numbers in the file's host names.
class Platform {
 public:
  explicit Platform(PlatformFile file);
  Platform(const Platform&) = delete;
  Platform& operator=(const Platform&) = delete;

  const PlatformFile& file() const { return file_; }
  const Gpu& type_of(int node) const { return *nodes_[node].type; }
  GpuRange gpus_of(int node) const { return {nodes_[node].first_gpu, type_of(node).gpus_per_node}; }
  int node_of(int gpu) const { return node_of_gpu_[gpu]; }
  /// The first GPU of its NVLink domain.
  int domain_of(int gpu) const { return domain_of_gpu_[gpu]; }
  bool share_nvlink(int gpu, int other) const {
    // The first test spares most KV transfers the table.
    return std::abs(gpu - other) < widest_domain_ && domain_of_gpu_[gpu] == domain_of_gpu_[other];
  }
  int nic_of(int gpu) const { return nic_of_gpu_[gpu]; }
  int gpus() const { return static_cast<int>(nic_of_gpu_.size()); }
  /// The first GPU that uses the same NIC.
  int nic_owner(int gpu) const { return shares_nics_ ? nic_owner_[gpu] : gpu; }

  /// Of GPUs that are spread evenly over their NVLink domains.
  InstanceFabric fabric(InstanceGpus of_instance) const;

  Bandwidth nic_bandwidth_of(int gpu) const {
    return nics_differ_ ? nic_bandwidth_[nic_of(gpu)] : tree_bandwidth_;
  }
  /// Of a route across the top of the tree, its two NICs' own bandwidth aside.
  Bandwidth crossing_bandwidth() const { return crossing_bandwidth_; }
  Seconds crossing_latency() const { return crossing_latency_; }

  double gpu_speed(int gpu) const { return gpu_speed_[gpu]; }
  double nic_speed_of(int gpu) const {
    return nic_bandwidth_of(gpu) / type_of(node_of(gpu)).nic_bandwidth;
  }
  /// 1 restores the part. Called from an actor, `set_nic_speed` lets other actors run.
  void set_gpu_speed(int gpu, double speed) { gpu_speed_[gpu] = speed; }
  void set_nic_speed(int nic, double speed);

 private:
  struct Machine {
    const Gpu* type;
    int first_gpu;
  };

  void add_nodes(const NodeGroup& group);
  void shape_spine();
  InstanceFabric read_fabric(InstanceGpus of_instance) const;

  PlatformFile file_;
  std::vector<Machine> nodes_;
  std::vector<int> node_of_gpu_;
  std::vector<int> domain_of_gpu_;
  int widest_domain_ = 0;
  std::vector<int> nic_of_gpu_;
  std::vector<int> nic_owner_;
  // Where these are false, a KV transfer is spared tables that a large fleet pushes out of cache.
  bool shares_nics_ = false;
  bool nics_differ_ = false;
  std::vector<double> gpu_speed_;
  std::vector<Bandwidth> nic_bandwidth_;
  Bandwidth tree_bandwidth_;
  Bandwidth crossing_bandwidth_ = Bandwidth::infinite();
  Seconds crossing_latency_;
  // Of healthy instances, by all that tells their places on a generated platform apart.
  mutable std::map<std::array<int, 6>, InstanceFabric> known_fabrics_;
};

// These two are of the platform that the process has loaded.
/// From one GPU's port to another's; none from a GPU to itself.
std::vector<simgrid::s4u::Link*> links_within_domain(int from, int to);
const char* port_name_of(int gpu);

std::string gpu_host_name(int gpu);
std::string nic_host_name(int nic);
/// Spare hosts that every loaded platform gets, with an ordered pair of them for each link and NIC.
std::string link_end_name(int end);

}  // namespace epsim
