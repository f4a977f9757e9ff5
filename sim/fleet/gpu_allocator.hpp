#pragma once

#include <span>

#include "fleet/service_settings.hpp"
#include "hardware/fabric.hpp"
#include "hardware/platform_file.hpp"

namespace epsim {

/// Which GPUs each instance has. A pool's *places* are all those where one of its instances could
/// stand. It takes the first that are free and releases its newest instance first. An instance
/// never straddles an NVLink domain that could hold it: what is left of a rack is passed over, and
/// not billed.
///
/// Where every pool can be at its largest at once, each keeps to places of its own. Otherwise they
/// share the GPUs, up to `fleet.inventory`, `max_nodes` and `max_power`. Instances are never moved,
/// so a node of which small ones hold a part is closed to one that needs it whole.
///
/// A list of counts here has the instances of each pool.
class GpuAllocator {
 public:
  /// No pool has any instance yet. A pool goes by its place in `pools`.
  GpuAllocator(const std::vector<NodeGroup>& groups, const std::vector<PoolDesign>& pools,
               const FleetSettings& fleet);

  /// Brings every pool as near to its count as there is room for; true if all have reached it.
  /// Those that shrink go first, and then those with the largest instances.
  bool resize(std::span<const int> counts) { return resize(held_, counts); }
  int instances(PoolId pool) const { return static_cast<int>(held_.places[pool].size()); }
  /// For a slot that is not in use, the pool's place of that number.
  InstanceGpus gpus_of(PoolId pool, int slot) const;
  /// The most instances that `pool` could have if the others had their `claims`. It may be fewer
  /// than it has, but is never under `least` for their sake.
  int room(PoolId pool, std::vector<int> claims, int least = 0) const;

  /// The slot, and the platform's number for the GPU, that `fault` names by its place in `pool`.
  int slot_of(PoolId pool, const Fault& fault) const {
    return place_of(pool, fault) / pools_[pool].size;
  }
  int gpu_of(PoolId pool, const Fault& fault) const {
    return gpus_of(pool, slot_of(pool, fault))[place_of(pool, fault) % pools_[pool].size];
  }

  /// These GPUs were lost, and will have been replaced at `time`.
  void note_outage(GpuRange gpus, Seconds time, Seconds now);
  /// When the last of `gpus` that was lost is replaced, whichever pool had it then.
  Seconds whole_at(InstanceGpus gpus) const;

  /// Of the platform, up to `fleet.max_nodes`.
  int shared_nodes() const { return shared_nodes_; }

 private:
  struct Places {
    std::vector<InstanceGpus> in_order;
    std::size_t type = 0;
    int size = 0;  // of an instance, in GPUs
    int most = 0;
  };
  struct Type {
    std::string name;
    int gpus_per_node = 1;
    int inventory = 0;
    Watts power;
  };
  struct Holdings {
    std::vector<bool> is_taken;                     // by GPU
    std::vector<std::vector<InstanceGpus>> places;  // by pool and slot
    std::vector<int> gpus;                          // by type
  };

  int place_of(PoolId pool, const Fault& fault) const {
    return fault.node * types_[pools_[pool].type].gpus_per_node + fault.gpu;
  }
  bool resize(Holdings& held, std::span<const int> counts) const;
  void grow(Holdings& held, PoolId pool, int count) const;
  void mark(Holdings& held, PoolId pool, InstanceGpus gpus, bool is_taken) const;
  /// The GPUs of a type that the inventory, `max_nodes` and `max_power` still allow.
  int allowance(const Holdings& held, std::size_t type) const;

  std::vector<Places> pools_;
  std::vector<PoolId> largest_first_;
  std::vector<Type> types_;
  std::vector<int> node_start_;  // by GPU, the first of its node
  int shared_nodes_ = 0;
  std::optional<Watts> max_power_;
  bool is_shared_ = false;
  Holdings held_;
  std::vector<std::pair<GpuRange, Seconds>> outages_;
};

/// How many GPUs `instances` of a pool span, counted from the pool's end of the platform. This
/// includes the leftovers of racks that are passed over.
std::int64_t gpus_spanned(const InstanceDesign& design, int instances);

/// A pool's schedule; a fixed count is a schedule of one entry, as is an autoscaler's first count.
Schedule schedule_of(const PoolSettings& pool, Seconds starts_at, Seconds warm_up = {});

}  // namespace epsim
