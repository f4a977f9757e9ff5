#include "analysis/sweep/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/finder.hpp>
#include <boost/algorithm/string/iter_find.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "analysis/sweep/figures.hpp"
#include "analysis/sweep/frontier.hpp"
#include "analysis/sweep/gpu_prices.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

/// The half-width of the mean's 95% interval.
double confidence_interval(const std::vector<double>& samples, double mean) {
  const auto count = static_cast<double>(samples.size());
  double squares = 0;
  for (const double sample : samples) squares += (sample - mean) * (sample - mean);
  return quantile(boost::math::students_t(count - 1), 0.975) *
         std::sqrt(squares / (count - 1) / count);
}

bool missed_slo(const Json& row) { return row.contains("slo.met") && row["slo.met"] == false; }

bool is_overloaded(const Json& row) {
  return row.contains("overloaded") && row["overloaded"] == true;
}

// A point that misses the SLO can be on the front only if no point meets it, and then only if it is
// among the nearest misses. An overloaded one never is.
void mark_pareto_front(Json& rows) {
  constexpr double near_enough = 0.05;
  bool any_meets = false;
  double most_attained = 0;
  for (const Json& row : rows) {
    any_meets |= row["status"] == "ok" && !missed_slo(row);
    if (!is_overloaded(row)) most_attained = std::fmax(most_attained, least_attainment(row));
  }
  std::vector<CostAndSpeed> points;
  for (const Json& row : rows) {
    const bool is_nearest = !any_meets && least_attainment(row) >= most_attained - near_enough;
    const bool competes =
        row["status"] == "ok" && !is_overloaded(row) && (!missed_slo(row) || is_nearest);
    const char* const speed = row.contains("tokens_per_day") ? "tokens_per_day" : speed_field;
    points.push_back({competes ? figure_of(row, cost_field) : NAN, figure_of(row, speed)});
  }
  const std::vector<bool> front = pareto_front(points);
  for (std::size_t index = 0; index < rows.size(); ++index)
    rows[index]["pareto"] = static_cast<bool>(front[index]);
}

bool is_closed_loop(const Grid& grid, std::size_t point) {
  return grid.run(point * grid.settings().seeds).scenario.workload.is_closed_loop();
}

const char* mode_of_run(const Json& row) {
  const std::vector<RecordedPool> pools = pools_of_point(row);
  const auto colocated = std::ranges::count_if(pools, &RecordedPool::is_colocated);
  return colocated == 0 || colocated == std::ssize(pools) ? mode_name(colocated > 0) : "mixed";
}

// With open-loop traffic a point counts only if it meets the SLO. A closed loop cannot overload a
// fleet, so all of its points count, as they do in published benchmarks.
Json sweep_frontier(const Grid& grid, const Json& rows) {
  const std::optional<Phase> phase = grid.settings().phase;
  const std::vector<std::string> keys = grid.keys();
  Json points = Json::array();
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Json& row = rows[index];
    if (row["status"] != "ok" || (missed_slo(row) && !is_closed_loop(grid, index))) continue;
    Json point = {{"mode", phase ? phase_name(*phase) : mode_of_run(row)},
                  {"gpu", gpu_of_point(row)}};
    point[speed_field] = row[speed_field];
    point["tokens_per_s_per_gpu"] = row[phase ? "tokens_per_s_per_gpu" : throughput_field];
    if (!phase) point["output_per_s_per_gpu"] = row["throughput.output_per_s_per_gpu"];
    point["point"] = index;
    std::vector<std::string> settings;
    settings.reserve(keys.size());
    for (const std::string& key : keys)
      settings.push_back(key + " " + row["set." + key].get<std::string>());
    point["settings"] = fmt::to_string(fmt::join(settings, ", "));
    points.push_back(std::move(point));
  }
  return frontier_of(points);
}

void give_all_rows_all_columns(Json& rows) {
  std::set<std::string> known;
  Json blank = Json::object();
  for (const Json& row : rows) {
    for (const auto& field : row.items()) {
      if (known.insert(field.key()).second) blank[field.key()] = nullptr;
    }
  }
  for (Json& row : rows) {
    Json whole = blank;
    whole.update(row);
    row = std::move(whole);
  }
}

/// Axes along which nothing changes, such as a decode setting in a sweep of prefill steps.
std::vector<std::string> idle_axes(const Grid& grid, const std::vector<Json>& results) {
  std::vector<std::string> warnings;
  std::size_t stride = grid.points();
  for (const Axis& axis : grid.axes()) {
    stride /= axis.values.size();
    bool has_effect = axis.values.size() == 1;
    for (std::size_t point = 0; point < results.size() && !has_effect; ++point) {
      has_effect = results[point]["status"] != "ok" || (point / stride % axis.values.size() > 0 &&
                                                        results[point] != results[point - stride]);
    }
    if (!has_effect)
      warnings.push_back(fmt::format("varying {} changed no result", fmt::join(axis.keys, ", ")));
  }
  return warnings;
}

/// Drops a point's warning about an unused GPU price if another point of the sweep uses that GPU.
void excuse_prices_used_elsewhere(const Grid& grid, std::vector<Json>& results) {
  std::set<std::string> gpus;
  for (std::size_t point = 0; point < results.size(); ++point) {
    gpus.insert(lower_case(results[point].value("gpu", "")));
    for (const RecordedPool& pool : pools_of_point(results[point]))
      gpus.insert(lower_case(pool.gpu));
    if (results[point]["status"] == "ok") continue;
    // A point that could not run names its GPU only in its settings.
    for (const std::string& label : grid.labels(point)) gpus.insert(lower_case(label));
  }
  const auto is_excused = [&](const std::string& note) {
    return note.starts_with("prices.gpus has a price for '") &&
           gpus.contains(lower_case(split(note, '\'')[1]));
  };
  for (Json& result : results) {
    if (!result.contains("warnings")) continue;
    std::vector<std::string> notes;
    boost::algorithm::iter_split(notes, result["warnings"].get_ref<const std::string&>(),
                                 boost::algorithm::first_finder(" | "));
    std::erase_if(notes, is_excused);
    result["warnings"] = fmt::to_string(fmt::join(notes, " | "));
  }
}

/// Training has no output tokens, so its cost column is renamed, and keeps its position.
void name_cost_of_training(Json& rows) {
  for (Json& row : rows) {
    Json named;
    for (const auto& field : row.items()) {
      named[boost::algorithm::replace_first_copy(
          field.key(), cost_field, "cost_per_million_trained_tokens")] = field.value();
    }
    row = std::move(named);
  }
}

/// What the points warn of, leaving out those whose status already says it.
std::optional<std::string> point_warnings(const std::vector<Json>& results) {
  const auto warns = [](const Json& result) {
    return result["status"] == "ok" && !result.value("warnings", "").empty();
  };
  const auto first = std::find_if(results.begin(), results.end(), warns);
  if (first == results.end()) return {};
  return fmt::format("{} of {} points have warnings, which results.csv lists; the first: {}",
                     std::count_if(first, results.end(), warns), results.size(),
                     first->value("warnings", ""));
}

/// A closed loop sends a trace's requests in their order, whatever the seed.
bool repeats_its_traffic(const SweepRun& run) {
  const WorkloadSettings& workload = run.scenario.workload;
  return !run.step && workload.concurrency && !workload.max_rate &&
         (workload.mix.empty() ? workload.trace.has_value()
                               : std::ranges::all_of(workload.mix, [](const SourceSettings& each) {
                                   return each.trace.has_value();
                                 }));
}

/// An interval that leaves out the traffic's own chance would claim a certainty that there is not.
void drop_intervals(Json& row) {
  for (const auto& field : row.items()) {
    if (field.key().ends_with(".ci95")) field.value() = nullptr;
  }
}

std::string csv_field(const Json& value) {
  if (value.is_null()) return "";
  return value.is_string() ? csv_text(value.get_ref<const std::string&>()) : value.dump();
}

}  // namespace

Json combine_seeds(const std::vector<Json>& records) {
  const auto first_that = [&](const auto& test) {
    const auto found = std::find_if(records.begin(), records.end(), test);
    return found == records.end() ? &records.front() : &*found;
  };
  const Json& failed = *first_that([](const Json& one) { return !one.contains(cost_field); });
  if (records.size() == 1 || !failed.contains(cost_field)) return failed;
  // Words and verdicts are those of the first seed to miss the SLO, so it is met only if all do.
  const Json& overloaded = *first_that(is_overloaded);
  const Json& spokesman = is_overloaded(overloaded) ? overloaded : *first_that(missed_slo);
  Json row;
  for (const auto& field : spokesman.items()) {
    row[field.key()] = field.value();
    if (field.key().ends_with(".slo.met")) {  // a model or a class may miss with another seed
      row[field.key()] = std::ranges::all_of(
          records, [&](const Json& record) { return record.value(field.key(), true); });
    }
    if (field.value().is_string() || field.value().is_boolean()) continue;
    std::vector<double> samples;
    samples.reserve(records.size());
    for (const Json& record : records) samples.push_back(figure_of(record, field.key()));
    const bool varies =
        std::count(samples.begin(), samples.end(), samples[0]) < std::ssize(samples);
    if (!varies) {
      row[field.key() + ".ci95"] = 0.0;
      continue;
    }
    const double mean =
        std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
    row[field.key()] = std::isnan(mean) ? Json() : Json(mean);
    row[field.key() + ".ci95"] =
        std::isnan(mean) ? Json() : Json(confidence_interval(samples, mean));
  }
  return row;
}

Json collect_sweep(const PointStore& store, const std::string& if_absent) {
  const Grid& grid = store.grid();
  const SweepSettings& settings = grid.settings();
  std::vector<Json> results;
  std::size_t without_intervals = 0;
  for (std::size_t run = 0; run < grid.runs();) {
    std::vector<Json> records(settings.seeds);
    for (Json& record : records) {
      record = store.record(run++);
      if (record.is_null()) record = {{"status", "crashed"}, {"reason", if_absent}};
    }
    results.push_back(combine_seeds(records));
    if (settings.seeds == 1 || results.back()["status"] != "ok") continue;
    const bool is_alike = std::count(records.begin(), records.end(), records[0]) == settings.seeds;
    if (is_alike || repeats_its_traffic(grid.run(run - 1))) {
      drop_intervals(results.back());
      ++without_intervals;
    }
  }
  excuse_prices_used_elsewhere(grid, results);
  std::vector<std::string> warnings = idle_axes(grid, results);
  if (without_intervals > 0) {
    warnings.push_back(fmt::format(
        "{} of {} points have no intervals, since every seed gives them the same traffic",
        without_intervals, results.size()));
  }
  if (const auto warning = one_price_warning(grid)) warnings.push_back(*warning);
  if (const auto warning = point_warnings(results)) warnings.push_back(*warning);

  const std::vector<std::string> keys = grid.keys();
  Json rows = Json::array();
  for (std::size_t point = 0; point < grid.points(); ++point) {
    Json& row = rows.emplace_back();
    const std::vector<std::string> labels = grid.labels(point);
    for (std::size_t k = 0; k < keys.size(); ++k) row["set." + keys[k]] = labels[k];
    for (const char* field : {"status", "reason", "pareto", cost_field, speed_field})
      row[field] = nullptr;
    row.update(std::exchange(results[point], {}));
  }
  mark_pareto_front(rows);
  Json frontier = grid.trains() ? Json::array() : sweep_frontier(grid, rows);
  give_all_rows_all_columns(rows);
  if (grid.trains()) name_cost_of_training(rows);

  const bool is_prefill = settings.phase == Phase::prefill;
  Json sweep = {
      {"version", 1},
      {"name", grid.name()},
      {"kind", settings.phase ? "step" : "run"},
      {"varied", keys},
      {"seeds", settings.seeds},
      {"equal_nodes", grid.held()},
      {"cost_label", is_prefill ? "$ per million input tokens" : "$ per million output tokens"},
      {"warnings", warnings}};
  sweep["frontier"] = std::move(frontier);
  if (grid.trains())
    sweep.update(Json{{"kind", "training"}, {"cost_label", "$ per million trained tokens"}});
  sweep["points"] = std::move(rows);
  return sweep;
}

std::string rows_csv(const Json& rows) {
  std::vector<std::string> fields;
  for (const auto& column : rows.front().items()) fields.push_back(csv_text(column.key()));
  std::string csv = fmt::format("{}\n", fmt::join(fields, ","));
  for (const Json& row : rows) {
    std::transform(row.begin(), row.end(), fields.begin(), csv_field);
    csv += fmt::format("{}\n", fmt::join(fields, ","));
  }
  return csv;
}

}  // namespace epsim
