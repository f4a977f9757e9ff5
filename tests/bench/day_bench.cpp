#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <sys/resource.h>

#include <sstream>

#include "core/process.hpp"
#include "engine/simgrid/sleep_baseline.hpp"
#include "results/run.hpp"

namespace epsim {
namespace {

struct Usage {
  double count = 0;
  double cpu_seconds = 0;
  double peak_mb = 0;

  double rate() const { return count / cpu_seconds; }
};

/// Runs `work`, which returns how many things it did, in a process of its own.
Usage usage_of(const std::function<double()>& work) {
  const ProcessResult child = run_forked([&] {
    const double count = work();
    rusage used{};
    getrusage(RUSAGE_SELF, &used);
    const auto seconds = [](timeval time) {
      return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
    };
    fmt::print("{} {} {}", count, seconds(used.ru_utime) + seconds(used.ru_stime),
               static_cast<double>(used.ru_maxrss) * 1024 / 1e6);
  });
  if (child.status != 0) throw std::runtime_error(child.err);
  Usage usage;
  std::istringstream(child.out) >> usage.count >> usage.cpu_seconds >> usage.peak_mb;
  return usage;
}

/// The baseline: as many actors as the production day has units at its peak.
Usage bare_sleeps() {
  return usage_of([] {
    constexpr int actors = 38;
    constexpr int sleeps_each = 150'000;
    const Platform platform(
        generate_platform({{load_gpu(find_builtin_or_file(gpu_folder, "h800")), 1}}));
    run_bare_sleeps(actors, sleeps_each);
    return actors * sleeps_each;
  });
}

using Overrides = std::vector<std::string>;

/// `fleets` multiplies the traffic and the schedule.
Scenario production(int fleets, const Overrides& overrides) {
  Scenario scaled = load_scenario("deepseek-day", overrides);
  scaled.workload.scale *= fleets;
  for (PoolSettings& pool : scaled.pools) {
    for (ScheduleEntry& entry : pool.units.schedule) entry.units *= fleets;
  }
  return scaled;
}

/// 128 nodes, each one instance of DeepSeek-R1 on H200 at TP8 under SGLang.
Scenario colocated(const std::string& workload) {
  return load_scenario(
      "one-node", {"colocated.units=128", "slo.ttft=10s", "slo.tpot=60ms", "workload=" + workload});
}

/// The share of the production day's peak that the colocated fleet completes when its queues are
/// never empty.
double colocated_capacity() {
  constexpr double overload = 0.2;
  const Usage measured = usage_of([&] {
    const RunResult result = run_scenario(colocated(
        fmt::format("{{synthetic: deepseek-day, window: 22:00..22:20, scale: {}}}", overload)));
    double arrived = 0;
    double completed = 0;
    for (const MinuteRow& row : std::span(result.fleet.measured.minutes).subspan(10, 10)) {
      arrived += static_cast<double>(row.arrived);
      completed += static_cast<double>(row.completed);
    }
    return overload * completed / arrived;
  });
  return measured.count;
}

/// 32 clients to an instance, so that the batch is the same whatever the outputs' mean length.
Scenario closed_loop(int mean_output) {
  return colocated(fmt::format(
      "{{concurrency: 4096, synthetic: {{requests: 2000000, input: {{between: [1000, 7000]}}, "
      "output: {{between: [{}, {}]}}}}}}",
      mean_output / 2, mean_output * 3 / 2));
}

/// DeepSeek-R1 on 8 x H200 nodes under vLLM, each with a host cache.
Scenario with_prefixes(int units, Overrides more) {
  more.insert(more.begin(), {"software=vllm", "kv_cache=fp8", "cache.host.capacity=1TB",
                             "slo={tpot: 25ms}", fmt::format("colocated.units={}", units)});
  return load_scenario("one-node", more);
}

Scenario chat(int units, const std::string& balancer = "cache_aware") {
  return with_prefixes(
      units, {"duration=5min", "colocated.balancer=" + balancer,
              fmt::format("workload={{synthetic: {{base: chat, rate: {}}}}}", 3 * units)});
}

Scenario agents(const Overrides& changes) {
  Overrides all = {"duration=20min", "colocated.balancer=session",
                   "workload={concurrency: 640, synthetic: {base: coding-agent, conversations: "
                   "{think_time: 15s}}}"};
  all.insert(all.end(), changes.begin(), changes.end());
  return with_prefixes(20, all);
}

/// Sessions whose prompts are `length` times as long as 3,600 tokens.
Scenario agents_with_context(int length) {
  const std::string key = "workload.synthetic.";
  return agents({fmt::format("{}input={}", key, 100 * length), key + "output=25", "duration=1h",
                 fmt::format("{}conversations.first_input={}", key, 300 * length),
                 fmt::format("{}conversations.system_prompt={}", key, 800 * length)});
}

void simulate(benchmark::State& state, const std::function<Scenario()>& make_scenario) {
  const Scenario scenario = make_scenario();
  for ([[maybe_unused]] auto iteration : state) {
    const Usage before = bare_sleeps();
    const Usage run =
        usage_of([&] { return static_cast<double>(run_scenario(scenario).totals().arrived); });
    const double sleeps_per_s = (before.rate() + bare_sleeps().rate()) / 2;
    state.SetIterationTime(run.cpu_seconds);
    state.counters["scale"] = scenario.workload.scale;
    state.counters["requests"] = run.count;
    state.counters["requests_per_cpu_s"] = run.rate();
    state.counters["bare_sleeps_per_cpu_s"] = sleeps_per_s;
    state.counters["requests_per_sleep"] = run.rate() / sleeps_per_s;
    state.counters["sleeps_per_request"] = sleeps_per_s / run.rate();
    state.counters["peak_MB"] = run.peak_mb;
  }
}

const bool days_registered = [] {
  const auto add = [](const char* name, const std::function<Scenario()>& make_scenario) {
    benchmark::RegisterBenchmark(name, simulate, make_scenario)
        ->Iterations(1)
        ->UseManualTime()
        ->Unit(benchmark::kSecond);
  };
  const auto add_production = [&](const char* name, int fleets, const Overrides& overrides) {
    add(name, [=] { return production(fleets, overrides); });
  };
  add_production("production/day", 1, {});
  add_production("production/drifting_day", 1, {"experts.drift=12h"});
  add_production("production/one_fleet_2h", 1, {"duration=2h"});
  add_production("production/ten_fleets_2h", 10, {"duration=2h"});
  add_production("production/ninth_for_a_day", 1,
                 {"workload.scale=0.11", "prefill.units=3", "decode.units=1"});
  add_production("production/ninth_for_a_week", 1,
                 {"workload.scale=0.11", "prefill.units=3", "decode.units=1", "duration=7d"});
  add_production("production/overload_6h", 1, {"duration=6h", "prefill.units=3", "decode.units=1"});
  add_production("long/ten_fleets_day", 10, {});
  add("colocated/day", [] {
    return colocated(
        fmt::format("{{synthetic: deepseek-day, scale: {}}}", 0.7 * colocated_capacity()));
  });
  add("colocated/outputs_of_1k", [] { return closed_loop(1000); });
  add("colocated/outputs_of_10k", [] { return closed_loop(10'000); });
  for (const int units : {30, 300})
    add(fmt::format("prefixes/chat_on_{}", units).c_str(), [=] { return chat(units); });
  add("long/chat_on_3000", [] { return chat(3000); });
  for (const std::string router : {"llm_d", "dynamo_kv", "sglang_cache_aware"})
    add(("prefixes/chat_behind_" + router).c_str(), [=] { return chat(300, router); });
  add("prefixes/agents", [] { return agents({}); });
  add("prefixes/context_of_4k", [] { return agents_with_context(1); });
  add("prefixes/context_of_36k", [] { return agents_with_context(10); });
  return true;
}();

}  // namespace
}  // namespace epsim
