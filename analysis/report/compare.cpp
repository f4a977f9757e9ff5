#include "analysis/report/compare.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/report/key_figures.hpp"
#include "config/movable.hpp"
#include "config/yaml.hpp"
#include "core/quantities.hpp"
#include "core/text.hpp"
#include "scenario/scenario.hpp"

namespace epsim {
namespace {

using ComparedRows = std::vector<std::vector<std::string>>;

Json read_summary(const Path& folder) {
  const Path file = folder / "summary.json";
  const std::string remedy = "give a folder that `epsim run SCENARIO --out DIR` wrote";
  std::error_code counts_as_absent;
  if (!std::filesystem::exists(file, counts_as_absent))
    throw InputError({folder}, "there is no summary.json here", remedy);
  Json summary = read_json(file);
  if (!summary.contains("slo") || !summary["slo"].contains("met"))
    throw InputError({file}, "this is not the summary of a run", remedy);
  return summary;
}

/// Calls `visit(dotted_key, a, b)` on the innermost values that both sides have the same shape
/// around. What one side lacks is null.
template <class Visit>
void visit_pairs(const std::string& key, const Json& a, const Json& b, Visit visit) {
  static const Json absent;
  const std::string prefix = key.empty() ? "" : key + ".";
  if (a.is_object() && b.is_object()) {
    for (const auto& item : a.items()) {
      const auto other = b.find(item.key());
      visit_pairs(prefix + item.key(), item.value(), other == b.end() ? absent : *other, visit);
    }
    for (const auto& item : b.items()) {
      if (!a.contains(item.key())) visit(prefix + item.key(), absent, item.value());
    }
  } else if (a.is_array() && b.is_array() && a.size() == b.size()) {
    for (std::size_t i = 0; i < a.size(); ++i)
      visit_pairs(prefix + std::to_string(i), a[i], b[i], visit);
  } else {
    visit(key, a, b);
  }
}

/// Users' text for one cell of a terminal's table.
std::string cell_text(const std::string& text) {
  constexpr std::size_t longest = 40;
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
  if (std::any_of(text.begin(), text.end(), is_control)) return in_quotes(text);
  if (text.size() <= longest) return text;
  // Paths differ at their ends. The cut falls between UTF-8 characters.
  std::size_t from = text.size() - longest;
  while (from < text.size() && (text[from] & 0xc0) == 0x80) ++from;
  return "..." + text.substr(from);
}

std::string setting_text(const Json& value) {
  if (value.is_string()) return cell_text(value);
  if (value.is_array()) return fmt::format("list of {}", value.size());
  if (value.is_null()) return "-";
  std::vector<std::string> used;
  for (const auto& item : value.items()) {
    if (!item.value().empty() && item.value() != "none") used.push_back(item.key());
  }
  return used.size() == 1 ? cell_text(used[0]) : fmt::format("{} keys", value.size());
}

std::string key_figure_text(KeyFigure::Unit unit, const Json& figure) {
  if (!figure.is_number()) return "-";
  const double value = figure;
  switch (unit) {
    case KeyFigure::Unit::count:
      return with_commas(value);
    case KeyFigure::Unit::percent:
      return fmt::format("{:.2f}%", 100 * value);
    case KeyFigure::Unit::milliseconds:
      return rounded_text(value * millisecond);
    case KeyFigure::Unit::dollars:
      return "$" + (value >= 100 ? with_commas(value) : fmt::format("{:.2f}", value));
    case KeyFigure::Unit::number:
      break;
  }
  return fmt::format("{:.2f}", value);
}

std::string change_text(KeyFigure::Unit unit, const Json& pair) {
  if (!pair["a"].is_number() || !pair["b"].is_number() || pair["a"] == pair["b"]) return "";
  const double a = pair["a"];
  const double b = pair["b"];
  if (unit == KeyFigure::Unit::percent) return fmt::format("{:+.2f} points", 100 * (b - a));
  return a == 0 ? "from 0" : fmt::format("{:+.1f}%", 100 * (b - a) / std::abs(a));
}

/// Every number of either side, also those of a pool or a model that only one has.
void add_numbers(const std::string& key, const Json& a, const Json& b, Json& numbers) {
  visit_pairs(key, a, b, [&](const std::string& inner, const Json& x, const Json& y) {
    if (x.is_object() && y.is_null()) add_numbers(inner, x, Json::object(), numbers);
    if (x.is_null() && y.is_object()) add_numbers(inner, Json::object(), y, numbers);
    if (inner != "version" && (x.is_number() || y.is_number()))
      numbers[inner] = {{"a", x}, {"b", y}};
  });
}

/// A run's verdict, and the parts whose figures say more than the whole's: several models, named
/// pools and an inventory.
Json side_json(const Path& folder, const Json& summary) {
  Json side = {{"folder", folder.string()},
               {"name", summary.value("name", Json())},
               {"slo_met", summary["slo"]["met"]},
               {"limit", summary.value("limit", Json())}};
  for (const PartSection& section : part_sections()) {
    const auto parts = summary.find(section.key);
    if (parts == summary.end() || !parts->is_object()) continue;
    if (parts.key() == "models" && parts->size() == 1) continue;
    if (parts.key() == "pools" && (summary.contains("decode") || summary.contains("colocated")))
      continue;
    for (const auto& part : parts->items()) {
      Json& own = side[section.key][part.key()] = Json::object();
      const Json::json_pointer met("/slo/met");
      if (part.value().contains(met)) own["slo_met"] = part.value()[met];
    }
  }
  return side;
}

std::string verdict_cell(const Json& side) {
  if (!side.contains("slo_met")) return "-";
  return side["slo_met"] == true ? "met" : "MISSED";
}

void add_figure_row(ComparedRows& rows, const std::string& label, KeyFigure::Unit unit,
                    const Json& pair) {
  if (pair.is_null()) return;
  rows.push_back({label, key_figure_text(unit, pair["a"]), key_figure_text(unit, pair["b"]),
                  change_text(unit, pair)});
}

void add_part_rows(ComparedRows& rows, const Json& comparison, const PartSection& section) {
  const Json in_a = comparison["a"].value(section.key, Json::object());
  const Json in_b = comparison["b"].value(section.key, Json::object());
  Json either = in_a;
  either.update(in_b);
  for (const auto& part : either.items()) {
    const std::string& name = part.key();
    rows.push_back({""});
    rows.push_back({section.noun + (" " + cell_text(name))});
    if (part.value().contains("slo_met")) {
      rows.push_back({"  SLO", verdict_cell(in_a.value(name, Json())),
                      verdict_cell(in_b.value(name, Json()))});
    }
    for (const KeyFigure& figure : section.figures) {
      add_figure_row(rows, std::string("  ") + figure.label, figure.unit,
                     comparison["results"].value(section.field(name, figure), Json()));
    }
  }
}

}  // namespace

Json compare_results(const Path& a, const Path& b) {
  const Json first = read_summary(a);
  const Json other = read_summary(b);
  // The engine is chosen on the command line, but explains a difference as a setting does.
  const auto settings_in = [](const Path& folder, const Json& summary) {
    const Node stored = load_movable_yaml(folder / "scenario.yaml");
    if (stored.kind != Node::Kind::map)
      throw InputError({folder / "scenario.yaml"}, "this is not a scenario", "run it again");
    // An earlier release wrote none of the keys that came later, and ran as their defaults do.
    Node whole = parse_yaml(scenario_yaml({}), {});
    overlay(whole, stored);
    Json settings = to_json(whole);
    settings["--engine"] = summary.value("engine", Json());
    if (settings["--engine"] == "messages")
      settings["--layers, --flows"] = summary.value("engine_detail", Json());
    return settings;
  };
  Json settings = Json::object();
  visit_pairs("", settings_in(a, first), settings_in(b, other),
              [&](const std::string& key, const Json& x, const Json& y) {
                if (x != y) settings[key] = {{"a", x}, {"b", y}};
              });
  Json results = Json::object();
  add_numbers("", first, other, results);
  return {{"a", side_json(a, first)},
          {"b", side_json(b, other)},
          {"settings", settings},
          {"results", results}};
}

std::string comparison_text(const Json& comparison) {
  const Json& a = comparison["a"];
  const Json& b = comparison["b"];
  ComparedRows settings = {{"Setting", cell_text(a["folder"]), cell_text(b["folder"])}};
  for (const auto& item : comparison["settings"].items()) {
    settings.push_back(
        {cell_text(item.key()), setting_text(item.value()["a"]), setting_text(item.value()["b"])});
  }
  ComparedRows results = {{"Result", settings[0][1], settings[0][2], "change"},
                          {"SLO", verdict_cell(a), verdict_cell(b)}};
  for (const KeyFigure& figure : key_figures()) {
    add_figure_row(results, figure.label, figure.unit,
                   comparison["results"].value(figure.field, Json()));
  }
  for (const PartSection& section : part_sections()) add_part_rows(results, comparison, section);
  return (settings.size() > 1 ? text_table(settings, "lll", "") : "The settings are the same.\n") +
         "\n" + text_table(results, "lrrr", "");
}

}  // namespace epsim
