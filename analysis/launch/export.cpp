#include "analysis/launch/export.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/launch/checkpoints.hpp"
#include "analysis/launch/manifests/kubernetes_export.hpp"
#include "analysis/launch/routers.hpp"
#include "analysis/launch/server_needs.hpp"
#include "analysis/launch/shell_text.hpp"
#include "core/text.hpp"
#include "scenario/deployment.hpp"
#include "scenario/notes.hpp"
#include "scenario/pool_list.hpp"
#include "scenario/routing.hpp"

namespace epsim::launch {
namespace {

/// The fewest nodes that hold equal parts of an instance.
int nodes_of(const PoolDesign& design) {
  int nodes = design.layout.nodes;
  while (design.layout.gpus % nodes != 0) ++nodes;
  return nodes;
}

class Exporter {
 public:
  Exporter(const Scenario& scenario, const Engine& engine, const ExportChoices& choices)
      : scenario_(scenario),
        engine_(engine),
        profile_(engine.profile()),
        exported_(choices.chosen_pools(scenario)),
        checkpoints_(choices.given_checkpoints(scenario)),
        on_kubernetes_(choices.on_kubernetes) {
    for (const PoolSettings& pool : scenario.pools) designs_.push_back(design_pool(scenario, pool));
  }

  LaunchScript write() {
    check_routes();
    for (const PoolId pool : exported_) choose_checkpoint(designs_[pool]);
    for (const PoolId pool : exported_) add_pool(designs_[pool]);
    add_routers(script_, scenario_, engine_, designs_, exported_, on_kubernetes_);
    omit_service_settings();
    if (on_kubernetes_) write_manifests(script_, scenario_, engine_, designs_, exported_);
    script_.title = scenario_.name;
    script_.engine = engine_.title;
    script_.version = engine_.version;
    script_.hints = hints().dump(-1, ' ', false, Json::error_handler_t::replace);
    return script_;
  }

 private:
  void omit(const std::string& what) { note_once(script_.not_expressed, what); }

  /// Refuses pools that could not pass KV between them, and models and classes that nothing has.
  void check_routes() const {
    if (!scenario_.has_named_pools() || !scenario_.workload.is_given()) return;
    locating(scenario_.source, [&] {
      route_traffic(scenario_, designs_,
                    open_workload(scenario_.workload, scenario_.seed, scenario_.duration));
    });
  }

  void choose_checkpoint(const PoolDesign& design) {
    const PoolSettings& pool = scenario_.pools[design.id];
    const Path& file = model_file(scenario_, pool);
    const Precision weights = design.model.formats.weights;
    const std::string format(format_of(weights).name);
    std::string& name = checkpoints_[design.id];
    if (name.empty()) {
      const CheckpointName known = checkpoint_for(
          file, weights, pool.served_name.value_or(scenario_.checkpoint.value_or("")));
      name =
          known.is_real || !pool.is_named() ? known.name : "./" + name_in_path(file) + "-" + format;
      if (!known.is_real) {
        omit(fmt::format("{}: {} stands for your {} checkpoint of {}; name that with --model{}",
                         pool.is_named() ? pool.key("model") : "model", in_quotes(name), format,
                         in_quotes(design.model.name),
                         pool.is_named() ? " " + design.name + "=CHECKPOINT" : ""));
      }
    }
    for (const PoolId id : exported_& PoolSet::first(design.id)) {
      const Model& other = designs_[id].model;
      if (checkpoints_[id] != name ||
          (other.name == design.model.name && other.formats.weights == weights))
        continue;
      return omit(fmt::format(
          "{} is {} in {}, but loads the same checkpoint as {}; name its own with "
          "--model {}=CHECKPOINT",
          design.key, in_quotes(design.model.name), format, designs_[id].name, design.name));
    }
  }

  /// What `init --launch` needs beside the commands. It reads one colocated pool or one pair, and
  /// might take any more for fewer, so those are marked for it to refuse.
  Json hints() const {
    const PoolSettings& first = scenario_.pools[exported_.front()];
    const bool is_colocated = first.role == Role::colocated;
    Json hints;
    if (exported_.size() != (is_colocated ? 1 : 2) ||
        router_groups(scenario_, exported_).size() > 1)
      return {{"unreadable_pools", names_of(scenario_, exported_)}};
    if (first.is_named()) hints["pools"] = names_of(scenario_, exported_);
    hints["platform"] = name_or_path(scenario_.platform);
    for (const PoolId id : exported_) {
      const PoolSettings& pool = scenario_.pools[id];
      if (pool.gpu) hints[fmt::format("{}.gpu", role_name(pool.role))] = name_or_path(*pool.gpu);
    }
    const std::optional<ModelChoice> named = identify_checkpoint(checkpoints_[exported_.front()]);
    const Path& model = model_file(scenario_, first);
    const Precision weights = designs_[exported_.front()].model.formats.weights;
    if (!named || named->model != model || named->weights.value_or(weights) != weights) {
      hints["model"] = name_or_path(model);
      hints["weights"] = format_of(weights).name;
    }
    // Otherwise the router's command lists them.
    if (!on_kubernetes_ && script_.steps.size() == 1 && units_to_start(first) > 1)
      hints["colocated.units"] = std::to_string(units_to_start(first));
    return hints;
  }

  void add_pool(const PoolDesign& design) {
    const PoolSettings& pool = scenario_.pools[design.id];
    const int nodes = nodes_of(design);
    const int units = units_to_start(pool);
    const bool is_alone = scenario_.pools.size() == 1 && units <= 1 && !on_kubernetes_;
    const int port = on_kubernetes_ ? pod_port : server_port(design.id);
    const ServerNeeds needs = server_needs(scenario_, designs_, design.id, profile_);
    Facts wanted = pool_facts(scenario_, design, profile_);
    Facts facts = needs.facts;
    facts.insert(wanted.begin(), wanted.end());
    if (facts["drafter"] == "eagle")
      facts["draft_model"] = draft_head(drafting_pool(scenario_, pool));
    if (const std::optional<Path>& small = drafting_pool(scenario_, pool).mtp.model;
        small && facts["drafter"] == "model")
      facts["draft_model"] = checkpoint_for(*small, load_model(*small).formats.weights).name;
    if (!is_alone) facts["port"] = std::to_string(port);
    if (pool.is_named()) facts["served_name"] = served_name(design);
    locating(scenario_.source, [&] { engine_.translate(facts, needs.design); });
    Facts defaults = default_facts(profile_, design.model);
    // Any other format is named, since an engine may need that and a checkpoint may differ.
    if (profile_.rules.kv_format(design.model, design.gpu) == Precision::bf16)
      defaults["kv_cache"] = "bf16";
    ServerPlan plan{design.role,   design.name, checkpoints_[design.id],
                    design.layout, nodes,       write_flags(engine_.flags, facts, defaults)};
    for (const auto& [name, reason] : needs.reasons) {
      omit(reason);
      wanted.erase(name);
    }
    omit_differences(design, wanted, plan.options);
    if (!is_alone) plan.options.push_back({"--host", {"0.0.0.0"}});
    if (pool.is_named()) plan.options.push_back({engine_.served_name_flag, {facts["served_name"]}});
    if (on_kubernetes_ && has_hpa(pool, engine_) && !engine_.metrics_flag.empty())
      plan.options.push_back({engine_.metrics_flag});
    const std::string command = engine_.server_command(plan);
    LaunchStep step{design.name, units, nodes, how_to_start(design, units, nodes, command),
                    command};
    if (pool.is_named()) {
      step.endpoint = {role_name(design.role), facts["served_name"],
                       is_alone ? engine_.default_port : port};
    }
    step.pools = PoolSet::of(design.id);
    script_.steps.push_back(step);
    omit_pool_settings(pool, design);
  }

  /// A scenario's names match in any letter case and an engine's do not, so a model has one
  /// spelling.
  std::string served_name(const PoolDesign& design) const {
    const PoolDesign& first = designs_[pools_beside(scenario_, design.id).front()];
    if (!first.model_name.starts_with('-')) return first.model_name;
    throw InputError(
        scenario_.source.locate(first.key + ".served_name"),
        fmt::format("an engine would take the name {} for a flag", in_quotes(first.model_name)),
        "give a served_name that does not begin with '-'");
  }

  static std::string draft_head(const PoolSettings& pool) {
    return pool.is_named() ? "./" + pool.name() + "-eagle3-head" : "./eagle3-head";
  }

  std::string how_to_start(const PoolDesign& design, int units, int nodes,
                           const std::string& command) const {
    std::string text = fmt::format("{} x {} on {}", units, parallelism_text(design.layout),
                                   in_quotes(design.gpu.name));
    if (nodes > 1) text += fmt::format(", with {} nodes to an instance", nodes);
    if (on_kubernetes_) return text + ".";
    text += units > 1 ? ". Start each instance with this." : ".";
    if (command.find("$HEAD") != std::string::npos) {
      text +=
          " On each node, set HEAD to the address of its instance's first node, and NODE_RANK to "
          "its number there, from 0.";
    }
    if (design.layout.gpus < design.gpu.gpus_per_node && (units > 1 || scenario_.pools.size() > 1))
      text += " Instances that share a node each need their own ports and CUDA_VISIBLE_DEVICES.";
    return text;
  }

  /// Parses the flags that were just written, and reports every setting that does not survive the
  /// round trip. This also catches omissions that nobody foresaw.
  void omit_differences(const PoolDesign& design, const Facts& wanted,
                        const std::vector<Option>& options) {
    Facts stated = read_flags(engine_.flags, options, {}).facts;
    stated["role"] = wanted.at("role");
    stated.try_emplace("kv_cache",
                       format_of(profile_.rules.kv_format(design.model, design.gpu)).name);
    const Facts given = instance_facts(engine_, stated, design.model);
    const bool has_other_policy = fact(wanted, "batching.policy") != fact(given, "batching.policy");
    for (const auto& [name, value] : wanted) {
      const std::string got = fact(given, name);
      const bool follows_from_another =
          (has_other_policy && name.starts_with("batching.") && name != "batching.policy" &&
           name != "batching.order") ||
          (got.empty() && (name == "dispatch" || name == "combine")) ||
          (name == "batching.hold_until" && wanted.at("batching.hold_steps") == "0");
      const bool has_graphs_for_all = got == "all" && value == fact(wanted, "max_batch");
      const bool is_only_rounded =
          name == "host_cache" &&
          std::abs(number_of(given, name) / number_of(wanted, name) - 1) < 0.01;
      if (got == value || follows_from_another || has_graphs_for_all || is_only_rounded) continue;
      omit(fmt::format("{} is {}, and the commands give {}", scenario_key(design, name), value,
                       got.empty() ? "the engine's default" : got));
    }
  }

  std::string scenario_key(const PoolDesign& design, const std::string& name) const {
    const bool is_shared = name == "kv_cache" || name == "experts.eplb";
    if (name == "cache.enabled" || name == "state_cache" ||
        (is_shared && !scenario_.has_named_pools()))
      return name;
    if (name == "host_cache") return "cache.host.capacity, in bytes for each GPU,";
    if (design.role == Role::prefill && name.starts_with("batching."))
      return design.key + ".software.scheduler." + name;
    const std::string key = name == "exchange"  ? "all_to_all"
                            : name == "kernels" ? "software.first_moe_backends"
                                                : name;
    return design.key + "." + key;
  }

  void omit_pool_settings(const PoolSettings& pool, const PoolDesign& design) {
    if (!is_like(design.software, profile_)) {
      omit(fmt::format(
          "{0}: the results hold for {1}, and not for {2}; check the fleet with --set {0}={3}",
          pool.is_named() ? pool.key("software") : "software", in_quotes(design.software.name),
          engine_.title, engine_.name));
    }
    if (!pool.units.is_fixed() && !(on_kubernetes_ && has_hpa(pool, engine_)))
      omit(fmt::format("{} varies over time; the commands start {}", pool.key("units"),
                       units_to_start(pool)));
    if (prefills(pool.role) &&
        pool.attention_limit(design.software.rules).value_or(Seconds{}) < hour)
      omit(pool.key("attention_cap") + ": no engine has one; set it to 1h to simulate that");
    if (pool.mtp.eagle && pool.mtp.draft_tokens > 0)
      omit(fmt::format("{}: {} stands for your draft head's checkpoint", pool.key("mtp.eagle"),
                       draft_head(pool)));
    if (pool.activations)
      omit(pool.key("activations") + ": the checkpoint and the engine decide their format");
  }

  void omit_inventory() {
    for (const auto& [gpu, stock] : scenario_.fleet.inventory) {
      std::int64_t started = 0;
      for (const PoolId pool : exported_) {
        if (lower_case(designs_[pool].gpu.name) == gpu)
          started +=
              std::int64_t{units_to_start(scenario_.pools[pool])} * designs_[pool].layout.gpus;
      }
      if (started == 0) continue;
      omit(fmt::format(
          "fleet.inventory: the commands take {} GPUs of {} {} {}, and move none between pools",
          started, in_quotes(gpu), started > stock ? "where there are only" : "out of", stock));
    }
  }

  void omit_priorities() {
    const std::vector<ClassRules>& rules = scenario_.classes.rules;
    if (std::all_of(rules.begin(), rules.end(),
                    [](const ClassRules& each) { return each.priority == 0; }))
      return;
    omit("classes: the commands give no class a priority, in queues, admission or preemption");
    if (scenario_.admission.step_share)
      omit(
          "admission.step_share: no engine has such a setting; a lower token budget has a similar "
          "effect");
  }

  void omit_service_settings() {
    omit_inventory();
    omit_priorities();
    const Admission& admission = scenario_.admission;
    const CacheSettings& cache = scenario_.cache;
    if (admission.max_wait || admission.timeout || admission.max_queued != Admission{}.max_queued)
      omit("admission: the commands turn no request away");
    if (cache.enabled && cache.disk.capacity > Bytes{})
      omit("cache.disk: the commands keep no prefixes on shared storage");
    if (cache.enabled && !cache.gpu.value_or(true))
      omit("cache.gpu is false, and the commands keep prefixes in the GPUs' spare memory");
    if (scenario_.training) omit("training: the commands only serve");
    if (scenario_.activations)
      omit("activations: the checkpoint and the engine decide their format");
  }

  const Scenario& scenario_;
  const Engine& engine_;
  Software profile_;
  PoolSet exported_;
  std::vector<std::string> checkpoints_;  // by pool, as are the designs
  bool on_kubernetes_;
  std::vector<PoolDesign> designs_;
  LaunchScript script_;
};

}  // namespace

std::string LaunchScript::text() const {
  std::string text = comment_lines(fmt::format("{} on {}. The flags are those of version {}.",
                                               in_quotes(title), engine, version));
  text += fmt::format("# {}{}\n", hint_mark, hints);
  text += manifests;
  for (const LaunchStep& step : steps) {
    if (manifests.empty())
      text += "\n" + comment_lines(step.pool + ": " + step.advice) + step.command;
  }
  if (!not_expressed.empty()) text += "\n# Not expressed:\n";
  for (const std::string& each : not_expressed) text += comment_lines(each, " -");
  return text;
}

Json LaunchScript::json() const {
  Json commands = Json::array();
  for (const LaunchStep& step : steps) {
    commands.push_back({{"pool", step.pool},
                        {"units", step.units},
                        {"nodes", step.nodes},
                        {"command", step.command}});
    if (const std::optional<Endpoint>& at = step.endpoint)
      commands.back().update({{"role", at->role}, {"model", at->model}, {"port", at->port}});
  }
  return {{"engine", engine},
          {"engine_version", version},
          {"commands", commands},
          {"not_expressed", not_expressed},
          {"script", text()}};
}

LaunchScript export_scenario(const Scenario& scenario, const Engine& engine,
                             const ExportChoices& choices) {
  if (scenario.only_trains()) {
    throw InputError(scenario.source.where, "there is a training job, but no workload to serve",
                     "export a scenario that serves, since no engine's commands train");
  }
  return Exporter(scenario, engine, choices).write();
}

}  // namespace epsim::launch
