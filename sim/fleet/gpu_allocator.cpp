#include "fleet/gpu_allocator.hpp"

#include <algorithm>

#include "workload/opening.hpp"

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

/// The same in all the groups of the pool's GPU. Decode begins at the far end, away from prefill.
std::vector<InstanceGpus> places_on(const std::vector<NodeGroup>& groups, const PoolDesign& pool) {
  std::vector<InstanceGpus> places;
  GpuRange range;
  for (const auto& [gpu, nodes] : groups) {
    range = {range.end(), nodes * gpu.gpus_per_node};
    if (gpu != pool.gpu) continue;
    const std::vector<InstanceGpus> more = slots_among(range, pool);
    places.insert(prefills(pool.role) ? places.end() : places.begin(), more.begin(), more.end());
  }
  return places;
}

}  // namespace

GpuAllocator::GpuAllocator(const std::vector<NodeGroup>& groups,
                           const std::vector<PoolDesign>& pools, const FleetSettings& fleet)
    : max_power_(fleet.max_power) {
  for (const auto& [gpu, nodes] : groups) {
    shared_nodes_ += nodes;
    for (int node = 0; node < nodes; ++node)
      node_start_.insert(node_start_.end(), gpu.gpus_per_node,
                         static_cast<int>(node_start_.size()));
  }
  shared_nodes_ = std::min(shared_nodes_, fleet.max_nodes.value_or(shared_nodes_));
  std::vector<int> most;
  for (const PoolDesign& pool : pools) {
    const Gpu& gpu = pool.gpu;
    const auto type =
        static_cast<std::size_t>(std::ranges::find(types_, gpu.name, &Type::name) - types_.begin());
    if (type == types_.size())
      types_.push_back({gpu.name, gpu.gpus_per_node,
                        fleet.inventory_of(gpu.name).value_or(max_platform_gpus),
                        gpu.power_or_nan()});
    largest_first_.push_back(static_cast<PoolId>(pools_.size()));
    pools_.push_back({places_on(groups, pool), type, pool.layout.gpus, pool.most_units});
    most.push_back(pool.most_units);
  }
  std::ranges::stable_sort(largest_first_, std::greater{},
                           [&](PoolId pool) { return pools_[pool].size; });
  held_ = {std::vector<bool>(node_start_.size()),
           std::vector<std::vector<InstanceGpus>>(pools.size()), std::vector<int>(types_.size())};

  Holdings largest = held_;
  is_shared_ = !resize(largest, most);
  for (std::size_t pool = 0; pool < pools_.size() && !is_shared_; ++pool)
    pools_[pool].in_order = largest.places[pool];
}

InstanceGpus GpuAllocator::gpus_of(PoolId pool, int slot) const {
  return slot < instances(pool) ? held_.places[pool][slot] : pools_[pool].in_order.at(slot);
}

void GpuAllocator::mark(Holdings& held, PoolId pool, InstanceGpus gpus, bool is_taken) const {
  for (int index = 0; index < gpus.count; ++index) held.is_taken[gpus[index]] = is_taken;
  held.gpus[pools_[pool].type] += is_taken ? gpus.count : -gpus.count;
}

// Pools can share a node only if they have one type of GPU.
int GpuAllocator::allowance(const Holdings& held, std::size_t type) const {
  int nodes = shared_nodes_;
  Watts power = max_power_.value_or(Watts::infinite());
  for (std::size_t other = 0; other < types_.size(); ++other) {
    const int per_node = types_[other].gpus_per_node;
    if (other == type) continue;
    nodes -= (held.gpus[other] + per_node - 1) / per_node;
    power -= held.gpus[other] * types_[other].power;
  }
  const Type& own = types_[type];
  const auto powered = static_cast<int>(std::fmin(power / own.power + 1e-9, own.inventory));
  return std::min(nodes * own.gpus_per_node, powered) - held.gpus[type];
}

void GpuAllocator::grow(Holdings& held, PoolId pool, int count) const {
  const Places& own = pools_[pool];
  std::vector<InstanceGpus>& places = held.places[pool];
  const auto most = static_cast<std::size_t>(std::min(
      count, static_cast<int>(places.size()) + std::max(allowance(held, own.type), 0) / own.size));
  const auto any_taken = [&](InstanceGpus gpus) {
    for (int index = 0; index < gpus.count; ++index) {
      if (held.is_taken[gpus[index]]) return true;
    }
    return false;
  };
  // Where pools share, a small instance first fills a node that is partly used, which leaves whole
  // ones for the large.
  for (const bool only_in_used_nodes : {true, false}) {
    if (only_in_used_nodes && !is_shared_) continue;
    for (const InstanceGpus& place : own.in_order) {
      if (places.size() >= most) return;
      const InstanceGpus node{node_start_[place.first], types_[own.type].gpus_per_node};
      if (any_taken(place) || (only_in_used_nodes && !any_taken(node))) continue;
      mark(held, pool, place, true);
      places.push_back(place);
    }
  }
}

bool GpuAllocator::resize(Holdings& held, std::span<const int> counts) const {
  for (const PoolId pool : largest_first_) {
    for (auto& places = held.places[pool]; std::ssize(places) > counts[pool]; places.pop_back())
      mark(held, pool, places.back(), false);
  }
  bool all_fit = true;
  for (const PoolId pool : largest_first_) {
    grow(held, pool, counts[pool]);
    all_fit &= std::ssize(held.places[pool]) == counts[pool];
  }
  return all_fit;
}

int GpuAllocator::room(PoolId pool, std::vector<int> claims, int least) const {
  if (!is_shared_) return pools_[pool].most;
  Holdings tried = held_;
  claims[pool] = instances(pool);
  const auto holds_back = [&](PoolId other) {
    const std::size_t type = pools_[other].type;
    const bool lacks_nodes = allowance(tried, type) < pools_[other].size &&
                             types_[type].inventory - tried.gpus[type] >= pools_[other].size;
    return std::ssize(tried.places[other]) < claims[other] &&
           (type == pools_[pool].type || lacks_nodes);
  };
  while (!resize(tried, claims) && claims[pool] > least &&
         std::ranges::any_of(largest_first_, holds_back))
    --claims[pool];
  if (claims[pool] == instances(pool)) grow(tried, pool, pools_[pool].most);
  return static_cast<int>(tried.places[pool].size());
}

void GpuAllocator::note_outage(GpuRange gpus, Seconds time, Seconds now) {
  std::erase_if(outages_, [&](const auto& outage) { return outage.second <= now; });
  outages_.emplace_back(gpus, time);
}

Seconds GpuAllocator::whole_at(InstanceGpus gpus) const {
  Seconds last;
  for (const auto& [lost, time] : outages_)
    last = gpus.overlaps(lost) ? std::max(last, time) : last;
  return last;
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
  return {entries, time_of_day(starts_at - warm_up), pool.key("units.schedule")};
}

}  // namespace epsim
