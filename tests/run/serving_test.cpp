#include <numeric>

#include "run/small_fleet.hpp"

namespace epsim::testing {
namespace {

const std::string varied = "{mean: 2000, cv: 1, max: 30000}";
const std::string answers = "{mean: 300, cv: 1, max: 4000}";

double mean_of(const std::vector<double>& values, std::size_t from, std::size_t to) {
  return std::accumulate(&values.at(from), &values.at(to), 0.0) / static_cast<double>(to - from);
}

}  // namespace

TEST_CASE("the same seed gives the same results and another seed does not") {
  const std::vector<std::string> setting = {traffic(5, varied, answers),
                                            "decode.mtp.draft_tokens=1", "duration=20s"};
  const Json first = run_small(setting).summary;
  CHECK(run_small(setting).summary.dump() == first.dump());
  CHECK(run_small({setting[0], setting[1], setting[2], "seed=2"}).summary["tokens"] !=
        first["tokens"]);
}

TEST_CASE("constant lengths give the tokens and KV length and money of arithmetic") {
  const SmallRun run =
      run_small({traffic(10, "1000", "101", "cache_hit: {share: 0.4, requests: 1}"),
                 "prefill.units=2", "prices={input_hit: 0.14, input_miss: 0.55, output: 2.19}"});
  const double requests = run["requests.arrived"];
  CHECK(run["requests.completed"] == requests);
  CHECK(run["tokens.input"] == 1000 * requests);
  CHECK(run["tokens.cache_hit"] == Approx(400 * requests).epsilon(0.002));
  CHECK(run["mean_kv_length"] == Approx(1050.5).margin(0.5));  // 1,001 to 1,100
  CHECK(run["money.cost"] == Approx(3 * 8 * 2.0 / 30));
  CHECK(run["money.revenue"] ==
        Approx(requests * (400 * 0.14 + 600 * 0.55 + 101 * 2.19) / 1e6).epsilon(0.002));
  CHECK(run["output_speed"] == Approx(1000 / run["tpot_ms.mean"]));
}

TEST_CASE("each request's stages add up to its latencies") {
  const SmallRun run =
      run_small({traffic(10, varied, answers, "cache_hit: {share: 0.5}"), "duration=20s"});
  const SmallRun::Columns requests = run.requests();
  REQUIRE(requests.at("request").size() == run["requests.arrived"]);
  for (std::size_t row = 0; row < requests.at("request").size(); ++row) {
    const auto ms = [&](const std::string& name) { return requests.at(name + "_ms")[row]; };
    REQUIRE(ms("cache_load") + ms("queue") + ms("prefill") + ms("transfer") + ms("decode_wait") ==
            Approx(ms("ttft")).margin(0.01));
    REQUIRE(ms("ttft") + ms("decode") == Approx(ms("e2e")).margin(0.01));
  }
}

TEST_CASE("a unit reduced to one queue has the M/D/1 waiting time") {
  // One rank whose budget is one prompt serves one request a step, in a constant time.
  const SmallRun run =
      run_small({traffic(15, "1024", "1"), "duration=30min", "prefill.attention_tp=8",
                 "prefill.tokens_per_gpu=128", "prefill.attention_cap=1s"});
  const double service = run["prefill.mean_step_ms"];
  const double utilisation = run["requests.arrived"] / 1'800'000 * service;
  REQUIRE(utilisation > 0.3);
  REQUIRE(utilisation < 0.8);
  CHECK(run["stages_ms.prefill"] == Approx(service).epsilon(0.001));
  CHECK(run["stages_ms.queue"] ==
        Approx(utilisation * service / (2 * (1 - utilisation))).epsilon(0.06));
}

TEST_CASE("Little's law holds for the decode pool") {
  const SmallRun run = run_small({traffic(30, "500", "{mean: 1000, cv: 0.5}"), "duration=12min"});
  const double predicted = run["requests.arrived"] / 720 * run["stages_ms.decode"] / 1000;
  CHECK(mean_of(run.minutes.at("decoding"), 2, 12) == Approx(predicted).epsilon(0.04));
}

TEST_CASE("a closed loop keeps its concurrency") {
  const SmallRun run = run_small({traffic(1, "500", "100"), "workload.concurrency=24"});
  // Little's law again, with a margin for the requests that finish after the end.
  CHECK(run["requests.arrived"] / 120 * run["e2e_ms.mean"] / 1000 == Approx(24).epsilon(0.02));
}

TEST_CASE("turning off EPLB or overlap or either balancer makes the results worse") {
  const std::vector<std::string> busy = {traffic(150, varied, answers),
                                         "prefill.units=3",
                                         "decode.units=2",
                                         "duration=1min",
                                         "prefill.ep=16",
                                         "decode.ep=16"};
  const SmallRun best = run_small(busy);
  const auto with = [&](const std::string& change) {
    std::vector<std::string> changed = busy;
    changed.push_back(change);
    return run_small(changed);
  };
  const SmallRun without_eplb = with("experts.eplb=false");
  CHECK(without_eplb["ttft_ms.mean"] > best["ttft_ms.mean"]);
  CHECK(without_eplb["decode.expert_imbalance"] > best["decode.expert_imbalance"]);
  CHECK(with("prefill.overlap=false")["ttft_ms.mean"] > best["ttft_ms.mean"]);
  CHECK(with("prefill.balancer=round_robin")["ttft_ms.mean"] > best["ttft_ms.mean"]);
  CHECK(with("decode.balancer=round_robin")["tpot_ms.mean"] > best["tpot_ms.mean"]);
}

TEST_CASE("the attention cap keeps long prompts from stalling short ones") {
  const std::string mixed = traffic(20, "{values: [500, 60000], weights: [200, 1]}", "1");
  const auto slow_ttft = [&](const std::string& cap) {
    return run_small(
        {mixed, "prefill.tokens_per_gpu=16384", "prefill.attention_cap=" + cap})["ttft_ms.p90"];
  };
  CHECK(slow_ttft("auto") < 0.7 * slow_ttft("1h"));
}

TEST_CASE("MTP yields its expected tokens a step") {
  const SmallRun run = run_small({traffic(2, "500", "400"), "workload.concurrency=1",
                                  "decode.mtp={draft_tokens: 2, acceptance: 0.5}"});
  CHECK(run["decode.mean_step_ms"] / run["tpot_ms.mean"] == Approx(1 + 0.5 + 0.25).epsilon(0.02));
}

TEST_CASE("when KV memory runs out requests are preempted and all still finish") {
  const SmallRun run = run_small({traffic(100, "8000", "4000"), "duration=5s"}, true);
  CHECK(run["incidents.preemptions"] > 0);
  CHECK(run["requests.completed"] == run["requests.arrived"]);
  CHECK(run["tokens.output"] == 4000 * run["requests.arrived"]);
  for (const double use : run.minutes.at("kv_use")) CHECK(use <= 1);
  CHECK(run.limit() == "decode_memory");
}

TEST_CASE("a request beyond the context limit is rejected and counted") {
  const SmallRun run = run_small({traffic(5, "{values: [100, 70000]}", "5"), "duration=20s"});
  const std::vector<double> inputs = run.requests().at("input_tokens");
  CHECK(run["requests.rejected"] == std::count(inputs.begin(), inputs.end(), 70000));
  CHECK(run["tokens.input"] == 100 * run["requests.completed"]);
  CHECK(run.limit() == "request_length");
}

TEST_CASE("overload ends with a warning and each guard counts against the SLO") {
  const std::string flood = traffic(300, "4000", "2");
  const SmallRun unguarded = run_small({flood, "duration=1min", "fleet.run_out=10s"});
  CHECK(unguarded["requests.unfinished"] > 0);
  CHECK(unguarded.warns("overload"));

  const SmallRun limited = run_small({flood, "duration=1min", "admission.max_queued=50"});
  CHECK(limited.minutes.at("prefill_queue")[0] <= 50);
  CHECK(limited["slo.attainment"] ==
        Approx(limited["requests.completed"] / limited["requests.arrived"]));
  CHECK(limited["requests.rejected"] > 0);

  CHECK(run_small({flood, "duration=1min", "admission.max_wait=3s"})["ttft_ms.max"] < 5000);
  const SmallRun impatient =
      run_small({flood, "duration=1min", "warm_up=0s", "admission.timeout=3s"});
  CHECK(impatient["requests.failed"] > 0);
  CHECK(impatient["ttft_ms.max"] < 3100);
}

TEST_CASE("slow storage raises TTFT and the cache-aware balancer raises host hits") {
  const std::string cached = traffic(10, "4000", "2", "cache_hit: {share: 0.9}");
  CHECK(run_small({cached, "cache.disk.node_bandwidth=0.2GB/s"})["ttft_ms.mean"] >
        run_small({cached})["ttft_ms.mean"] + 70);

  const std::string talks = traffic(10, "1000", "20", "conversations: {turns: 6, turn_gap: 5s}");
  const SmallRun blind = run_small({talks, "prefill.units=4"});
  const SmallRun aware = run_small({talks, "prefill.units=4", "prefill.balancer=cache_aware"});
  CHECK(aware["cache.host_hit_rate"] > blind["cache.host_hit_rate"]);
  CHECK(aware["cache.hit_rate"] <= aware["cache.ideal_hit_rate"]);
}

}  // namespace epsim::testing
