#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "config/node.hpp"
#include "core/files.hpp"
#include "metrics/slo.hpp"

namespace epsim {

/// By Latency. `itl` is over every gap between two tokens, and the others are over the requests.
inline constexpr std::array latency_keys{"ttft", "tpot", "itl", "e2e"};
enum class Statistic { mean, median, p90, p99 };
inline constexpr std::array statistics{Statistic::mean, Statistic::median, Statistic::p90,
                                       Statistic::p99};
inline constexpr std::array statistic_names{"mean", "median", "p90", "p99"};

/// One figure of a run: a statistic of a latency in milliseconds, or the throughput.
using Measure = std::size_t;
constexpr Measure measure_of(Latency latency, Statistic statistic) {
  return static_cast<Measure>(latency) * statistics.size() + static_cast<Measure>(statistic);
}
constexpr Latency latency_of(Measure measure) {
  return static_cast<Latency>(measure / statistics.size());
}
inline constexpr Measure throughput_measure = latency_keys.size() * statistics.size();
inline constexpr Measure measure_count = throughput_measure + 1;
/// Its column in a runs file, such as ttft_p90_ms.
std::string measure_name(Measure measure);

/// What a benchmark's client reports of a run, by Measure.
using RunFigures = std::array<std::optional<double>, measure_count>;

/// The ways in which errors are grouped.
inline constexpr std::array grouping_names{"model", "gpu", "engine", "mode", "set"};
inline constexpr std::size_t model_grouping = 0;
inline constexpr std::size_t gpu_grouping = 1;
/// A set is the runs of one file, or those whose scenarios share their first folder.
inline constexpr std::size_t set_grouping = 4;

/// One run of a real service, as a scenario that simulates it.
struct MeasuredRun {
  Location where;
  std::array<std::string, grouping_names.size()> groups;
  Node scenario;
  RunFigures measured;
  double fit_weight = 1;
  std::string profile;  // in a fit of several profiles, the name of its own
  std::string engine;   // of that profile
  /// The scenario file that its row names, if any. Runs of one file share one simulation.
  Path scenario_file;
  std::string traffic_class;  // whose requests were measured; empty for all
};

struct Scenario;
/// By the pool that decodes, or the last of several.
decltype(MeasuredRun::groups) groups_of(const Scenario& scenario, const std::string& set);

/// Refuses a measured figure so near 0 that an error relative to it would mean nothing.
void check_measured(const MeasuredRun& run);

/// Fitted with the profiles: a benchmark's random tokens favour single experts more than text does.
inline constexpr double random_prompt_skew = 2.36;

inline constexpr std::size_t max_runs = 100'000;
inline constexpr const char* cited_runs = "workloads/samples/measured-runs.csv";

/// Reads a CSV file with the columns of docs/calibration.md#your-own-runs. `overrides` are
/// KEY=VALUE, and apply to every row.
std::vector<MeasuredRun> read_runs(const Path& file, const std::vector<std::string>& overrides);

/// A result file of `vllm bench serve`, `sglang.bench_serving`, AIPerf, GuideLLM or inference-perf.
/// It gives the client and the latencies, and `deployment` is the scenario that was measured.
std::vector<MeasuredRun> read_bench_results(const Path& file, const Node& deployment,
                                            const std::vector<std::string>& overrides);

/// Files of either kind. `scenario` names the deployment of the tools' results.
std::vector<MeasuredRun> read_measured_runs(const std::vector<std::string>& files,
                                            const std::optional<std::string>& scenario,
                                            const std::vector<std::string>& overrides);

}  // namespace epsim
