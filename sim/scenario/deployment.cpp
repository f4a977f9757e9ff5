#include "scenario/deployment.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "fleet/faults.hpp"
#include "fleet/live_experts.hpp"
#include "scenario/fleet_checks.hpp"
#include "scenario/idle_settings.hpp"
#include "scenario/notes.hpp"
#include "scenario/pool_parts.hpp"
#include "scenario/routing.hpp"
#include "training/training_job.hpp"

namespace epsim {
namespace {

constexpr int nodes_per_leaf = 32;  // published: 64-port switches, half of the ports down

// A leaf switch is made wide enough for the widest instance. SimGrid picks an uplink by destination
// alone, so an instance that spanned leaves would collide with itself on the way up, which real
// adaptive routing avoids.
PlatformFile built_in_platform(const Scenario& scenario, const std::vector<NodeGroup>& groups,
                               int widest_instance) {
  return generate_platform(groups, scenario.network.oversubscription.value_or(1),
                           std::max(nodes_per_leaf, widest_instance));
}

/// The nodes of the whole NVLink domains that hold `gpus`.
int nodes_holding(std::int64_t gpus, const Gpu& gpu) {
  const std::int64_t domains = (gpus + gpu.nvlink_domain - 1) / gpu.nvlink_domain;
  return static_cast<int>(domains * (gpu.nvlink_domain / gpu.gpus_per_node));
}

/// Nodes of one GPU for all of its pools at their largest, or for as much as they are allowed.
NodeGroup nodes_for(const Gpu& gpu, std::vector<PoolDesign> pools, const FleetSettings& fleet) {
  std::erase_if(pools, [&](const PoolDesign& pool) { return pool.gpu != gpu; });
  std::int64_t gpus = 0;
  std::vector<int> most;
  for (PoolDesign& pool : pools) {
    if (fleet.max_power && gpu.power)
      pool.most_units = static_cast<int>(
          std::min<double>(pool.most_units, *fleet.max_power / *gpu.power / pool.layout.gpus + 1));
    // fleet.max_nodes counts billed nodes. With racks, unbilled leftovers lie between those, so the
    // cap is applied to the instances and not to the platform's nodes.
    if (fleet.max_nodes && gpu.has_racks())
      pool.most_units =
          std::min(pool.most_units, *fleet.max_nodes * gpu.gpus_per_node / pool.layout.gpus + 1);
    gpus += gpus_spanned(pool, pool.most_units);
    most.push_back(pool.most_units);
  }
  // One more than a platform may have, so that a fleet that needs it is refused for its size.
  int limit = nodes_holding(fleet.inventory_of(gpu.name).value_or(max_platform_gpus + 1), gpu);
  if (fleet.max_nodes && !gpu.has_racks()) limit = std::min(limit, *fleet.max_nodes);
  NodeGroup group{gpu, nodes_holding(gpus, gpu)};
  // Instances of different sizes can leave gaps between them.
  while (group.nodes < limit && !GpuAllocator({group}, pools, {}).resize(most))
    group.nodes += nodes_holding(1, gpu);
  if (fleet.max_nodes || !fleet.inventory.empty()) group.nodes = std::min(group.nodes, limit);
  return group;
}

PlatformFile platform_for_fleet(const Scenario& scenario, const std::vector<PoolDesign>& designs) {
  if (has_platform_file(scenario)) return read_platform_file(scenario);
  std::vector<NodeGroup> groups;
  int widest = 0;
  for (const PoolDesign& design : designs) {
    if (std::ranges::count(groups, design.gpu, &NodeGroup::gpu) == 0)
      groups.push_back(nodes_for(design.gpu, designs, scenario.fleet));
    widest = std::max(widest, nodes_holding(gpus_spanned(design, 1), design.gpu));
  }
  // SimGrid's time to build a tree grows with its NICs times its leaves, which comes to seconds for
  // thousands of nodes. So where the spine is no narrower than the leaves, those of a large fleet
  // are joined until a rail has at most 16; and to one, if the fleet sends nothing through them.
  constexpr int nodes_per_rail = 16 * nodes_per_leaf;
  int nodes = 0;
  for (const NodeGroup& group : groups) nodes += group.nodes;
  if (scenario.network.oversubscription.value_or(1) == 1)
    widest = std::max(widest, (nodes + nodes_per_rail - 1) / nodes_per_rail * nodes_per_leaf);
  const auto uses_nics = [](const PoolDesign& design) {
    return design.role != Role::colocated || design.layout.domains > 1;
  };
  if (std::ranges::none_of(designs, uses_nics)) widest = max_platform_gpus;
  return built_in_platform(scenario, groups, widest);
}

PlatformFile platform_for_instance(const Scenario& scenario, const PoolDesign& design) {
  const int nodes = nodes_holding(gpus_spanned(design, 1), design.gpu);
  if (!has_platform_file(scenario))
    return built_in_platform(scenario, {{design.gpu, nodes}}, nodes);
  PlatformFile file = read_platform_file(scenario);
  if (GpuAllocator(file.groups, {design}, {}).room(0, {0}) == 0) {
    const NodeGroup& available = *std::ranges::find(file.groups, design.gpu, &NodeGroup::gpu);
    throw SettingError(
        "platform",
        fmt::format("{} needs {} nodes, but the file has {}", parallelism_text(design.layout),
                    design.layout.domains > 1 ? nodes : design.layout.nodes, available.nodes),
        "write a larger file with `epsim platform`");
  }
  return file;
}

}  // namespace

void add_unsupported(const PoolDesign& design, std::vector<std::string>& notes) {
  for (std::string& note :
       unsupported_settings(design.software.rules.all_to_all_supports, design.software.name,
                            design.layout, design.key, prefills(design.role))) {
    note_once(notes, std::move(note));
  }
}

PoolDesign design_pool(const Scenario& scenario, const PoolSettings& pool) {
  const PoolParts parts(scenario, pool);
  return locating(scenario.source, [&] {
    PoolDesign design = parts.design(pool);
    design.most_units = pool.units.most();
    parts.software.rules.check_eplb(parts.model, design.layout, design.experts.eplb);
    return design;
  });
}

PoolDesign design_pool(const Scenario& scenario, Role role) {
  return design_pool(scenario, locating(scenario.source, [&] { return scenario.pool(role); }));
}

TrainingDesign design_training(const Scenario& scenario) {
  if (!scenario.training) {
    throw InputError(scenario.source.locate("training"), "there is no training job",
                     "add a `training` section, as in the built-in deepseek-training");
  }
  return locating(scenario.source, [&] {
    Model model = load_model(scenario.model);
    model.formats.weights = scenario.weights.value_or(model.formats.weights);
    Software software = load_software(scenario.software, {});
    software.slowdown = scenario.slowdown;
    const Gpu gpu = has_platform_file(scenario) ? read_platform_file(scenario).groups.front().gpu
                                                : gpu_of(scenario, scenario.pools.front());
    TrainingDesign design(model, gpu, software, *scenario.training, scenario.seed);
    check_full_job(design, scenario.seed);
    return design;
  });
}

PlatformFile platform_for_training(const Scenario& scenario, const TrainingDesign& design) {
  const InstanceDesign& group = design.group;
  const int gpus = design.settings.gpus;
  const int ep = group.layout.gpus;
  const auto nodes_of = [&](int groups) {
    return nodes_holding(gpus_spanned(group, groups), group.gpu);
  };
  const int nodes = nodes_of(gpus / ep);
  return locating(scenario.source, [&] {
    if (!has_platform_file(scenario)) {
      // Two leaves have every kind of route, and SimGrid takes long to build a large tree.
      const int in_leaf = std::max(1, nodes_per_leaf * group.gpu.gpus_per_node / ep);
      return built_in_platform(scenario, {{group.gpu, std::min(nodes, nodes_of(2 * in_leaf))}},
                               nodes_of(1));
    }
    PlatformFile file = read_platform_file(scenario);
    if (file.groups.front().nodes >= nodes) return file;
    throw SettingError("training.gpus",
                       fmt::format("{} GPUs need {} nodes, but the platform file has {}", gpus,
                                   nodes, file.groups.front().nodes),
                       "use fewer, or write a larger file with `epsim platform`");
  });
}

Deployment::Deployment(const Scenario& scenario, std::optional<Workload> given) {
  if (scenario.only_trains()) {
    throw InputError(scenario.source.where, "there is a training job, but no workload to serve",
                     "time the job with `epsim train`, or add a workload");
  }
  for (const PoolSettings& pool : scenario.pools) designs.push_back(design_pool(scenario, pool));
  locating(scenario.source, [&] {
    workload = given ? std::move(*given)
                     : open_workload(scenario.workload, scenario.seed, scenario.duration,
                                     scenario.wanted_warm_up());
    routes = route_traffic(scenario, designs, workload);
    check_inventory(scenario, designs, workload.starts_at);
    platform = platform_for_fleet(scenario, designs);
    check_fleet(scenario, designs, platform, workload.starts_at);
    scenario.classes.check(workload.classes);
    check_prices(scenario.prices, workload.classes);
    for (const PoolDesign& design : designs) {
      scenario.prices.ownership_of(design.gpu);  // refuses one that cannot be priced
      if (!design.model.is_dense() && design.experts.load != ExpertSettings::Load::typical)
        expert_popularity(design.model, design.experts, scenario.seed, {});  // reads a user's file
      if (!workload.concurrency || !scenario.pools[design.id].units.autoscaler) continue;
      throw SettingError(design.key + ".units",
                         "a closed loop keeps any fleet busy, so an autoscaler cannot size it",
                         "set `units` to a number, or use traffic with a rate");
    }
  });
  notes = idle_settings(scenario, designs, routes, workload);
  notes.insert(notes.end(), scenario.notes.begin(), scenario.notes.end());
  for (const PoolDesign& design : designs) add_unsupported(design, notes);
}

const PoolSettings& pool_for_step(const Scenario& scenario, Role role,
                                  const std::optional<std::string>& name) {
  if (!name)
    return locating(scenario.source, [&]() -> const PoolSettings& { return scenario.pool(role); });
  const std::optional<PoolId> id = scenario.find_pool(*name);
  if (!id)
    throw InputError({}, "there is no pool " + in_quotes(*name),
                     suggest(*name, scenario.pool_names()));
  const PoolSettings& pool = scenario.pools[*id];
  if (prefills(role) ? prefills(pool.role) : decodes(pool.role)) return pool;
  throw InputError({},
                   fmt::format("{} is a {} pool, and takes no such step", in_quotes(*name),
                               role_name(pool.role)),
                   "name another pool, or another phase");
}

LoneInstance::LoneInstance(const Scenario& scenario, Role role,
                           const std::optional<std::string>& name)
    : design(design_pool(scenario, pool_for_step(scenario, role, name))),
      routing(std::make_shared<ExpertRouting>(
          locating(scenario.source, [&] { return initial_routing(scenario, design); }))),
      platform(locating(scenario.source, [&] { return platform_for_instance(scenario, design); })),
      notes(idle_layout_settings(scenario, design)) {
  add_unsupported(design, notes);
  notes.insert(notes.end(), scenario.notes.begin(), scenario.notes.end());
  const GpuAllocator sites(platform.file().groups, {design}, {});
  gpus = sites.gpus_of(0, 0);
  const int per_node = design.gpu.gpus_per_node;
  std::vector<Fault> present;
  for (std::size_t index = 0; index < scenario.failures.events.size(); ++index) {
    const Fault& fault = scenario.failures.events[index];
    const std::optional<PoolId> struck = scenario.find_pool(fault.pool);
    if (struck && struck != design.id) continue;
    const bool is_elsewhere =
        !struck || fault.node >= design.layout.nodes ||
        (fault.node * per_node + fault.gpu >= gpus.count && fault.gpu < per_node);
    if (fault.is_loss() || fault.at.is_clock || fault.at.time > Seconds{} || is_elsewhere) {
      notes.push_back(
          fmt::format("failures.events.{} is left out: a step shows only parts of the first "
                      "instance that are slow from +0",
                      index));
      continue;
    }
    locating(scenario.source,
             [&] { check_fault(fault, index, gpus.count, per_node, Seconds{-1}); });
    present.push_back(fault);
  }
  // The slowest last, so that it prevails where two name one part.
  std::sort(present.begin(), present.end(),
            [](const Fault& a, const Fault& b) { return a.speed > b.speed; });
  for (const Fault& fault : present)
    set_part_speed(platform, fault, sites.gpu_of(0, fault), *fault.speed);
  fabric = platform.fabric(gpus);
}

}  // namespace epsim
