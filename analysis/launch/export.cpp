#include "analysis/launch/export.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/launch/checkpoints.hpp"
#include "analysis/launch/server_needs.hpp"
#include "analysis/launch/shell_text.hpp"
#include "core/text.hpp"
#include "scenario/deployment.hpp"
#include "scenario/notes.hpp"

namespace epsim::launch {
namespace {

constexpr PerRole<int> pool_ports{{8100, 8200, 8100}};

/// The fewest nodes that hold equal parts of an instance.
int nodes_of(const PoolDesign& design) {
  int nodes = design.layout.nodes;
  while (design.layout.gpus % nodes != 0) ++nodes;
  return nodes;
}

int units_to_start(const InstanceCount& units) {
  return units.autoscaler ? units.autoscaler->initial.value_or(units.autoscaler->min)
                          : units.most();
}

std::string name_or_path(const Path& path) { return is_builtin(path) ? path.stem() : path; }

class Exporter {
 public:
  Exporter(const Scenario& scenario, const Engine& engine)
      : scenario_(scenario), engine_(engine), profile_(engine.profile()) {
    for (const PoolSettings& pool : scenario.pools)
      designs_.push_back(design_pool(scenario, pool.role));
  }

  LaunchScript write(const std::optional<std::string>& given) {
    const Precision weights = model().formats.weights;
    const CheckpointName checkpoint =
        given ? CheckpointName{*given} : checkpoint_for(scenario_, weights);
    if (!checkpoint.is_real) {
      omit(fmt::format("model: {} stands for your {} checkpoint of {}; name that with --model",
                       in_quotes(checkpoint.name), format_of(weights).name,
                       in_quotes(model().name)));
    }
    add_hints(checkpoint.name);
    for (const PoolDesign& design : designs_) add_pool(design, checkpoint.name);
    add_router();
    omit_service_settings();
    script_.title = scenario_.name;
    script_.engine = engine_.title;
    script_.version = engine_.version;
    script_.hints = hints_.dump(-1, ' ', false, Json::error_handler_t::replace);
    return script_;
  }

 private:
  const Model& model() const { return designs_.front().model; }
  bool has_router() const {
    return !scenario_.is_colocated() || units_to_start(scenario_.pools.front().units) > 1;
  }

  void omit(const std::string& what) { note_once(script_.not_expressed, what); }

  void add_hints(const std::string& checkpoint) {
    hints_["platform"] = name_or_path(scenario_.platform);
    for (const PoolSettings& pool : scenario_.pools) {
      if (pool.gpu) hints_[fmt::format("{}.gpu", role_name(pool.role))] = name_or_path(*pool.gpu);
    }
    const std::optional<ModelChoice> named = identify_checkpoint(checkpoint);
    const Precision weights = model().formats.weights;
    if (named && named->model == scenario_.model && named->weights.value_or(weights) == weights)
      return;
    hints_["model"] = name_or_path(scenario_.model);
    hints_["weights"] = format_of(weights).name;
  }

  void add_pool(const PoolDesign& design, const std::string& checkpoint) {
    const PoolSettings& pool = scenario_.pool(design.role);
    const int nodes = nodes_of(design);
    const ServerNeeds needs = server_needs(scenario_, design, profile_);
    Facts wanted = pool_facts(scenario_, design, profile_);
    Facts facts = needs.facts;
    facts.insert(wanted.begin(), wanted.end());
    if (facts["drafter"] == "eagle") facts["draft_model"] = "./eagle3-head";
    if (has_router()) facts["port"] = std::to_string(pool_ports[design.role]);
    locating(scenario_.source, [&] { engine_.translate(facts, needs.design); });
    Facts defaults = default_facts(profile_, model());
    // Any other format is named, since an engine may need that and a checkpoint may differ.
    if (profile_.rules.kv_format(model(), design.gpu) == Precision::bf16)
      defaults["kv_cache"] = "bf16";
    ServerPlan plan{design.role, checkpoint, design.layout, nodes,
                    write_flags(engine_.flags, facts, defaults)};
    for (const auto& [name, reason] : needs.reasons) {
      omit(reason);
      wanted.erase(name);
    }
    omit_differences(design, wanted, plan.options);
    if (has_router()) plan.options.push_back({"--host", {"0.0.0.0"}});
    const int units = units_to_start(pool.units);
    const std::string command = engine_.server_command(plan);
    script_.steps.push_back({role_name(design.role), units, nodes,
                             how_to_start(design, units, nodes, command), command});
    omit_pool_settings(pool, design);
  }

  static std::string how_to_start(const PoolDesign& design, int units, int nodes,
                                  const std::string& command) {
    std::string text = fmt::format("{} x {} on {}", units, parallelism_text(design.layout),
                                   in_quotes(design.gpu.name));
    if (nodes > 1) text += fmt::format(", with {} nodes to an instance", nodes);
    text += units > 1 ? ". Start each instance with this." : ".";
    if (command.find("$HEAD") != std::string::npos) {
      text +=
          " On each node, set HEAD to the address of its instance's first node, and NODE_RANK to "
          "its number there, from 0.";
    }
    if (design.layout.gpus < design.gpu.gpus_per_node &&
        (units > 1 || design.role != Role::colocated))
      text += " Instances that share a node each need their own ports and CUDA_VISIBLE_DEVICES.";
    return text;
  }

  /// Parses the flags that were just written, and reports every setting that does not survive the
  /// round trip. This also catches omissions that nobody foresaw.
  void omit_differences(const PoolDesign& design, const Facts& wanted,
                        const std::vector<Option>& options) {
    Facts stated = read_flags(engine_.flags, options, {}).facts;
    stated["role"] = wanted.at("role");
    stated.try_emplace("kv_cache", format_of(profile_.rules.kv_format(model(), design.gpu)).name);
    const Facts given = instance_facts(engine_, stated, model());
    const bool has_other_policy = fact(wanted, "batching.policy") != fact(given, "batching.policy");
    for (const auto& [name, value] : wanted) {
      const std::string got = fact(given, name);
      const bool follows_from_another =
          (has_other_policy && name.starts_with("batching.") && name != "batching.policy") ||
          (got.empty() && (name == "dispatch" || name == "combine")) ||
          (name == "batching.hold_until" && wanted.at("batching.hold_steps") == "0");
      const bool has_graphs_for_all = got == "all" && value == fact(wanted, "max_batch");
      const bool is_only_rounded =
          name == "host_cache" &&
          std::abs(number_of(given, name) / number_of(wanted, name) - 1) < 0.01;
      if (got == value || follows_from_another || has_graphs_for_all || is_only_rounded) continue;
      omit(fmt::format("{} is {}, and the commands give {}", scenario_key(design.role, name), value,
                       got.empty() ? "the engine's default" : got));
    }
  }

  static std::string scenario_key(Role role, const std::string& name) {
    if (name == "kv_cache" || name == "cache.enabled" || name == "experts.eplb") return name;
    if (name == "host_cache") return "cache.host.capacity, in bytes for each GPU,";
    const std::string key = name == "exchange"  ? "all_to_all"
                            : name == "kernels" ? "software.first_moe_backends"
                                                : name;
    return fmt::format("{}.{}", role_name(role), key);
  }

  void omit_pool_settings(const PoolSettings& pool, const PoolDesign& design) {
    const char* const name = role_name(pool.role);
    if (!is_like(design.software, profile_)) {
      omit(
          fmt::format("software: the results hold for {}, and not for {}; check the fleet with "
                      "--set software={}",
                      in_quotes(design.software.name), engine_.title, engine_.name));
    }
    if (!pool.units.is_fixed()) {
      omit(fmt::format("{}.units varies over time; the commands start {}", name,
                       units_to_start(pool.units)));
    }
    if (prefills(pool.role) &&
        pool.attention_limit(design.software.rules).value_or(Seconds{}) < hour)
      omit(fmt::format("{}.attention_cap: no engine has one; set it to 1h to simulate that", name));
    if (pool.mtp.eagle && pool.mtp.draft_tokens > 0)
      omit(
          fmt::format("{}.mtp.eagle: ./eagle3-head stands for your draft head's checkpoint", name));
  }

  void add_router() {
    Facts facts;
    for (const PoolSettings& pool : scenario_.pools) {
      const std::string name = role_name(pool.role);
      std::vector<std::string> urls(units_to_start(pool.units));
      for (std::size_t unit = 0; unit < urls.size(); ++unit)
        urls[unit] = fmt::format("http://{}-{}:{}", name, unit, pool_ports[pool.role]);
      facts[name + ".urls"] = fmt::to_string(fmt::join(urls, " "));
      facts[name + ".units"] = std::to_string(urls.size());
      // A single instance needs no policy, and two of the routers refuse the default one for it.
      if (urls.size() == 1 && pool.balancer.name == PoolSettings{}.balancer.name) continue;
      facts[pool.role == Role::colocated ? "balancer" : name + ".balancer"] = pool.balancer.name;
    }
    const std::vector<Option> options = write_flags(engine_.router_flags, facts, {});
    const std::string command =
        has_router() ? engine_.router_command(options, scenario_.is_colocated()) : "";
    const PoolSettings& first = scenario_.pools.front();
    if (!command.empty()) {
      script_.steps.push_back(
          {"router", 1, 1,
           fmt::format("Start it last. Put the address of each instance's first node in place of "
                       "{}-0 and the like.",
                       role_name(first.role)),
           command});
      omit_balancers(facts, options);
    } else if (has_router()) {
      hints_["colocated.units"] = facts["colocated.units"];
      omit(
          fmt::format("colocated.balancer: {} has no router for colocated instances, so put a "
                      "load balancer in front of them",
                      engine_.title));
    } else if (first.balancer != PoolSettings{}.balancer && designs_.front().layout.ranks() > 1) {
      omit(
          "colocated.balancer: the engine spreads requests over an instance's ranks in its own "
          "way");
    }
  }

  void omit_balancers(const Facts& wanted, const std::vector<Option>& options) {
    const Facts stated = read_flags(engine_.router_flags, options, {}).facts;
    for (const PoolSettings& pool : scenario_.pools) {
      const std::string key = fmt::format("{}.balancer", role_name(pool.role));
      const std::string name = pool.role == Role::colocated ? "balancer" : key;
      if (fact(stated, name) != fact(wanted, name))
        omit(fmt::format("{} is {}, and the commands give the router's default", key,
                         pool.balancer.name));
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
  std::vector<PoolDesign> designs_;
  Json hints_;
  LaunchScript script_;
};

}  // namespace

std::string LaunchScript::text() const {
  std::string text = comment_lines(fmt::format("{} on {}. The flags are those of version {}.",
                                               in_quotes(title), engine, version));
  text += fmt::format("# {}{}\n", hint_mark, hints);
  for (const LaunchStep& step : steps)
    text += "\n" + comment_lines(step.pool + ": " + step.advice) + step.command;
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
  }
  return {{"engine", engine},
          {"engine_version", version},
          {"commands", commands},
          {"not_expressed", not_expressed},
          {"script", text()}};
}

LaunchScript export_scenario(const Scenario& scenario, const Engine& engine,
                             const std::optional<std::string>& checkpoint) {
  if (scenario.only_trains()) {
    throw InputError(scenario.source.where, "there is a training job, but no workload to serve",
                     "export a scenario that serves, since no engine's commands train");
  }
  return Exporter(scenario, engine).write(checkpoint);
}

}  // namespace epsim::launch
