#include "scenario/fleet_checks.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace epsim {
namespace {

void check_room(const ServiceSettings& settings, const GpuAllocator& sites,
                const PerRole<int>& instances, Seconds clock) {
  const auto fits = [&](const PoolSettings& pool) {
    return instances[pool.role] <= sites.room(pool.role, instances);
  };
  if (std::all_of(settings.pools.begin(), settings.pools.end(), fits)) return;
  std::vector<std::string> needs;
  needs.reserve(settings.pools.size());
  double needed = 0;
  for (const PoolSettings& pool : settings.pools) {
    if (instances[pool.role] == 0) continue;
    needed += sites.nodes_for(pool.role, instances[pool.role]);
    needs.push_back(fmt::format("{:g} {}", sites.nodes_for(pool.role, instances[pool.role]),
                                role_name(pool.role)));
  }
  const bool is_capped = settings.fleet.max_nodes == sites.shared_nodes();
  const char* because = sites.has_racks() && needed <= sites.shared_nodes()
                            ? " to its pools without splitting an instance between racks"
                            : "";
  throw SettingError(
      is_capped ? "fleet.max_nodes" : "platform",
      fmt::format("at {} the fleet needs {} nodes, which the {} nodes here cannot give{}",
                  clock_text(clock), fmt::join(needs, " and "), sites.shared_nodes(), because),
      is_capped ? "raise it, or lower the pools' `units`"
                : "lower the pools' `units`, or write a larger file with `epsim platform`");
}

}  // namespace

void check_fault(const Fault& fault, std::size_t index, int pool_gpus, int gpus_per_node,
                 Seconds starts_at) {
  const std::string key = fmt::format("failures.events.{}", index);
  const int pool_nodes = (pool_gpus + gpus_per_node - 1) / gpus_per_node;
  if (fault.node >= pool_nodes) {
    throw SettingError(key + ".node",
                       fmt::format("the {} pool has no node {}", role_name(fault.pool), fault.node),
                       fmt::format("give 0 to {}", pool_nodes - 1));
  }
  const int in_node = std::min(gpus_per_node, pool_gpus - fault.node * gpus_per_node);
  if (fault.gpu >= in_node) {
    throw SettingError(key + ".gpu", fmt::format("the pool has no GPU {} in that node", fault.gpu),
                       fmt::format("give 0 to {}", in_node - 1));
  }
  if (fault.is_loss() && (fault.speed || fault.until)) {
    throw SettingError(key, "a loss has no speed and no end",
                       "remove them; fleet.startup says when its instance is back");
  }
  if (!fault.is_loss() && !fault.speed)
    throw SettingError(key, "a slow part needs its speed", "add one, such as speed: 0.5");
  if (fault.until && fault.until->offset(starts_at) <= fault.at.offset(starts_at)) {
    throw SettingError(key + ".until", "it is not after `at`",
                       "give a later time, as an offset if it is on another day");
  }
}

void check_fleet(const ServiceSettings& settings, const std::vector<PoolDesign>& designs,
                 const GpuAllocator& sites, Seconds starts_at) {
  std::vector<Schedule> schedules;
  Seconds repeats_after = day;
  for (const PoolSettings& pool : settings.pools) {
    PerRole<int> one;  // even a pool that begins empty needs a place
    one[pool.role] = 1;
    if (sites.room(pool.role) == 0) check_room(settings, sites, one, starts_at);
    schedules.push_back(schedule_of(pool, starts_at));
    for (const ScheduleEntry& entry : pool.units.schedule) {
      if (!entry.from.is_clock)
        repeats_after = std::max(repeats_after, std::min(entry.from.time, max_workload_time) + day);
    }
  }
  for (Seconds time; time < repeats_after;) {
    PerRole<int> instances;
    Seconds next = Seconds::infinite();
    for (std::size_t pool = 0; pool < schedules.size(); ++pool) {
      instances[designs[pool].role] = schedules[pool].units_at(time);
      next = std::min(next, schedules[pool].next_change(time));
    }
    check_room(settings, sites, instances, starts_at + time);
    time = next;
  }
  for (std::size_t index = 0; index < settings.failures.events.size(); ++index) {
    const Fault& fault = settings.failures.events[index];
    const PoolDesign* design = find_pool(designs, fault.pool);
    if (design == nullptr) {
      throw SettingError(fmt::format("failures.events.{}.pool", index),
                         fmt::format("the scenario has no {} pool", role_name(fault.pool)),
                         settings.is_colocated() ? "write colocated" : "write prefill or decode");
    }
    const int instances = std::min(settings.pool(fault.pool).units.most(), sites.room(fault.pool));
    check_fault(fault, index, instances * design->layout.gpus, design->gpu.gpus_per_node,
                starts_at);
  }
}

}  // namespace epsim
