#include <fmt/core.h>

#include <algorithm>

#include "core/random.hpp"
#include "run/small_fleet.hpp"

namespace epsim::testing {
namespace {

const std::string steady = traffic(20, "1000", "{mean: 400, cv: 0.5}");

std::vector<double> during(const SmallRun& run, const std::string& column, int from, int to) {
  return {&run.minutes.at(column).at(from), &run.minutes.at(column).at(to)};
}

}  // namespace

TEST_CASE("a schedule bills its units exactly and a release loses no request") {
  const SmallRun run =
      run_small({traffic(5, "1000", "3000"), "duration=4min",
                 "prefill.units={schedule: [{from: +0, units: 2}, {from: +1min, units: 1}]}",
                 "decode.units={schedule: [{from: +0, units: 1}, {from: +30s, units: 3}, {from: "
                 "+3min, units: 2}]}"});
  CHECK(run["nodes.peak"] == 5);
  CHECK(run["nodes.prefill_mean"] == Approx(5.0 / 4));
  CHECK(run["nodes.decode_mean"] == Approx((0.5 * 1 + 2.5 * 3 + 1 * 2) / 4));
  CHECK(run["incidents.moves"] > 0);
  CHECK(run["requests.completed"] == run["requests.arrived"]);
}

TEST_CASE("a lost node takes its unit down for the start-up time") {
  const std::string loss = "failures.events=[{kind: node_loss, pool: decode, at: +1min}]";
  const SmallRun retried = run_small({steady, loss});
  CHECK(retried["incidents.unit_losses"] == 1);
  CHECK(retried["requests.completed"] == retried["requests.arrived"]);
  CHECK(retried["ttft_ms.max"] == Approx(30'000).epsilon(0.1));

  const SmallRun failed = run_small({steady, loss, "failures.retries=0"});
  CHECK(failed["requests.failed"] == retried["incidents.retries"]);
  CHECK(failed["requests.failed"] > 0);
}

TEST_CASE("admission control turns requests away during an outage and the diagnosis names it") {
  const SmallRun run = run_small({steady, "admission.max_wait=1s",
                                  "failures.events=[{kind: node_loss, pool: prefill, at: +1min}]"});
  CHECK(run["requests.rejected"] == Approx(20 * 30).epsilon(0.15));
  CHECK_THAT(run.summary["limit"]["explanation"].get<std::string>(),
             Catch::Contains("took an instance down"));
}

TEST_CASE("a backlog and the run-out count from the last arrival and not from a whole minute") {
  const SmallRun run = run_small(
      {traffic(400, "4000", "2", "requests: 6000"), "duration=workload", "fleet.run_out=1s"});
  CHECK(run["duration_s"] == Approx(6000.0 / 400 + 1).epsilon(0.1));
  CHECK(run.summary["overloaded"] == true);
}

TEST_CASE("random losses come at the rate of the mean time between them") {
  const SmallRun run = run_small({traffic(0.01, "100", "2"), "duration=20h", "decode.units=3",
                                  "failures.node_mtbf=20min", "fleet.startup=0"});
  CHECK(run["incidents.unit_losses"] == Approx(4 * 60).epsilon(0.2));  // three standard deviations
}

TEST_CASE("a slow part slows its unit and then recovers") {
  const std::string kind = GENERATE("slow_gpu", "slow_nic");
  const SmallRun run = run_small({steady, "duration=5min", "decode.ep=16",
                                  fmt::format("failures.events=[{{kind: {}, pool: decode, node: 1, "
                                              "speed: 0.005, at: +1min, until: +2min}}]",
                                              kind)});
  const std::vector<double>& tpot = run.minutes.at("tpot_p99_ms");
  CHECK(std::max(tpot[1], tpot[2]) > 1.3 * tpot[0]);
  CHECK(tpot[4] == Approx(tpot[0]).epsilon(0.1));
}

TEST_CASE("a live placement beats a stale one which beats none") {
  const auto imbalance = [](const std::string& change) {
    return run_small({traffic(0.1, "100", "2"), "duration=6h", "decode.ep=16", "experts.drift=12h",
                      change})["decode.expert_imbalance"];
  };
  const double stale = imbalance("fleet.rebalance=never");
  const double seldom = imbalance("fleet.rebalance=3h");
  CHECK(imbalance("fleet.rebalance=10min") < seldom);
  CHECK(seldom < stale);
  CHECK(imbalance("fleet.rebalance=24h") == stale);
  CHECK(stale < imbalance("experts.eplb=false"));
}

TEST_CASE("the autoscalers do not oscillate under constant load and recover from its doubling") {
  skip_if_sanitized("too long");
  const std::string policy = GENERATE("reactive", "forecast");
  const SmallRun run =
      run_small({traffic(60, "4000", "{mean: 500, cv: 0.5}",
                         "curve: [1, 1, 1, 1, 2, 2, 2, 2, 1, 1], curve_step: 5min"),
                 "duration=34min", "prefill.units={autoscaler: {max: 20, policy: " + policy + "}}",
                 "decode.units={autoscaler: {max: 20, latency: 20ms, policy: " + policy + "}}"});
  for (const std::string pool : {"prefill_nodes", "decode_nodes"}) {
    CAPTURE(pool, run.minutes.at(pool));
    const std::vector<double> before = during(run, pool, 0, 16);
    const std::vector<double> after = during(run, pool, 28, 33);
    // Noise may add a unit to a pool that is just full, but must not take it away again.
    for (const std::vector<double>& nodes : {before, after}) {
      CHECK(std::is_sorted(nodes.begin(), nodes.end()));
      CHECK(nodes.back() - nodes.front() <= 1);
    }
    CHECK(after[0] > before[0]);
    CHECK(after[0] <= 2 * before.back() + 1);
  }
  CHECK(run.minutes.at("tpot_p50_ms")[32] < 20);
  CHECK(run.minutes.at("met_slo")[32] == run.minutes.at("completed")[32]);
}

TEST_CASE("autoscalers stay within the shared nodes and say so") {
  const SmallRun run =
      run_small({traffic(100, "4000", "50"), "duration=3min", "fleet.max_nodes=3",
                 "prefill.units={autoscaler: {}}", "decode.units={autoscaler: {}}"});
  CHECK(run["nodes.peak"] == 3);
  CHECK(run.warns("prefill autoscaler wanted more nodes"));
}

TEST_CASE("an autoscaler takes the nodes that the other pool's schedule releases") {
  const SmallRun run =
      run_small({traffic(100, "4000", "2"), "duration=3min", "fleet.max_nodes=4",
                 "prefill.units={autoscaler: {}}",
                 "decode.units={schedule: [{from: +0, units: 3}, {from: +1min, units: 1}]}"});
  CHECK(run["nodes.prefill_peak"] == 3);
  CHECK(run["nodes.peak"] == 4);
}

TEST_CASE("a forecast starts units for traffic that follows silence") {
  const SmallRun run =
      run_small({traffic(50, "4000", "2", "curve: [0, 0, 1, 1], curve_step: 4min"), "duration=9min",
                 "warm_up=0s", "prefill.units={autoscaler: {policy: forecast, max: 9}}"});
  CHECK(run.minutes.at("prefill_nodes")[0] == 1);
  CHECK(run.minutes.at("prefill_nodes")[7] > 1);
}

TEST_CASE("an idle unit moves its weights without delaying the next request") {
  const std::string rare = traffic(0.005, "100", "2");
  const double calm = run_small({rare, "duration=2h", "decode.ep=16"})["ttft_ms.max"];
  CHECK(run_small({rare, "duration=2h", "decode.ep=16", "experts.drift=1h"})["ttft_ms.max"] ==
        Approx(calm).epsilon(0.1));
}

TEST_CASE("a run that is short beside its requests is billed for all that it earns on") {
  const std::vector<std::string> keys = {traffic(5, "100", "3000"), "duration=20s"};
  CHECK(run_small(keys)["duration_s"] == 20);
  const SmallRun cold = run_small({keys[0], keys[1], "warm_up=0s"});
  CHECK(cold["duration_s"] == cold["finish_s"]);
  CHECK(cold["finish_s"] > 20 + 0.9 * cold["e2e_ms.mean"] / 1000);
  CHECK(run_small({traffic(5, "100", "10"), "warm_up=0s"})["duration_s"] == 120);
}

TEST_CASE("a miss of the end-to-end limit alone is put down to the longest stage") {
  const SmallRun run = run_small(
      {traffic(400, "4000", "2"), "duration=20s", "slo={ttft: none, tpot: none, e2e: 10s}"});
  CHECK(run.limit() == "prefill_capacity");
}

TEST_CASE("each pool is billed at its own GPU's price") {
  const SmallRun run = run_small(
      {traffic(1, "100", "5"), "decode.gpu=h20", "prices.gpus=[{gpu: H20, gpu_hour: 0.5}]"});
  CHECK(run["money.cost"] == Approx(8 * (2 + 0.5) / 30));
}

// The program checks its conservation laws itself and fails if one is broken; this adds the
// sums that can be seen from outside.
TEST_CASE("random fleets with scaling and failures and overload end and add up") {
  const int seed = GENERATE(range(0, 16));
  Random random(seed, "scenario");
  const auto any = [&](const std::vector<std::string>& options) {
    return options[random.below(options.size())];
  };
  const std::string schedule =
      "{schedule: [{from: +0, units: 3}, {from: +47s, units: 1}, {from: +52s, units: 2}, {from: "
      "+2min, units: 1}]}";
  const std::vector<std::string> counts = {"1", "2",
                                           "{autoscaler: {max: 4, cool_down: 1min, initial: 3}}",
                                           "{autoscaler: {policy: forecast, max: 3}}", schedule};
  const std::vector<std::string> overrides = {
      traffic(2 + random.below(40), any({"50", "{mean: 3000, cv: 2}", "{mean: 12000, cv: 1}"}),
              any({"1", "{mean: 30, cv: 2}", "{mean: 2500, cv: 1}"}),
              any({"arrival_cv: 3", "cache_hit: {share: 0.8}",
                   "conversations: {turns: 3, turn_gap: 10s}"})),
      "seed=" + std::to_string(seed),
      "duration=3min",
      "prefill.units=" + any(counts),
      "decode.units=" + any(counts),
      "prefill.balancer=" + any({"least_loaded", "round_robin", "cache_aware"}),
      "decode.balancer=" + any({"least_loaded", "round_robin"}),
      "decode.mtp.draft_tokens=" + any({"0", "1", "3"}),
      "decode.max_batch=" + any({"none", "8"}),
      "decode.attention_tp=" + any({"1", "2"}),
      "failures={node_mtbf: " + any({"none", "2min", "10min"}) + ", retries: " + any({"0", "2"}) +
          "}",
      "admission=" + any({"{}", "{max_queued: 100}", "{timeout: 8s}", "{max_wait: 5s}"}),
      "fleet={startup: " + any({"0", "20s"}) + ", drain: " + any({"0", "15s"}) +
          ", run_out: " + any({"0", "45s", "3min"}) + "}"};
  CAPTURE(overrides);
  const SmallRun run = run_small(overrides, true);
  check_totals_agree(run);
  CHECK(run["money.cost"] == Approx(16 * run["nodes.node_hours"]));
}

}  // namespace epsim::testing
