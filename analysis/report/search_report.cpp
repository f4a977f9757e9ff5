// The reports of sweeps and plans, which both show a set of simulated points.

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "analysis/report/key_figures.hpp"
#include "analysis/report/page.hpp"
#include "analysis/report/premises.hpp"
#include "analysis/report/report.hpp"
#include "analysis/sweep/figures.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

struct ShownFigure {
  KeyFigure kind;
  std::string field;
  std::string label;
};

/// The key figures that any point has. Those of models and pools are many, so they are shown only
/// if they differ between points.
std::vector<ShownFigure> figures_to_show(const Json& points) {
  std::vector<ShownFigure> shown;
  for (const KeyFigure& figure : key_figures()) {
    const auto has_it = [&](const Json& point) {
      return !std::isnan(figure_of(point, figure.field));
    };
    if (std::any_of(points.begin(), points.end(), has_it))
      shown.push_back({figure, figure.field, figure.label});
  }
  const auto varies = [&](const std::string& field) {
    std::set<double> values;
    for (const Json& point : points) {
      if (const double value = figure_of(point, field); !std::isnan(value)) values.insert(value);
    }
    return values.size() > 1;
  };
  for (const PartSection& section : part_sections()) {
    const std::string first = section.figures.front().field;
    for (const std::string& name :
         names_among(points, section.key + std::string("."), "." + first)) {
      for (const KeyFigure& figure : section.figures) {
        const std::string field = section.field(name, figure);
        if (varies(field))
          shown.push_back({figure, field, section.noun + (" " + name + ": ") + figure.label});
      }
    }
  }
  return shown;
}

/// Moves `data[list]` into `fields` and `rows`, with only what the page shows: `labels` and the key
/// figures, which `figures` describes. That keeps the page of a large sweep small.
void tabulate_points(Json& data, const char* list, std::vector<std::string> labels) {
  constexpr std::array unit_names = {"count", "number", "percent", "ms", "dollars"};
  constexpr std::array better_names = {"lower", "higher", "neither"};
  const Json points = std::move(data[list]);
  data.erase(list);
  std::vector<std::string> fields = std::move(labels);
  data["figures"] = Json::array();
  for (const auto& [kind, field, label] : figures_to_show(points)) {
    fields.push_back(field);
    if (data.value("seeds", 1) > 1) fields.push_back(field + ".ci95");
    data["figures"].push_back({{"field", field},
                               {"label", label},
                               {"unit", unit_names[static_cast<int>(kind.unit)]},
                               {"better", better_names[static_cast<int>(kind.better)]}});
  }
  data["fields"] = fields;
  Json& rows = data["rows"] = Json::array();
  for (const Json& point : points) {
    Json& row = rows.emplace_back();
    for (const std::string& field : fields) row.push_back(point.value(field, Json()));
  }
}

std::string points_page(const char* script, Json data) {
  return report_page(
      {"points.js", "dots.js", "pareto.js", "frontier.js", "heat_map.js", "point_table.js", script},
      std::move(data));
}

}  // namespace

void check_heat_map(const Grid& grid) {
  const std::optional<std::string>& field = grid.settings().heat_map;
  std::vector<std::string> fields;
  for (const KeyFigure& figure : key_figures()) fields.emplace_back(figure.field);
  if (!field || std::ranges::count(fields, *field) > 0) return;
  throw InputError(grid.source().where, "sweep.heat_map cannot be " + in_quotes(*field),
                   suggest(*field, fields));
}

std::string sweep_report(Json sweep, const Grid& grid) {
  sweep["premises"] = sweep_premises(grid, sweep);
  for (Json& point : sweep["points"]) {
    point["gpu"] = gpu_of_point(point);
    point["missed_by"] = models_that_miss(point);
  }
  std::vector<std::string> labels = {"status",      "reason", "pareto",   "slo.met",
                                     "limit.cause", "gpu",    "missed_by"};
  for (const Json& key : sweep.at("varied")) labels.push_back("set." + key.get<std::string>());
  tabulate_points(sweep, "points", labels);
  if (grid.settings().heat_map) sweep["heat_map"] = *grid.settings().heat_map;
  const char* const script = sweep.at("kind") == "training" ? "training_sweep.js" : "sweep.js";
  return points_page(script, std::move(sweep));
}

std::string plan_report(Json plan, const Scenario& given, const std::string& answer_yaml) {
  plan["premises"] = plan_premises(given, plan);
  tabulate_points(plan, "candidates",
                  {"mode", "gpu", "fleet", "gpus", "scale", "stopped_early", "meets_slo", "chosen",
                   "pareto", "limit"});
  if (plan.at("feasible") == true) plan["scenario"] = answer_yaml;
  return points_page("plan.js", std::move(plan));
}

}  // namespace epsim
