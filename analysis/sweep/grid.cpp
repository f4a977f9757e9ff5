#include "analysis/sweep/grid.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/values.hpp"
#include "core/text.hpp"
#include "scenario/node_counts.hpp"
#include "scenario/pool_list.hpp"

namespace epsim {
namespace {

constexpr std::size_t left_out = -1;  // as a position on an axis
constexpr std::size_t most_value_warnings = 5;

bool is_load_key(const std::string& key) { return key == "batch" || key == "context"; }
bool is_step_key(const std::string& key) { return is_load_key(key) || key == "pool"; }

bool has_key(const Axis& axis, const std::string& key) {
  return std::count(axis.keys.begin(), axis.keys.end(), key) > 0;
}

/// The key of "KEY=VALUE", as an axis would name it.
std::string key_set_by(const std::string& assignment) {
  const std::string key(trimmed(assignment.substr(0, assignment.find('='))));
  const std::string last = key.substr(key.find('.') + 1);
  return key.starts_with("sweep.") && is_step_key(last) ? last : key;
}

/// A stored result must not depend on where its settings were written, so errors lose their lines.
void forget_locations(Node& node) {
  node.where = {};
  for (Node& child : node.children) forget_locations(child);
}

Node load_sweep_source(const SweepRequest& request) {
  const Path shipped = find_builtin_or_file(sweep_folder, request.file);
  const bool is_shipped = is_builtin(shipped) && !std::filesystem::is_regular_file(request.file);
  return load_scenario_source(is_shipped ? shipped.string() : request.file, request.overrides);
}

}  // namespace

void declare(Settings& settings, SweepSettings& sweep) {
  settings.add("phase", sweep.phase, values::or_word("none", phase_value()),
               "Sweeps single steps of this kind, in place of whole runs.");
  settings.add("batch", sweep.batch, values::or_word("none", batch_value()),
               "A step's batch per GPU, unless `batch` is varied.");
  settings.add("context", sweep.context, values::or_word("none", context_value()),
               "A step's context, unless `context` is varied.");
  settings.add("pool", sweep.pool, values::or_word("auto", values::text()),
               "The pool that takes the steps, if several could, unless `pool` is varied.");
  settings.add("seeds", sweep.seeds, values::integer(1, max_seeds),
               "Runs each point with this many seeds, from the scenario's upwards.");
  settings.add(
      "heat_map", sweep.heat_map, values::or_word("auto", values::text()),
      "The figure, such as money.profit_over_cost, on which the report's heat map opens. "
      "Its sides are then the first two keys that vary, and a cell is the best of the rest.");
  const Value<std::vector<Axis>> axes{
      [](const Node& node, const std::string& /*key*/, std::vector<Axis>& field) {
        field = read_axes(node);
      },
      [](const std::vector<Axis>& /*field*/) { return Node{.kind = Node::Kind::map}; },
      [](const std::vector<Axis>& /*field*/) {
        return SettingInfo{.accepts = "dotted keys, each with a list or range",
                           .json_types = {"object"}};
      }};
  settings.add("vary", sweep.vary, axes,
               "The keys to vary, each with its values. Every combination is run.");
}

Grid::Grid(const SweepRequest& request) : source_(load_sweep_source(request)) {
  if (const Node* section = source_.find("sweep")) settings_of(settings_).read(*section, "sweep");
  std::erase_if(source_.children, [](const Node& child) { return child.key == "sweep"; });
  if (source_.find("name") == nullptr)
    set_value(source_, "name", {.kind = Node::Kind::text, .text = Path(source_.where.file).stem()});
  add_axes(request);
  check_keys();
  check_pool_names();
  hold_nodes(request);

  double runs = settings_.seeds;
  for (const Axis& axis : axes()) runs *= static_cast<double>(axis.values.size());
  if (runs > max_sweep_runs) {
    throw InputError({},
                     fmt::format("the grid has {} runs, past the limit of {}", with_commas(runs),
                                 with_commas(max_sweep_runs)),
                     "use fewer values or seeds, or split the sweep");
  }
  points_ = static_cast<std::size_t>(runs) / settings_.seeds;
  check_values();
}

// The command line prevails over the file: --vary replaces an axis, and --set holds one still.
void Grid::add_axes(const SweepRequest& request) {
  std::vector<Axis> typed;
  typed.reserve(request.vary.size());
  for (const std::string& assignment : request.vary) typed.push_back(parse_axis(assignment));
  const auto drop_from_file = [&](const std::string& key) {
    std::erase_if(settings_.vary, [&](const Axis& axis) { return axis.keys == std::vector{key}; });
  };
  for (const Axis& axis : typed) {
    std::erase_if(settings_.vary, [&](const Axis& other) { return other.keys == axis.keys; });
  }
  for (const std::string& assignment : request.overrides) drop_from_file(key_set_by(assignment));
  settings_.vary.insert(settings_.vary.end(), typed.begin(), typed.end());
  for (const std::string& assignment : request.overrides) {
    const std::string key = key_set_by(assignment);
    for (const Axis& axis : axes()) {
      if (has_key(axis, key))
        throw InputError(axis.where, in_quotes(key) + " is both set and varied", "keep one");
    }
  }
}

void Grid::check_keys() const {
  if (axes().empty() && settings_.seeds == 1) {
    throw InputError({}, "there is nothing to vary",
                     fmt::format("add --vary KEY=A,B,C, or name a sweep file or one of: {}",
                                 fmt::join(builtin_names(sweep_folder), ", ")));
  }
  std::vector<std::string> earlier;
  for (const Axis& axis : axes()) {
    for (const std::string& key : axis.keys) {
      const auto is_replaced = [&](const std::string& other) {
        return other == key || other.starts_with(key + ".");
      };
      if (std::any_of(earlier.begin(), earlier.end(), is_replaced))
        throw InputError(axis.where, in_quotes(key) + " is varied twice", "keep one");
      if (is_step_key(key) && !settings_.phase) {
        throw InputError(axis.where, key + " belongs to a single step",
                         "add --phase prefill or --phase decode");
      }
      earlier.push_back(key);
    }
  }
  if (settings_.pool && !settings_.phase) {
    throw InputError({}, "pool belongs to a single step",
                     "add --phase prefill or --phase decode; a run has all of its pools");
  }
  for (const auto& [key, fixed] : {std::pair{"batch", settings_.batch.has_value()},
                                   {"context", settings_.context.has_value()}}) {
    if (fixed && !settings_.phase) {
      throw InputError({}, fmt::format("{} belongs to a single step", key),
                       "add --phase prefill or --phase decode");
    }
    if (settings_.phase && !fixed && std::count(earlier.begin(), earlier.end(), key) == 0) {
      throw InputError({}, fmt::format("a step needs its {}", key),
                       fmt::format("add --{0} N or --vary {0}=A,B,C", key));
    }
  }
}

void Grid::check_pool_names() const {
  Node source = source_;
  for (const Axis& axis : axes()) {
    for (const std::string& key : axis.keys) {
      if (key == "pools") return;
      check_pool_exists(source, key, axis.where);
      if (key.starts_with("pools.") && split(key, '.').size() == 2) set_value(source, key, {});
    }
  }
}

// Instances of another EP size have other GPUs, and as many of them would be another fleet.
void Grid::hold_nodes(const SweepRequest& request) {
  const std::vector<std::string> given = keys();
  const auto is_varied = [&](const std::string& key) { return std::ranges::count(given, key) > 0; };
  if (settings_.phase ||
      std::ranges::none_of(given, [](const std::string& key) { return key.ends_with(".ep"); }))
    return;
  try {
    const Scenario unvaried = read_scenario(source_);
    for (const PoolSettings& pool : unvaried.pools) {
      const auto sizes_it = [&](const std::string& key) {
        return key.starts_with(pool.key("units")) || key.starts_with(pool.key("nodes"));
      };
      if (!is_varied(pool.key("ep")) || is_varied(pool.key()) ||
          std::ranges::any_of(given, sizes_it) ||
          std::ranges::any_of(request.overrides, sizes_it, key_set_by) ||
          source_.find(pool.key("nodes")) != nullptr || pool.units.autoscaler ||
          pool.units.most() == 1)
        continue;
      set_value(source_, pool.key("nodes"), node_count_value().show(nodes_of(unvaried, pool)));
      held_.push_back(pool.name());
    }
  } catch (const InputError&) {
    return;  // it is whole only with the values of the axes, and so has no nodes to keep
  }
}

// Checks each axis's values before anything runs. A value may be valid only beside certain values
// of the other axes, so it is tried with their first values, their last, and without them.
void Grid::check_values() {
  const std::vector<std::vector<std::size_t>> settings_to_try = {
      positions(0), positions(points_ - 1), std::vector(axes().size(), left_out)};
  bool has_workload = false;
  bool has_job = false;
  const auto look_at = [&](const Scenario& scenario) {
    has_workload |= scenario.workload.is_given();
    has_job |= scenario.training.has_value();
  };
  if (axes().empty()) look_at(read_point({}, true).scenario);
  const auto problem_with = [&](std::size_t axis, std::size_t position) {
    std::exception_ptr problem;
    for (std::vector<std::size_t> point : settings_to_try) {
      point[axis] = position;
      try {
        look_at(read_point(point, true).scenario);
        return std::exception_ptr();
      } catch (const InputError&) {
        if (!problem) problem = std::current_exception();
      }
    }
    return problem;
  };
  for (std::size_t axis = 0; axis < axes().size(); ++axis) {
    std::vector<std::exception_ptr> problems;
    std::size_t tried = 0;
    // Only the start of a long range is checked here. Later values report errors in their own rows.
    for (; tried < std::min<std::size_t>(axes()[axis].values.size(), 200); ++tried) {
      if (auto problem = problem_with(axis, tried)) problems.push_back(std::move(problem));
    }
    if (problems.size() == tried) std::rethrow_exception(problems.front());
    problems.resize(std::min(problems.size(), most_value_warnings));
    for (const std::exception_ptr& problem : problems) {
      try {
        std::rethrow_exception(problem);
      } catch (const InputError& error) {
        warnings_.emplace_back(error.what());
      }
    }
  }
  trains_ = has_job && !has_workload && !settings_.phase;
  if (!has_workload && !has_job && !settings_.phase) {
    throw InputError(source_.where, "there is no workload to run",
                     "add one, or sweep single steps with --phase");
  }
}

std::vector<std::size_t> Grid::positions(std::size_t point) const {
  std::vector<std::size_t> positions(axes().size());
  for (std::size_t axis = positions.size(); axis-- > 0;) {
    positions[axis] = point % axes()[axis].values.size();
    point /= axes()[axis].values.size();
  }
  return positions;
}

std::vector<std::string> Grid::keys() const {
  std::vector<std::string> keys;
  for (const Axis& axis : axes()) keys.insert(keys.end(), axis.keys.begin(), axis.keys.end());
  return keys;
}

std::vector<std::string> Grid::labels(std::size_t point) const {
  const std::vector<std::size_t> at = positions(point);
  std::vector<std::string> labels;
  for (std::size_t axis = 0; axis < at.size(); ++axis) {
    for (const Node& value : axes()[axis].values[at[axis]]) labels.push_back(value_label(value));
  }
  return labels;
}

SweepRun Grid::read_point(const std::vector<std::size_t>& positions, bool located) const {
  Node source = source_;
  StepQuery step{settings_.phase.value_or(Phase::decode), settings_.batch.value_or(1),
                 settings_.context.value_or(1)};
  step.pool = settings_.pool;
  for (std::size_t index = 0; index < positions.size(); ++index) {
    const Axis& axis = axes()[index];
    for (std::size_t k = 0; positions[index] != left_out && k < axis.keys.size(); ++k) {
      const std::string& key = axis.keys[k];
      Node value = axis.values[positions[index]][k];
      if (!located) forget_locations(value);
      if (key == "batch") batch_value().read(value, key, step.batch);
      if (key == "context") context_value().read(value, key, step.context);
      if (key == "pool") values::text().read(value, key, step.pool.emplace());
      if (!is_step_key(key)) set_value(source, key, std::move(value));
    }
  }
  if (!located) forget_locations(source);
  SweepRun run{read_scenario(source), settings_.phase ? std::optional(step) : std::nullopt};
  // A wrong name is then refused at the start, and not in every row.
  if (run.step) pool_for_step(run.scenario, role_for(step.phase), step.pool);
  return run;
}

std::size_t Grid::instance_of(std::size_t run) const {
  const std::vector<std::size_t> at = positions(run / settings_.seeds);
  std::size_t instance = run % settings_.seeds;
  for (std::size_t index = 0; index < at.size(); ++index) {
    const Axis& axis = axes()[index];
    if (!std::all_of(axis.keys.begin(), axis.keys.end(), is_load_key))
      instance = instance * axis.values.size() + at[index];
  }
  return instance;
}

SweepRun Grid::run(std::size_t index) const {
  SweepRun run = read_point(positions(index / settings_.seeds), false);
  const auto draw = static_cast<int>(index % settings_.seeds);
  run.scenario.seed += draw;
  if (!run.step) run.scenario.workload.redraw_trace(draw);
  return run;
}

}  // namespace epsim
