#include "plugins/plugin_support.hpp"

namespace epsim::testing {
namespace {

std::string refusal_of(const Arguments& arguments, const std::string& fault = "nothing") {
  const ProcessResult result =
      run_program(Arguments{"env", "FAULT=" + fault, program_path()} + arguments);
  CHECK(result.status == 2);
  return result.err;
}

}  // namespace

TEST_CASE("a file that is no plug-in of this version is refused before its code runs") {
  const TempDir dir;
  const std::string bytes = read_file(built_plugin("refused"));
  // The plug-in throws if it is opened, which would give another message.
  const auto why = [&](const Path& file) {
    return refusal_of({"check", "one-node", "--plugin", file}, "loading");
  };
  const auto changed = [&](const std::string& from, const std::string& to) {
    std::string copy = bytes;
    for (std::size_t at = 0; (at = copy.find(from, at)) != std::string::npos; at += to.size())
      copy.replace(at, to.size(), to);
    return dir.write("changed.so", copy);
  };
  CHECK_THAT(why(dir / "gone.so"), Catch::Contains("gone.so: there is no such file"));
  CHECK_THAT(why(dir.path()), Catch::Contains("no such file"));
  CHECK_THAT(why(dir.write("empty.so", "")), Catch::Contains("not a shared library"));
  CHECK_THAT(why(source_path("examples/soonest.cpp")),
             Catch::Contains("not a shared library") && Catch::Contains("g++ -std=c++20"));
  CHECK_THAT(why(dir.write("half.so", bytes.substr(0, bytes.size() / 2))),
             Catch::Contains("cut short"));
  CHECK_THAT(why(changed("plugin-headers:", "other")), Catch::Contains("not a plug-in of epsim"));
  CHECK_THAT(why(changed("plugin-headers:", "plugin-headers:X")),
             Catch::Contains("built for version 'X"));
  CHECK_THAT(why(changed("6values7integer", "6values7unknown")),
             Catch::Contains("cannot be loaded") && Catch::Contains("undefined symbol"));
}

TEST_CASE("a plug-in whose policies cannot be used is refused") {
  const auto [fault, message] = GENERATE(
      table<std::string, std::string>({{"nothing", "refused.so: it registers no policy"},
                                       {"round_robin", "there already is a balancer 'round_robin'"},
                                       {"Round_Robin", "'Round_Robin' cannot name a balancer"},
                                       {"loading", "as it was loaded: cannot start"},
                                       {"constructor", "cannot be made"},
                                       {"key", "cannot have another key 'policy'"},
                                       {"default", "a default is refused: default.size"}}));
  CHECK_THAT(refusal_of({"schema", "--plugin", built_plugin("refused")}, fault),
             Catch::Contains(message));
}

TEST_CASE("plug-ins load together unless they share a name") {
  const Arguments both{"schema", "--plugin", built_plugin("soonest"), "--plugin",
                       built_plugin("refused")};
  CHECK_THAT(refusal_of(both, "soonest"), Catch::Contains("already is a balancer 'soonest'"));
  const ProcessResult schema = run_program(Arguments{"env", "FAULT=other", program_path()} + both +
                                           Arguments{"--plugin", built_plugin("soonest")});
  CHECK_THAT(schema.out, Catch::Contains("Of `soonest`") && Catch::Contains("Of `other`"));
}

TEST_CASE("a scenario cannot load a plug-in and is told of the flag") {
  const TempDir dir;
  const std::string file = built_plugin("soonest");
  const auto why = [&](const std::string& text) {
    return refusal_of({"check", dir.write("s.yaml", "base: one-node\n" + text)});
  };
  CHECK_THAT(why("colocated: {balancer: soonest}"),
             Catch::Contains("s.yaml:2") && Catch::Contains("--plugin FILE.so"));
  CHECK_THAT(why("colocated: {balancer: " + file + "}"), Catch::Contains("--plugin FILE.so"));
  CHECK_THAT(why("plugin: " + file), Catch::Contains("unknown key"));
}

TEST_CASE("a plug-in's settings are checked and shown like any others") {
  const Arguments given{
      "one-node", "--plugin", built_plugin("soonest"), "--set", "colocated.balancer=soonest",
      "--set"};
  const Json checked =
      epsim_json(Arguments{"check"} + given + Arguments{"colocated.balancer.per_request=7ms"});
  CHECK(checked["scenario"]["colocated"]["balancer"]["per_request"] == "7ms");
  CHECK_THAT(refusal_of(Arguments{"run"} + given + Arguments{"colocated.balancer.per_request=2s"}),
             Catch::Contains("colocated.balancer.per_request"));
  const ProcessResult exported =
      run_epsim(Arguments{"export"} + given + Arguments{"colocated.units=2", "--for", "sglang"});
  CHECK_THAT(exported.out, Catch::Contains("colocated.balancer is soonest"));
}

TEST_CASE("a sweep varies a plug-in's settings and keeps only the points of the same build") {
  const TempDir dir;
  const std::string bytes = read_file(built_plugin("soonest"));
  const Path scenario = dir.write("s.yaml", small_scenario);
  const auto sweep_with = [&](const std::string& build) {
    return run_epsim({"sweep", scenario, "--plugin", dir.write("mine.so", build), "--out",
                      dir / "out", "--set", "decode.units=2", "--set", "decode.balancer=soonest",
                      "--vary", "decode.balancer.per_request=0s,5ms"})
        .err;
  };
  CHECK_THAT(sweep_with(bytes), Catch::Contains("2 of 2 runs to do"));
  // With no delay for a request all instances tie, and the first has to decode everything.
  const Json points = read_json(dir / "out/sweep.json")["points"];
  CHECK(points[0]["tpot_ms.mean"] > points[1]["tpot_ms.mean"]);
  CHECK_THAT(sweep_with(bytes), Catch::Contains("0 of 2 runs to do"));
  CHECK_THAT(sweep_with(bytes + "another build"), Catch::Contains("2 of 2 runs to do"));
}

TEST_CASE("a plan keeps a plug-in's balancer and says how to run its answer") {
  const TempDir dir;
  const Path plugin = dir.write("my plug-in.so", read_file(built_plugin("probes")));
  const Path scenario = dir.write("s.yaml", R"(
model: gpt-oss-120b
platform: h200
colocated: {gpus: 1}
workload: {synthetic: {rate: 2, duration: 20s, input: {mean: 500}, output: {mean: 20}}}
)");
  const auto plan_with = [&](const std::string& balancer) {
    return run_epsim({"plan", scenario, "--plugin", plugin, "--modes", "colocated", "--out",
                      dir / balancer, "--set", "colocated.balancer=" + balancer});
  };
  CHECK_THAT(plan_with("in_turn").out,
             Catch::Contains("`epsim run --plugin '" + canonical(plugin).string() + "'`"));
  CHECK_THAT(read_file(dir / "in_turn/scenario.yaml"), Catch::Contains("in_turn"));
  const ProcessResult broken = plan_with("throws");
  CHECK(broken.status == 1);
  CHECK_THAT(broken.err, Catch::Contains("the balancer 'throws' threw"));
}

}  // namespace epsim::testing
