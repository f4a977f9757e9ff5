#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

#include "config/values.hpp"
#include "core/text.hpp"
#include "hardware/platform_file.hpp"
#include "hardware/simgrid_units.hpp"

namespace epsim {
namespace {

constexpr const char* start_from_generated =
    "epsim needs one <zone routing=\"None\"> with a <cluster prefix=\"gpu-\"> that has the GPU's "
    "data sheet as properties, and a FAT_TREE <cluster prefix=\"nic-\">; write one with `epsim "
    "platform --gpu h800 --nodes 16 --out site.xml`, and edit it as docs/platforms.md describes";
constexpr int max_nics = 2 * max_platform_gpus;

struct TreeProperties {
  int rails = 0;
  double oversubscription = 1;
  std::optional<Seconds> spine_latency;
};

void declare(Settings& settings, TreeProperties& tree) {
  settings.require("rails", tree.rails, values::integer(1, 128), "");
  settings.add("oversubscription", tree.oversubscription, values::number(1, 1000), "");
  settings.add("spine_latency", tree.spine_latency,
               values::or_word("lat", values::quantity(1e-3 * microsecond, second)), "");
}

class PlatformReader {
 public:
  explicit PlatformReader(PlatformFile& file) : file_(file) {}

  void read() {
    pugi::xml_document document;
    const pugi::xml_parse_result parsed = document.load_buffer(file_.xml.data(), file_.xml.size());
    if (!parsed) {
      throw InputError(at(parsed.offset), fmt::format("not valid XML ({})", parsed.description()),
                       "check the tags and quotes up to that line");
    }
    const auto holds_gpus = [](pugi::xml_node node) { return text_of(node, "prefix") == "gpu-"; };
    if (document.find_node(holds_gpus).empty())
      fail(document.document_element(), "this platform describes no GPUs", start_from_generated);
    const pugi::xml_node zone = only_child(only_child(document, "platform"), "zone");
    require(zone, "routing", "None");
    pugi::xml_node tree;
    for (const pugi::xml_node cluster : zone.children()) {
      check_cluster(cluster);
      if (holds_gpus(cluster)) {
        read_gpus(cluster);
      } else {
        require(cluster, "prefix", "nic-");
        if (!tree.empty())
          fail(cluster, "there is a second cluster of NICs", "join all NICs in one");
        tree = cluster;
      }
    }
    if (file_.groups.empty() || tree.empty())
      fail(zone, "the zone needs a cluster of GPUs and one of NICs", start_from_generated);
    read_nics(tree);
    if (!file_.path.empty()) file_.xml = respelled(zone);
  }

 private:
  /// SimGrid takes fewer encodings, units and spellings of numbers than people write.
  std::string respelled(pugi::xml_node zone) const {
    for (const pugi::xml_node cluster : zone.children()) {
      cluster.attribute("bw") = fmt::format("{}Bps", bandwidth_of(cluster).value).c_str();
      cluster.attribute("lat") = fmt::format("{}s", latency_of(cluster).value).c_str();
    }
    std::ostringstream xml;
    xml << "<?xml version='1.0'?>\n<!DOCTYPE " << platform_doctype << ">\n";
    zone.parent().print(xml);
    return xml.str();
  }

  static std::string bandwidth_text(pugi::xml_node cluster) {
    return from_simgrid_spelling(text_of(cluster, "bw"), "Bps");
  }

  Bandwidth bandwidth_of(pugi::xml_node cluster) const {
    return value_of(cluster, "bw", bandwidth_text(cluster), bandwidth_value());
  }

  Location at(std::ptrdiff_t offset) const {
    const std::string_view before =
        std::string_view(file_.xml).substr(0, std::max<std::ptrdiff_t>(offset, 0));
    return {file_.path, 1 + std::count(before.begin(), before.end(), '\n')};
  }

  [[noreturn]] void fail(pugi::xml_node element, const std::string& problem,
                         const std::string& remedy) const {
    throw InputError(at(element.offset_debug()), problem, remedy);
  }

  static std::string text_of(pugi::xml_node element, const char* name) {
    return element.attribute(name).value();
  }

  template <class T>
  T value_of(pugi::xml_node element, const char* name, const std::string& text,
             const Value<T>& kind) const {
    T value{};
    kind.read({.kind = Node::Kind::text, .text = text, .where = at(element.offset_debug())}, name,
              value);
    return value;
  }

  void require(pugi::xml_node element, const char* name, const char* expected) const {
    if (text_of(element, name) == expected) return;
    fail(element, fmt::format("{} cannot be {}", name, in_quotes(text_of(element, name))),
         fmt::format("write {}=\"{}\"", name, expected));
  }

  pugi::xml_node only_child(pugi::xml_node parent, const char* name) const {
    const pugi::xml_node child = parent.child(name);
    if (child.empty() || parent.first_child() != parent.last_child()) {
      fail(parent, fmt::format("expected one <{}> and nothing beside it", name),
           start_from_generated);
    }
    return child;
  }

  void check_cluster(pugi::xml_node cluster) const {
    if (std::string_view(cluster.name()) != "cluster") {
      fail(cluster, "the zone may hold only <cluster> elements", start_from_generated);
    }
    const std::vector<std::string> known = {
        "id", "prefix", "suffix",         "radical",  "speed",
        "bw", "lat",    "sharing_policy", "topology", "topo_parameters"};
    std::vector<std::string> seen;
    for (const pugi::xml_attribute attribute : cluster.attributes()) {
      if (std::count(known.begin(), known.end(), attribute.name()) == 0) {
        fail(cluster, "the attribute " + in_quotes(attribute.name()) + " is not modelled",
             suggest(attribute.name(), known));
      }
      if (std::count(seen.begin(), seen.end(), attribute.name()) != 0) {
        fail(cluster, "the attribute " + in_quotes(attribute.name()) + " is given twice",
             "keep one");
      }
      seen.emplace_back(attribute.name());
    }
    require(cluster, "suffix", "");
    if (!cluster.attribute("sharing_policy").empty())
      require(cluster, "sharing_policy", "SPLITDUPLEX");
    latency_of(cluster);
  }

  Seconds latency_of(pugi::xml_node cluster) const {
    return value_of(cluster, "lat", from_simgrid_spelling(text_of(cluster, "lat"), "s"),
                    values::quantity(1e-3 * microsecond, second));
  }

  /// The number of hosts, which must be numbered on from `first`.
  int host_count(pugi::xml_node cluster, int first, int limit) const {
    const std::vector<std::string> ends = split(text_of(cluster, "radical"), '-');
    if (ends.size() > 2 || ends.front() != std::to_string(first) ||
        ends.back().find_first_not_of("0123456789") != std::string::npos) {
      fail(cluster, fmt::format("radical must be one range from {}", first),
           fmt::format("write radical=\"{}-LAST\"", first));
    }
    return value_of(cluster, "the end of radical", ends.back(), values::integer(first, limit - 1)) -
           first + 1;
  }

  Node properties_of(pugi::xml_node cluster) const {
    constexpr std::size_t max_properties = 64;
    Node map{.kind = Node::Kind::map, .where = at(cluster.offset_debug())};
    for (const pugi::xml_node property : cluster.children()) {
      if (std::string_view(property.name()) != "prop" || map.children.size() == max_properties) {
        fail(property, "a cluster may hold only its <prop> elements", start_from_generated);
      }
      const std::string key = text_of(property, "id");
      const std::string value = text_of(property, "value");
      add(map, property, key, key == "name" ? value : from_simgrid_spelling(value));
    }
    return map;
  }

  void add(Node& map, pugi::xml_node element, const std::string& key,
           const std::string& text) const {
    if (map.find(key) != nullptr) fail(element, in_quotes(key) + " is given twice", "keep one");
    map.children.push_back(
        {.kind = Node::Kind::text, .text = text, .key = key, .where = at(element.offset_debug())});
  }

  void read_gpus(pugi::xml_node cluster) {
    if (!cluster.attribute("topology").empty()) require(cluster, "topology", "FLAT");
    Node sheet = properties_of(cluster);
    has_own_nics_.push_back(sheet.find("nic_bandwidth") != nullptr);
    const Node* nvlink = sheet.find("nvlink_bandwidth");
    const bool has_pcie = nvlink != nullptr && lower_case(nvlink->text) == "none";
    add(sheet, cluster, has_pcie ? "pcie_bandwidth" : "nvlink_bandwidth", bandwidth_text(cluster));
    const Gpu gpu = read_gpu(sheet);
    const int gpus = host_count(cluster, gpus_, max_platform_gpus);
    if (gpus % gpu.gpus_per_node != 0) {
      fail(cluster, fmt::format("{} GPUs do not fill nodes of {}", gpus, gpu.gpus_per_node),
           "correct radical");
    }
    file_.groups.push_back({gpu, gpus / gpu.gpus_per_node});
    gpus_ += gpus;
  }

  void check_fat_tree(pugi::xml_node tree, int nics) const {
    require(tree, "topology", "FAT_TREE");
    const std::vector<std::string> parts = split(text_of(tree, "topo_parameters"), ';');
    if (text_of(tree, "topo_parameters").find_first_not_of("0123456789;,") != std::string::npos)
      fail(tree, "topo_parameters is malformed", "write only digits, commas and semicolons");
    const auto levels = static_cast<std::size_t>(
        value_of(tree, "the levels in topo_parameters", parts[0], values::integer(1, 3)));
    const auto numbers = [&](std::size_t part) {
      if (parts.size() != 4 || split(parts[part], ',').size() != levels) {
        fail(tree, "topo_parameters is malformed",
             "write levels;down;up;parallel, with a number per level in the last three");
      }
      std::vector<double> counts;
      for (const std::string& text : split(parts[part], ',')) {
        counts.push_back(
            value_of(tree, "a count in topo_parameters", text, values::integer(1, max_nics)));
      }
      return counts;
    };
    const std::vector<double> down = numbers(1);
    const std::vector<double> up = numbers(2);
    const std::vector<double> parallel = numbers(3);
    double ports = 1;
    for (const double count : down) ports *= count;
    if (ports != nics) {
      fail(tree, fmt::format("the fat tree has {} ports for {} NICs", ports, nics),
           "make radical and topo_parameters agree");
    }
    double below = nics;
    for (std::size_t level = 0; level < levels; ++level) {
      if (below * up[level] * parallel[level] > (level == 0 ? 1 : 2) * nics) {
        fail(tree, "the fat tree has more links than its NICs can use",
             "give a NIC one link, and a switch at most twice as many up as down");
      }
      below *= up[level] / down[level];
    }
  }

  void read_nics(pugi::xml_node tree) {
    const int nics = host_count(tree, 0, max_nics);
    check_fat_tree(tree, nics);
    const auto properties = read_settings<TreeProperties>(properties_of(tree));
    file_.nics = nics;
    file_.rail_stride = nics / properties.rails;
    file_.oversubscription = properties.oversubscription;
    file_.spine_latency = properties.spine_latency.value_or(latency_of(tree));
    file_.tree_bandwidth = bandwidth_of(tree);
    for (std::size_t index = 0; index < file_.groups.size(); ++index) {
      NodeGroup& group = file_.groups[index];
      if (!has_own_nics_[index]) group.gpu.nic_bandwidth = file_.tree_bandwidth;
      if (group.gpu.nic_bandwidth > file_.tree_bandwidth) {
        fail(tree, fmt::format("the tree is slower than the nic_bandwidth of {}", group.gpu.name),
             "give bw the rate of the fastest NICs");
      }
      if (nics < 2 || nics % properties.rails != 0 || file_.rail_stride < file_.nodes() ||
          properties.rails < group.gpu.nics_per_node) {
        fail(tree,
             fmt::format("{} NICs on {} rails cannot serve {} nodes with {} each", nics,
                         properties.rails, file_.nodes(), group.gpu.nics_per_node),
             "give the tree two NICs or more, and every rail one for each node");
      }
    }
  }

  PlatformFile& file_;
  int gpus_ = 0;
  std::vector<bool> has_own_nics_;  // by group
};

}  // namespace

int PlatformFile::nodes() const {
  int count = 0;
  for (const NodeGroup& group : groups) count += group.nodes;
  return count;
}

PlatformFile parse_platform(std::string xml, const Path& path) {
  PlatformFile file{.path = path, .xml = std::move(xml)};
  PlatformReader(file).read();
  return file;
}

}  // namespace epsim
