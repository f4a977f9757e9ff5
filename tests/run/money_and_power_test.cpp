#include "run/small_fleet.hpp"

namespace epsim::testing {
namespace {

/// Four H100s for the first hour, and two for the second.
constexpr const char* two_hours = R"(
model: llama-3.1-8b
platform: h100
duration: 2h
colocated: {gpus: 1, units: {schedule: [{from: +0, units: 4}, {from: +1h, units: 2}]}}
workload: {synthetic: {rate: 0.1, input: 1000, output: 10}}
)";

SmallRun run_two_hours(const std::vector<std::string>& overrides) {
  const TempDir dir;
  return run_with_files(dir.write("s.yaml", two_hours), overrides);
}

}  // namespace

TEST_CASE("power is that of the GPUs in use") {
  const SmallRun run = run_two_hours({});
  CHECK(run["power.peak_kw"] == Approx(4 * 1.37));
  CHECK(run["power.mean_kw"] == Approx(3 * 1.37));
  CHECK(run["power.tokens_per_s_per_mw"] ==
        Approx(run["throughput.tokens_per_s_per_gpu"] / 1.37e-3));
}

TEST_CASE("fleet.max_power refuses a schedule and holds an autoscaler back") {
  const TempDir dir;
  const ProcessResult refused =
      run_epsim({"check", dir.write("s.yaml", two_hours), "--set", "fleet.max_power=5kW"});
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, Catch::Contains("5.48 kW"));
  const SmallRun held = run_two_hours({"fleet.max_power=5kW", "duration=10min",
                                       "colocated.units={autoscaler: {max: 20}}",
                                       "workload.synthetic={rate: 20, input: 10000, output: 10}"});
  CHECK(held["gpus.peak"] == 3);
  CHECK(held.warns("fleet.max_power"));
}

TEST_CASE("an owned fleet pays for its purchase always and for electricity in use") {
  const std::vector<std::string> terms{"prices={purchase: 24000, life: 1000d, electricity: 0.2}"};
  const double capital = 24000.0 / 24000;
  const double electricity = 0.2 * 1.37;
  const SmallRun rented = run_two_hours(terms);
  CHECK(rented["money.cost"] == Approx(6 * 1.78));
  CHECK(rented["money.ownership.owned_cost"] == Approx(8 * capital + 6 * electricity));
  CHECK(rented["money.ownership.utilisation"] == Approx(0.75));
  CHECK(rented["money.ownership.break_even_utilisation"] == Approx(capital / (1.78 - electricity)));
  const SmallRun owned = run_two_hours({terms[0], "prices.fleet=owned"});
  CHECK(owned["money.cost"] == Approx(8 * capital + 6 * electricity));
  CHECK(owned["money.idle_cost"] == Approx(2 * capital));
}

TEST_CASE("cache tiers cost their capacity") {
  const SmallRun run = run_two_hours({"cache={host: {capacity: 2TB}, disk: {capacity: 50TB}}",
                                      "prices={host_cache: 0.4, disk_cache: 0.01}"});
  CHECK(run["money.storage_cost"] == Approx(2 * 50 * 0.01));
  CHECK(run["money.colocated_cost"] == Approx(6 * (1.78 + 2 * 0.4 / 8)));
}

TEST_CASE("long sessions that evict each other's loaded prefixes all end") {
  const TempDir dir;
  const SmallRun run = run_with_files(dir.write("s.yaml", R"(
model: deepseek-v4-pro
platform: gb300
software: sglang
duration: 10min
cache: {host: {capacity: 1TB}}
colocated: {gpus: 4, units: 45, memory_fraction: 0.835, balancer: cache_aware}
workload:
  concurrency: 400
  max_rate: 2
  synthetic:
    input: 3000
    output: 600
    conversations: {turns: 10, think_time: 15s, first_input: {mean: 300000, cv: 0.6, max: 900000}, max_context: 1000000, block_tokens: 256}
)"),
                                      {});
  CHECK(run["cache.host_hit_rate"] > 0.2);
  CHECK(run["requests.unfinished"] == 0);
}

}  // namespace epsim::testing
