// Work and time are counted over the same period, from a fleet as earlier traffic left it.

#include <fmt/core.h>

#include "core/random.hpp"
#include "run/small_fleet.hpp"

namespace epsim::testing {
namespace {

constexpr const char* two_gpus = R"(
model: llama-3.3-70b
weights: fp8
kv_cache: fp8
platform: h200
software: vllm
colocated: {gpus: 2, max_batch: 128}
slo: {ttft: none, tpot: none}
prices: {input_miss: 1, output: 2}
workload: {synthetic: {rate: 2, duration: 5min, input: 2000, output: 200}}
)";

class TwoGpus {
 public:
  SmallRun run(const std::vector<std::string>& overrides) const {
    return run_with_files(file_, overrides);
  }
  Json answer(const std::string& command, std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {command, file_});
    return epsim_json(flags);
  }
  /// Kept full by a closed loop.
  SmallRun saturated() const { return run({"workload.concurrency=512"}); }
  /// In requests a second.
  double capacity() const { return saturated()["throughput.output_per_s_per_gpu"] * 2 / 200; }

  const TempDir dir;

 private:
  Path file_ = dir.write("two.yaml", two_gpus);
};

std::string at_rate(double rate) { return fmt::format("workload.synthetic.rate={:.3f}", rate); }

/// The mean of a column over the requests that arrived between two times.
double mean_between(const SmallRun& run, const std::string& column, double from, double to) {
  const SmallRun::Columns log = run.requests();
  double sum = 0;
  double count = 0;
  for (std::size_t row = 0; row < log.at(column).size(); ++row) {
    if (log.at("arrival_s")[row] < from || log.at("arrival_s")[row] >= to) continue;
    sum += log.at(column)[row];
    ++count;
  }
  return sum / count;
}

}  // namespace

TEST_CASE("an overloaded fleet meets no SLO and has the cost and margin of a full one") {
  const TwoGpus fleet;
  const SmallRun full = fleet.saturated();
  CHECK(full.summary["overloaded"] == false);
  const SmallRun run = fleet.run({at_rate(GENERATE(1.5, 6) * fleet.capacity())});
  CHECK(run.summary["overloaded"] == true);
  CHECK(run.summary["slo"]["met"] == false);
  CHECK(run.limit() == "overload");
  for (const char* field :
       {"throughput.tokens_per_s_per_gpu", "money.cost_per_million_output_tokens"})
    CHECK(run[field] == Approx(full[field]).epsilon(0.05));
  CHECK(run["money.break_even.price_factor"] >= 0.95 * full["money.break_even.price_factor"]);
  CHECK(run["duration_s"] == Approx(run["finish_s"]).epsilon(0.01));
  check_totals_agree(run);
}

TEST_CASE("no plan accepts an overloaded fleet and no sweep stars one") {
  skip_if_sanitized("it simulates many fleets");
  const TwoGpus fleet;
  const double capacity = fleet.capacity();
  const Json plan = fleet.answer(
      "plan", {"--set", at_rate(3.5 * capacity), "--set", "colocated.token_budget=8192"});
  CHECK(plan["colocated"]["units"] == 4);
  const Json most = fleet.answer("plan", {"--max-traffic", "--set", "slo.ttft=10min"});
  CHECK(2 * most["max_traffic"]["scale"].get<double>() == Approx(capacity).epsilon(0.1));

  const std::string rates =
      fmt::format("workload.synthetic.rate={:.2f},{:.2f}", 2 * capacity, 4 * capacity);
  const Json points =
      fleet.answer("sweep", {"--vary", rates, "--out", fleet.dir / "sweep"})["points"];
  for (const Json& point : points) CHECK(point["pareto"] == false);
  CHECK(points[0]["cost_per_million_output_tokens"].get<double>() ==
        Approx(points[1]["cost_per_million_output_tokens"].get<double>()).epsilon(0.03));
}

TEST_CASE("the most traffic from a short trace is a rate that lasts") {
  const TwoGpus fleet;
  std::string rows;
  for (int second = 0; second < 20; ++second) rows += fmt::format("{},2000,200\n", second);
  const Json most =
      fleet.answer("plan", {"--max-traffic", "--set", "workload.synthetic=none", "--set",
                            trace_of(fleet.dir, rows), "--set", "slo.ttft=30s"});
  CHECK(most["max_traffic"]["scale"].get<double>() == Approx(fleet.capacity()).epsilon(0.1));
}

TEST_CASE("throughput stays under the GPUs' FLOPs and bandwidth at any load") {
  Random random(GENERATE(range(1, 25)), "loads");
  const auto one_of = [&](const std::vector<std::string>& some) {
    return some[random.below(some.size())];
  };
  const int input = 100 << random.below(6);
  const std::vector<std::string> overrides = {
      fmt::format(
          "workload.synthetic={{rate: {}, input: {}, output: {}, duration: {}, {}}}",
          one_of({"1", "10", "100"}), input, one_of({"2", "100", "1000"}),
          one_of({"2s", "30s", "3min"}),
          one_of({"", "", "requests: 300", "concurrency: 2000", "concurrency: 64, requests: 100"})),
      "warm_up=" + one_of({"auto", "0s"}),
      "fleet.run_out=" + one_of({"auto", "auto", "0s", "1min"}), "colocated.max_batch=64",
      one_of({"colocated.units=1", "colocated.units=3"})};
  CAPTURE(overrides);
  const SmallRun run = TwoGpus().run(overrides);
  // Each token is multiplied by 68 billion weights, at no more than 1,979 TFLOPS. Each step reads
  // those from HBM at no more than 4.8 TB/s a GPU, and gives at most 64 requests a token.
  const double most_tokens = 1979e12 / (2 * 68e9);
  const double most_output = 64 * 4.8e12 / 68e9;
  CHECK(run["throughput.tokens_per_s_per_gpu"] <= most_tokens);
  CHECK(run["throughput.output_per_s_per_gpu"] <= most_output);
  CHECK(run["slo.goodput"] * input / run["gpus.peak"] <= most_tokens);
  CHECK(run["money.cost"] == Approx(2.05 * run["gpus.peak"] * run["duration_s"] / 3600));
  check_totals_agree(run);
}

TEST_CASE("a window of a trace is those minutes of the longer run") {
  const TwoGpus fleet;
  const int seed = GENERATE(1, 2, 3);
  const Path trace = fleet.dir / "trace.csv";
  const std::string traffic =
      "{rate: 2.5, duration: 30min, input: {mean: 2000}, output: {mean: 400}}";
  epsim_json({"trace", "generate", fleet.dir / "two.yaml", "--out", trace, "--set",
              fmt::format("seed={}", seed), "--set", "workload.synthetic=" + traffic});
  const std::string replay = "workload={trace: " + trace.string() + "}";
  const SmallRun whole = fleet.run({replay});
  const SmallRun window = fleet.run({replay, "workload.window=+20min..+22min"});
  CHECK(window["duration_s"] == Approx(120));
  CHECK(window["requests.arrived"] ==
        whole.minutes.at("arrived")[20] + whole.minutes.at("arrived")[21]);
  CHECK(window["ttft_ms.mean"] == Approx(mean_between(whole, "ttft_ms", 1200, 1320)).epsilon(0.02));
  CHECK(window["e2e_ms.mean"] == Approx(mean_between(whole, "e2e_ms", 1200, 1320)).epsilon(0.02));
  check_totals_agree(window);
}

TEST_CASE("a window of steady traffic agrees with the same minutes of the longer run") {
  skip_if_sanitized("too long");
  const TwoGpus fleet;
  // An answer takes about as long as the window, so a cold start would be far off.
  std::vector<std::string> keys = {"colocated.units=16", fmt::format("seed={}", GENERATE(1, 2, 3)),
                                   "workload.synthetic={rate: 16, duration: 30min, input: {mean: "
                                   "500}, output: {mean: 3000, cv: 0.5}}"};
  const SmallRun whole = fleet.run(keys);
  keys.emplace_back("workload.window=+20min..+22min");
  const SmallRun window = fleet.run(keys);
  CHECK(window["tpot_ms.mean"] == Approx(whole["tpot_ms.mean"]).epsilon(0.04));
  CHECK(window["throughput.output_per_s_per_gpu"] == Approx(16 * 3000 / 32.0).epsilon(0.05));
  keys.emplace_back("warm_up=0s");
  const SmallRun cold = fleet.run(keys);
  CHECK(cold.summary["tokens"] == window.summary["tokens"]);
  CHECK(cold["tpot_ms.mean"] < 0.95 * whole["tpot_ms.mean"]);
}

TEST_CASE("a window inherits the backlog of a burst before it") {
  const TwoGpus fleet;
  std::string rows;
  for (int row = 0; row < 600; ++row) rows += "0,2000,200\n";
  for (int second = 1; second < 300; ++second) rows += fmt::format("{},100,10\n", second);
  const std::vector<std::string> keys = {"workload.synthetic=none", trace_of(fleet.dir, rows),
                                         "slo.ttft=5s"};
  std::vector<std::string> windowed = keys;
  windowed.emplace_back("workload.window=+30s..+60s");
  const SmallRun window = fleet.run(windowed);
  CHECK(window.summary["slo"]["met"] == false);
  CHECK(window["ttft_ms.mean"] ==
        Approx(mean_between(fleet.run(keys), "ttft_ms", 30, 60)).epsilon(0.01));
}

TEST_CASE("sessions are under way when a run starts") {
  skip_if_sanitized("too long");
  // Two sessions a second, each of 10 turns that add 1,100 tokens. The turns before a request are
  // geometric, with a mean of 9.
  const SmallRun run = TwoGpus().run({"colocated.units=8", "colocated.balancer=session",
                                      "workload.synthetic={rate: 20, duration: 3min, input: 1000, "
                                      "output: 100, conversations: {turns: 10, think_time: 20s}}"});
  CHECK(run["requests.arrived"] == Approx(20 * 180).epsilon(0.15));
  CHECK(run["tokens.input"] / run["requests.completed"] == Approx(9 * 1100 + 1000).epsilon(0.2));
  CHECK(run["sessions.cut_short"] < run["sessions.most_live"] + 1);
}

TEST_CASE("a stated warm-up of traffic with nothing before it is its beginning") {
  const TwoGpus fleet;
  const std::vector<std::string> keys = {
      "workload.synthetic=none", "warm_up=15s",
      trace_of(fleet.dir, "0,10,2\n10,20,2\n20,40,2\n30,80,2\n")};
  const SmallRun run = fleet.run(keys);
  CHECK(run["tokens.input"] == 40 + 80);
  CHECK(run.requests().at("arrival_s") == std::vector<double>{5, 15});
}

TEST_CASE("a closed loop that ends early is billed while it ran") {
  const SmallRun run =
      TwoGpus().run({"workload.synthetic={base: chat, conversations: none, concurrency: 8, "
                     "requests: 16, input: 500, output: 500}"});
  // Two rounds of requests, one after the other.
  CHECK(run["duration_s"] == Approx(2 * run["e2e_ms.mean"] / 1000).epsilon(0.02));
  CHECK(run["throughput.tokens_per_s_per_gpu"] == Approx(16 * 1000.0 / 2 / run["duration_s"]));
  CHECK_FALSE(run.warns("overload"));
}

TEST_CASE("a batch runs to its end and leads with its finishing time") {
  const TwoGpus fleet;
  const std::string load = GENERATE("concurrency: 4000", "rate: 1000000");
  const std::vector<std::string> keys = {
      "colocated.max_batch=4",
      fmt::format("workload.synthetic={{{}, requests: 4000, input: 100, output: 1000}}", load)};
  const SmallRun run = fleet.run(keys);
  CHECK(run["finish_s"] > 2 * 3600);
  CHECK(run["requests.completed"] == 4000);
  CHECK(run.summary["overloaded"] == false);
  const double in_steps =
      run["colocated.mean_batch_per_gpu"] / run["colocated.mean_step_ms"] * 1000;
  CHECK(in_steps * run["colocated.busy_share"] ==
        Approx(run["throughput.tokens_per_s_per_gpu"]).epsilon(0.01));
  const std::string text =
      run_epsim({"run", fleet.dir / "two.yaml", "--set", keys[0], "--set", keys[1]}).out;
  CHECK_THAT(text, Catch::Contains("\n\nFinished 4,000 requests in "));
}

TEST_CASE("seeds shift a trace, and give no interval where they cannot change the traffic") {
  const TempDir dir;
  const Json shifted = epsim_json(
      {"sweep", "one-node", "--vary", "colocated.units=1", "--seeds", "2", "--out", dir / "a"});
  const Json& point = shifted["points"][0];
  const auto ttft = [](const char* seed, const char* shift) -> double {
    return epsim_json({"run", "one-node", "--set", seed, "--set", shift})["ttft_ms"]["mean"];
  };
  const double first = ttft("seed=1", "workload.shift=0");
  const double other = ttft("seed=2", "workload.shift=3");
  CHECK(first != other);
  CHECK(point["ttft_ms.mean"].get<double>() == Approx((first + other) / 2));
  CHECK(point["ttft_ms.mean.ci95"].get<double>() ==
        Approx(12.706 * std::abs(first - other) / 2).epsilon(1e-4));
  CHECK(point["tokens.output.ci95"] == 0);

  const Json loop = epsim_json({"sweep", "one-node", "--vary", "workload.concurrency=16", "--seeds",
                                "2", "--out", dir / "b"});
  CHECK(loop["points"][0]["ttft_ms.mean.ci95"].is_null());
  CHECK_THAT(loop["warnings"].dump(), Catch::Contains("every seed gives them the same traffic"));
}

TEST_CASE("a curve is an overload if its mean is over the capacity") {
  const TwoGpus fleet;
  const double capacity = fleet.capacity();
  const auto is_overloaded = [&](double load, const char* curve) {
    return fleet
               .run({fmt::format("workload.synthetic.rate={}", load * capacity),
                     "workload.synthetic.curve_step=75s",
                     fmt::format("workload.synthetic.curve={}", curve)})
               .summary["overloaded"] == true;
  };
  CHECK(is_overloaded(1.8, "[3, 3, 1, 1]"));
  CHECK_FALSE(is_overloaded(0.65, "[1, 1, 0, 0]"));
}

TEST_CASE("what piles up while an instance restarts is no overload") {
  const TwoGpus fleet;
  const int at = GENERATE(range(5, 10));
  CAPTURE(at);
  const std::string loss =
      fmt::format("failures.events=[{{kind: node_loss, pool: colocated, at: +{}min}}]", at);
  CHECK(fleet.run({"workload.synthetic.duration=10min", loss}).summary["overloaded"] == false);
  CHECK(fleet
            .run({"workload.synthetic.duration=10min", loss,
                  fmt::format("workload.synthetic.rate={}", 1.5 * fleet.capacity())})
            .summary["overloaded"] == true);
}

TEST_CASE("revenue is that of the tokens that the billed time produced") {
  const TwoGpus fleet;
  // The first carries a backlog into its window, and the second serves its warm-up's as well.
  const std::string window = GENERATE("+5min..+6min", "+4min..+5min");
  const SmallRun run =
      fleet.run({fmt::format("workload.synthetic.rate={}", 0.75 * fleet.capacity()),
                 "workload.synthetic.duration=10min", "workload.synthetic.curve=[10, 1]",
                 "workload.synthetic.curve_step=5min", "workload.window=" + window});
  CHECK(run["money.billed_output_tokens"] > 1.25 * run["tokens.output"]);
  CHECK(run["money.revenue"] ==
        Approx((run["money.billed_input_tokens"] + 2 * run["money.billed_output_tokens"]) / 1e6));
  CHECK(run["money.cost_per_million_output_tokens"] ==
        Approx(run["money.cost"] / run["money.billed_output_tokens"] * 1e6));
}

TEST_CASE("the wait for a fleet that never comes back is not billed") {
  const SmallRun run = TwoGpus().run(
      {"failures={spares: 0, events: [{kind: node_loss, pool: colocated, at: +2min}]}"});
  CHECK(run["requests.unfinished"] > 0);
  CHECK(run["duration_s"] == 300);
}

TEST_CASE("a warm-up that leaves no request to count is refused") {
  const TwoGpus fleet;
  const auto run =
      run_epsim({"run", fleet.dir / "two.yaml", "--set", "warm_up=1min", "--set",
                 "workload.synthetic={rate: 10, requests: 50, input: 100, output: 10}"});
  CHECK(run.status == 2);
  CHECK_THAT(run.err, Catch::Contains("warm_up"));
}

TEST_CASE("an overload is found in a fleet whose preemptions empty its queue now and then") {
  const TwoGpus fleet;
  const std::vector<std::string> long_answers = {
      "colocated={gpus: 2, max_batch: 1024}",
      "workload.synthetic={input: 500, output: 4000, duration: 10min}"};
  const auto run_with = [&](const std::string& key, int seed) {
    std::vector<std::string> keys = long_answers;
    keys.insert(keys.end(), {key, fmt::format("seed={}", seed)});
    return fleet.run(keys);
  };
  const double capacity =
      run_with("workload.synthetic.concurrency=400", 1)["throughput.output_per_s_per_gpu"] * 2 /
      4000;
  const int seed = GENERATE(range(1, 7));
  const SmallRun run = run_with(fmt::format("workload.synthetic.rate={}", 1.6 * capacity), seed);
  CHECK(run["incidents.preemptions"] > 100);
  CHECK(run.summary["overloaded"] == true);
}

TEST_CASE("an overload is not billed for the wait for its longest answers") {
  const TwoGpus fleet;
  const std::string uneven = "workload.synthetic.output={mean: 200, max: 20000}";
  const SmallRun full = fleet.run({uneven, "workload.concurrency=512"});
  const double capacity = full["requests.completed"] / full["duration_s"];
  const SmallRun run =
      fleet.run({uneven, fmt::format("workload.synthetic.rate={}", 1.2 * capacity)});
  CHECK(run.summary["overloaded"] == true);
  CHECK(run["duration_s"] < run["finish_s"]);
  CHECK(run["money.cost_per_million_output_tokens"] ==
        Approx(full["money.cost_per_million_output_tokens"]).epsilon(0.05));
}

}  // namespace epsim::testing
