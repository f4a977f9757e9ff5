#include "analysis/launch/manifests/kubernetes_export.hpp"

#include <fmt/format.h>

#include <cctype>
#include <nlohmann/json.hpp>

#include "analysis/launch/routers.hpp"
#include "analysis/launch/shell_text.hpp"
#include "core/text.hpp"
#include "scenario/notes.hpp"

namespace epsim::launch {
namespace {

/// A DNS label, short enough for a controller's suffixes.
std::string object_name(const Scenario& scenario, PoolId pool) {
  const auto plain = [](const std::string& text) {
    std::string name;
    for (const unsigned char c : lower_case(text).substr(0, 18)) {
      if (std::isalnum(c) != 0 || (!name.empty() && !name.ends_with('-')))
        name += std::isalnum(c) != 0 ? static_cast<char>(c) : '-';
    }
    return name.ends_with('-') ? name.substr(0, name.size() - 1) : name;
  };
  const std::string own = scenario.pools[pool].name();
  const std::string fleet = plain(scenario.name);
  return fmt::format("{}-{}{}", fleet.empty() || fleet[0] < 'a' ? "llm" + fleet : fleet, plain(own),
                     plain(own) == own ? "" : std::to_string(pool));
}

std::string indented(const std::string& text, std::size_t spaces) {
  std::string lines;
  for (const std::string& line : split(text.substr(0, text.find_last_not_of('\n') + 1), '\n'))
    lines += (line.empty() ? "" : std::string(spaces, ' ')) + line + "\n";
  return lines;
}

/// The script as an item of `args`, safe from the kubelet's own $(NAME).
std::string script_item(const std::string& script) {
  std::string text;
  for (std::size_t at = 0; at < script.size(); ++at) {
    const std::string two = script.substr(at, 2);
    text += two == "$(" || two == "$$" ? "$$" : two.substr(0, 1);
  }
  const auto is_plain = [](unsigned char c) { return c == '\n' || (c >= ' ' && c <= '~'); };
  if (std::ranges::all_of(text, is_plain)) return "- |\n" + indented(text, 2);
  return "- " + Json(text).dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

std::string rules_yaml(const HpaRules& rules) {
  constexpr std::array selections{"Max", "Min", "Disabled"};
  std::string text = fmt::format("stabilizationWindowSeconds: {:.0f}\nselectPolicy: {}\n",
                                 rules.window.value, selections.at(static_cast<int>(rules.select)));
  if (rules.tolerance != HpaRules{}.tolerance)
    text += fmt::format("tolerance: {:.0f}m\n", 1000 * rules.tolerance);
  if (!rules.policies.empty()) text += "policies:\n";
  for (const HpaLimit& limit : rules.policies) {
    text += fmt::format("  - {{type: {}, value: {}, periodSeconds: {:.0f}}}\n",
                        limit.pods ? "Pods" : "Percent",
                        limit.pods.value_or(limit.percent.value_or(0)), limit.period.value);
  }
  return text;
}

class ManifestWriter {
 public:
  ManifestWriter(LaunchScript& script, const Scenario& scenario, const Engine& engine,
                 const std::vector<PoolDesign>& designs)
      : script_(script), scenario_(scenario), engine_(engine), designs_(designs) {}

  void add_group(PoolSet group) {
    const std::string app = object_name(scenario_, group.front());
    std::string front = "app: " + app;
    for (LaunchStep& step : script_.steps) {
      if ((step.pools & group).empty()) continue;
      if (step.is_router) {
        front = fmt::format("router: {}", app);
        add_router(step, app);
      } else {
        add_pool(step, app);
      }
    }
    script_.manifests += "---\n# Clients ask here.\n";
    add_object("v1", "Service", app + "-api",
               fmt::format("spec:\n  selector: {{{}}}\n  ports: [{{name: http, port: {}}}]\n",
                           front, pod_port),
               false);
  }

 private:
  void omit(const std::string& what) { note_once(script_.not_expressed, what); }

  void add_object(const char* api, const char* kind, const std::string& name,
                  const std::string& rest, bool starts_document = true) {
    script_.manifests += fmt::format("{}apiVersion: {}\nkind: {}\nmetadata: {{name: {}}}\n{}",
                                     starts_document ? "---\n" : "", api, kind, name, rest);
  }

  /// `design` is null for a router. Only an instance's first pod has `labels`, and answers.
  std::string pod(const std::string& labels, const std::string& command, const PoolDesign* design,
                  int nodes, const std::string& more = "") const {
    std::string container = fmt::format("image: {}\ncommand: [bash, -c]\nargs:\n{}", engine_.image,
                                        indented(script_item(command), 2));
    if (nodes > 1) {
      container +=
          "env:\n  - {name: HEAD, value: $(LWS_LEADER_ADDRESS)}\n"
          "  - {name: NODE_RANK, value: $(LWS_WORKER_INDEX)}\n";
    }
    if (!labels.empty()) {
      container += fmt::format(
          "ports: [{{name: http, containerPort: {}}}]\n"
          "readinessProbe: {{httpGet: {{path: /health, port: http}}, timeoutSeconds: 10}}\n",
          pod_port);
    }
    std::string volumes;
    if (design != nullptr) {
      container += fmt::format(
          "resources: {{limits: {{{}.com/gpu: {}}}}}\n"
          "volumeMounts: [{{name: shm, mountPath: /dev/shm}}]\n",
          design->gpu.vendor == Vendor::nvidia ? "nvidia" : "amd", design->layout.gpus / nodes);
      volumes = fmt::format(
          "  terminationGracePeriodSeconds: {:.0f}\n"
          "  volumes: [{{name: shm, emptyDir: {{medium: Memory}}}}]\n",
          scenario_.fleet.drain.value);
    }
    return fmt::format("{}spec:\n{}  containers:\n    - name: main\n{}{}",
                       labels.empty() ? "" : "metadata:\n  labels: {" + labels + "}\n", more,
                       indented(container, 6), volumes);
  }

  void add_pool(const LaunchStep& step, const std::string& app) {
    const PoolDesign& design = designs_[step.pools.front()];
    const PoolSettings& pool = scenario_.pools[design.id];
    const std::string name = object_name(scenario_, design.id);
    if (engine_.name == "trtllm" && (step.nodes > 1 || design.role != Role::colocated)) {
      throw InputError({"--as kubernetes"},
                       "across nodes TensorRT-LLM needs MPI, and its router needs fixed addresses",
                       "export it as a shell script, or for another engine");
    }
    const std::string labels =
        fmt::format("app: {}, pool: {}, role: {}", app, name, role_name(design.role));
    const bool is_scaled = has_hpa(pool, engine_);
    std::string spec = "spec:\n";
    // With an autoscaler, each `kubectl apply` would reset the replicas.
    if (!is_scaled || pool.units.autoscaler->initial)
      spec += fmt::format("  replicas: {}\n", step.units);
    const std::size_t split_at = step.command.find(other_nodes_mark);
    const std::string first = step.command.substr(0, split_at);
    const std::string head = pod(labels, first, &design, step.nodes);
    script_.manifests += "---\n" + comment_lines(step.pool + ": " + step.advice);
    if (step.nodes == 1) {
      add_object("apps/v1", "Deployment", name,
                 spec + fmt::format("  selector: {{matchLabels: {{pool: {}}}}}\n  template:\n{}",
                                    name, indented(head, 4)),
                 false);
    } else {
      const std::string others =
          split_at == std::string::npos ? first : step.command.substr(split_at);
      add_object(lws_api, "LeaderWorkerSet", name,
                 spec + fmt::format("  leaderWorkerTemplate:\n    size: {}\n    leaderTemplate:\n{}"
                                    "    workerTemplate:\n{}",
                                    step.nodes, indented(head, 6),
                                    indented(pod("", others, &design, step.nodes), 6)),
                 false);
    }
    if (is_scaled) add_hpa(pool, name, step.nodes > 1);
  }

  void add_hpa(const PoolSettings& pool, const std::string& name, bool has_groups) {
    const AutoscalerSettings& scaling = *pool.units.autoscaler;
    const HpaSettings& hpa = scaling.hpa;
    std::string spec = fmt::format(
        "spec:\n  scaleTargetRef: {{apiVersion: {}, kind: {}, name: {}}}\n  minReplicas: {}\n"
        "  maxReplicas: {}\n  metrics:\n",
        has_groups ? lws_api : "apps/v1", has_groups ? "LeaderWorkerSet" : "Deployment", name,
        scaling.min, scaling.max);
    const HpaTargets targets = hpa.targets_in_use();
    for (std::size_t metric = 0; metric < hpa_metrics.size(); ++metric) {
      if (!targets.of[metric]) continue;
      spec += fmt::format(
          "    - type: {}\n      {}:\n        metric: {{name: \"{}\"{}}}\n"
          "        target: {{type: AverageValue, averageValue: {:.0f}m}}\n",
          hpa.is_external ? "External" : "Pods", hpa.is_external ? "external" : "pods",
          engine_.gauges[metric],
          hpa.is_external ? ", selector: {matchLabels: {pool: " + name + "}}" : "",
          1000 * *targets.of[metric]);
    }
    if (hpa.behavior) {
      spec += fmt::format("  behavior:\n    scaleUp:\n{}    scaleDown:\n{}",
                          indented(rules_yaml(hpa.behavior->up), 6),
                          indented(rules_yaml(hpa.behavior->down), 6));
    }
    add_object("autoscaling/v2", "HorizontalPodAutoscaler", name, spec);
    omit("an autoscaler's metrics: the cluster needs an adapter that serves them from Prometheus");
    if (hpa.sync_period != HpaSettings{}.sync_period)
      omit(pool.key("units.autoscaler.sync_period") + ": the cluster has one for all");
  }

  void add_router(const LaunchStep& step, const std::string& app) {
    const std::string name = app + "-router";
    constexpr const char* rbac = "rbac.authorization.k8s.io/v1";
    script_.manifests += "---\n# The router, which watches the servers' pods.\n";
    add_object(
        "apps/v1", "Deployment", name,
        fmt::format("spec:\n  selector: {{matchLabels: {{router: {}}}}}\n  template:\n{}", app,
                    indented(pod("router: " + app, step.command, nullptr, 1,
                                 "  serviceAccountName: " + name + "\n"),
                             4)),
        false);
    add_object("v1", "ServiceAccount", name, "");
    add_object(rbac, "Role", name,
               "rules: [{apiGroups: [\"\"], resources: [pods], verbs: [get, list, watch]}]\n");
    add_object(
        rbac, "RoleBinding", name,
        fmt::format("subjects: [{{kind: ServiceAccount, name: {0}}}]\n"
                    "roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: Role, name: {0}}}\n",
                    name));
  }

  static constexpr const char* lws_api = "leaderworkerset.x-k8s.io/v1";

  LaunchScript& script_;
  const Scenario& scenario_;
  const Engine& engine_;
  const std::vector<PoolDesign>& designs_;
};

}  // namespace

std::vector<Option> discovery_options(const Scenario& scenario, PoolSet group) {
  const std::string app = "app=" + object_name(scenario, group.front());
  std::vector<Option> options = {{"--service-discovery"},
                                 {"--service-discovery-namespace", {"default"}},
                                 {"--service-discovery-port", {std::to_string(pod_port)}}};
  if (scenario.pools[group.front()].role == Role::colocated) {
    options.push_back({"--selector", {app}});
  } else {
    options.push_back({"--prefill-selector", {app, "role=prefill"}});
    options.push_back({"--decode-selector", {app, "role=decode"}});
  }
  options.push_back({"--host", {"0.0.0.0"}});
  return options;
}

void write_manifests(LaunchScript& script, const Scenario& scenario, const Engine& engine,
                     const std::vector<PoolDesign>& designs, PoolSet exported) {
  ManifestWriter writer(script, scenario, engine, designs);
  for (const PoolSet group : router_groups(scenario, exported)) writer.add_group(group);
  script.not_expressed.emplace_back(
      "your cluster's own: the images and their versions, a nodeSelector for the GPU, the weights' "
      "volume or token, RDMA devices, and a router's namespace if it is not default");
}

}  // namespace epsim::launch
