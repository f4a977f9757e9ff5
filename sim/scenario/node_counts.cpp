#include "scenario/node_counts.hpp"

#include <fmt/core.h>

#include <cmath>

#include "scenario/pool_parts.hpp"

namespace epsim {
namespace {

double nodes_of_instance(const InstanceDesign& design) {
  return static_cast<double>(design.layout.gpus) / design.gpu.gpus_per_node;
}

std::string nodes_text(double nodes) {
  return fmt::format("{:g} node{}", nodes, nodes == 1 ? "" : "s");
}

void round_redundancy_up(Scenario& scenario, PoolSettings& pool, const Model& model) {
  const int ep = pool.ep.value_or(std::max(1, pool.gpus.value_or(1) / pool.pp));
  if (!pool.redundant_experts || model.is_dense() || ep == 1) return;
  const int fitting = fitting_redundancy(model.experts.routed, ep, *pool.redundant_experts);
  if (fitting == *pool.redundant_experts) return;
  scenario.notes.push_back(
      fmt::format("{} is rounded up from {} to {}, which EP{} can place evenly",
                  pool.key("redundant_experts"), *pool.redundant_experts, fitting, ep));
  pool.redundant_experts = fitting;
}

/// An instance takes `each` nodes.
InstanceCount units_on(const NodeCount& count, double each, const std::string& key,
                       std::vector<std::string>& notes) {
  const auto that_fit = [&](double nodes) { return std::floor(nodes / each + 1e-9); };
  double most = count.is_fixed() ? count.fixed : 0;
  for (const NodeCount::Entry& entry : count.schedule) most = std::max(most, entry.nodes);
  if (that_fit(most) < 1) {
    throw SettingError(
        key, fmt::format("an instance takes {}, and there are {:g}", nodes_text(each), most),
        "give more, or a smaller instance, or `units`");
  }
  if (that_fit(most) > max_units) {
    throw SettingError(key, fmt::format("they hold over {} instances", max_units),
                       "simulate a part of the fleet with a part of the traffic");
  }
  std::optional<std::pair<double, double>> furthest;  // nodes that are stated, and that are used
  const auto units_for = [&](double nodes) {
    const double units = std::max(1.0, that_fit(nodes));  // a pool is never empty
    if (std::abs(units * each - nodes) >
        (furthest ? std::abs(furthest->second - furthest->first) : 1e-6))
      furthest = {nodes, units * each};
    return static_cast<int>(units);
  };
  InstanceCount units;
  if (count.is_fixed()) units.fixed = units_for(count.fixed);
  for (const NodeCount::Entry& entry : count.schedule)
    units.schedule.push_back({entry.from, units_for(entry.nodes)});
  if (!count.is_fixed())
    Schedule(units.schedule, {}, key + ".schedule").units_at({});  // for its refusals
  if (furthest) {
    notes.push_back(fmt::format("{}: with instances of {}, {:g} are used and billed {} {:g}", key,
                                nodes_text(each), furthest->second,
                                count.is_fixed() ? "and not" : "where the schedule has",
                                furthest->first));
  }
  return units;
}

}  // namespace

void size_by_nodes(Scenario& scenario) {
  for (PoolSettings& pool : scenario.pools) {
    const std::optional<NodeCount> count = std::exchange(pool.nodes, {});
    if (!count) continue;
    if (scenario.source.find(pool.key("units")) != nullptr) {
      throw InputError(scenario.source.locate(pool.key("nodes")),
                       pool.key() + " has both units and nodes", "keep one of them");
    }
    double each = 0;
    try {
      const PoolParts parts(scenario, pool);
      round_redundancy_up(scenario, pool, parts.model);
      each = nodes_of_instance(parts.design(pool));
    } catch (const InputError&) {
      continue;  // whatever needs the instance reports it, and a plan may choose another
    }
    pool.units = locating(
        scenario.source, [&] { return units_on(*count, each, pool.key("nodes"), scenario.notes); });
  }
}

NodeCount nodes_of(const Scenario& scenario, const PoolSettings& pool) {
  const double each = nodes_of_instance(PoolParts(scenario, pool).design(pool));
  NodeCount count{pool.units.fixed * each};
  for (const ScheduleEntry& entry : pool.units.schedule)
    count.schedule.push_back({entry.from, entry.units * each});
  return count;
}

}  // namespace epsim
