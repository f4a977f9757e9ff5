// What a plan says of its fleets.

#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "analysis/plan/candidate.hpp"
#include "analysis/plan/trial.hpp"
#include "support/support.hpp"

using namespace epsim;
using namespace epsim::testing;

namespace {

constexpr const char* dense_scenario = R"(
model: llama-3.3-70b
weights: fp8
platform: h200
software: ideal
workload:
  synthetic: {rate: 40, duration: 6s, input: {mean: 1500, cv: 0.5}, output: 60}
slo: {ttft: 1s, tpot: 25ms, attainment: 0.95}
)";

ProcessResult plan_dense(const std::string& pools, std::vector<std::string> arguments) {
  const TempDir dir;
  arguments.insert(arguments.begin(), {"plan", dir.write("s.yaml", dense_scenario + pools)});
  return run_epsim(arguments);
}

}  // namespace

TEST_CASE("pools on different GPUs do not add up to a node") {
  const auto size_with = [](const char* decode_gpu, int prefill_units, int decode_units) {
    InstanceOption unit{{2, 2, 1}};
    unit.nodes = 0.25;
    return Candidate{{{Role::prefill, "b200", unit, prefill_units},
                      {Role::decode, decode_gpu, unit, decode_units}}}
        .size_text();
  };
  CHECK(size_with("b200", 3, 1) == "1 node");
  CHECK(size_with("h200", 3, 1) == "8 GPUs");
  CHECK(size_with("h200", 4, 4) == "2 nodes");
}

TEST_CASE("a near miss is not rounded up to the SLO") {
  CHECK(miss_text({.attainment = 0.98999, .explanation = "some were late", .blame = {0.01}}) ==
        "some were late (98.99% met the SLO)");
}

TEST_CASE("each pool is given the cause of its own misses") {
  const TempDir dir;
  const Scenario scenario = load_scenario(
      dir.write("s.yaml", std::string(dense_scenario) + "prefill: {gpus: 2, attention_tp: 2}\n"
                                                        "decode: {gpus: 2, attention_tp: 2}"),
      {"slo.tpot=1ms", "warm_up=0s"});
  const Trial trial =
      read_trial(run_forked([&] { fmt::print("{}", simulate_trial(scenario, {})); }).out);
  CHECK(with_cause_in_pool(trial, 0).cause == Cause::prefill_capacity);
  CHECK(with_cause_in_pool(trial, 1).cause == Cause::decode_speed);
}

TEST_CASE("a hopeless SLO is shown on a modest fleet and speculation is advised only for TPOT") {
  const auto plan = [](const char* setting) {
    return Json::parse(plan_dense("colocated: {gpus: 8}", {"--set", setting, "--json"}).out);
  };
  const Json too_slow = plan("slo.tpot=0.5ms");
  CHECK(too_slow["limit"] == "decode_speed");
  CHECK_THAT(too_slow["explanation"].dump(), Catch::Contains("speculation"));
  for (const Json& fleet : too_slow["candidates"]) CHECK(fleet["colocated.units"] < 100);
  CHECK_THAT(plan("slo.ttft=2ms")["explanation"].dump(),
             Catch::Contains("alone on the quickest") && !Catch::Contains("speculation"));
}

TEST_CASE("a fleet over fleet.max_nodes is not called out of reach") {
  const std::string text =
      plan_dense("colocated: {gpus: 4, token_budget: 2048, max_batch: 64}",
                 {"--set", "fleet.max_nodes=1", "--set", "workload.scale=2", "--gpus", "h100,h200"})
          .out;
  CHECK_THAT(text, Catch::Contains("colocated on h100: it needs") &&
                       Catch::Contains("10% slower  it needs") && !Catch::Contains("out of reach"));
}

TEST_CASE("a colocated pool that takes over a GPU is compared once") {
  skip_if_sanitized("it simulates many fleets");
  const Json plan =
      Json::parse(plan_dense("decode: {gpu: h200}", {"--modes", "colocated", "--gpus", "h100,b200",
                                                     "--set", "workload.scale=0.1", "--json"})
                      .out);
  CHECK(plan["comparison"].size() == 1);
}
