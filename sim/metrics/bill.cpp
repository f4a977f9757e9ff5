#include "metrics/bill.hpp"

#include <algorithm>

namespace epsim {
namespace {

/// One entry of a ledger, summed over some pools.
struct InUse {
  int gpus = 0;
  Watts power;
  PerRole<double> nodes;
  PerRole<Dollars> hourly;
  std::vector<int> of_type;
};

/// Adds the types of `pools` to the bill, and returns each pool's place among them.
std::vector<std::size_t> list_types(std::span<const PoolTerms> terms, PoolSet pools, Bill& bill) {
  std::vector<std::size_t> type_of(terms.size());
  for (const PoolId pool : pools) {
    const GpuTerms& own = terms[pool].type;
    type_of[pool] = std::ranges::find(bill.types, own.gpu, &Bill::OfType::gpu) - bill.types.begin();
    if (type_of[pool] == bill.types.size()) bill.types.push_back({own});
  }
  return type_of;
}

void note_peaks(const InUse& used, Bill& bill) {
  bill.peak_gpus = std::max(bill.peak_gpus, used.gpus);
  if (!(used.power <= bill.peak_power)) bill.peak_power = used.power;
  bill.peak_nodes = std::max(bill.peak_nodes, used.nodes.sum());
  for (const Role role : all_roles)
    bill.role_peak_nodes[role] = std::max(bill.role_peak_nodes[role], used.nodes[role]);
  for (std::size_t type = 0; type < bill.types.size(); ++type)
    bill.types[type].peak = std::max(bill.types[type].peak, used.of_type[type]);
}

/// An owned fleet is its inventory, or else the peak of each type.
Dollars idle_hourly(const InUse& used, const Bill& bill) {
  Dollars sum;
  for (std::size_t index = 0; index < bill.types.size(); ++index) {
    const Bill::OfType& type = bill.types[index];
    sum += (type.inventory.value_or(type.peak) - used.of_type[index]) * type.idle_hour;
  }
  return sum;
}

}  // namespace

void end_pools(std::vector<GpuCount>& ledger, std::span<const Seconds> ends) {
  const Seconds last = *std::max_element(ends.begin(), ends.end());
  for (std::size_t pool = 0; pool < ends.size(); ++pool) {
    if (ends[pool] == last || ends[pool] == Seconds{}) continue;
    auto from = std::ranges::partition_point(
        ledger, [&](const GpuCount& count) { return count.time < ends[pool]; });
    if (from == ledger.end() || from->time > ends[pool])
      from = ledger.insert(from, {ends[pool], std::prev(from)->gpus});
    for (; from != ledger.end(); ++from) from->gpus[pool] = 0;
  }
}

Watts Bill::mean_power() const {
  Watts sum;
  for (const OfType& type : types)
    sum += type.peak > 0 ? type.power * (type.time / horizon) : Watts{};
  return sum;
}

Bill settle_bill(std::span<const GpuCount> ledger, Seconds horizon,
                 std::span<const PoolTerms> terms, PoolSet pools,
                 const std::optional<Overheads>& overheads, std::span<MinuteRow> minutes) {
  const auto [storage_hour, unused] = overheads.value_or(Overheads{});
  Bill bill{.horizon = horizon, .storage_cost = storage_hour * (horizon / hour)};
  const std::vector<std::size_t> type_of = list_types(terms, pools, bill);
  for (const GpuTerms& type : unused) bill.types.push_back({type});
  const auto in_use = [&](const GpuCount& count) {
    InUse used{.of_type = std::vector<int>(bill.types.size())};
    for (const PoolId pool : pools) {
      const int gpus = count.gpus[pool];
      used.gpus += gpus;
      used.power += gpus * terms[pool].type.power;
      used.nodes[terms[pool].role] += terms[pool].nodes(gpus);
      used.hourly[terms[pool].role] += gpus * terms[pool].gpu_hour;
      used.of_type[type_of[pool]] += gpus;
    }
    return used;
  };
  for (const GpuCount& count : ledger) {
    if (count.time < horizon || count.time == Seconds{}) note_peaks(in_use(count), bill);
  }
  for (std::size_t entry = 0; entry < ledger.size(); ++entry) {
    const Seconds start = ledger[entry].time;
    const Seconds end =
        entry + 1 < ledger.size() ? std::min(ledger[entry + 1].time, horizon) : horizon;
    if (end <= start) continue;
    const Seconds span = end - start;
    const InUse used = in_use(ledger[entry]);
    const Dollars idle = overheads ? idle_hourly(used, bill) : Dollars{};
    for (const Role role : all_roles) {
      bill.node_time[role] += used.nodes[role] * span;
      bill.role_cost[role] += used.hourly[role] * (span / hour);
    }
    for (std::size_t type = 0; type < bill.types.size(); ++type)
      bill.types[type].time += used.of_type[type] * span;
    bill.gpu_time += used.gpus * span;
    bill.idle_cost += idle * (span / hour);
    for (auto index = static_cast<std::size_t>(start / minute); index < minutes.size(); ++index) {
      const Seconds opens = static_cast<double>(index) * minute;
      if (opens >= end) break;
      const Seconds part = std::min(end, opens + minute) - std::max(start, opens);
      const double share = part / std::min(minute, horizon - opens);
      for (const Role role : all_roles) minutes[index].nodes[role] += used.nodes[role] * share;
      minutes[index].cost += (used.hourly.sum() + idle + storage_hour) * (part / hour);
    }
  }
  return bill;
}

}  // namespace epsim
