#include "metrics/traffic_classes.hpp"

#include <algorithm>
#include <set>

#include "config/values.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

const ClassRules* rules_of(const std::vector<ClassRules>& rules, const std::string& name) {
  const auto found = std::find_if(rules.begin(), rules.end(),
                                  [&](const ClassRules& each) { return each.name == name; });
  return found == rules.end() ? nullptr : &*found;
}

Value<Node> own_slo_value() {
  return {[](const Node& node, const std::string& key, Node& stated) {
            Slo checked;
            values::record<Slo>().read(node, key, checked);
            if (node.find("itl") != nullptr) {
              throw InputError(node.locate("itl"),
                               key +
                                   ".itl: a class cannot have its own, since all requests in a "
                                   "batch share the same gaps between tokens",
                               "set slo.itl for all, or give this class a tpot");
            }
            stated = show_settings(checked);
            std::erase_if(stated.children,
                          [&](const Node& child) { return node.find(child.key) == nullptr; });
          },
          [](const Node& stated) { return stated; },
          [](const Node& /*stated*/) {
            return SettingInfo{.accepts = "any keys of `slo` but `itl`", .json_types = {"object"}};
          }};
}

/// Sets each latency's limit to the shortest of its percentile limits. At least the lowest of those
/// percentiles' shares of the requests must then be within it.
Slo at_shortest_percentiles(Slo slo) {
  for (const PercentileLimit& each : slo.percentiles) {
    if (each.measure == Latency::ttft) slo.ttft = std::min(slo.ttft, std::optional(each.limit));
    if (each.measure == Latency::tpot) slo.tpot = std::min(slo.tpot, std::optional(each.limit));
    if (each.measure == Latency::e2e) slo.e2e = std::min(slo.e2e, std::optional(each.limit));
  }
  return slo;
}

}  // namespace

Slo TrafficClasses::slo_of(const std::string& name, const Slo& common) const {
  const ClassRules* own = rules_of(rules, name);
  return own != nullptr ? read_settings(own->slo, common) : common;
}

std::vector<Slo> TrafficClasses::slos_of(const std::vector<std::string>& names,
                                         const Slo& common) const {
  std::vector<Slo> slos;
  if (rules.empty()) return slos;
  slos.reserve(names.size());
  for (const std::string& name : names) slos.push_back(slo_of(name, common));
  return slos;
}

std::vector<std::uint8_t> TrafficClasses::levels_of(const std::vector<std::string>& names) const {
  const auto priority_of = [&](const std::string& name) {
    const ClassRules* own = rules_of(rules, name);
    return own != nullptr ? own->priority : 0;
  };
  std::set<int> used;
  for (const std::string& name : names) used.insert(priority_of(name));
  std::vector<std::uint8_t> levels;
  levels.reserve(names.size());
  for (const std::string& name : names)
    levels.push_back(
        static_cast<std::uint8_t>(std::distance(used.begin(), used.find(priority_of(name)))));
  return levels;
}

Slo TrafficClasses::loosest(const Slo& common) const {
  Slo loosest = at_shortest_percentiles(common);
  const auto loosen = [&](const Slo& slo) {
    for (const auto limit : {&Slo::ttft, &Slo::tpot, &Slo::e2e}) {
      loosest.*limit =
          loosest.*limit && slo.*limit ? std::max(loosest.*limit, slo.*limit) : std::nullopt;
    }
    loosest.attainment = std::min(loosest.attainment, slo.attainment);
    for (const PercentileLimit& each : slo.percentiles)
      loosest.attainment = std::min(loosest.attainment, each.percent / 100);
  };
  loosen(at_shortest_percentiles(common));
  for (const ClassRules& each : rules) loosen(at_shortest_percentiles(slo_of(each.name, common)));
  return loosest;
}

void TrafficClasses::scale_ttft(double factor) {
  for (ClassRules& each : rules) {
    if (each.slo.find("ttft") == nullptr) continue;
    const Node scaled = show_settings(slo_of(each.name, {}).with_ttft_times(factor));
    *std::ranges::find(each.slo.children, "ttft", &Node::key) = *scaled.find("ttft");
  }
}

void TrafficClasses::check(const std::vector<std::string>& names) const {
  for (const ClassRules& each : rules) {
    if (std::find(names.begin(), names.end(), each.name) != names.end()) continue;
    throw SettingError("classes." + each.name, "the workload has no class " + in_quotes(each.name),
                       suggest(each.name, names));
  }
}

void declare(Settings& settings, ClassRules& rules) {
  settings.add("priority", rules.priority, values::integer(-1'000'000, 1'000'000),
               "A higher one goes first in every queue, and is shed and preempted last.");
  settings.add("slo", rules.slo, own_slo_value(), "Where its SLO differs from the scenario's.");
}

Value<TrafficClasses> classes_value() {
  const Value<ClassRules> one = values::record<ClassRules>();
  return {[=](const Node& node, const std::string& key, TrafficClasses& classes) {
            classes.rules.clear();
            if (node.kind == Node::Kind::empty || values::is_word(node, "none")) return;
            if (node.kind != Node::Kind::map) {
              throw InputError(node.where, key + " must hold each class under its name",
                               "write {paid: {priority: 1}}");
            }
            for (const Node& child : node.children)
              one.read(child, key + "." + child.key,
                       classes.rules.emplace_back(ClassRules{child.key}));
          },
          [=](const TrafficClasses& classes) {
            if (classes.rules.empty()) return Node{.kind = Node::Kind::text, .text = "none"};
            Node map{.kind = Node::Kind::map};
            for (const ClassRules& each : classes.rules)
              map.children.emplace_back(one.show(each)).key = each.name;
            return map;
          },
          [=](const TrafficClasses& /*classes*/) {
            return SettingInfo{
                .accepts = "names of classes, each with a `priority` and an `slo`, or none",
                .json_types = {"object"},
                .words = {"none"}};
          }};
}

}  // namespace epsim
