// Kubernetes's own kinds, LeaderWorkerSet, Dynamo's graph and llm-d's endpoint picker.

#include <fmt/format.h>

#include <set>

#include "analysis/launch/manifests/manifests.hpp"
#include "config/yaml.hpp"
#include "core/text.hpp"

namespace epsim::launch {
namespace {

std::string known_role(const std::string& text) {
  return text == "prefill" || text == "decode" ? text : "";
}

void read_labels(const Node& labels, PodSet& set, Manifests& found) {
  for (const Node& label : labels.children) {
    if (label.key.starts_with("llm-d.ai/")) found.assume_llm_d();
    if (set.role.empty() && (label.key == "role" || label.key.ends_with("/role")))
      set.role = known_role(label.text);
  }
}

PodSet set_for(const Node& object, const Node& spec, Manifests& found) {
  PodSet set{{text_at(object, "metadata.name"), object.where, count_at(spec, "replicas")}};
  read_labels(node_at(object, "metadata.labels"), set, found);
  return set;
}

void add_template(const Node& pod, const ShellVariables& env, PodSet set, Manifests& found) {
  read_labels(node_at(pod, "metadata.labels"), set, found);
  read_pod(node_at(pod, "spec"), env, set, found);
  found.sets.push_back(std::move(set));
}

void add_groups(const Node& spec, PodSet set, Manifests& found) {
  const Node& group = node_at(spec, "leaderWorkerTemplate");
  const Node& workers = node_at(group, "workerTemplate");
  const Node* leader = group.find("leaderTemplate");
  set.nodes = count_at(group, "size", 1).value_or(1);
  read_labels(node_at(workers, "metadata.labels"), set, found);
  const ShellVariables env = leader_variables(set.nodes);
  add_template(leader != nullptr ? *leader : workers, env, std::move(set), found);
}

/// A service of v1alpha1, or a component of v1beta1.
void add_dynamo_part(const Node& graph, const Node& part, Manifests& found) {
  const std::string name = part.key.empty() ? text_at(part, "name") : part.key;
  const std::string type = text_at(part, "type") + text_at(part, "componentType");
  if (type == "planner" || type == "epp") return found.not_modelled.push_back("Dynamo's " + type);
  PodSet set{{text_at(graph, "metadata.name") + "-" + lower_case(name), part.where,
              count_at(part, "replicas"), count_at(part, "multinode.nodeCount", 1).value_or(1)},
             known_role(type) + known_role(text_at(part, "subComponentType"))};
  Node shared{.kind = Node::Kind::list};
  for (const auto variables :
       {items_at(graph, "spec.envs"), items_at(graph, "spec.env"), items_at(part, "envs")})
    shared.children.insert(shared.children.end(), variables.begin(), variables.end());
  Node holder{.where = part.where};
  set_value(holder, "env", shared);
  set_value(holder, "resources", node_at(part, "resources"));
  const Container common = read_container(holder, {}, found);
  read_pod(node_at(part, "podTemplate.spec"), common.env, set, found);
  if (set.containers.empty()) {
    read_placement(node_at(part, "extraPodSpec"), set, found);
    Container& main = set.containers.emplace_back(
        read_container(node_at(part, "extraPodSpec.mainContainer"), common.env, found));
    main.where = part.where;
    main.gpus = std::max(main.gpus, common.gpus);
  }
  if (Container& main = set.containers.front();
      type == "frontend" && main.command.empty() && main.args.empty())
    main.command = {"python3", "-m", "dynamo.frontend"};
  found.sets.push_back(std::move(set));
}

/// A scorer that a profile leaves out counts for nothing, and one without a weight counts once.
void read_picker(const Node& config, const Location& where, Manifests& found) {
  static const std::map<std::string, std::string> weights = {
      {"queue-scorer", "llm_d.queue_weight"},
      {"kv-cache-utilization-scorer", "llm_d.kv_weight"},
      {"prefix-cache-scorer", "llm_d.prefix_weight"},
      {"precise-prefix-cache-scorer", "llm_d.prefix_weight"}};
  std::map<std::string, std::string> types;
  for (const Node& plugin : items_at(config, "plugins")) {
    const std::string& name = text_at(plugin, "name");
    types[name.empty() ? text_at(plugin, "type") : name] = text_at(plugin, "type");
  }
  const std::span<const Node> profiles = items_at(config, "schedulingProfiles");
  if (profiles.empty() || found.picker) {
    found.assume_llm_d();
    return found.not_modelled.push_back(found.picker ? "a second EndpointPickerConfig"
                                                     : "an EndpointPickerConfig with no profile");
  }
  if (profiles.size() > 1)
    found.assumptions.emplace_back("the endpoint picker's first profile holds for every pool");
  Facts facts{{"balancer", "llm_d"}};
  for (const auto& [type, key] : weights) facts[key] = "0";
  for (const Node& plugin : items_at(profiles.front(), "plugins")) {
    const std::string& type = types[text_at(plugin, "pluginRef")];
    if (const auto known = weights.find(type); known != weights.end()) {
      facts[known->second] = plugin.find("weight") != nullptr ? text_at(plugin, "weight") : "1";
      if (type.starts_with("precise")) facts["llm_d.exact"] = "true";
    } else if (type != "max-score-picker" && type != "prefill-filter" && type != "decode-filter") {
      found.not_modelled.push_back("the endpoint picker's " + in_quotes(type));
    }
  }
  found.picker = {{facts}, where};
}

}  // namespace

std::string title_of(const Node& object) {
  const std::string kind = in_quotes(text_at(object, "kind"));
  return fmt::format("the {} {}", kind.substr(1, kind.size() - 2),
                     in_quotes(text_at(object, "metadata.name")));
}

void read_kubernetes(const Node& object, Manifests& found) {
  static const std::set<std::string> idle_kinds = [] {
    const std::vector<std::string> names = split(
        "Service ServiceAccount Role RoleBinding ClusterRole ClusterRoleBinding Secret Namespace "
        "PersistentVolume PersistentVolumeClaim Ingress Gateway HTTPRoute PodMonitor "
        "ServiceMonitor PodDisruptionBudget NetworkPolicy Job LLMInferenceServiceConfig "
        "TriggerAuthentication HorizontalPodAutoscaler ScaledObject",
        ' ');
    return std::set(names.begin(), names.end());
  }();
  const std::string& kind = text_at(object, "kind");
  const Node& spec = node_at(object, "spec");
  if (kind == "Deployment" || kind == "StatefulSet" || kind == "ReplicaSet") {
    add_template(node_at(spec, "template"), {}, set_for(object, spec, found), found);
  } else if (const std::string& phase = text_at(object, "status.phase");
             kind == "Pod" && !phase.empty() && phase != "Running") {
    found.not_modelled.push_back(title_of(object) + ", which is not running");
  } else if (kind == "Pod") {
    add_template(object, {}, set_for(object, spec, found), found);
  } else if (kind == "LeaderWorkerSet") {
    add_groups(spec, set_for(object, spec, found), found);
  } else if (kind == "DisaggregatedSet") {
    for (const Node& role : items_at(spec, "roles")) {
      const Node& own = role.find("spec") != nullptr ? node_at(role, "spec") : role;
      PodSet set = set_for(object, own, found);
      set.role = known_role(text_at(role, "name"));
      add_groups(own, set, found);
    }
  } else if (kind == "DynamoGraphDeployment") {
    for (const char* key : {"services", "components"}) {
      for (const Node& part : items_at(spec, key)) add_dynamo_part(object, part, found);
    }
  } else if (kind == "LLMInferenceService") {
    read_llm_inference_service(object, found);
  } else if (kind == "InferenceService") {
    read_inference_service(object, found);
  } else if (kind == "InferencePool") {
    found.assume_llm_d();
  } else if (kind == "EndpointPickerConfig") {
    read_picker(object, object.where, found);
  } else if (kind == "ConfigMap") {
    for (const Node& file : items_at(object, "data")) {
      if (file.text.find("kind: EndpointPickerConfig") != std::string::npos)
        read_picker(parse_yaml(file.text, file.where.file + " " + file.key), file.where, found);
    }
  } else if (kind == "Kustomization" || kind == "Component") {
    throw InputError(object.where, "this is a Kustomize file, which only names and patches others",
                     "give the output of `kubectl kustomize`");
  } else if (!idle_kinds.contains(kind)) {
    found.not_modelled.push_back(title_of(object));
  }
}

}  // namespace epsim::launch
