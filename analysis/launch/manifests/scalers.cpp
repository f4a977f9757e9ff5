// A HorizontalPodAutoscaler, or the one that KEDA makes of a ScaledObject.

#include <fmt/format.h>

#include <cctype>
#include <cmath>

#include "analysis/launch/manifests/manifests.hpp"
#include "core/text.hpp"
#include "policy/autoscaler.hpp"

namespace epsim::launch {
namespace {

/// Its place in `hpa_metrics`. Adapters put their own words before the engine's, and change colons.
std::optional<std::size_t> gauge_named(const std::string& name) {
  for (const Engine& engine : all_engines()) {
    for (std::size_t metric = 0; metric < hpa_metrics.size(); ++metric) {
      const std::string& known = engine.gauges[metric];
      if (!known.empty() && name.ends_with(known.substr(known.find(':') + 1))) return metric;
    }
  }
  return name.ends_with("gpu_cache_usage_perc") ? std::optional<std::size_t>(2) : std::nullopt;
}

/// Of a query such as `sum by (model) (vllm:num_requests_waiting{...})`: "sum" and the metric. Any
/// more than that stays in the second.
std::pair<std::string, std::string> plain_query(const std::string& query) {
  std::string text;
  char closing = 0;
  for (const char c : query) {
    if (closing != 0) {
      closing = c == closing ? '\0' : closing;
    } else if (c == '{' || (c == '(' && text.ends_with("by"))) {
      closing = c == '{' ? '}' : ')';
      if (c == '(') text.resize(text.size() - 2);
    } else if (std::isspace(static_cast<unsigned char>(c)) == 0) {
      text += c;
    }
  }
  const std::size_t bracket = text.find('(');
  if (bracket == std::string::npos || !text.ends_with(')')) return {"sum", text};
  return {text.substr(0, bracket), text.substr(bracket + 1, text.size() - bracket - 2)};
}

/// Kubernetes writes 0.7 as 700m.
double quantity_in(const Node& node) {
  const double unit = node.text.ends_with('m') ? 1e-3 : node.text.ends_with('k') ? 1e3 : 1;
  const std::optional<double> number =
      parse_number(node.text.substr(0, node.text.size() - (unit == 1 ? 0 : 1)));
  if (!number) throw InputError(node.where, node.key + " must be a number", "write 5, or 700m");
  return *number * unit;
}

class ScalerReader {
 public:
  ScalerReader(const Node& object, int instances, Manifests& found)
      : object_(object), spec_(node_at(object, "spec")), instances_(instances), found_(found) {}

  std::optional<Node> read() {
    const bool is_keda = text_at(object_, "kind") == "ScaledObject";
    for (const Node& metric : items_at(spec_, "metrics")) read_metric(metric);
    for (const Node& trigger : items_at(spec_, "triggers")) read_trigger(trigger);
    const Node& annotations = node_at(object_, "metadata.annotations");
    const std::optional<int> paused_at =
        count_in(entry_of(annotations, "autoscaling.keda.sh/paused-replicas"));
    const bool is_paused =
        !paused_at && entry_of(annotations, "autoscaling.keda.sh/paused").text == "true";
    if (is_paused || keys_.find("targets") == nullptr) {
      found_.not_modelled.push_back(title_of(object_) + ", so the pool keeps its replicas");
      return {};
    }
    const int least = paused_at.value_or(
        count_at(spec_, is_keda ? "minReplicaCount" : "minReplicas").value_or(is_keda ? 0 : 1));
    const int most = paused_at.value_or(
        count_at(spec_, is_keda ? "maxReplicaCount" : "maxReplicas", 1).value_or(100));
    if (least == 0) found_.not_modelled.push_back("scaling to zero, in " + title_of(object_));
    set("min", std::max(1, least) * instances_);
    set("max", std::max(1, most) * instances_);
    if (is_external_) set("external", true);
    const Node& behavior =
        node_at(spec_, is_keda ? "advanced.horizontalPodAutoscalerConfig.behavior" : "behavior");
    if (is_given(behavior)) set_value(keys_, "behavior", {.kind = Node::Kind::map});
    read_rules(node_at(behavior, "scaleUp"), "behavior.scale_up.");
    read_rules(node_at(behavior, "scaleDown"), "behavior.scale_down.");
    if (spec_.find("advanced.scalingModifiers") != nullptr)
      found_.not_modelled.push_back("the scalingModifiers of " + title_of(object_));
    attribute_to(keys_, object_.where);
    return keys_;
  }

 private:
  static void set_in(Node& map, const std::string& key, const auto& value) {
    set_value(map, key, {.kind = Node::Kind::text, .text = fmt::to_string(value)});
  }
  void set(const std::string& key, const auto& value) { set_in(keys_, key, value); }

  /// A replica's target is shared by its instances if their gauges are summed. Where no query says,
  /// requests are taken to be summed and shares averaged.
  void add_target(const std::string& name, const Node& target, bool is_external,
                  std::optional<bool> is_sum = {}) {
    const bool is_name = std::ranges::all_of(
        name, [](char c) { return is_name_letter(c) || c == ':' || c == '|' || c == '.'; });
    const std::optional<std::size_t> metric = is_name ? gauge_named(name) : std::nullopt;
    if (!metric || !is_given(target)) {
      return found_.not_modelled.push_back(fmt::format(
          "{} in {}", is_name && !name.empty() ? "the metric " + in_quotes(name) : "a query",
          title_of(object_)));
    }
    const std::string key = hpa_metrics.at(*metric);
    const auto sharers = static_cast<double>(is_sum.value_or(key != "kv_use") ? instances_ : 1);
    // Of two targets for one metric, the lower asks for more replicas, and so decides.
    set("targets." + key,
        fmt::format(
            "{:g}",
            std::min(quantity_in(target) / sharers,
                     parse_number(text_at(node_at(keys_, "targets"), key)).value_or(INFINITY))));
    is_external_ |= is_external;
  }

  void read_metric(const Node& metric) {
    const std::string type = lower_case(text_at(metric, "type"));
    const Node& source = entry_of(metric, type);
    const std::string& name = text_at(source, "metric.name");
    add_target(name.empty() ? text_at(source, "name") : name,
               node_at(source, "target.averageValue"), type != "pods");
  }

  /// KEDA divides the query's value by the replicas, unless it is told that it is a `Value`.
  void read_trigger(const Node& trigger) {
    const auto [aggregate, name] = plain_query(text_at(trigger, "metadata.query"));
    const bool is_total = text_at(trigger, "metricType") != "Value";
    if (text_at(trigger, "type") != "prometheus")
      return add_target(text_at(trigger, "type"), {}, true);
    add_target(aggregate == (is_total ? "sum" : "avg") ? name : "",
               node_at(trigger, "metadata.threshold"), is_total, is_total);
    if (text_at(trigger, "metadata.query").find('{') != std::string::npos)
      found_.assumptions.push_back("the labels in the queries of " + title_of(object_) +
                                   " choose the servers that it scales, and no others");
  }

  void read_rules(const Node& rules, const std::string& key) {
    if (const std::optional<int> window = count_at(rules, "stabilizationWindowSeconds"))
      set(key + "window", fmt::format("{}s", *window));
    if (const Node* select = rules.find("selectPolicy"))
      set(key + "select", lower_case(select->text));
    if (const Node* tolerance = rules.find("tolerance"))
      set(key + "tolerance", fmt::format("{:g}", quantity_in(*tolerance)));
    Node policies{.kind = Node::Kind::list};
    for (const Node& policy : items_at(rules, "policies")) {
      const std::string type = lower_case(text_at(policy, "type"));
      Node& limit = policies.children.emplace_back();
      set_in(limit, type == "pods" ? "pods" : "percent",
             count_at(policy, "value").value_or(0) * (type == "pods" ? instances_ : 1));
      set_in(limit, "period", fmt::format("{}s", count_at(policy, "periodSeconds").value_or(15)));
    }
    if (!policies.children.empty()) set_value(keys_, key + "policies", policies);
  }

  const Node& object_;
  const Node& spec_;
  std::int64_t instances_;
  Manifests& found_;
  Node keys_{.kind = Node::Kind::map,
             .children = {{.kind = Node::Kind::text, .text = hpa_name, .key = "policy"}}};
  bool is_external_ = false;
};

}  // namespace

std::optional<Node> read_scaler(const Node& object, int instances, Manifests& found) {
  return ScalerReader(object, instances, found).read();
}

}  // namespace epsim::launch
