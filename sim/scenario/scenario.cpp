#include "scenario/scenario.hpp"

#include <fmt/core.h>

#include "config/bases.hpp"
#include "config/values.hpp"
#include "config/yaml.hpp"
#include "core/text.hpp"
#include "hardware/software.hpp"
#include "model/checkpoint/hub.hpp"
#include "scenario/defaults.hpp"
#include "scenario/node_counts.hpp"
#include "scenario/pool_list.hpp"

namespace epsim {
namespace {

Value<SoftwareChoice> software_or_auto() {
  const auto kind = values::or_word("auto", software_value());
  const auto given = [](const SoftwareChoice& choice) {
    return choice.profile || !choice.changes.children.empty() ? std::optional(choice)
                                                              : std::nullopt;
  };
  return {[=](const Node& node, const std::string& key, SoftwareChoice& choice) {
            std::optional<SoftwareChoice> read;
            kind.read(node, key, read);
            choice = read.value_or(SoftwareChoice{});
          },
          [=](const SoftwareChoice& choice) { return kind.show(given(choice)); },
          [=](const SoftwareChoice& choice) { return kind.describe(given(choice)); }};
}

}  // namespace

void declare(Settings& settings, NetworkSettings& network) {
  settings.add("oversubscription", network.oversubscription,
               values::or_word("platform", values::number(1, 1000)),
               "A leaf switch's downlink bandwidth divided by its uplink bandwidth, in place of "
               "the platform's.");
}

void declare(Settings& settings, ReferenceSeries::Point& point) {
  settings.require("from", point.from, values::moment(), "When the value starts to hold.");
  settings.require("value", point.value, values::number(0, 1e15),
                   "The value until the next point.");
}

void declare(Settings& settings, ReferenceSeries& series) {
  using Measure = ReferenceSeries::Measure;
  settings.require("name", series.name, values::text(), "Its name in the legend.");
  settings.require("measure", series.measure,
                   values::choice<Measure>({{"nodes", Measure::nodes},
                                            {"revenue_per_hour", Measure::revenue_per_hour},
                                            {"cost_per_hour", Measure::cost_per_hour},
                                            {"requests_per_s", Measure::requests_per_s}}),
                   "The chart that it belongs in.");
  settings.require("points", series.points,
                   values::list_of(values::record<ReferenceSeries::Point>()),
                   "Its values over time.");
}

void declare(Settings& settings, Scenario& scenario) {
  using values::record;
  settings.add("version", scenario.version, values::integer(1, 1),
               "The version of the scenario format.");
  settings.add("name", scenario.name, values::text(),
               "The title of its results; by default the file's name.");
  settings.add("seed", scenario.seed, values::big_integer(0, (1LL << 53) - 1),
               "The same seed gives the same results.");
  settings.add("model", scenario.model, model_value(), "The model to serve.");
  settings.add("checkpoint", scenario.checkpoint, values::or_word("auto", values::text()),
               "Its name on Hugging Face, which `export` launches if it stands for this model and "
               "these weights. A name given as `model` sets it.");
  settings.add("weights", scenario.weights, values::or_word("model", precision_value()),
               "The format of the weights, where it is not the checkpoint's.");
  settings.add(
      "activations", scenario.activations, values::or_word("auto", precision_value()),
      "The format of the activations. auto is the checkpoint's, or the usual one for the weights.");
  settings.add("platform", scenario.platform, values::builtin_or_file(gpu_folder),
               "A GPU's data sheet, around which a cluster of the fleet's size is built, or a "
               "SimGrid XML file.");
  settings.add(
      "software", scenario.software, software_or_auto(),
      "The software profile, which describes a serving engine's kernels and scheduler. "
      "Any of its values can be overridden under this key. auto is DeepSeek's for V3 or R1 "
      "in prefill and decode pools on Hopper, and otherwise vllm.");
  settings.add(
      "kv_cache", scenario.kv_cache, values::or_word("auto", precision_value()),
      "The format of the KV cache. auto is what the engine chooses for the checkpoint, the "
      "model's attention and the GPU.");
  settings.add("state_cache", scenario.state_cache, values::or_word("auto", state_format_value()),
               "The format of recurrent layers' states. auto is the checkpoint's.");
  settings.add("slowdown", scenario.slowdown, values::number(0.1, 10),
               "A what-if: multiplies the time of every step.");
  settings.add("workload", scenario.workload, record<WorkloadSettings>(), "The traffic.");
  settings.add("duration", scenario.duration,
               values::or_word("workload", values::quantity(millisecond, 366 * day)),
               "When arrivals stop.");
  settings.add(
      "warm_up", scenario.warm_up, values::or_word("auto", values::quantity(Seconds{}, 30 * day)),
      "Traffic that is simulated first and not counted. auto is enough to fill the fleet, if "
      "the traffic goes on before the run: a window, a repeated trace, or synthetic traffic "
      "without a count.");
  settings.add("audit", scenario.audit,
               values::or_word("none", values::quantity(second, 366 * day)),
               "How often `epsim run` replays a step of each pool on `messages`, to check `fast`. "
               "Sweeps and plans do not.");
  settings.add("prefill", scenario.pools, pool_value(Role::prefill),
               "The pool that computes prompts, in disaggregated serving.");
  settings.add("decode", scenario.pools, pool_value(Role::decode),
               "The pool that then produces the output.");
  settings.add("colocated", scenario.pools, pool_value(Role::colocated),
               "A pool whose instances do both, in place of `prefill` and `decode`.");
  settings.add("experts", scenario.experts, record<ExpertSettings>(),
               "The experts' load and placement.");
  settings.add("pools", scenario.pools, named_pools_value(),
               "Any number of named pools, each with its own model, GPU and profile, in place of "
               "`colocated`, `prefill` and `decode`.");
  settings.add("cache", scenario.cache, record<CacheSettings>(), "The prefix cache.");
  settings.add("network", scenario.network, record<NetworkSettings>(),
               "What-ifs on the platform's network.");
  settings.add("fleet", scenario.fleet, record<FleetSettings>(),
               "How instances start, stop and share nodes.");
  settings.add("admission", scenario.admission, record<Admission>(), "What happens in overload.");
  settings.add("failures", scenario.failures, record<FailureSettings>(), "Lost and slow hardware.");
  settings.add(
      "training", scenario.training, values::or_word("none", record<TrainingSettings>()),
      "A training job: for `epsim train`, and in a run for the nodes that serving releases.");
  settings.add("slo", scenario.slo, record<Slo>(), "The service-level objective.");
  settings.add("classes", scenario.classes, classes_value(),
               "Priorities and SLOs for the classes of traffic. If any is given, every class must "
               "meet its SLO separately.");
  settings.add("prices", scenario.prices, record<Prices>(), "Costs and revenue.");
  settings.add(
      "reference", scenario.reference, values::list_of(record<ReferenceSeries>()),
      "Series that the report draws beside the simulated ones. They do not affect the run.");
}

Node load_scenario_source(const std::string& name, const std::vector<std::string>& overrides) {
  const bool is_file = std::filesystem::exists(name) && !std::filesystem::is_directory(name);
  Path file = name;
  if (!is_file)
    values::builtin_or_file(scenario_folder)
        .read({.kind = Node::Kind::text, .text = name}, "the scenario", file);
  Node source = load_with_bases(StoredFile::scenario, file, scenario_folder);
  // An override would turn anything into a map, and so hide what is wrong with the file.
  if (source.kind != Node::Kind::map) read_settings<Scenario>(source);
  for (const std::string& assignment : overrides) {
    check_pool_exists(source, std::string(trimmed(assignment.substr(0, assignment.find('=')))),
                      {"--set"});
    apply_override(source, assignment);
  }
  if (const Node* base = source.find("base")) {
    throw InputError(base->where, "a base cannot be set from the command line",
                     "write `base:` in the scenario file");
  }
  return source;
}

Scenario read_scenario(Node source) {
  const auto keep = [](Node& map, const char* key, const std::string& name) {
    set_value(map, key, {.kind = Node::Kind::text, .text = name, .where = map.where});
  };
  if (const auto name = resolve_checkpoint(source)) keep(source, "checkpoint", *name);
  for (Node& section : source.children) {
    if (section.key != "pools") continue;
    for (Node& pool : section.children) {
      // Clients ask for the model by the name that the engine was given.
      const auto name = resolve_checkpoint(pool);
      if (name && pool.find("served_name") == nullptr) keep(pool, "served_name", *name);
    }
  }
  Scenario scenario;
  scenario.name = Path(source.where.file).stem();
  settings_of(scenario).read(source, "");
  scenario.source = std::move(source);
  settle_pools(scenario);
  choose_defaults(scenario);
  size_by_nodes(scenario);
  return scenario;
}

Scenario load_scenario(const std::string& name, const std::vector<std::string>& overrides) {
  return read_scenario(load_scenario_source(name, overrides));
}

std::string scenario_yaml(const Scenario& scenario) { return to_yaml(show_settings(scenario)); }

SettingInfo describe_scenario() {
  SettingInfo keys = describe_settings<Scenario>();
  SettingInfo base = values::builtin_or_file(scenario_folder).describe({});
  base.key = "base";
  base.help =
      "A scenario to start from. Maps are merged key by key, and other values replace its own.";
  keys.children.insert(keys.children.begin() + 1, base);
  return keys;
}

}  // namespace epsim
