#include <fmt/core.h>

#include <set>

#include "core/random.hpp"
#include "run/small_fleet.hpp"

namespace epsim::testing {
namespace {

struct Overload {
  std::vector<std::string> overrides;
  bool small_memory = false;
};

/// With advice, and without the result files.
Json summary_of(const Path& scenario, const std::vector<std::string>& overrides) {
  std::vector<std::string> arguments = {"run", scenario};
  for (const std::string& assignment : overrides)
    arguments.insert(arguments.end(), {"--set", assignment});
  return epsim_json(arguments);
}

/// Ten ways to miss an SLO, each for a disaggregated fleet and for a colocated one.
Overload drawn_overload(int seed) {
  Random random(seed, "overloads");
  const bool is_colocated = seed % 2 == 1;
  const std::string first = is_colocated ? "colocated" : "prefill";
  const std::string last = is_colocated ? "colocated" : "decode";
  const auto load = [&](double rate, const std::string& input, const std::string& output,
                        const std::string& more = "") {
    return traffic(rate * (1 + 0.2 * random.uniform()), input, output, more);
  };
  const double flood = is_colocated ? 15 : 60;
  const std::vector<Overload> kinds = {
      {{load(flood, "{mean: 4000, cv: 0.3}", "5"), "slo={ttft: 3s, tpot: none}"}},
      {{load(flood, "4000", "5"), "admission.max_wait=1s", "slo.tpot=none"}},
      {{load(0.5, "30000", "5"), first + ".attention_tp=1", "slo={ttft: 4s, tpot: none}"}},
      {{load(20, "200", "200"), last + ".max_batch=2", "slo.ttft=2s"}},
      {{load(is_colocated ? 2 : 6, "8000", "1500"), "slo.ttft=3s",
        last + ".memory_fraction=" + (is_colocated ? "0.5" : "0.7")},
       true},
      {{load(20, "1000", "100"), "slo.tpot=15ms"}},
      {{load(5, "8000", "5", "cache_hit: {share: 0.9}"), "cache.disk.node_bandwidth=100MB/s",
        "slo={ttft: 2s, tpot: none}"}},
      {{load(5, "500", "500"), "failures.retries=0", "slo.ttft=none",
        "failures.events=[{kind: node_loss, pool: " + last + ", at: +29s}]"}},
      {{load(2, "500", "30"), "slo.tpot=1ms"}},
      is_colocated ? Overload{{load(3, "6000", "100"), "slo.itl=150ms"}}
                   : Overload{{load(2, "500", "500"), "fleet.run_out=1s"}}};
  Overload overload = kinds[seed / 2];
  std::vector<std::string> start = {fmt::format("seed={}", seed), "duration=30s"};
  if (is_colocated) start.insert(start.end(), {"prefill=none", "decode=none", "colocated.gpus=8"});
  overload.overrides.insert(overload.overrides.begin(), start.begin(), start.end());
  return overload;
}

}  // namespace

TEST_CASE("following the advice raises the attainment in each of twenty overloads") {
  skip_if_sanitized("too long");
  std::set<std::string> causes;
  for (int seed = 0; seed < 20; ++seed) {
    auto [overrides, small_memory] = drawn_overload(seed);
    const TempDir dir;
    const SmallRun missed{summary_of(small_scenario_in(dir, small_memory), overrides)};
    CAPTURE(seed, missed.summary["limit"].dump(), missed["slo.attainment"]);
    REQUIRE(missed.summary["limit"].contains("advice"));
    causes.insert(missed.limit());
    for (const Json& each : missed.summary["limit"]["advice"]["set"]) {
      const auto assignment = each.get<std::string>();
      CHECK_THAT(missed.summary["limit"]["explanation"].get<std::string>(),
                 Catch::Contains("--set " + assignment));
      CHECK(assignment.starts_with("slo.") == (seed / 2 == 8));  // only there can no fleet do it
      overrides.push_back(assignment);
    }
    CHECK((missed.summary["limit"].dump().find("no change to the fleet") != std::string::npos) ==
          (seed / 2 == 8));
    const SmallRun followed = run_small(overrides, small_memory);
    CHECK(followed["slo.attainment"] > missed["slo.attainment"]);
    CHECK(followed["slo.attainment"] == missed["limit.advice.attainment"]);
  }
  CHECK(causes.size() >= 7);
}

TEST_CASE("short prompts in full steps are a matter of capacity and not of their length") {
  const SmallRun run = run_small({traffic(150, "1000", "2"), "admission.max_wait=500ms",
                                  "prefill.tokens_per_gpu=16384", "slo={ttft: 1s, tpot: none}"});
  CHECK(run["stages_ms.prefill"] > run["stages_ms.queue"]);
  CHECK(run.limit() != "prompt_length");
  CHECK_FALSE(run.summary["limit"].contains("advice"));
}

TEST_CASE("a long run's advice is tried on its worst minutes and helps the whole") {
  skip_if_sanitized("too long");
  // Only from the 20th minute to the 25th are there more prompts than a unit can compute.
  std::vector<std::string> overrides = {
      traffic(800, "150", "1", "curve_step: 5min, curve: [1, 1, 1, 1, 2, 1]"), "duration=30min",
      "slo={ttft: 3s, tpot: none}"};
  const TempDir dir;
  const auto run = [&] { return summary_of(small_scenario_in(dir), overrides); };
  const Json missed = run();
  const Json& advice = missed["limit"].at("advice");
  CHECK_THAT(advice["excerpt"].dump(), Catch::Matches(R"(.*workload.window=\+(1[2-9]|20)min.*)"));
  for (const Json& each : advice["set"]) overrides.push_back(each.get<std::string>());
  CHECK(run()["slo"]["met"] == true);
}

TEST_CASE("advice sends prompts to their prefixes where prefill computes them again") {
  const Json summary =
      summary_of("agents-per-node",
                 {"colocated.units=4", "workload.concurrency=128", "duration=10min",
                  "colocated.balancer=round_robin", "slo={ttft: 2s, tpot: none, attainment: 0.9}"});
  CHECK(summary["limit"].at("advice").at("set") == Json{"colocated.balancer=cache_aware"});
}

TEST_CASE("advice for many equal instances is tried on a few, and holds for all") {
  skip_if_sanitized("too long");
  std::vector<std::string> overrides = {"colocated.units=60", "slo.tpot=25ms",
                                        "workload={synthetic: {base: chat, rate: 120}}",
                                        "colocated.balancer=cache_aware", "duration=10min"};
  const Json advice = summary_of("one-node", overrides)["limit"].at("advice");
  CHECK(advice.at("trial_units") < 10);
  for (const Json& each : advice["set"]) overrides.push_back(each.get<std::string>());
  const Json whole = run_with_files("one-node", overrides).summary;
  CHECK(whole["slo"]["met"] == true);
  CHECK(whole["gpus"]["peak"] == advice["peak_gpus"]);
}

TEST_CASE("a run that no change can help says so") {
  const TempDir dir;
  const Json run = summary_of(small_scenario_in(dir), {traffic(1, "70000", "2"), "duration=10s"});
  CHECK_THAT(run["limit"]["explanation"].get<std::string>(),
             Catch::Contains("none of the likely changes helped"));
}

TEST_CASE("the cause and the advice are those of the class that misses") {
  const TempDir dir;
  // The many free requests are all decoded too slowly, which their SLO allows.
  std::vector<std::string> overrides = {
      "workload.mix=[{name: paid, synthetic: {rate: 0.5, input: 30000, output: 5}}, "
      "{name: free, synthetic: {rate: 10, input: 10, output: 5}}]",
      "classes={paid: {slo: {ttft: 4s, tpot: none}}, free: {slo: {tpot: 1ms, attainment: 0}}}",
      "duration=30s"};
  const Json limit = summary_of(small_scenario_in(dir), overrides)["limit"];
  CHECK(limit["cause"] == "prompt_length");
  CHECK_THAT(limit["explanation"].get<std::string>(),
             Catch::Contains("takes 'within TTFT 4 s' for 'paid' from"));
  for (const Json& each : limit.at("advice")["set"]) overrides.push_back(each.get<std::string>());
  CHECK(run_small(overrides).summary["slo"]["met"] == true);
}

TEST_CASE("a percentile is explained though every request is within the longest limit") {
  const auto [slo, cause] =
      GENERATE(table<std::string, std::string>({{"slo.ttft={p50: 1ms, p99: 1h}", "prompt_length"},
                                                {"slo.tpot={p50: 1ms, p99: 1h}", "decode_speed"},
                                                {"slo.itl={p50: 1ms}", "stalls"}}));
  const SmallRun run = run_small({traffic(0.5, "4000", "5"), slo});
  REQUIRE(run["slo.attainment"] == 1);
  CHECK(run.limit() == cause);
  CHECK_THAT(run.summary["limit"]["explanation"].get<std::string>(),
             Catch::StartsWith("100.0% of") && Catch::Contains("p50 under 1 ms"));
}

TEST_CASE("a minute is a worst period only under the target that the SLO gives") {
  // One request in ten is late in every minute.
  const auto periods = [](const std::string& rules) {
    return run_small({"workload.mix=[{name: long, synthetic: {rate: 0.5, input: 8000, output: 2}}, "
                      "{name: short, synthetic: {rate: 4.5, input: 10, output: 2}}]",
                      "slo.ttft=500ms", rules})
        .summary["worst_periods"];
  };
  CHECK(periods("slo.attainment=0.99").size() == 1);
  CHECK(periods("slo.ttft={p20: 500ms}").empty());
  CHECK(periods("classes={long: {slo: {attainment: 0}}, short: {slo: {attainment: 0.2}}}").empty());
}

TEST_CASE("a closed loop's tokens and time cover one period") {
  // No request ends within the shortest duration, and each client has one in flight at every end.
  const std::string duration = GENERATE("duration=20s", "duration=70s");
  const std::vector<std::string> clients = {traffic(1, "10", "2000"), "workload.concurrency=64",
                                            duration};
  for (const SmallRun& run : {run_small(clients), run_colocated(clients)}) {
    const double tokens_per_s = run["throughput.output_per_s_per_gpu"] * run["gpus.mean"];
    CHECK(tokens_per_s == Approx(64 * run["output_speed"]).epsilon(0.08));
    CHECK(run["money.cost_per_million_output_tokens"] ==
          Approx(run["gpus.mean"] * 2 / 3600 / tokens_per_s * 1e6));
  }
}

TEST_CASE("cost per million tokens is the whole bill, and the pools' parts add up to it") {
  const SmallRun run = run_small({traffic(5, "1000", "100")});
  CHECK(run["money.cost_per_million_output_tokens"] ==
        Approx(run["money.cost"] / run["tokens.output"] * 1e6));
  CHECK(10 * run["money.prefill_part_per_million_input"] +
            run["money.decode_part_per_million_output"] ==
        Approx(run["money.cost_per_million_output_tokens"]));
  CHECK(run["money.cost_per_million_output"] == run["money.decode_part_per_million_output"]);
}

}  // namespace epsim::testing
