#include "scenario/deployment.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "fleet/faults.hpp"
#include "fleet/live_experts.hpp"
#include "instance/design.hpp"
#include "scenario/fleet_checks.hpp"
#include "scenario/idle_settings.hpp"
#include "scenario/notes.hpp"
#include "scenario/pool_parts.hpp"
#include "training/training_job.hpp"

namespace epsim {
namespace {

constexpr int nodes_per_leaf = 32;  // published: 64-port switches, half of the ports down

bool has_platform_file(const Scenario& scenario) { return file_type(scenario.platform) == ".xml"; }

PlatformFile read_platform_file(const Scenario& scenario) {
  PlatformFile file = parse_platform(read_file(scenario.platform, 1 << 20), scenario.platform);
  file.oversubscription = scenario.network.oversubscription.value_or(file.oversubscription);
  return file;
}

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

PlatformFile platform_for_fleet(const Scenario& scenario, const std::vector<PoolDesign>& designs) {
  if (has_platform_file(scenario)) return read_platform_file(scenario);
  const std::optional<int> max_nodes = scenario.fleet.max_nodes;
  std::vector<NodeGroup> groups;
  int widest = 0;
  std::int64_t gpus = 0;  // of the last group
  for (const PoolDesign& design : designs) {
    const Gpu& gpu = design.gpu;
    if (groups.empty() || groups.back().gpu != gpu) {
      groups.push_back({gpu});
      gpus = 0;
    }
    // fleet.max_nodes counts billed nodes. With racks, unbilled leftovers lie between those, so the
    // cap is applied to the instances and not to the platform's nodes.
    int instances = scenario.pool(design.role).units.most();
    if (max_nodes && gpu.has_racks())
      instances = std::min(instances, *max_nodes * gpu.gpus_per_node / design.layout.gpus + 1);
    gpus += gpus_spanned(design, instances);
    const int nodes = nodes_holding(gpus, gpu);
    groups.back().nodes = max_nodes && !gpu.has_racks() ? std::min(nodes, *max_nodes) : nodes;
    widest = std::max(widest, nodes_holding(gpus_spanned(design, 1), gpu));
  }
  return built_in_platform(scenario, groups, widest);
}

PlatformFile platform_for_instance(const Scenario& scenario, const PoolDesign& design) {
  const int nodes = nodes_holding(gpus_spanned(design, 1), design.gpu);
  if (!has_platform_file(scenario))
    return built_in_platform(scenario, {{design.gpu, nodes}}, nodes);
  PlatformFile file = read_platform_file(scenario);
  if (GpuAllocator(file, {design}, {}).room(design.role) == 0) {
    const NodeGroup& available = prefills(design.role) ? file.groups.front() : file.groups.back();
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
                            design.layout, role_name(design.role), prefills(design.role))) {
    note_once(notes, std::move(note));
  }
}

Gpu gpu_of(const Scenario& scenario, const PoolSettings& pool) {
  const std::optional<Path>& own = pool.gpu;
  if (!has_platform_file(scenario)) return load_gpu(own.value_or(scenario.platform));
  if (own) {
    throw SettingError(fmt::format("{}.gpu", role_name(pool.role)),
                       "a platform file has its own GPUs",
                       "remove the key: decode takes the file's last cluster of GPUs, and any "
                       "other pool its first");
  }
  const PlatformFile file = read_platform_file(scenario);
  return (prefills(pool.role) ? file.groups.front() : file.groups.back()).gpu;
}

Model served_model(const Scenario& scenario) {
  Model model = load_model(scenario.model);
  WeightFormats& formats = model.formats;
  if (scenario.weights.value_or(formats.weights) != formats.weights) formats.activations.reset();
  formats.weights = scenario.weights.value_or(formats.weights);
  if (scenario.activations) formats.activations = scenario.activations;
  return model;
}

PoolParts::PoolParts(const Scenario& scenario, Role role) {
  locating(scenario.source, [&] {
    const PoolSettings& pool = scenario.pool(role);
    model = served_model(scenario);
    software = load_software(scenario.software, pool.software);
    software.slowdown = scenario.slowdown;
    gpu = gpu_of(scenario, pool);
    software.rules.check_gpu(gpu,
                             pool.gpu ? fmt::format("{}.gpu", role_name(pool.role)) : "platform");
    // KV moves between pools as it is stored, so the pool that decodes chooses for both.
    const PoolSettings& decoder = scenario.pool(Role::decode);
    kv_cache = scenario.kv_cache   ? *scenario.kv_cache
               : &pool == &decoder ? software.rules.kv_format(model, gpu)
                                   : PoolParts(scenario, decoder.role).kv_cache;
  });
}

PoolDesign PoolParts::design(InstanceSettings settings) const {
  settings.kv = kv_cache;
  return {design_instance(model, gpu, software, settings), settings.role};
}

PoolDesign design_pool(const Scenario& scenario, Role role) {
  const PoolParts parts(scenario, role);
  return locating(scenario.source, [&] {
    PoolDesign design = parts.design(scenario.pool(role));
    parts.software.rules.check_eplb(parts.model, design.layout, scenario.experts.eplb);
    return design;
  });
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
    TrainingDesign design(model, gpu_of(scenario, scenario.pools.front()), software,
                          *scenario.training, scenario.seed);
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

Deployment::Deployment(const Scenario& scenario) {
  if (scenario.only_trains()) {
    throw InputError(scenario.source.where, "there is a training job, but no workload to serve",
                     "time the job with `epsim train`, or add a workload");
  }
  for (const PoolSettings& pool : scenario.pools)
    designs.push_back(design_pool(scenario, pool.role));
  locating(scenario.source, [&] {
    workload = open_workload(scenario.workload, scenario.seed, scenario.duration,
                             scenario.wanted_warm_up());
    platform = platform_for_fleet(scenario, designs);
    check_fleet(scenario, designs, GpuAllocator(platform, designs, scenario.fleet.max_nodes),
                workload.starts_at);
    scenario.classes.check(workload.classes);
    check_prices(scenario.prices, workload.classes);
    const bool is_typical = scenario.experts.load == ExpertSettings::Load::typical;
    if (const Model& model = designs.front().model; !model.is_dense() && !is_typical)
      expert_popularity(model, scenario.experts, scenario.seed, {});  // reads a user's file
    for (const PoolSettings& pool : scenario.pools) {
      if (!workload.concurrency || !pool.units.autoscaler) continue;
      throw SettingError(fmt::format("{}.units", role_name(pool.role)),
                         "a closed loop keeps any fleet busy, so an autoscaler cannot size it",
                         "set `units` to a number, or use traffic with a rate");
    }
  });
  notes = idle_settings(scenario, designs, workload);
  for (const PoolDesign& design : designs) add_unsupported(design, notes);
}

LoneInstance::LoneInstance(const Scenario& scenario, Role role)
    : design(design_pool(scenario, role)),
      routing(std::make_shared<ExpertRouting>(
          locating(scenario.source, [&] { return initial_routing(scenario, design); }))),
      platform(locating(scenario.source, [&] { return platform_for_instance(scenario, design); })),
      notes(idle_layout_settings(scenario, design)) {
  add_unsupported(design, notes);
  const GpuAllocator sites(platform.file(), {design}, {});
  gpus = sites.gpus_of(design.role, 0);
  const int per_node = design.gpu.gpus_per_node;
  std::vector<Fault> present;
  for (std::size_t index = 0; index < scenario.failures.events.size(); ++index) {
    const Fault& fault = scenario.failures.events[index];
    if (fault.pool != design.role && find_pool(scenario.pools, fault.pool) != nullptr) continue;
    const bool is_elsewhere =
        fault.pool != design.role || fault.node >= design.layout.nodes ||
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
    set_part_speed(platform, fault, sites.gpu_of(fault), *fault.speed);
  fabric = platform.fabric(gpus);
}

}  // namespace epsim
