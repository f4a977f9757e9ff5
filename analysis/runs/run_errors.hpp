#pragma once

#include <map>

#include "analysis/runs/simulate_runs.hpp"
#include "core/error.hpp"
#include "core/json.hpp"

namespace epsim {

/// What is compared. A latency is the first of its mean, median, p90 and p99 that was measured,
/// against the same statistic of the simulation. Inter-token latency stands in for a missing TPOT.
/// The last two are further statistics of TTFT: its p99 or else its p90, and its median.
enum class Compared { tpot, ttft, throughput, e2e, tail, usual_ttft };
inline constexpr std::array compared_names{"tpot", "ttft", "throughput",
                                           "e2e",  "tail", "usual_ttft"};
template <class T>
using PerCompared = std::array<T, compared_names.size()>;

struct FigurePair {
  double measured = 0;
  double simulated = 0;
  Measure measure = 0;

  double error() const { return simulated / measured - 1; }
};
std::optional<FigurePair> pair_of(Compared what, const RunFigures& measured,
                                  const RunFigures& simulated);

/// Statistics of the absolute relative errors, except `bias`, which is the signed median.
struct ErrorSummary {
  int runs = 0;
  double median = 0;
  double mean = 0;
  double p90 = 0;
  double bias = 0;
};

struct GroupErrors {
  int runs = 0;
  int simulated = 0;
  PerCompared<ErrorSummary> of;
};

/// How many of the compared figures get columns or a chart: end-to-end latency only if it was
/// measured. Those after it are in the table by measure.
inline std::size_t compared_shown(const GroupErrors& group) {
  constexpr auto e2e = static_cast<std::size_t>(Compared::e2e);
  return e2e + (group.of[e2e].runs > 0 ? 1 : 0);
}

/// Measured runs beside their simulations.
struct RunComparison {
  RunComparison(std::vector<MeasuredRun> measured_runs, std::vector<SimulatedRun> simulations);

  std::vector<MeasuredRun> runs;
  std::vector<SimulatedRun> simulated;
  GroupErrors overall;
  std::array<std::map<std::string, GroupErrors>, grouping_names.size()> groups;
  std::array<ErrorSummary, measure_count> by_measure;
};

/// The first figure that is so far from its simulation that it must be in another unit.
std::optional<InputError> unit_fault(const RunComparison& comparison);

/// A row for each group; one without a name is a blank line.
std::string errors_table(const std::vector<std::pair<std::string, GroupErrors>>& groups);
/// The runs that could not be simulated, and why, and those with requests that did not end.
std::string failures_text(const RunComparison& comparison);
Json group_json(const GroupErrors& group);

std::string comparison_text(const RunComparison& comparison);
Json comparison_json(const RunComparison& comparison);
/// Simulated against measured, as an SVG picture.
std::string comparison_chart(const RunComparison& comparison);

}  // namespace epsim
