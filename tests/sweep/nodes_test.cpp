#include "scenario/scenario.hpp"
#include "sweep/sweep_support.hpp"

namespace epsim::testing {
namespace {

PoolSettings decode_of(const std::string& scenario, const Arguments& overrides) {
  return load_scenario(scenario, overrides).pools.back();
}

}  // namespace

TEST_CASE("nodes give as many instances as fit, with redundancy rounded up") {
  const Scenario scenario = load_scenario("deepseek-day", {"decode.ep=64", "decode.nodes=162"});
  CHECK(scenario.pools.back().units.is_fixed());
  CHECK(scenario.pools.back().units.fixed == 20);
  CHECK(scenario.pools.back().redundant_experts == 64);  // 320 slots
  REQUIRE(scenario.notes.size() == 2);
  CHECK_THAT(scenario.notes[0], Catch::Contains("from 32 to 64"));
  CHECK_THAT(scenario.notes[1], Catch::Contains("160 are used and billed and not 162"));
  CHECK(load_scenario("deepseek-day", {"decode.nodes=162"}).notes.empty());
  CHECK(decode_of("one-node", {"model=qwen3-8b", "colocated={gpus: 2, nodes: 3}"}).units.fixed ==
        12);
}

TEST_CASE("a schedule of nodes never leaves a pool empty") {
  const Scenario scenario = load_scenario(
      "deepseek-day", {"decode.nodes={schedule: [{from: +0s, nodes: 36}, {from: +1h, nodes: 4}]}"});
  const std::vector<ScheduleEntry>& schedule = scenario.pools.back().units.schedule;
  REQUIRE(schedule.size() == 2);
  CHECK(schedule[0].units == 2);
  CHECK(schedule[1].units == 1);
  CHECK_THAT(scenario.notes.at(0),
             Catch::Contains("18 are used and billed where the schedule has 4"));
}

TEST_CASE("the later of units and nodes takes the other's place") {
  const TempDir dir;
  const Path file = dir.write("nodes.yaml", "base: deepseek-peak-hour\ndecode: {nodes: 36}\n");
  CHECK(decode_of(file, {}).units.fixed == 2);
  CHECK(decode_of(file, {"decode.units=5"}).units.fixed == 5);
  CHECK(decode_of(dir.write("units.yaml", "base: nodes.yaml\ndecode: {units: 3}\n"), {})
            .units.fixed == 3);
  CHECK(decode_of("deepseek-peak-hour", {"decode.nodes=none"}).units.fixed == 9);
  const Path stored = dir.write("stored.yaml", scenario_yaml(load_scenario(file)));
  CHECK(decode_of(stored, {}).units.fixed == 2);
  CHECK(decode_of(stored, {"decode.nodes=54"}).units.fixed == 3);
  CHECK_THAT(run_epsim({"check", file, "--set", "decode.units=1", "--set", "decode.nodes=18"}).err,
             Catch::Contains("--set decode.units is undone"));

  CHECK_THAT(refusal([&] { decode_of(file, {"decode={units: 1, nodes: 18}"}); }),
             Catch::Contains("both units and nodes"));
  CHECK_THAT(
      refusal([&] { decode_of(file, {"decode.nodes={schedule: [{from: +1h, nodes: 18}]}"}); }),
      Catch::Contains("decode.nodes.schedule: the schedule does not cover the start"));
  CHECK_THAT(refusal([&] { decode_of(file, {"decode.nodes=17"}); }),
             Catch::Contains("an instance takes 18 nodes, and there are 17"));
}

TEST_CASE("advice that adds instances keeps the redundancy that nodes had rounded") {
  const TempDir dir;
  const Path file = dir.write("fleet.yaml", R"(
workload: {synthetic: {rate: 70, duration: 30s, input: 4000, output: 2}}
prefill: {ep: 24, redundant_experts: 16, nodes: 3}
decode: {ep: 32}
slo: {ttft: 5s, tpot: none}
)");
  const std::string text = epsim_json({"run", file})["limit"]["advice"].dump();
  CHECK_THAT(text, Catch::Contains("prefill.units="));
  CHECK_THAT(text, Catch::Contains("prefill.redundant_experts=32"));  // 288 slots on 24 GPUs
}

TEST_CASE("pools that are named units and nodes leave each other alone") {
  const TempDir dir;
  const Path file = dir.write("two.yaml", "model: qwen3-8b\npools: {units: {}, nodes: {}}\n");
  CHECK(load_scenario(file, {"pools.units.gpus=1", "pools.nodes.nodes=1"}).pools.size() == 2);
}

TEST_CASE("a sweep of EP sizes keeps the nodes, unless it is told the units") {
  const TempDir dir;
  const Arguments sweep{"sweep", dir.write("fleet.yaml", R"(
workload: {synthetic: {rate: 20, duration: 2s, input: 1000, output: 20}}
prefill: {ep: 16}
decode: {ep: 32, redundant_experts: 32, units: 6}
)"),
                        "--vary", "decode.ep=16,48,64"};
  const auto nodes_of = [](const Json& result) {
    std::vector<Json> nodes;
    for (const Json& point : result["points"]) nodes.push_back(point["nodes.decode_peak"]);
    return nodes;
  };
  const Json equal = epsim_json(sweep + Arguments{"--out", dir / "a"});
  CHECK(nodes_of(equal) == std::vector<Json>{24, 24, 24});
  CHECK(equal["equal_nodes"] == Json{"decode"});
  CHECK(nodes_of(epsim_json(sweep + Arguments{"--out", dir / "b", "--set", "decode.units=6"})) ==
        std::vector<Json>{12, 36, nullptr});
}

TEST_CASE("a heat map of a figure that the report lacks is refused at the start") {
  const TempDir dir;
  const ProcessResult refused =
      run_epsim({"sweep", "peak-hour-ep", "--set", "sweep.heat_map=money.profit_over_costs",
                 "--out", dir / "a"});
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, Catch::Contains("'money.profit_over_cost'"));
}

}  // namespace epsim::testing
