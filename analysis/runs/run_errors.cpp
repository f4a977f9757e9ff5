#include "analysis/runs/run_errors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/text.hpp"
#include "results/wording.hpp"

namespace epsim {
namespace {

double quantile_of(std::vector<double> values, double share) {
  std::sort(values.begin(), values.end());
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)],
                   position - static_cast<double>(below));
}

ErrorSummary summary_of(const std::vector<double>& errors) {
  if (errors.empty()) return {};
  std::vector<double> sizes = errors;
  for (double& size : sizes) size = std::abs(size);
  return {static_cast<int>(sizes.size()), quantile_of(sizes, 0.5),
          std::accumulate(sizes.begin(), sizes.end(), 0.0) / static_cast<double>(sizes.size()),
          quantile_of(sizes, 0.9), quantile_of(errors, 0.5)};
}

GroupErrors errors_of(const RunComparison& comparison, const std::vector<std::size_t>& members) {
  GroupErrors group{.runs = static_cast<int>(members.size())};
  PerCompared<std::vector<double>> errors;
  for (const std::size_t index : members) {
    const SimulatedRun& simulated = comparison.simulated[index];
    group.simulated += simulated.is_ok() ? 1 : 0;
    for (std::size_t what = 0; what < errors.size(); ++what) {
      if (const auto pair = pair_of(static_cast<Compared>(what), comparison.runs[index].measured,
                                    simulated.figures))
        errors[what].push_back(pair->error());
    }
  }
  std::transform(errors.begin(), errors.end(), group.of.begin(), summary_of);
  return group;
}

void add_error_cells(std::vector<std::string>& cells, const ErrorSummary& errors) {
  const auto percent = [&](const std::string& text) { return errors.runs > 0 ? text : "-"; };
  cells.push_back(percent(fmt::format("{:.1f}%", 100 * errors.median)));
  cells.push_back(percent(fmt::format("{:.1f}%", 100 * errors.mean)));
  cells.push_back(percent(fmt::format("{:+.0f}%", 100 * errors.bias)));
}

Json errors_json(const ErrorSummary& errors) {
  const auto value = [&](double error) { return errors.runs > 0 ? Json(error) : Json(); };
  return {{"runs", errors.runs},
          {"median", value(errors.median)},
          {"mean", value(errors.mean)},
          {"p90", value(errors.p90)},
          {"bias", value(errors.bias)}};
}

Json figures_json(const RunFigures& figures) {
  Json json;
  for (Measure measure = 0; measure < measure_count; ++measure)
    json[measure_name(measure)] = figures[measure] ? Json(*figures[measure]) : Json();
  return json;
}

/// What a measured figure is, if it is not the mean that its column names.
std::string measure_label(Measure measure) {
  const bool is_itl = latency_of(measure) == Latency::itl;
  if (!is_itl && measure % statistics.size() == 0) return "";
  return fmt::format(" ({}{})", is_itl ? "ITL " : "",
                     statistic_names.at(measure % statistics.size()));
}

/// For a file that is short, or has nothing measured.
std::string each_run_text(const RunComparison& comparison) {
  constexpr PerCompared<const char*> titles{"TPOT ms", "TTFT ms", "tokens/s/GPU", "end to end ms"};
  const std::size_t shown = compared_shown(comparison.overall);
  std::vector<std::vector<std::string>> rows{{"line"}};
  for (std::size_t what = 0; what < shown; ++what)
    rows[0].insert(rows[0].end(), {titles[what], "measured"});
  for (std::size_t index = 0; index < comparison.runs.size(); ++index) {
    const RunFigures& simulated = comparison.simulated[index].figures;
    auto& cells = rows.emplace_back(1, std::to_string(comparison.runs[index].where.line));
    for (std::size_t column = 0; column < shown; ++column) {
      const auto what = static_cast<Compared>(column);
      const auto pair = pair_of(what, comparison.runs[index].measured, simulated);
      const auto own = pair ? pair : pair_of(what, simulated, simulated);
      cells.push_back(own ? fmt::format("{:.1f}", own->simulated) : "-");
      cells.push_back(pair ? fmt::format("{:.1f}{}", pair->measured, measure_label(pair->measure))
                           : "-");
    }
  }
  return text_table(rows, std::string(rows[0].size(), 'r')) + "\n";
}

/// Nothing if the runs have only means, which the table by group shows already.
std::string by_measure_text(const RunComparison& comparison) {
  std::vector<std::vector<std::string>> rows{{"error of", "runs", "median", "mean", "bias"}};
  bool has_more = false;
  for (Measure measure = 0; measure < throughput_measure; ++measure) {
    const ErrorSummary& errors = comparison.by_measure[measure];
    if (errors.runs == 0) continue;
    has_more |= !measure_label(measure).empty();
    rows.push_back({measure_name(measure), with_commas(errors.runs)});
    add_error_cells(rows.back(), errors);
  }
  return has_more ? "\n" + text_table(rows, "lrrrr") : "";
}

std::optional<FigurePair> pair_at(Measure measure, const RunFigures& measured,
                                  const RunFigures& simulated) {
  const std::optional<double> real = measured[measure];
  const std::optional<double> own = simulated[measure];
  return real && own ? std::optional(FigurePair{*real, *own, measure}) : std::nullopt;
}

}  // namespace

std::optional<FigurePair> pair_of(Compared what, const RunFigures& measured,
                                  const RunFigures& simulated) {
  if (what == Compared::throughput) return pair_at(throughput_measure, measured, simulated);
  const auto first_of = [&](Latency latency) -> std::optional<FigurePair> {
    for (const Statistic statistic : statistics) {
      if (const auto pair = pair_at(measure_of(latency, statistic), measured, simulated))
        return pair;
    }
    return std::nullopt;
  };
  const auto further = [&](Statistic statistic) -> std::optional<FigurePair> {
    const auto pair = pair_at(measure_of(Latency::ttft, statistic), measured, simulated);
    const std::optional<FigurePair> first = first_of(Latency::ttft);
    return pair && first && pair->measure != first->measure ? pair : std::nullopt;
  };
  if (what == Compared::usual_ttft) return further(Statistic::median);
  if (what == Compared::tail) {
    const std::optional<FigurePair> p99 = further(Statistic::p99);
    return p99 ? p99 : further(Statistic::p90);
  }
  if (what != Compared::tpot)
    return first_of(what == Compared::ttft ? Latency::ttft : Latency::e2e);
  const std::optional<FigurePair> tpot = first_of(Latency::tpot);
  return tpot ? tpot : first_of(Latency::itl);
}

RunComparison::RunComparison(std::vector<MeasuredRun> measured_runs,
                             std::vector<SimulatedRun> simulations)
    : runs(std::move(measured_runs)), simulated(std::move(simulations)) {
  std::vector<std::size_t> all(runs.size());
  std::iota(all.begin(), all.end(), 0);
  overall = errors_of(*this, all);
  for (std::size_t grouping = 0; grouping < groups.size(); ++grouping) {
    std::map<std::string, std::vector<std::size_t>> members;
    for (const std::size_t index : all) members[runs[index].groups[grouping]].push_back(index);
    for (const auto& [name, indices] : members) groups[grouping][name] = errors_of(*this, indices);
  }
  for (Measure measure = 0; measure < measure_count; ++measure) {
    std::vector<double> errors;
    for (const std::size_t index : all) {
      if (const auto pair = pair_at(measure, runs[index].measured, simulated[index].figures))
        errors.push_back(pair->error());
    }
    by_measure[measure] = summary_of(errors);
  }
}

std::optional<InputError> unit_fault(const RunComparison& comparison) {
  // Units differ by a thousand. This leaves room for a simulation that is five times off as well.
  const auto is_beyond = [](double error) { return std::abs(std::log1p(error)) >= std::log(200); };
  for (std::size_t index = 0; index < comparison.runs.size(); ++index) {
    const MeasuredRun& run = comparison.runs[index];
    for (std::size_t what = 0; what < compared_names.size(); ++what) {
      const auto pair =
          pair_of(static_cast<Compared>(what), run.measured, comparison.simulated[index].figures);
      if (!pair || !is_beyond(pair->error())) continue;
      // An open loop's queue has no bound, so there one run can be off by any factor.
      const bool may_queue =
          !run.scenario_file.empty() &&
          (latency_of(pair->measure) == Latency::ttft || latency_of(pair->measure) == Latency::e2e);
      if (may_queue && !is_beyond(comparison.overall.of[what].bias)) continue;
      const bool is_small = pair->measured < pair->simulated;
      return InputError(
          run.where,
          fmt::format("{} is {:g}, where the simulation gives {:.4g}", measure_name(pair->measure),
                      pair->measured, pair->simulated),
          pair->measure == throughput_measure
              ? "check its unit, which is input plus output tokens a second, for one GPU"
              : fmt::format("is its unit {}? Give latencies in milliseconds",
                            is_small ? "seconds" : "microseconds"));
    }
  }
  return std::nullopt;
}

Json group_json(const GroupErrors& group) {
  Json json{{"runs", group.runs}, {"simulated", group.simulated}};
  for (std::size_t what = 0; what < group.of.size(); ++what)
    json[compared_names[what]] = errors_json(group.of[what]);
  return json;
}

std::string errors_table(const std::vector<std::pair<std::string, GroupErrors>>& groups) {
  constexpr PerCompared<const char*> titles{"TPOT", "TTFT", "throughput", "end to end"};
  const std::size_t shown = compared_shown(groups.front().second);
  std::vector<std::vector<std::string>> rows{{"error of", "runs"}};
  for (std::size_t what = 0; what < shown; ++what)
    rows[0].insert(rows[0].end(), {fmt::format("{}: median", titles[what]), "mean", "bias"});
  for (const auto& [name, group] : groups) {
    std::vector<std::string> cells{name, with_commas(group.simulated)};
    for (std::size_t what = 0; what < shown; ++what) add_error_cells(cells, group.of[what]);
    rows.push_back(name.empty() ? std::vector<std::string>(cells.size()) : cells);
  }
  return text_table(rows, "l" + std::string(rows[0].size() - 1, 'r')) +
         "\nBias is the median error with its sign: above 0, the simulated figure is higher.\n";
}

std::string failures_text(const RunComparison& comparison) {
  std::string failed;
  std::string cut_off;
  for (std::size_t index = 0; index < comparison.runs.size(); ++index) {
    const SimulatedRun& run = comparison.simulated[index];
    const Location& where = comparison.runs[index].where;
    const auto line = [&](const std::string& text) {
      return fmt::format("  {}:{}: {}\n", Path(where.file).filename().string(), where.line, text);
    };
    if (!run.is_ok()) failed += line(run.status);
    if (run.unfinished > 0) cut_off += line(counted(run.unfinished, "request"));
  }
  const auto under = [](const char* title, const std::string& lines) {
    return lines.empty() ? "" : fmt::format("\n{}:\n{}", title, lines);
  };
  return under("Unfinished when the scenario ended, and so not in the figures", cut_off) +
         under("Not simulated", failed);
}

std::string comparison_text(const RunComparison& comparison) {
  constexpr std::size_t short_file = 20;
  const GroupErrors& overall = comparison.overall;
  const bool has_errors = std::any_of(overall.of.begin(), overall.of.end(),
                                      [](const ErrorSummary& errors) { return errors.runs > 0; });
  std::string text = fmt::format("Simulated {} of {}.\n\n", with_commas(overall.simulated),
                                 counted(overall.runs, "run"));
  if (!has_errors || comparison.runs.size() <= short_file) text += each_run_text(comparison);
  if (has_errors) {
    std::vector<std::pair<std::string, GroupErrors>> rows{{"all", overall}};
    for (const auto& grouping : comparison.groups) {
      if (grouping.size() == 1) continue;
      rows.emplace_back();
      rows.insert(rows.end(), grouping.begin(), grouping.end());
    }
    text += errors_table(rows) + by_measure_text(comparison);
  }
  return text + failures_text(comparison);
}

Json comparison_json(const RunComparison& comparison) {
  Json runs = Json::array();
  for (std::size_t index = 0; index < comparison.runs.size(); ++index) {
    const MeasuredRun& run = comparison.runs[index];
    Json& json = runs.emplace_back(Json{{"line", run.where.line}});
    for (std::size_t grouping = 0; grouping < run.groups.size(); ++grouping)
      json[grouping_names[grouping]] = run.groups[grouping];
    if (!run.scenario_file.empty()) {
      json["scenario"] = name_or_path(run.scenario_file);
      json["class"] = run.traffic_class.empty() ? Json() : Json(run.traffic_class);
      json["unfinished"] = comparison.simulated[index].unfinished;
    }
    json["status"] = comparison.simulated[index].status;
    if (const SimulatedRun& own = comparison.simulated[index]; own.is_ok())
      json["kind"] = run_kind_names.at(static_cast<std::size_t>(own.traits.kind()));
    json["measured"] = figures_json(run.measured);
    json["simulated"] = figures_json(comparison.simulated[index].figures);
  }
  Json errors{{"overall", group_json(comparison.overall)}};
  for (std::size_t grouping = 0; grouping < comparison.groups.size(); ++grouping) {
    for (const auto& [name, group] : comparison.groups[grouping])
      errors[grouping_names[grouping]][name] = group_json(group);
  }
  for (Measure measure = 0; measure < measure_count; ++measure) {
    if (comparison.by_measure[measure].runs > 0)
      errors["measure"][measure_name(measure)] = errors_json(comparison.by_measure[measure]);
  }
  return {{"runs", runs}, {"errors", errors}};
}

}  // namespace epsim
