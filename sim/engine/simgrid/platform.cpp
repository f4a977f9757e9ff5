#include "engine/simgrid/platform.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <csignal>
#include <map>
#include <unordered_map>

#include "core/process.hpp"
#include "core/text.hpp"
#include "engine/simgrid/simgrid.hpp"

namespace epsim {
namespace {

void start_engine() {
  if (s4u::Engine::has_instance()) throw std::logic_error("a process can load only one platform");
  // SimGrid reads flags from this, so it must not see ours. Its defaults model TCP, not RDMA.
  static std::array flags = std::to_array<std::string>({
      "epsim",
      "--log=root.thres:error",
      "--cfg=network/model:CM02",
      "--cfg=network/crosstraffic:0",
      "--cfg=network/TCP-gamma:0",
      "--cfg=contexts/stack-size:512",
      "--cfg=debug/verbose-exit:no",
#ifdef EPSIM_SANITIZE
      "--cfg=contexts/factory:thread",
#endif
  });
  std::vector<char*> arguments;
  arguments.reserve(flags.size() + 1);
  for (std::string& flag : flags) arguments.push_back(flag.data());
  arguments.push_back(nullptr);
  int count = static_cast<int>(flags.size());

  struct sigaction on_interrupt {};
  sigaction(SIGINT, nullptr, &on_interrupt);
  // Never destroyed: taking a large platform apart would only delay the exit.
  [[maybe_unused]] static const auto* const engine = new s4u::Engine(&count, arguments.data());
  sigaction(SIGINT, &on_interrupt, nullptr);
}

std::string inner_link_name(int node, int number) {
  return fmt::format("inner-{}-{}", node, number);
}

/// The links within nodes that the GPUs' data sheets describe, and the link ends. SimGrid adds
/// neither once a platform is loaded.
std::string with_implied_parts(const PlatformFile& file) {
  std::string added;
  // A NIC has a loop, and in both directions its own link and up to two on each of two levels.
  double links = 11.0 * file.nics;
  int node = 0;
  for (const auto& [gpu, nodes] : file.groups) {
    std::map<int, Bandwidth> inner;
    for (int from = 0; from < gpu.gpus_per_node; ++from) {
      for (int to = 0; to < gpu.gpus_per_node; ++to) {
        for (const InnerLink& link : gpu.inner_links(from, to)) inner[link.number] = link.bandwidth;
      }
    }
    links += nodes * (11.0 * gpu.gpus_per_node + static_cast<double>(inner.size()));
    for (const int end = node + nodes; node < end; ++node) {
      for (const auto& [number, bandwidth] : inner) {
        added += fmt::format(R"(<link id="{}" bandwidth="{}Bps" latency="0s"/>)",
                             inner_link_name(node, number), bandwidth.value);
      }
    }
  }
  added += fmt::format(R"(<cluster id="link-ends" prefix="link-end-" suffix="" )"
                       R"(radical="0-{}" speed="1f" bw="1Bps" lat="1s"/>)",
                       static_cast<int>(std::sqrt(links)) + 1);
  std::string xml = file.xml;
  return xml.insert(xml.rfind("</zone>"), added);
}

// Like SimGrid's own platform, this outlasts a Platform, since steps are replayed after a run.
std::vector<NodeGroup> loaded_groups;

struct Place {
  const Gpu* type;
  int node;
  int position;  // within the node
};

Place place_of(int gpu) {
  int first_node = 0;
  for (const auto& [type, nodes] : loaded_groups) {
    if (gpu < nodes * type.gpus_per_node)
      return {&type, first_node + gpu / type.gpus_per_node, gpu % type.gpus_per_node};
    gpu -= nodes * type.gpus_per_node;
    first_node += nodes;
  }
  throw std::logic_error("no such GPU in the platform");
}

void load_xml(const PlatformFile& file) {
  start_engine();
  loaded_groups = file.groups;
  const std::string xml = with_implied_parts(file);
  const int memory_file = memfd_create("platform", MFD_CLOEXEC);
  if (write(memory_file, xml.data(), xml.size()) != static_cast<ssize_t>(xml.size())) {
    throw std::system_error(errno, std::generic_category(), "cannot hand the platform to SimGrid");
  }
  s4u::Engine::get_instance()->load_platform(fmt::format("/proc/self/fd/{}", memory_file));
  close(memory_file);
  s4u::Engine::get_instance()->seal_platform();
}

/// SimGrid aborts on some XML, so a user's file is first loaded where that does no harm.
void try_in_another_process(const PlatformFile& file) {
  const ProcessResult trial = run_forked([&] { load_xml(file); });
  if (trial.status == 0) return;
  std::string reason(trimmed(trial.err));
  reason = reason.substr(0, std::min<std::size_t>(reason.find('\n'), 300));
  if (const std::size_t name = reason.find("/proc/self/fd/"); name != std::string::npos)
    reason.erase(0, reason.find(' ', name) + 1);  // its line is not that of the user's file
  throw InputError({file.path}, "SimGrid refuses the platform: " + reason,
                   "compare it with a file that `epsim platform` writes");
}

struct LinkPath {
  std::vector<s4u::Link*> links;
  double latency = 0;
};

LinkPath path_between(const s4u::Host* from, const s4u::Host* to) {
  LinkPath path;
  from->route_to(to, path.links, &path.latency);
  return path;
}

const s4u::Host* nic_host(int nic) { return s4u::Host::by_name(nic_host_name(nic)); }

/// A NIC's own link, outwards and inwards.
LinkPath nic_loop(int nic) {
  const s4u::Host* self = nic_host(nic);
  const s4u::Host* other = nic_host(nic == 0 ? 1 : nic - 1);
  s4u::Link* out = path_between(self, other).links.front();
  s4u::Link* in = path_between(other, self).links.back();
  return {{out, in}, out->get_latency() + in->get_latency()};
}

/// Numbers links in the order in which routes meet them.
class LinkNumbers {
 public:
  explicit LinkNumbers(std::vector<FabricLink>& links) : links_(links) {}

  Route route(const LinkPath& path, FabricLink::Kind at_ends) {
    Route route{.latency = {path.latency}};
    for (const s4u::Link* link : path.links) {
      const auto [entry, is_new] =
          numbers_.try_emplace(link, static_cast<std::uint16_t>(links_.size()));
      const bool is_end = link == path.links.front() || link == path.links.back();
      const bool is_spine = at_ends == FabricLink::Kind::nic && !is_end;
      if (is_new)
        links_.push_back({is_spine ? FabricLink::Kind::spine : at_ends, {link->get_bandwidth()}});
      route.hops.at(route.length++) = entry->second;
    }
    return route;
  }

 private:
  std::vector<FabricLink>& links_;
  std::unordered_map<const s4u::Link*, std::uint16_t> numbers_;
};

}  // namespace

std::string gpu_host_name(int gpu) { return "gpu-" + std::to_string(gpu); }
std::string nic_host_name(int nic) { return "nic-" + std::to_string(nic); }
std::string link_end_name(int end) { return "link-end-" + std::to_string(end); }

std::vector<s4u::Link*> links_within_domain(int from, int to) {
  if (from == to) return {};
  const LinkPath ports =
      path_between(s4u::Host::by_name(gpu_host_name(from)), s4u::Host::by_name(gpu_host_name(to)));
  std::vector<s4u::Link*> links{ports.links.front()};
  const Place place = place_of(from);
  for (const InnerLink& link : place.type->inner_links(place.position, place.position + to - from))
    links.push_back(s4u::Link::by_name(inner_link_name(place.node, link.number)));
  links.push_back(ports.links.back());
  return links;
}

const char* port_name_of(int gpu) { return place_of(gpu).type->port_name(); }

Platform::Platform(PlatformFile file) : file_(std::move(file)) {
  if (!file_.path.empty()) try_in_another_process(file_);
  load_xml(file_);
  for (const NodeGroup& group : file_.groups) add_nodes(group);
  gpu_speed_.assign(nic_of_gpu_.size(), 1);
  shape_spine();
  for (int gpu = 0; gpu < gpus(); ++gpu) {
    if (type_of(node_of(gpu)).nic_bandwidth != file_.tree_bandwidth) set_nic_speed(nic_of(gpu), 1);
  }
}

void Platform::add_nodes(const NodeGroup& group) {
  const Gpu& type = group.gpu;
  const int sharers = type.gpus_per_node / type.nics_per_node;
  shares_nics_ |= sharers > 1;
  widest_domain_ = std::max(widest_domain_, type.nvlink_domain);
  const int group_start = gpus();
  for (int added = 0; added < group.nodes; ++added) {
    const auto node = static_cast<int>(nodes_.size());
    nodes_.push_back({&type, gpus()});
    for (int position = 0; position < type.gpus_per_node; ++position) {
      const int rail = position / sharers;
      node_of_gpu_.push_back(node);
      domain_of_gpu_.push_back(gpus() - (gpus() - group_start) % type.nvlink_domain);
      nic_owner_.push_back(gpus() - position % sharers);
      nic_of_gpu_.push_back(rail * file_.rail_stride + node);
    }
  }
}

// A SimGrid fat tree gives all its links one bandwidth and latency.
void Platform::shape_spine() {
  const s4u::Engine& engine = *s4u::Engine::get_instance();
  const int nic_count = file_.nics;
  for (s4u::Link* link : engine.get_all_links()) {
    // Named link_from_CHILD_PARENT_NUMBER_WAY, and numbered from the NICs' own upwards.
    const std::string& name = link->get_name();
    if (!name.starts_with("link_from_") ||
        std::stoi(name.substr(name.rfind('_', name.rfind('_') - 1) + 1)) < nic_count)
      continue;
    link->set_bandwidth(link->get_bandwidth() / file_.oversubscription);
    link->set_latency(file_.spine_latency.value);
  }
  const LinkPath crossing = path_between(nic_host(0), nic_host(nic_count - 1));
  tree_bandwidth_ = {crossing.links.front()->get_bandwidth()};
  nic_bandwidth_.assign(nic_count, tree_bandwidth_);
  crossing_latency_ = {crossing.latency};
  if (crossing.links.size() > 2) crossing_bandwidth_ = {crossing.links[1]->get_bandwidth()};
}

// SimGrid takes a microsecond or more for each route, and a large fleet has millions.
InstanceFabric Platform::fabric(InstanceGpus of_instance) const {
  const int leaf = file_.leaf_nodes;
  bool is_plain = leaf > 0;
  for (int index = 0; index < of_instance.count; ++index)
    is_plain &= gpu_speed(of_instance[index]) == 1 && nic_speed_of(of_instance[index]) == 1;
  if (!is_plain) return read_fabric(of_instance);
  const int node = node_of(of_instance.first);
  const bool spans_leaves = node / leaf != node_of(of_instance.end() - 1) / leaf;
  const auto group = std::ranges::find_if(
      file_.groups, [&](const NodeGroup& each) { return &each.gpu == &type_of(node); });
  const auto [known, is_new] = known_fabrics_.try_emplace(
      {static_cast<int>(group - file_.groups.begin()), of_instance.count, of_instance.run,
       of_instance.stride, of_instance.first - domain_of(of_instance.first),
       spans_leaves ? node % leaf : -1});
  if (is_new) known->second = read_fabric(of_instance);
  return known->second;
}

InstanceFabric Platform::read_fabric(InstanceGpus of_instance) const {
  const int together = std::min(of_instance.run, type_of(node_of(of_instance.first)).nvlink_domain);
  InstanceFabric own{.gpus = of_instance.count, .gpus_per_domain = together};
  std::vector<const s4u::Host*> nics;
  for (int index = 0; index < own.gpus; ++index) {
    const int gpu = of_instance[index];
    nics.push_back(nic_host(nic_of(gpu)));
    own.gpu_speed.push_back(gpu_speed_[gpu]);
  }
  LinkNumbers numbers(own.links);
  for (int from = 0; from < own.gpus; ++from) {
    for (const s4u::Host* to : nics) {
      const LinkPath path =
          to == nics[from] ? nic_loop(nic_of(of_instance[from])) : path_between(nics[from], to);
      own.rdma_routes.push_back(numbers.route(path, FabricLink::Kind::nic));
    }
    for (int position = 0; position < together; ++position) {
      const int to = from - from % together + position;
      LinkPath path{links_within_domain(of_instance[from], of_instance[to])};
      for (const s4u::Link* link : path.links) path.latency += link->get_latency();
      own.nvlink_routes.push_back(numbers.route(path, FabricLink::Kind::nvlink));
    }
  }
  return own;
}

void Platform::set_nic_speed(int nic, double speed) {
  nics_differ_ = true;
  nic_bandwidth_[nic] = type_of(nic % file_.rail_stride).nic_bandwidth * speed;
  for (s4u::Link* link : nic_loop(nic).links) link->set_bandwidth(nic_bandwidth_[nic].value);
}

}  // namespace epsim
