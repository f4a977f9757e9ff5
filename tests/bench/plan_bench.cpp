#include <benchmark/benchmark.h>

#include <cstdlib>

#include "analysis/plan/plan.hpp"
#include "config/yaml.hpp"
#include "family_time.hpp"

namespace epsim {
namespace {

/// Reports the plan's CPU time, and returns its times.
FamilyTime time_plan(benchmark::State& state, const Scenario& scenario, PlanRequest request = {}) {
  request.cores = 2;
  Plan plan;
  const FamilyTime time = family_time([&] { plan = plan_fleet(scenario, request); });
  state.SetIterationTime(time.cpu_s);
  state.counters["wall_s"] = time.wall_s;
  state.counters["trials"] = static_cast<double>(plan.trials);
  state.counters["gpus"] = plan.chosen ? plan.candidates[*plan.chosen].gpus() : 0;
  return time;
}

void plan_small_trace(benchmark::State& state) {
  while (state.KeepRunning()) time_plan(state, load_scenario("trace-replay"));
}

/// No less than the plan has held at once: this process, and two as large as its largest job.
double most_megabytes() {
  rusage own{};
  rusage largest_job{};
  getrusage(RUSAGE_SELF, &own);
  getrusage(RUSAGE_CHILDREN, &largest_job);
  return static_cast<double>(own.ru_maxrss + 2 * largest_job.ru_maxrss) * 1024 / 1e6;
}

PlanRequest both_modes_on(const std::vector<std::string>& gpus) {
  PlanRequest request{.modes = {Mode::colocated, Mode::disaggregated}};
  for (const std::string& gpu : gpus) request.gpus.push_back(find_builtin_or_file(gpu_folder, gpu));
  return request;
}

/// DeepSeek-R1 on 20 copies of a public trace, over both modes and three GPUs.
void plan_against_a_day(benchmark::State& state) {
  const char* const data = std::getenv("EPSIM_DATA_DIR");
  const Path trace = Path(data != nullptr ? data : "../shared/data") / "traces/azure2023_conv.csv";
  if (!exists(trace)) return state.SkipWithError("EPSIM_DATA_DIR has no traces/azure2023_conv.csv");
  const PlanRequest request = both_modes_on({"h200", "b200", "gb200"});
  Node source;
  for (const char* setting :
       {"model=deepseek-r1", "software=sglang", "kv_cache=fp8", "slo={ttft: 2s, tpot: 50ms}",
        "workload={scale: 20, scale_by: copies}"})
    apply_override(source, setting);
  set_value(source, "workload.trace", {.kind = Node::Kind::text, .text = absolute(trace)});
  const Scenario scenario = read_scenario(source);
  while (state.KeepRunning()) {
    const FamilyTime plan = time_plan(state, scenario, request);
    state.counters["most_MB"] = most_megabytes();
    const FamilyTime whole_day =
        family_time([] { run_forked([] { run_scenario(load_scenario("deepseek-day")); }); });
    state.counters["day_cpu_s"] = whole_day.cpu_s;
    state.counters["day_wall_s"] = whole_day.wall_s;
    state.counters["wall_over_day"] = plan.wall_s / whole_day.wall_s;
  }
}

/// The plans of the most traffic, each as a multiple of the production day's wall time.
void large_plans_against_a_day(benchmark::State& state) {
  const Scenario agents = read_scenario(parse_yaml(R"(
model: deepseek-v4-pro
software: sglang
duration: 30min
workload:
  concurrency: 2000
  max_rate: 10
  synthetic:
    input: {mean: 3000, cv: 1.5, max: 32768}
    output: {mean: 600, cv: 1.2, max: 16384}
    conversations: {turns: 10, think_time: 15s, first_input: {mean: 250000, cv: 0.6, max: 900000},
                    system_prompt: 16384, max_context: 1000000, block_tokens: 256}
slo: {ttft: {p90: 20s}, tpot: {p90: 40ms}}
)",
                                                   "agents"));
  while (state.KeepRunning()) {
    const double day_s =
        family_time([] { run_forked([] { run_scenario(load_scenario("deepseek-day")); }); }).wall_s;
    state.counters["day_wall_s"] = day_s;
    state.counters["peak_hour"] =
        time_plan(state, load_scenario("deepseek-peak-hour")).wall_s / day_s;
    state.counters["agents"] =
        time_plan(state, agents, both_modes_on({"gb300", "b200", "h200"})).wall_s / day_s;
    state.counters["schedule"] =
        time_plan(state, load_scenario("deepseek-day"), {.by_the_hour = true}).wall_s / day_s;
    state.counters["most_MB"] = most_megabytes();
  }
}

BENCHMARK(large_plans_against_a_day)
    ->Name("long/large_plans_against_a_day")
    ->Iterations(1)
    ->UseManualTime()
    ->Unit(benchmark::kSecond);
BENCHMARK(plan_against_a_day)->Iterations(1)->UseManualTime()->Unit(benchmark::kSecond);
BENCHMARK(plan_small_trace)->Iterations(1)->UseManualTime()->Unit(benchmark::kSecond);

}  // namespace
}  // namespace epsim
