#include "scenario/fleet_checks.hpp"
#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace epsim {
namespace {

/// Calls `visit(clock, counts)` with the instances that the pools cannot do without, at each time
/// when those change, until the schedules only repeat themselves.
template <class Visit>
void for_each_least_fleet(const ServiceSettings& settings, Seconds starts_at, const Visit& visit) {
  std::vector<Schedule> schedules;
  Seconds repeats_after = day;
  for (const PoolSettings& pool : settings.pools) {
    schedules.push_back(schedule_of(pool, starts_at));
    for (const ScheduleEntry& entry : pool.units.schedule) {
      if (!entry.from.is_clock)
        repeats_after = std::max(repeats_after, std::min(entry.from.time, max_workload_time) + day);
    }
  }
  for (Seconds time; time < repeats_after;) {
    std::vector<int> counts;
    Seconds next = Seconds::infinite();
    for (const Schedule& schedule : schedules) {
      const std::optional<AutoscalerSettings>& scaling =
          settings.pools[counts.size()].units.autoscaler;
      counts.push_back(scaling && time > Seconds{} ? scaling->min : schedule.units_at(time));
      next = std::min(next, schedule.next_change(time));
    }
    visit(starts_at + time, counts);
    time = next;
  }
}

[[noreturn]] void refuse_for_room(const ServiceSettings& settings,
                                  const std::vector<PoolDesign>& designs, const GpuAllocator& sites,
                                  const std::vector<int>& counts, Seconds clock) {
  std::vector<std::string> needs;
  double needed = 0;
  std::string short_pool;
  bool has_racks = false;
  for (const PoolDesign& pool : designs) {
    const double nodes = 1.0 * counts[pool.id] * pool.layout.gpus / pool.gpu.gpus_per_node;
    needed += nodes;
    needs.push_back(fmt::format("{:g} {}", nodes, pool.name));
    if (sites.instances(pool.id) == counts[pool.id]) continue;
    short_pool =
        fmt::format(": too few {} GPUs are free together for {}", pool.gpu.name, pool.name);
    has_racks = pool.gpu.has_racks();
  }
  const bool is_capped = settings.fleet.max_nodes == sites.shared_nodes();
  const bool is_stocked = !settings.fleet.inventory.empty();
  const std::string because = needed > sites.shared_nodes() ? ""
                              : has_racks
                                  ? " to its pools without splitting an instance between racks"
                                  : short_pool;
  throw SettingError(
      is_capped    ? "fleet.max_nodes"
      : is_stocked ? "fleet.inventory"
                   : "platform",
      fmt::format("at {} the fleet needs {} nodes, which the {} nodes here cannot give{}",
                  clock_text(clock), fmt::join(needs, " and "), sites.shared_nodes(), because),
      is_capped || is_stocked
          ? "raise it, or lower the pools' `units`"
          : "lower the pools' `units`, or write a larger file with `epsim platform`");
}

void check_power(Watts most, const std::vector<PoolDesign>& designs, const std::vector<int>& counts,
                 Seconds clock) {
  Watts needed;
  for (const PoolDesign& pool : designs) {
    if (!pool.gpu.power) {
      throw SettingError("fleet.max_power",
                         fmt::format("the power of a {} is not known", pool.gpu.name),
                         "give its data sheet a `power`, or write its platform file again");
    }
    needed += counts[pool.id] * pool.layout.gpus * *pool.gpu.power;
  }
  if (needed <= most * (1 + 1e-12)) return;
  throw SettingError(
      "fleet.max_power",
      fmt::format("at {} the fleet needs {}", clock_text(clock), rounded_text(needed)),
      "raise it, or lower the pools' `units`");
}

void check_platform_has_inventory(const FleetSettings& fleet, const PlatformFile& platform) {
  for (const auto& [type, stock] : fleet.inventory) {
    int gpus = 0;
    for (const auto& [gpu, nodes] : platform.groups)
      gpus += lower_case(gpu.name) == type ? nodes * gpu.gpus_per_node : 0;
    if (stock <= gpus) continue;
    throw SettingError(
        "fleet.inventory",
        fmt::format("it has {} {}, and the platform file only {}", stock, in_quotes(type), gpus),
        "lower it, or write a larger file with `epsim platform`");
  }
}

}  // namespace

void check_fault(const Fault& fault, std::size_t index, int pool_gpus, int gpus_per_node,
                 Seconds starts_at) {
  const std::string key = fmt::format("failures.events.{}", index);
  const int pool_nodes = (pool_gpus + gpus_per_node - 1) / gpus_per_node;
  if (fault.node >= pool_nodes) {
    throw SettingError(key + ".node",
                       fmt::format("the {} pool has no node {}", fault.pool, fault.node),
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

void check_inventory(const ServiceSettings& settings, const std::vector<PoolDesign>& designs,
                     Seconds starts_at) {
  if (settings.fleet.inventory.empty()) return;
  for_each_least_fleet(settings, starts_at, [&](Seconds clock, const std::vector<int>& counts) {
    for (const PoolDesign& design : designs) {
      const std::string& type = design.gpu.name;
      std::vector<std::string> needs;
      std::int64_t needed = 0;
      for (const PoolDesign& pool : designs) {
        if (pool.gpu.name != type) continue;
        needed += std::int64_t{counts[pool.id]} * pool.layout.gpus;
        needs.push_back(
            fmt::format("{} x {} for {}", counts[pool.id], pool.layout.gpus, pool.name));
      }
      const int stock = settings.fleet.inventory_of(type).value_or(0);
      if (needed <= stock) continue;
      throw SettingError(
          "fleet.inventory",
          fmt::format("it has {} {} GPUs, and at {} the pools need at least {} ({})", stock, type,
                      clock_text(clock), needed, fmt::join(needs, ", ")),
          fmt::format("give it `{}: {}` or more, or lower the pools' `units`", lower_case(type),
                      needed));
    }
  });
}

void check_fleet(const ServiceSettings& settings, const std::vector<PoolDesign>& designs,
                 const PlatformFile& platform, Seconds starts_at) {
  if (!platform.path.empty()) check_platform_has_inventory(settings.fleet, platform);
  const GpuAllocator empty(platform.groups, designs, settings.fleet);
  GpuAllocator sites = empty;
  for_each_least_fleet(settings, starts_at, [&](Seconds clock, const std::vector<int>& counts) {
    if (settings.fleet.max_power) check_power(*settings.fleet.max_power, designs, counts, clock);
    if (!sites.resize(counts)) refuse_for_room(settings, designs, sites, counts, clock);
  });
  for (std::size_t index = 0; index < settings.failures.events.size(); ++index) {
    const Fault& fault = settings.failures.events[index];
    const std::optional<PoolId> pool = settings.find_pool(fault.pool);
    if (!pool) {
      throw SettingError(fmt::format("failures.events.{}.pool", index),
                         fmt::format("the scenario has no pool {}", in_quotes(fault.pool)),
                         fmt::format("write {}", fmt::join(settings.pool_names(), " or ")));
    }
    const PoolDesign& design = designs[*pool];
    check_fault(fault, index,
                empty.room(*pool, std::vector<int>(designs.size())) * design.layout.gpus,
                design.gpu.gpus_per_node, starts_at);
  }
}

}  // namespace epsim
