#include "fleet/gpu_allocator.hpp"
#include "workload/opening.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace epsim {

namespace {

/// Every place for an instance among `group`, in the order in which its pool takes them.
std::vector<InstanceGpus> slots_among(GpuRange group, const PoolDesign& pool) {
  const int size = pool.layout.gpus;
  const int together = pool.layout.gpus_per_domain();
  const int domain = pool.gpu.nvlink_domain;
  const bool from_end = !prefills(pool.role);
  std::vector<GpuRange> domains;
  for (int first = group.first; first + together <= group.end(); first += domain)
    domains.push_back({first, std::min(domain, group.end() - first)});
  if (from_end) std::reverse(domains.begin(), domains.end());

  std::vector<InstanceGpus> slots;
  const int each = pool.layout.domains;
  for (int index = 0; index + each <= std::ssize(domains); index += each) {
    const GpuRange lowest = domains[from_end ? index + each - 1 : index];
    if (each > 1) {
      slots.push_back({lowest.first, size, together, domain});
      continue;
    }
    for (int used = 0; used + size <= lowest.count; used += size)
      slots.push_back({from_end ? lowest.end() - used - size : lowest.first + used, size});
  }
  return slots;
}

}  // namespace

GpuAllocator::GpuAllocator(const PlatformFile& platform, const std::vector<PoolDesign>& pools,
                           std::optional<int> max_nodes)
    : shared_nodes_(std::min(platform.nodes(), max_nodes.value_or(platform.nodes()))),
      has_one_type_(platform.groups.size() == 1) {
  std::vector<GpuRange> groups;
  for (const auto& [gpu, nodes] : platform.groups)
    groups.push_back({groups.empty() ? 0 : groups.back().end(), nodes * gpu.gpus_per_node});
  for (const PoolDesign& pool : pools) {
    slots_[pool.role] = slots_among(prefills(pool.role) ? groups.front() : groups.back(), pool);
    size_[pool.role] = pool.layout.gpus;
    per_node_[pool.role] = pool.gpu.gpus_per_node;
    has_racks_ |= pool.gpu.has_racks();
  }
}

int GpuAllocator::room(Role pool, const PerRole<int>& instances) const {
  int free_gpus = shared_nodes_ * per_node_[pool];
  const std::vector<InstanceGpus>& slots = slots_[pool];
  auto free_end = slots.end();
  for (const Role other : all_roles) {
    if (other == pool) continue;
    if (const int taken = std::min<int>(instances[other], std::ssize(slots_[other])); taken > 0) {
      const InstanceGpus nearest = slots_[other][taken - 1];
      free_end = std::partition_point(slots.begin(), free_end, [&](const InstanceGpus& slot) {
        return prefills(pool) ? slot.end() <= nearest.first : slot.first >= nearest.end();
      });
    }
    // Pools can share a node only if they have one type of GPU.
    free_gpus -=
        has_one_type_
            ? instances[other] * size_[other]
            : per_node_[pool] * static_cast<int>(std::ceil(nodes_for(other, instances[other])));
  }
  return std::clamp(free_gpus / size_[pool], 0, static_cast<int>(free_end - slots.begin()));
}

std::int64_t gpus_spanned(const InstanceDesign& design, int instances) {
  const std::int64_t domain = design.gpu.nvlink_domain;
  if (design.layout.domains > 1) return domain * design.layout.domains * instances;
  const std::int64_t in_each = domain / design.layout.gpus;
  const std::int64_t full_domains = std::max(instances - 1, 0) / in_each;
  return full_domains * domain + (instances - full_domains * in_each) * design.layout.gpus;
}

Schedule schedule_of(const PoolSettings& pool, Seconds starts_at, Seconds warm_up) {
  const InstanceCount& count = pool.units;
  const int constant =
      count.autoscaler ? count.autoscaler->initial.value_or(count.autoscaler->min) : count.fixed;
  std::vector<ScheduleEntry> entries = count.schedule;
  if (entries.empty()) entries = {{.units = constant}};
  // In a warm-up a daily schedule is yesterday's, and any other has its first size.
  for (ScheduleEntry& entry : entries) {
    if (!entry.from.is_clock && entry.from.time > Seconds{}) entry.from.time += warm_up;
  }
  return {entries, time_of_day(starts_at - warm_up),
          fmt::format("{}.units.schedule", role_name(pool.role))};
}

}  // namespace epsim
