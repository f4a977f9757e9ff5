#include "results/fleet_events.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace epsim {
namespace {

std::string instances_text(int count) {
  return fmt::format("{} instance{}", count, count == 1 ? "" : "s");
}

void add_unit_events(const std::vector<PoolDesign>& designs, const UnitCount& before,
                     const UnitCount& after, std::vector<FleetEvent>& events) {
  for (const PoolDesign& design : designs) {
    const PoolId pool = design.id;
    if (after.billed[pool] != before.billed[pool]) {
      events.push_back({after.time, false,
                        fmt::format("{} went from {} to {}", design.name, before.billed[pool],
                                    instances_text(after.billed[pool]))});
    } else if (const int lost = before.serving[pool] - after.serving[pool]; lost > 0) {
      events.push_back(
          {after.time, true,
           fmt::format("{} lost {}, leaving {} of {} serving", design.name, instances_text(lost),
                       after.serving[pool], after.billed[pool])});
    }
  }
}

}  // namespace

std::vector<FleetEvent> fleet_events(const RunResult& result) {
  std::vector<FleetEvent> events;
  const std::vector<UnitCount>& changes = result.fleet.units.changes();
  for (std::size_t index = 1; index < changes.size(); ++index)
    add_unit_events(result.designs, changes[index - 1], changes[index], events);
  for (const Fault& fault : result.fleet.faults) {
    if (fault.kind != Fault::Kind::slow_gpu && fault.kind != Fault::Kind::slow_nic) continue;
    events.push_back(
        {fault.at.offset(result.starts_at), true,
         fmt::format("{}GPU {} on {} node {} ran at {:g}% of its speed{}",
                     fault.kind == Fault::Kind::slow_gpu ? "" : "the NIC of ", fault.gpu,
                     fault.pool, fault.node, 100 * fault.speed.value_or(1),
                     fault.until
                         ? " until " + run_time_text(result, fault.until->offset(result.starts_at))
                         : "")});
  }
  std::stable_sort(events.begin(), events.end(),
                   [](const FleetEvent& a, const FleetEvent& b) { return a.time < b.time; });
  return events;
}

std::string run_time_text(const RunResult& result, Seconds time) {
  const Seconds clock = result.starts_at + time;
  const std::string text = clock_text(std::floor(clock / minute) * minute);
  const bool is_long =
      static_cast<double>(result.fleet.measured.minutes.size()) * minute > 1.5 * day;
  return is_long ? fmt::format("day {} {}", std::floor(clock / day) + 1, text) : text;
}

}  // namespace epsim
