#include "analysis/runs/measured_run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenario/pool_list.hpp"

namespace epsim {

std::string measure_name(Measure measure) {
  if (measure == throughput_measure) return "tokens_per_s_per_gpu";
  return fmt::format("{}_{}_ms", latency_keys.at(measure / statistics.size()),
                     statistic_names.at(measure % statistics.size()));
}

decltype(MeasuredRun::groups) groups_of(const Scenario& scenario, const std::string& set) {
  const PoolSettings& pool = scenario.pools.back();
  const SoftwareChoice& software =
      pool.software && pool.software->profile ? *pool.software : scenario.software;
  return {model_file(scenario, pool).stem().string(),
          pool.gpu.value_or(scenario.platform).stem().string(),
          software.profile.value_or(Path{}).stem().string(),
          pool.role == Role::colocated ? "colocated" : "disaggregated", set};
}

void check_measured(const MeasuredRun& run) {
  constexpr double least = 1e-6;
  for (Measure measure = 0; measure < measure_count; ++measure) {
    const double value = run.measured[measure].value_or(least);
    if (value >= least) continue;
    throw InputError(run.where, fmt::format("{} is {}", measure_name(measure), value),
                     "check its unit, or leave it empty if it was not measured");
  }
}

std::vector<MeasuredRun> read_measured_runs(const std::vector<std::string>& files,
                                            const std::optional<std::string>& scenario,
                                            const std::vector<std::string>& overrides) {
  const auto is_result = [](const Path& file) { return file_type(file).starts_with(".json"); };
  const bool has_results = std::any_of(files.begin(), files.end(), is_result);
  if (scenario && !has_results) {
    throw InputError({}, "--scenario goes only with a benchmark tool's JSON results",
                     "leave it out, since a runs file describes or names its own deployments");
  }
  if (has_results && !scenario) {
    throw InputError({}, "a benchmark tool's results do not say what they were measured on",
                     "add --scenario with the model, the GPU, the engine and the layout");
  }
  const Node deployment = scenario ? load_scenario_source(*scenario) : Node{};
  std::vector<MeasuredRun> runs;
  for (const std::string& file : files) {
    for (MeasuredRun& run : is_result(file) ? read_bench_results(file, deployment, overrides)
                                            : read_runs(file, overrides))
      runs.push_back(std::move(run));
  }
  return runs;
}

}  // namespace epsim
