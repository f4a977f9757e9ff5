#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace epsim::testing {
using Catch::Contains;

TEST_CASE("a bad scenario gets status 2 with its file and line and the remedy") {
  const auto [lines, where, remedy] = GENERATE(table<std::string, std::string, std::string>({
      {"decode:\n  unit: 2", "s.yaml:3:", "did you mean 'units'?"},
      {"slo: {ttft: 10GB}", "s.yaml:2:", "ms"},
      {"decode:\n  ep: 56\n  redundant_experts: 32", "s.yaml:", "80"},
      {"prefill:\n  ep: 8", "s.yaml:3:", "raise ep to"},
      {"platform: broken.xml", "broken.xml:2:", "check the tags"},
      {"platform: h8000", "s.yaml:2:", "did you mean 'h800'?"},
      {"version: 2", "s.yaml:2:", "1"},
      {"base: s.yaml", "s.yaml:2:", "stand alone"},
      {"decode: {units: 4000}", "s.yaml:", "a part of the fleet"},
      {"decode:\n  units:\n    autoscaler: {min: 5, max: 2}",
       "s.yaml:4:", "lower min or raise max"},
      {"fleet: {max_nodes: 30}\ndecode:\n  units: {schedule: [{from: +0, units: 1}, {from: +5min, "
       "units: 2}]}",
       "s.yaml:2:", "raise it"},
      {"failures:\n  events:\n    - {kind: node_loss, pool: decode, node: 18}",
       "s.yaml:4:", "give 0 to 17"},
      {"failures:\n  events:\n    - {kind: slow_gpu, pool: decode}", "s.yaml:4:", "speed: 0.5"},
      {"prices:\n  tariffs: [{class: gold}]", "s.yaml:3:", "all"},
      {"prices:\n  tariffs: [{discount: 0.1}, {from: '1:00'}]",
       "s.yaml:3:", "narrower tariff first"},
      {"name: \"open\ndecode:\n  ep: 72\n", "s.yaml:", "quotes"},
      {"prefill: &p {ep: 32}\ndecode: {<<: *p}", "s.yaml:3:", "write the keys out"},
  }));
  const TempDir dir;
  dir.write("broken.xml", "<platform>\n<zone></platform>");
  const ProcessResult result = run_epsim(
      {"run",
       dir.write("s.yaml", "workload: {synthetic: {rate: 1, input: 9, output: 9}}\n" + lines)});
  CHECK(result.status == 2);
  CHECK(result.out.empty());
  CHECK_THAT(result.err, Contains(where) && Contains(remedy));
}

TEST_CASE("a bad command line gets status 2 and the nearest name") {
  const auto [arguments, remedy] = GENERATE(table<std::vector<std::string>, std::string>({
      {{"rnu", "deepseek-day"}, "'run'"},
      {{"run", "deepseek-day", "--jsno"}, "'--json'"},
      {{"run", "deepseek-dya"}, "'deepseek-day'"},
      {{"run", "deepseek-day", "--set", "decode.epp=8"}, "'ep'"},
      {{"run", "deepseek-day", "--set", "decode.ep"}, "KEY=VALUE"},
      {{"run", "deepseek-day", "--out", "/dev/null/results"}, "that you can write to"},
      {{"platform", "--gpu", "h800", "--nodes", "0", "--out", "x.xml"}, "from 1 to"},
  }));
  const ProcessResult result = run_epsim(arguments);
  CHECK(result.status == 2);
  CHECK_THAT(result.err, Contains(remedy));
}

TEST_CASE("a platform file must be large enough for the fleet") {
  const TempDir dir;
  const auto check_with = [&](const char* nodes) {
    epsim_json({"platform", "--gpu", "h800", "--nodes", nodes, "--out", dir / "site.xml"});
    return run_epsim({"check", "deepseek-day", "--set", "platform=" + (dir / "site.xml").string()});
  };
  CHECK_THAT(check_with("277").err, Contains("116 prefill and 162 decode nodes"));
  CHECK(check_with("278").status == 0);
}

TEST_CASE("setting a key under a name or a number refines it") {
  const Json traffic =
      epsim_json({"check", "deepseek-day", "--set", "workload.synthetic.output=700", "--set",
                  "workload.synthetic.output.cv=0.5"})["scenario"]["workload"]["synthetic"];
  CHECK(traffic["input"]["mean"] == 3908.9);
  CHECK(traffic["output"]["mean"] == 700);
  CHECK(traffic["output"]["cv"] == 0.5);
}

TEST_CASE("setting a key does not hide a wrong value above it") {
  const TempDir dir;
  const std::string file = dir.write("s.yaml", "base: chat\nslo: 5s\n");
  CHECK_THAT(run_epsim({"check", file, "--set", "slo.tpot=50ms"}).err,
             Contains("s.yaml:2: slo must hold"));
  CHECK(run_epsim({"check", "chat", "--set", "decode.units={autoscaler: none}", "--set",
                   "decode.units.autoscaler.max=2"})
            .status == 0);
}

TEST_CASE("what check prints is a scenario that resolves to itself") {
  const TempDir dir;
  const ProcessResult first = run_epsim({"check", "deepseek-day-autoscaled"});
  REQUIRE(first.status == 0);
  CHECK(run_epsim({"check", dir.write("resolved.yaml", first.out)}).out == first.out);
  const Json memory = epsim_json({"check", "deepseek-day"})["memory"]["decode"];
  CHECK(memory["weights_gb"].get<double>() + memory["buffers_gb"].get<double>() +
            memory["kv_capacity_gb"].get<double>() ==
        Approx(80 * 1.073741824));
}

}  // namespace epsim::testing
