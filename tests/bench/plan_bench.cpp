#include <benchmark/benchmark.h>

#include "analysis/plan/plan.hpp"
#include "analysis/plan/trial.hpp"
#include "family_time.hpp"

namespace epsim {
namespace {

/// Reports the plan's CPU time, and returns it.
double time_plan(benchmark::State& state, const std::string& scenario) {
  Plan plan;
  const double cpu_s = family_time([&] { plan = plan_fleet(load_scenario(scenario), {}); }).cpu_s;
  state.SetIterationTime(cpu_s);
  state.counters["fleets"] = static_cast<double>(plan.candidates.size());
  state.counters["nodes"] = plan.chosen ? plan.candidates[*plan.chosen].nodes() : 0;
  return cpu_s;
}

void plan_small_trace(benchmark::State& state) {
  while (state.KeepRunning()) time_plan(state, "trace-replay");
}

void plan_peak_hour(benchmark::State& state) {
  while (state.KeepRunning()) {
    const FamilyTime whole_day = family_time([] { run_trial(load_scenario("deepseek-day"), 0); });
    state.counters["whole_day_runs"] = time_plan(state, "deepseek-peak-hour") / whole_day.cpu_s;
  }
}

BENCHMARK(plan_small_trace)->Iterations(1)->UseManualTime()->Unit(benchmark::kSecond);
BENCHMARK(plan_peak_hour)->Iterations(1)->UseManualTime()->Unit(benchmark::kSecond);

}  // namespace
}  // namespace epsim
