#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

#include "hardware/platform_file.hpp"

namespace epsim {
namespace {

// Published (DeepSeek, "Insights into DeepSeek-V3"): 2.8 us within a leaf, which is two links, and
// 3.7 us across leaves, which is two more. Assumed: 1 us between two GPUs of a node.
constexpr const char* nic_link_latency = "1.4us";
constexpr const char* spine_link_latency = "0.45us";
constexpr const char* nvlink_latency = "0.5us";

pugi::xml_node add_element(pugi::xml_node parent, const char* name,
                           std::initializer_list<std::pair<const char*, std::string>> attributes) {
  pugi::xml_node element = parent.append_child(name);
  for (const auto& [key, value] : attributes) element.append_attribute(key) = value.c_str();
  return element;
}

void add_property(pugi::xml_node cluster, const std::string& id, const std::string& value) {
  add_element(cluster, "prop", {{"id", id}, {"value", value}});
}

void add_comment(pugi::xml_node parent, const std::string& text) {
  parent.append_child(pugi::node_comment).set_value(fmt::format(" {} ", text).c_str());
}

pugi::xml_node add_cluster(pugi::xml_node zone, const std::string& id, const char* prefix,
                           int first, int count, const std::string& bandwidth,
                           const char* latency) {
  return add_element(zone, "cluster",
                     {{"id", id},
                      {"prefix", prefix},
                      {"suffix", ""},
                      {"radical", fmt::format("{}-{}", first, first + count - 1)},
                      {"speed", "1f"},
                      {"bw", bandwidth},
                      {"lat", latency},
                      {"sharing_policy", "SPLITDUPLEX"}});
}

void add_gpus(pugi::xml_node zone, const std::vector<NodeGroup>& groups, Bandwidth tree) {
  int first = 0;
  for (const auto& [gpu, nodes] : groups) {
    add_comment(zone, fmt::format("{} x {} {} GPUs, a host each, numbered node by node.", nodes,
                                  gpu.gpus_per_node, gpu.name));
    add_comment(zone,
                fmt::format("bw and lat are a GPU's {} port, which reaches only its nvlink_domain.",
                            gpu.port_name()));
    add_comment(zone, "SimGrid's speed is unused: kernels are timed from the properties.");
    const pugi::xml_node cluster = add_cluster(
        zone, fmt::format("gpus-from-{}", first), "gpu-", first, nodes * gpu.gpus_per_node,
        fmt::format("{}GBps", gpu.port_bandwidth() / gigabyte_per_s), nvlink_latency);
    for (const Node& fact : show_settings(gpu).children) {
      if (gpu.nvlink_bandwidth && fact.key.starts_with("pcie_")) continue;
      const bool is_a_bw =
          fact.key == (gpu.nvlink_bandwidth ? "nvlink_bandwidth" : "pcie_bandwidth") ||
          (fact.key == "nic_bandwidth" && gpu.nic_bandwidth == tree);
      if (!is_a_bw) add_property(cluster, fact.key, fact.text);
    }
    first += nodes * gpu.gpus_per_node;
  }
}

}  // namespace

PlatformFile generate_platform(const std::vector<NodeGroup>& groups, double oversubscription,
                               int leaf_nodes) {
  int nodes = 0;
  int rails = 0;
  double gpus = 0;
  Bandwidth fastest_nic;
  for (const NodeGroup& group : groups) {
    nodes += group.nodes;
    gpus += static_cast<double>(group.nodes) * group.gpu.gpus_per_node;
    rails = std::max(rails, group.gpu.nics_per_node);
    fastest_nic = std::max(fastest_nic, group.gpu.nic_bandwidth);
  }
  if (gpus > max_platform_gpus) {
    throw SettingError("platform",
                       fmt::format("{} GPUs are over the limit of {}", gpus, max_platform_gpus),
                       "simulate a part of the fleet with a part of the traffic");
  }
  const int leaf = std::max(2, std::min(nodes, leaf_nodes));
  const int leaves = rails * ((nodes + leaf - 1) / leaf);

  pugi::xml_document document;
  document.append_child(pugi::node_doctype).set_value(platform_doctype);
  const pugi::xml_node zone = add_element(add_element(document, "platform", {{"version", "4.1"}}),
                                          "zone", {{"id", "site"}, {"routing", "None"}});
  add_gpus(zone, groups, fastest_nic);
  add_comment(zone,
              "NICs, rail by rail, so that a leaf switch joins one rail of neighbouring nodes.");
  add_comment(zone, fmt::format("{} leaves have {} ports each, and a link to each of {} spines.",
                                leaves, leaf, leaf));
  add_comment(zone,
              "bw and lat are a NIC's link. The properties shape the links above the leaves.");
  pugi::xml_node tree =
      add_cluster(zone, "nics", "nic-", 0, leaves * leaf,
                  fmt::format("{}Gbps", fastest_nic / gigabyte_per_s * 8), nic_link_latency);
  tree.append_attribute("topology") = "FAT_TREE";
  tree.append_attribute("topo_parameters") =
      fmt::format("2;{0},{1};1,{0};1,1", leaf, leaves).c_str();
  add_property(tree, "rails", std::to_string(rails));
  add_property(tree, "oversubscription", fmt::format("{}", oversubscription));
  add_property(tree, "spine_latency", spine_link_latency);

  std::ostringstream xml;
  document.save(xml, "  ");
  PlatformFile file = parse_platform(xml.str(), {});
  file.groups = groups;  // a rate in SimGrid's units may come back a bit off, as another GPU's
  file.leaf_nodes = leaf;
  return file;
}

}  // namespace epsim
