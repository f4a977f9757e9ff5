#include "analysis/runs/scenario_rows.hpp"

#include "config/values.hpp"
#include "results/run_traits.hpp"
#include "scenario/pool_parts.hpp"

namespace epsim {
namespace {

void check_cells(const RunRow& row) {
  std::set<std::string> allowed{"scenario", "class", "fit_weight"};
  for (Measure measure = 0; measure < measure_count; ++measure) {
    const std::string name = measure_name(measure);
    allowed.insert(name);
    if (row.has("class") && row.has(name) &&
        (measure == throughput_measure || latency_of(measure) == Latency::itl)) {
      throw InputError(row.where, name + " is of a whole fleet, and not of one class",
                       "give it in a row without a class");
    }
  }
  for (const auto& [column, text] : row.cells) {
    if (allowed.contains(column)) continue;
    throw InputError(row.where, "a row with a scenario cannot also give " + column,
                     "leave it empty, and state it in the scenario");
  }
}

}  // namespace

MeasuredRun ScenarioRows::run_of(const RunRow& row) {
  check_cells(row);
  Path file;
  values::builtin_or_file(scenario_folder)
      .read({.kind = Node::Kind::text,
             .text = row.text("scenario"),
             .where = row.where,
             .base = Path(row.where.file).parent_path()},
            "scenario", file);
  if (!by_file_.contains(file)) by_file_.emplace(file, read(file));
  MeasuredRun run = by_file_.at(file);
  run.where = row.where;
  const Path named = row.text("scenario");
  run.groups[set_grouping] = named.is_relative() && named.has_parent_path()
                                 ? named.begin()->string()
                                 : Path(row.where.file).stem().string();
  run.traffic_class = row.text("class");
  return run;
}

MeasuredRun ScenarioRows::read(const Path& file) {
  MeasuredRun run{.scenario = load_scenario_source(file, overrides_), .scenario_file = file};
  const Scenario scenario = read_scenario(run.scenario);
  run.groups = groups_of(scenario, "");
  // Copies of one config.json are named after their folders. Unless they are one group, a fit that
  // leaves the model out would still have seen it.
  const Model model = served_model(scenario, scenario.pools.back());
  if (model_names_.empty()) {
    for (const std::string& name : builtin_names(model_folder))
      model_names_.try_emplace(shape_key(load_model(find_builtin_or_file(model_folder, name))),
                               name);
  }
  run.groups[model_grouping] = model_names_.try_emplace(shape_key(model), model.name).first->second;
  return run;
}

}  // namespace epsim
