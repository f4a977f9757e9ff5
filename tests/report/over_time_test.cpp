#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "analysis/report/over_time.hpp"
#include "analysis/report/report.hpp"
#include "results/worst_periods.hpp"
#include "support/support.hpp"

namespace epsim::testing {
namespace {

/// A steady run of 60 requests and $2 a minute on 3 nodes, and then 7 minutes of draining.
RunResult steady_run(Seconds horizon) {
  RunResult result{{.scenario = load_scenario("deepseek-day")}};
  result.scenario.reference.clear();
  const Deployment deployment(result.scenario);
  result.designs = deployment.designs;
  result.routes = deployment.routes;
  result.fleet.pools.resize(2);
  result.fleet.of_pools.resize(2);
  result.fleet.units.note({{}, {3, 2}, {3, 2}});
  result.fleet.ledger = {{{}, {24, 0}}};
  result.fleet.measured.all.arrived = 1;
  result.fleet.bill.horizon = result.fleet.arrivals_end = horizon;
  std::vector<MinuteRow>& minutes = result.fleet.measured.minutes;
  minutes.assign(static_cast<std::size_t>(horizon / minute),
                 {.arrived = 60, .ttft_p99 = second, .cost = {2}});
  minutes.resize(minutes.size() + 7);
  return result;
}

TEST_CASE("a year makes a small page that keeps its totals and its worst minute") {
  RunResult result = steady_run(365 * day + 17 * minute);
  result.fleet.measured.minutes[123'456].ttft_p99 = 9 * second;
  const Json over_time = over_time_json(result);
  const Json& series = over_time["series"];
  const Json& nodes = over_time["pools"][0]["series"]["nodes"];
  CHECK(series["from_s"].size() <= max_chart_intervals + 1);
  double cost = 0;
  for (std::size_t i = 0; i + 1 < series["from_s"].size(); ++i) {
    CHECK(nodes[i].get<double>() == Approx(3));
    CHECK(series["arrived_per_s"][i].get<double>() == Approx(1));
    cost += series["cost_per_hour"][i].get<double>() *
            (series["to_s"][i].get<double>() - series["from_s"][i].get<double>()) / 3600;
  }
  CHECK(cost == Approx(2 * (365 * 1440 + 17)));
  CHECK(std::isnan(nodes.back().get<double>()));
  CHECK(series["ttft_p99_ms"][123'456 / 1440] == 9000);
  CHECK(run_report(result).size() < 500'000);
}

TEST_CASE("an interval has each pool's mean nodes and the most of the inventory that was in use") {
  RunResult result = steady_run(day);
  // The pools swap 8 GPUs, and overlap for half a minute of a five-minute interval.
  result.fleet.ledger = {{{}, {24, 8}}, {6 * minute, {24, 16}}, {390 * second, {16, 16}}};
  result.fleet.bill.types = {{GpuTerms(Gpu{.name = "h800"}, {}, 48)}};
  const Json over_time = over_time_json(result);
  const auto nodes = [&](int pool) {
    return over_time["pools"][pool]["series"]["nodes"][1].get<double>();
  };
  CHECK(nodes(0) == Approx((1.5 * 3 + 3.5 * 2) / 5));
  CHECK(nodes(1) == Approx((1 * 1 + 4 * 2) / 5.0));
  const std::vector<double> peaks = over_time["inventory"][0]["peak"];
  CHECK(std::vector(peaks.begin(), peaks.begin() + 3) == std::vector<double>{32, 40, 32});
}

TEST_CASE("a reference in clock times repeats daily and is averaged over an interval") {
  RunResult result = steady_run(7 * day);
  result.starts_at = 12 * hour;
  result.scenario.reference = {
      {.points = {{{6 * hour, true}, 10}, {{12 * hour + 45 * minute, true}, 20}}}};
  const Json over_time = over_time_json(result);
  REQUIRE(over_time["interval_minutes"] == 30);
  const std::vector<double> values = over_time["reference"][0]["values"];
  for (const std::size_t noon : {0, 6 * 48}) {
    CHECK(values[noon] == Approx(10));
    CHECK(values[noon + 1] == Approx(15));
    CHECK(values[noon + 35] == Approx(20));
    CHECK(values[noon + 36] == Approx(10));
  }
}

/// Of the 60 requests that end in each minute, all meet the SLO but the `misses` of those listed.
RunResult run_with_misses(const std::vector<std::pair<std::size_t, std::uint64_t>>& misses) {
  RunResult result = steady_run(5 * hour);
  Measurements& measured = result.fleet.measured;
  for (MinuteRow& row : measured.minutes) row.completed = row.met_slo = row.arrived;
  measured.all.arrived = measured.all.met_slo = std::uint64_t{300} * 60;
  for (const auto& [index, count] : misses) {
    measured.minutes[index].met_slo -= count;
    measured.all.met_slo -= count;
  }
  return result;
}

TEST_CASE("the worst periods are the stretches under the target with the most misses") {
  RunResult result = run_with_misses(
      {{10, 20}, {13, 20}, {17, 30}, {100, 60}, {101, 50}, {150, 6}, {200, 7}, {250, 1}});
  result.scenario.slo.attainment = 0.9;
  result.fleet.measured.minutes[100].ttft_p99 = 40 * second;
  result.fleet.units.note({{}, {3, 2}, {3, 2}});
  result.fleet.units.note({94 * minute, {4, 2}, {3, 2}});
  result.fleet.units.note({96 * minute, {4, 2}, {4, 2}});
  result.fleet.units.note({97 * minute, {2, 2}, {2, 2}});
  result.fleet.units.note({99 * minute, {2, 2}, {2, 1}});

  const std::vector<WorstPeriod> periods = worst_periods(result);
  std::vector<std::array<double, 3>> found;
  found.reserve(periods.size());
  for (const WorstPeriod& period : periods)
    found.push_back({period.from / minute, period.to / minute, static_cast<double>(period.missed)});
  // Two good minutes do not part a period, and three do. 6 misses in 60 are within the target.
  REQUIRE(found == decltype(found){{100, 102, 110}, {10, 14, 40}, {17, 18, 30}, {200, 201, 7}});
  CHECK(periods[0].requests == 120);
  CHECK(periods[0].ttft_p99 == 40 * second);
  CHECK(periods[0].events ==
        std::vector<std::string>{"at 01:39 decode lost 1 instance, leaving 1 of 2 serving",
                                 "at 01:37 prefill went from 4 to 2 instances"});
  CHECK(periods[1].events.empty());
}

TEST_CASE("a few stragglers after the end are neither a worst period nor a latency's spike") {
  RunResult result = run_with_misses({{216, 60}, {217, 60}, {218, 60}});
  Measurements& measured = result.fleet.measured;
  measured.all.arrived *= 1000;
  measured.all.met_slo = measured.all.arrived - 181;
  measured.minutes[300] = {.completed = 30'000, .met_slo = 30'000, .ttft_p99 = 2 * second};
  measured.minutes[303] = {.completed = 1, .ttft_p99 = 30 * second};

  const std::vector<WorstPeriod> periods = worst_periods(result);
  REQUIRE(periods.size() == 1);
  CHECK(periods[0].from == 216 * minute);
  const Json over_time = over_time_json(result);
  CHECK(over_time["stragglers"] == 1);
  CHECK(over_time["series"]["ttft_p99_ms"][300] == 2000);
  CHECK(std::isnan(over_time["series"]["ttft_p99_ms"][303].get<double>()));
  CHECK(over_time["series"]["missed_per_s"][303].get<double>() == Approx(1 / 60.0));
}

}  // namespace
}  // namespace epsim::testing
