#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/sweep/figures.hpp"
#include "analysis/sweep/results.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

constexpr std::size_t ranked_rows = 20;
constexpr std::size_t listed_failures = 5;

struct SweepColumn {
  const char* title;
  const char* field;
  int decimals;
  double factor = 1;
};

std::vector<SweepColumn> sweep_columns(const Json& sweep) {
  if (sweep["kind"] == "training") {
    return {{"$/M", "cost_per_million_trained_tokens", 3},
            {"B tok/day", "tokens_per_day", 1, 1e-9},
            {"step s", "step_s", 2},
            {"bubble s", "bubble_s", 2},
            {"MFU %", "mfu", 1, 100},
            {"memory GB", "memory.used_gb", 1}};
  }
  if (sweep["kind"] == "step") {
    return {{"$/M", cost_field, 4},
            {"tok/s/user", speed_field, 1},
            {"step ms", "step_ms", 1},
            {"tok/s/GPU", "tokens_per_s_per_gpu", 0},
            {"imbalance", "expert_imbalance", 2},
            {"max batch", "memory.max_batch", 0}};
  }
  std::vector<SweepColumn> columns = {{"$/M", cost_field, 3},
                                      {"tok/s/user", speed_field, 1},
                                      {"nodes", "nodes.mean", 1},
                                      {"TTFT p99 s", "ttft_ms.p99", 2, 1e-3},
                                      {"TPOT p99 ms", "tpot_ms.p99", 1}};
  const auto has_colocated = [](const Json& point) {
    return figure_of(point, "nodes.colocated_peak") >= 0;
  };
  if (std::any_of(sweep["points"].begin(), sweep["points"].end(), has_colocated))
    columns.push_back({"ITL p99 ms", "itl_ms.p99", 1});
  columns.push_back({"in SLO %", "slo.attainment", 2, 100});
  if (sweep["points"][0].contains("training.tokens"))
    columns.push_back({"B trained", "training.tokens", 2, 1e-9});
  return columns;
}

std::string figure_cell(const Json& row, const SweepColumn& column) {
  const double value = figure_of(row, column.field) * column.factor;
  if (std::isnan(value)) return "-";
  const double interval = figure_of(row, std::string(column.field) + ".ci95") * column.factor;
  const std::string mean = fmt::format("{:.{}f}", value, column.decimals);
  return interval > 0 ? fmt::format("{} ±{:.{}f}", mean, interval, column.decimals) : mean;
}

std::string printable(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char c) { return std::iscntrl(c); }, ' ');
  return text;
}

std::string limit_of(const Json& row) {
  if (row.value("overloaded", Json()) == true) return "overload";
  const std::string cause = row.value("limit.cause", "none");
  return cause == "none" ? "" : cause;
}

std::string miss_text(const Json& row) {
  const std::string models = printable(models_that_miss(row));
  return limit_of(row) + (models.empty() ? "" : " (" + models + ")");
}

std::string points_table(const Json& sweep, const std::vector<const Json*>& points) {
  const std::vector<std::string> keys = sweep["varied"];
  const std::vector<SweepColumn> columns = sweep_columns(sweep);
  const auto misses = [](const Json* point) { return !limit_of(*point).empty(); };
  std::vector<std::vector<std::string>> rows = {{""}};
  rows[0].insert(rows[0].end(), keys.begin(), keys.end());
  for (const SweepColumn& column : columns) rows[0].emplace_back(column.title);
  rows[0].emplace_back(std::any_of(points.begin(), points.end(), misses) ? "misses SLO by" : "");
  for (const Json* point : points) {
    std::vector<std::string>& row = rows.emplace_back(1, (*point)["pareto"] == true ? "*" : "");
    for (const std::string& key : keys) row.push_back(printable((*point)["set." + key]));
    for (const SweepColumn& column : columns) row.push_back(figure_cell(*point, column));
    row.push_back(miss_text(*point));
  }
  return text_table(rows, std::string(rows[0].size() - 1, 'r') + "l", "");
}

/// Those that meet the SLO from the cheapest up, and then the others from the nearest miss down.
std::vector<const Json*> ranked_points(const Json& sweep) {
  std::vector<std::pair<std::array<double, 3>, std::size_t>> ranks;
  const Json& points = sweep["points"];
  const char* const cost = sweep_columns(sweep).front().field;
  for (std::size_t index = 0; index < points.size(); ++index) {
    const Json& point = points[index];
    if (point["status"] != "ok") continue;
    const double shortfall = limit_of(point).empty() ? 0 : 1 - least_attainment(point);
    ranks.push_back(
        {{limit_of(point) == "overload" ? 2 : std::fmin(shortfall, 1),
          std::fmin(figure_of(point, cost), INFINITY), point["pareto"] == true ? 0.0 : 1.0},
         index});
  }
  std::sort(ranks.begin(), ranks.end());
  std::vector<const Json*> ranked;
  ranked.reserve(ranks.size());
  for (const auto& rank : ranks) ranked.push_back(&points[rank.second]);
  return ranked;
}

std::string failures_text(const Json& sweep, const std::string& status, const char* heading) {
  std::string lines;
  std::size_t count = 0;
  for (const Json& point : sweep["points"]) {
    if (point["status"] != status || ++count > listed_failures) continue;
    lines += " ";
    for (const std::string key : sweep["varied"])
      lines += fmt::format(" {}={}", key, printable(point["set." + key]));
    lines += fmt::format(": {}\n", printable(point["reason"]));
  }
  if (count > listed_failures) lines += fmt::format("  and {} more\n", count - listed_failures);
  return count == 0 ? "" : fmt::format("\n{} ({}):\n{}", heading, count, lines);
}

}  // namespace

std::string sweep_text(const Json& sweep, const Path& folder) {
  const std::size_t points = sweep["points"].size();
  std::string text =
      fmt::format("{}: {} point{}", printable(sweep["name"]), points, points == 1 ? "" : "s");
  if (sweep["seeds"] > 1)
    text += fmt::format(", means of {} seeds ± any 95% intervals", sweep["seeds"].get<int>());
  text += "\n";
  for (const std::string pool : sweep["equal_nodes"]) {
    text += fmt::format(
        "At every EP size {} keeps its nodes; set its units to keep those instead\n", pool);
  }

  std::vector<const Json*> ranked = ranked_points(sweep);
  std::vector<const Json*> front;
  std::copy_if(ranked.begin(), ranked.end(), std::back_inserter(front),
               [](const Json* point) { return (*point)["pareto"] == true; });
  const std::size_t simulated = ranked.size();
  ranked.resize(std::min(simulated, ranked_rows));
  if (!ranked.empty()) {
    text += fmt::format("\nRanked by {}{}; * is the Pareto front of cost against {}\n",
                        sweep["cost_label"].get<std::string>(),
                        sweep["kind"] == "run" ? " within the SLO" : "",
                        sweep["kind"] == "training" ? "tokens a day" : "speed per user");
    text += points_table(sweep, ranked);
  }
  if (simulated > ranked.size()) {
    text += fmt::format("   and {} more\n", simulated - ranked.size());
    if (!front.empty()) text += "\nThe whole Pareto front\n" + points_table(sweep, front);
  }
  return text + failures_text(sweep, "does_not_fit", "Timed, but too large for memory") +
         failures_text(sweep, "impossible", "Impossible") +
         failures_text(sweep, "crashed", "Crashed; run the same command to try these again") +
         fmt::format("\nEvery row is in {}\n", (folder / "results.csv").string());
}

}  // namespace epsim
