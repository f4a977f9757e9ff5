#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/runs/error_ranges.hpp"
#include "support/support.hpp"

namespace epsim {
namespace {

RunKinds kinds_of(std::initializer_list<RunKind> list) {
  RunKinds kinds;
  for (const RunKind kind : list) kinds.set(static_cast<std::size_t>(kind));
  return kinds;
}

/// Closed-loop runs whose factors lie evenly over `spread`.
std::vector<UnseenRun> runs_over(ErrorRange spread, std::size_t count, std::size_t first = 0) {
  std::vector<UnseenRun> runs;
  for (std::size_t run = 0; run < count; ++run) {
    const double place = (static_cast<double>(run) + 0.5) / static_cast<double>(count);
    const double factor = std::lerp(spread.low, spread.high, place);
    runs.push_back({first + run, {{}, kinds_of({RunKind::closed_loop})}, 1, factor, factor});
  }
  return runs;
}

KindErrors closed_loop_errors(const std::vector<UnseenRun>& runs,
                              const MeasuredErrors& before = {}) {
  return errors_by_kind(runs, before).of(RunKind::closed_loop).value_or(KindErrors{});
}

/// Of Llama-8B on one H100, whose profile states made-up ranges.
Json run_with_ranges(const std::vector<std::string>& changes) {
  const testing::TempDir dir;
  const auto errors = [](const char* tpot, const char* ttft) {
    return fmt::format("{{runs: 9, tpot_range: {}, ttft_range: {}, tpot_error: 0, ttft_error: 0}}",
                       tpot, ttft);
  };
  const Path scenario = dir.write(
      "s.yaml",
      fmt::format("model: llama-3.1-8b\nplatform: h100\nwarm_up: 0s\n"
                  "workload: {{synthetic: {{rate: 1, duration: 1min, input: 1000, output: 50}}}}\n"
                  "software:\n  base: vllm\n  accuracy:\n"
                  "    had: [32x4096-v128256, h100, bf16, open_loop]\n"
                  "    closed_loop: none\n    open_loop: {}\n    saturated: {}\n",
                  errors("[0.8, 1.25]", "[0.5, 2]"), errors("[0.9, 1.5]", "[0.25, 4]")));
  std::vector<std::string> command{"run", scenario, "--no-advice"};
  for (const std::string& change : changes) command.insert(command.end(), {"--set", change});
  return testing::epsim_json(command);
}

}  // namespace

TEST_CASE("a range holds the middle four fifths of the runs' weight") {
  std::vector<UnseenRun> runs = runs_over({1, 2}, 100);
  CHECK(closed_loop_errors(runs).tpot_range == ErrorRange{1.1, 1.9});
  CHECK(closed_loop_errors(runs).ttft_error == Approx(1 - 1 / 1.5).margin(0.001));
  // The lower half then has three quarters of the weight.
  for (std::size_t run = 0; run < 50; ++run) runs[run].weight = 3;
  CHECK(closed_loop_errors(runs).tpot_range == ErrorRange{1.067, 1.8});
  CHECK_FALSE(errors_by_kind(runs, {}).of(RunKind::open_loop));
}

TEST_CASE("a few runs narrow a range only part of the way") {
  MeasuredErrors before;
  before.kinds.front() = {100, {0.25, 4}, {0.25, 4}};
  // Five exact runs count as much as what was known, on a logarithmic scale.
  CHECK(closed_loop_errors(runs_over({1, 1}, 5), before).tpot_range == ErrorRange{0.5, 2});
  CHECK(closed_loop_errors(runs_over({1, 1}, 995), before).tpot_range.high < 1.01);
}

TEST_CASE("coverage is judged with ranges that a group had no part in") {
  std::vector<UnseenRun> runs = runs_over({1, 2}, 100);
  for (const UnseenRun& run : runs_over({1.5, 2.5}, 100, 100)) runs.push_back(run);
  std::vector<MeasuredRun> measured(runs.size());
  for (std::size_t run = 0; run < runs.size(); ++run)
    measured[run].groups[set_grouping] = run < 100 ? "low" : "high";
  // The one set's range, 1.1 to 1.9, holds the other's runs from 1.5 on.
  CHECK(coverage_of(runs, runs, measured, set_grouping).at("high").tpot.within == 40);
}

TEST_CASE("a run's ranges are wider near saturation, and with each thing that was not measured") {
  const auto accuracy = [](const std::vector<std::string>& changes) {
    return run_with_ranges(changes)["accuracy"];
  };
  const Json usual = accuracy({});
  CHECK(usual["tpot_range"] == Json{0.8, 1.25});
  CHECK(usual["ttft_range"] == Json{0.5, 2});
  CHECK(usual["unmeasured"].empty());

  const Json saturated = accuracy({"workload.synthetic.rate=100"});
  CHECK(saturated["tpot_range"] == Json{0.8, 1.5});
  CHECK(saturated["ttft_range"] == Json{0.25, 4});

  CHECK(accuracy({"platform=h200"})["ttft_range"] == usual["ttft_range"]);
  const Json far = accuracy({"platform=h200", "model=qwen3-8b", "weights=fp8", "slowdown=1.1"});
  CHECK(far["unmeasured"] ==
        Json{"this model", "this GPU", "fp8 weights", "these changes to the profile"});
  CHECK(far["ttft_range"] == Json{0.25, 4});  // the root of four, times as far
}

TEST_CASE("a run says when its SLO's verdict lies within its ranges") {
  const Json run = run_with_ranges({});
  const auto verdict = [&](const std::string& latency, const std::string& form, double times) {
    const double limit = times * run[latency + "_ms"]["p90"].get<double>();
    const Json judged = run_with_ranges(
        {fmt::format(fmt::runtime("slo." + latency + "=" + form), limit), "slo.attainment=0.9"});
    return std::pair<bool, bool>(judged["slo"]["met"], judged["accuracy"]["slo_in_doubt"]);
  };
  const std::string form = GENERATE("{}ms", "{{p90: {}ms}}");
  CAPTURE(form);
  CHECK(verdict("tpot", form, 1.35) == std::pair(true, false));
  CHECK(verdict("tpot", form, 1.15) == std::pair(true, true));
  CHECK(verdict("tpot", form, 0.85) == std::pair(false, true));
  CHECK(verdict("tpot", form, 0.7) == std::pair(false, false));
  CHECK(verdict("ttft", form, 1.7) == std::pair(true, true));
  CHECK(verdict("ttft", form, 0.4) == std::pair(false, false));
}

TEST_CASE("an overload is in doubt only if quicker steps could end it") {
  const auto at_rate = [](double rate) {
    return run_with_ranges({fmt::format("workload.synthetic.rate={}", rate), "colocated.gpus=1",
                            "workload.synthetic.duration=10min", "slo={ttft: 1h, tpot: 1s}"});
  };
  const Json deep = at_rate(100);
  REQUIRE(deep["overloaded"]);
  CHECK_FALSE(deep["accuracy"]["slo_in_doubt"]);
  // The range allows for steps that are a fifth quicker.
  const double capacity =
      deep["requests"]["completed"].get<double>() / deep["finish_s"].get<double>();
  const Json slight = at_rate(1.12 * capacity);
  REQUIRE(slight["overloaded"]);
  CHECK(slight["accuracy"]["slo_in_doubt"]);
}

TEST_CASE("a profile that was not fitted to whole runs borrows its ranges, and says so") {
  using Catch::Contains;
  const testing::TempDir dir;
  const auto accuracy = [&](const std::string& software) {
    return testing::epsim_json(
        {"run", "one-node", "--set", "software=" + software, "--set",
         "workload={trace: none, synthetic: {requests: 3, output: 5, input: 99}}"})["accuracy"];
  };
  const auto statement = [&](const std::string& software) {
    return accuracy(software)["statement"].get<std::string>();
  };
  CHECK_THAT(statement("sglang"), Contains("left out of the fit") && !Contains("profile"));
  CHECK_THAT(statement("{base: sglang, graphs: {max_batch: 8}}"), !Contains("changes"));
  CHECK_THAT(statement("{base: sglang, host: {step: 9ms}}"), Contains("changes to the profile"));
  for (const std::string& other :
       {std::string("ideal"), dir.write("ours.yaml", "base: sglang-2026-06\n").string()}) {
    CHECK_THAT(statement(other), Contains("assumed") && Contains("calibrate --runs"));
    CHECK(accuracy(other)["nearest_group"].is_null());
    CHECK(accuracy(other)["tpot_range"][1] >= accuracy("sglang")["tpot_range"][1]);
  }
}

TEST_CASE("a range is two factors in order") {
  const testing::TempDir dir;
  const std::string range = GENERATE("[1.2, 0.9]", "[1]", "[0.9, 1, 2]");
  const Path file =
      dir.write("ours.yaml", "base: vllm\naccuracy: {open_loop: {tpot_range: " + range + "}}\n");
  CHECK_THAT(testing::refusal([&] { load_software(file); }),
             Catch::Contains("ours.yaml:2") && Catch::Contains("the lower one first"));
}

}  // namespace epsim
