#pragma once

#include "fleet/service_settings.hpp"
#include "hardware/fabric.hpp"
#include "hardware/platform_file.hpp"

namespace epsim {

/// Which GPUs each instance gets. A decode pool fills the platform from its last GPU and any other
/// from its first, and each pool releases its newest instance first, so the free GPUs are always
/// between them. An instance never straddles an NVLink domain that could hold it: what is left of a
/// rack is passed over, and not billed.
class GpuAllocator {
 public:
  GpuAllocator(const PlatformFile& platform, const std::vector<PoolDesign>& pools,
               std::optional<int> max_nodes);

  /// For a slot within the pool's `room`.
  InstanceGpus gpus_of(Role pool, int slot) const { return slots_[pool].at(slot); }
  /// The slot, and the platform's number for the GPU, that `fault` names by its place in its pool.
  int slot_of(const Fault& fault) const { return place_of(fault) / size_[fault.pool]; }
  int gpu_of(const Fault& fault) const {
    return gpus_of(fault.pool, slot_of(fault))[place_of(fault) % size_[fault.pool]];
  }
  /// The most instances that `pool` can have while the other pools have `instances`.
  int room(Role pool, const PerRole<int>& instances = {}) const;
  /// The nodes that `instances` of a pool take; fractional if they share nodes.
  double nodes_for(Role pool, int instances) const {
    return static_cast<double>(instances) * size_[pool] / per_node_[pool];
  }
  int shared_nodes() const { return shared_nodes_; }
  bool has_racks() const { return has_racks_; }

 private:
  int place_of(const Fault& fault) const { return fault.node * per_node_[fault.pool] + fault.gpu; }

  int shared_nodes_;
  bool has_one_type_;
  bool has_racks_ = false;
  PerRole<std::vector<InstanceGpus>> slots_;  // all that the pool could have alone
  PerRole<int> size_;                         // GPUs of an instance
  PerRole<int> per_node_{{1, 1, 1}};
};

/// How many GPUs `instances` of a pool span, counted from the pool's end of the platform. This
/// includes the leftovers of racks that are passed over.
std::int64_t gpus_spanned(const InstanceDesign& design, int instances);

/// A pool's schedule; a fixed count is a schedule of one entry, as is an autoscaler's first count.
Schedule schedule_of(const PoolSettings& pool, Seconds starts_at, Seconds warm_up = {});

}  // namespace epsim
