#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "analysis/plan/trial.hpp"
#include "core/text.hpp"
#include "support/support.hpp"

using namespace epsim;
using namespace epsim::testing;

namespace {

/// Enough traffic for several units in each pool, for half a minute.
constexpr const char* busy_scenario = R"(
workload:
  synthetic: {rate: 110, duration: 30s, input: 2000, output: 150}
prefill: {ep: 16, attention_tp: 1, overlap: true, tokens_per_gpu: 16384}
decode: {ep: 16, attention_tp: 1, overlap: true, max_batch: 12}
slo: {ttft: 4s, tpot: 100ms}
)";

/// A dense model on a few GPUs, which is quick to simulate.
constexpr const char* small_scenario = R"(
model: llama-3.3-70b
weights: fp8
platform: h200
software: ideal
workload:
  synthetic: {rate: 25, duration: 12s, input: {mean: 1500, cv: 0.5}, output: 60}
colocated: {}
slo: {ttft: 1s, tpot: 25ms, attainment: 0.95}
)";

/// Over few enough options to be quick.
Json narrow_plan(const std::string& file, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(),
                   {"plan", file, "--prefill-ep", "16", "--decode-ep", "16,24",
                    "--prefill-redundant", "auto", "--decode-redundant", "auto"});
  return epsim_json(arguments);
}

bool run_meets_slo(const std::string& file, const std::string& setting) {
  return epsim_json({"run", file, "--set", setting})["slo"]["met"];
}

}  // namespace

TEST_CASE("a plan over two GPUs uses their rents, and warns if it is given one price for both") {
  skip_if_sanitized("it simulates many fleets");
  const TempDir dir;
  const std::string file = dir.write("s.yaml", busy_scenario);
  const auto plan = [&](const std::string& setting) {
    return narrow_plan(file, {"--set", "decode.gpu=h200", "--set", "prefill.gpu=h100", "--set",
                              setting, "--out", dir / "plan"});
  };
  const auto decode_price = [&] {
    return epsim_json({"run", dir / "plan/scenario.yaml"})["decode"]["gpu_hour"].get<double>();
  };
  CHECK(plan("seed=1")["prefill"]["gpu_hour"] == 1.78);
  CHECK(decode_price() == 2.05);
  CHECK_THAT(plan("prices.gpu_hour=3")["warnings"].dump(),
             Catch::Contains("$3.00 an hour") && Catch::Contains("h100 $1.78, h200 $2.05"));
  CHECK(decode_price() == 3);
}

TEST_CASE("a plan serves models with knees and states on Blackwell") {
  skip_if_sanitized("it simulates many fleets");
  const std::string keys =
      GENERATE("model: deepseek-v4-flash\nplatform: gb200", "model: qwen3.5-397b\nplatform: b300");
  const TempDir dir;
  const Json plan =
      epsim_json({"plan", dir.write("s.yaml", keys + "\nsoftware: ideal" + busy_scenario), "--set",
                  "duration=5s", "--prefill-ep", "8", "--decode-ep", "8", "--out", dir / "plan"});
  CHECK(plan["decode"]["ep"] == 8);
  CHECK(run_meets_slo(dir / "plan/scenario.yaml", "seed=1"));
}

TEST_CASE("the planned fleet meets the SLO and one unit fewer does not") {
  skip_if_sanitized("too long");
  const TempDir dir;
  const Json plan = narrow_plan(dir.write("s.yaml", busy_scenario), {"--out", dir / "out"});
  CHECK(plan == read_json(dir / "out/plan.json"));
  REQUIRE(plan["feasible"] == true);
  const std::string planned = dir / "out/scenario.yaml";
  const Json run = epsim_json({"run", planned});
  CHECK(run["slo"]["met"] == true);
  CHECK(run["nodes"]["peak"] == plan["nodes"]);
  CHECK(plan["cost_per_hour"] == 16 * plan["nodes"].get<int>());
  for (const std::string pool : {"prefill", "decode"}) {
    const int units = plan[pool]["units"];
    REQUIRE(units > 1);
    CHECK_FALSE(run_meets_slo(planned, fmt::format("{}.units={}", pool, units - 1)));
  }
  for (const Json& candidate : plan["candidates"]) {
    if (candidate["chosen"] == true) CHECK(candidate["ttft_ms.p99"] == run["ttft_ms"]["p99"]);
  }
  REQUIRE_FALSE(plan["runners_up"].empty());
  for (const Json& other : plan["runners_up"]) {
    CHECK(other["meets_slo"] == true);
    CHECK(other["nodes"] >= plan["nodes"]);
  }
  const Json& what_if = plan["sensitivity"];
  REQUIRE(what_if.size() == 3);
  CHECK(what_if[0]["nodes"] <= plan["nodes"]);
  CHECK(what_if[2]["nodes"] >= plan["nodes"]);
}

TEST_CASE("a plan compares modes and GPUs and gives the same bytes on any number of cores") {
  skip_if_sanitized("it simulates many fleets");
  const TempDir dir;
  const auto plan_on = [&](const char* cores) {
    return epsim_json({"plan", dir.write("s.yaml", small_scenario), "--modes",
                       "colocated,disaggregated", "--gpus", "h200,b200", "-j", cores, "--out",
                       dir / "out"});
  };
  const Json plan = plan_on("1");
  CHECK(plan == plan_on("3"));

  const Json& comparison = plan["comparison"];
  REQUIRE(comparison.size() >= 4);
  CHECK(comparison[0]["fleet"] == plan["fleet"]);
  for (const Json& each : comparison) {
    CHECK(each["cost_over_best"] >= 1);
    const double rent = each["gpu"] == "h200" ? 2.05 : 2.60;
    if (each["gpu"] == "h200" || each["gpu"] == "b200")
      CHECK(each["cost_per_hour"].get<double>() == Approx(rent * each["gpus"].get<int>()));
  }
  const Json run = epsim_json({"run", dir / "out/scenario.yaml"});
  CHECK(run["slo"]["met"] == true);
  CHECK(run["gpus"]["peak"] == plan["gpus"]);
  CHECK(run["money"]["cost"].get<double>() ==
        Approx(plan["cost_per_hour"].get<double>() * 12 / 3600));
  CHECK(run.contains("colocated") == plan.contains("colocated"));

  const Json& smaller = plan["best_smaller"];
  CHECK(smaller["cost_per_hour"] < plan["cost_per_hour"]);
  CHECK_THAT(plan["explanation"].dump(), Catch::Contains(smaller["fleet"].get<std::string>()));
  for (const Json& each : plan["candidates"]) {
    if (each["cost_per_hour"] < plan["cost_per_hour"])
      CHECK(each["slo.attainment"] <= smaller["slo.attainment"]);
  }

  std::set<std::string> curves;
  const Json* slower = nullptr;
  for (const Json& point : plan["frontier"]) {
    if (!curves.insert(point["mode"].dump() + point["gpu"].dump()).second) {
      CHECK(point["speed_per_user"] > slower->at("speed_per_user"));
      CHECK(point["tokens_per_s_per_gpu"] < slower->at("tokens_per_s_per_gpu"));
    }
    slower = &point;
  }
  CHECK(curves.size() == 4);
}

TEST_CASE("a point of the frontier is what a closed loop of as many users measures") {
  skip_if_sanitized("it simulates many fleets");
  const TempDir dir;
  const std::string file = dir.write("s.yaml", small_scenario);
  const Json frontier =
      epsim_json({"plan", file, "--set", "workload.synthetic.output={mean: 300, cv: 0.5}", "--set",
                  "colocated={gpus: 4, token_budget: 8192, max_batch: 64}"})["frontier"];
  REQUIRE(frontier.size() > 4);
  const std::string long_run =
      "workload.synthetic={duration: 20min, input: {mean: 1500, cv: 0.5}, "
      "output: {mean: 300, cv: 0.5}}";
  for (const Json& point : {frontier.front(), frontier[frontier.size() / 2], frontier.back()}) {
    CAPTURE(point.dump());
    const Json run = epsim_json({"run", file, "--set", long_run, "--set", "colocated.gpus=4",
                                 "--set", "workload.concurrency=" + point["concurrency"].dump()});
    CHECK(point["speed_per_user"].get<double>() ==
          Approx(run["output_speed"].get<double>()).epsilon(0.15));
    CHECK(point["tokens_per_s_per_gpu"].get<double>() ==
          Approx(run["throughput"]["tokens_per_s_per_gpu"].get<double>()).epsilon(0.15));
  }
}

TEST_CASE("the fleet to buy meets the SLO when the model is off by its measured error") {
  const TempDir dir;
  const Json plan =
      epsim_json({"plan", dir.write("s.yaml", small_scenario), "--set", "software=vllm", "--set",
                  "colocated={gpus: 2, token_budget: 2048, max_batch: 64}", "--out", dir / "out"});
  const Json& to_buy = plan["to_buy"];
  const Json accuracy = epsim_json({"run", dir / "out/scenario.yaml"})["accuracy"];
  for (const std::string latency : {"tpot", "ttft"}) {
    CHECK(1 + to_buy[latency + "_error"].get<double>() ==
          Approx(std::pow(accuracy[latency + "_range"][1].get<double>(),
                          to_buy["share_of_range"].get<double>())));
  }
  CHECK(to_buy["gpus"] >= plan["gpus"]);
  CHECK(run_meets_slo(dir / "out/to-buy.yaml",
                      fmt::format("slowdown={}", 1 + to_buy["tpot_error"].get<double>())));
  CHECK(plan["held"] == Json{"colocated.gpus", "colocated.token_budget", "colocated.max_batch"});
}

TEST_CASE("a plan says how to try what it did not search") {
  using Catch::Contains;
  const TempDir dir;
  const auto plan = [&](const std::string& software) {
    return run_epsim({"plan", dir.write("s.yaml", small_scenario), "--set", "software=" + software,
                      "--set", "workload.synthetic.rate=2", "--set", "slo.tpot=100ms", "--set",
                      "colocated={gpus: 2, token_budget: 2048, max_batch: 64}"})
        .out;
  };
  CHECK_THAT(plan("sglang"), Contains("--set 'colocated={}'"));
}

TEST_CASE("a plan mixes chunks into SGLang's decode steps where that saves a node") {
  skip_if_sanitized("it simulates many fleets");
  const Json plan =
      epsim_json({"plan", "one-node", "--set", "slo.tpot=100ms", "--set", "colocated={}"});
  CHECK(plan["nodes"] == 1);
  CHECK(plan["colocated"]["mixed_chunks"] == true);
}

TEST_CASE("long traffic is compared on its busiest minutes and confirmed on all of it") {
  skip_if_sanitized("it simulates many fleets");
  const TempDir dir;
  std::string trace = "seconds,in,out\n";
  for (int tick = 0; tick < 36'000; ++tick) {  // 30 a second, and 90 from minute 12 to 14
    for (int copy = tick / 1800 == 12 || tick / 1800 == 13 ? 3 : 1; copy > 0; --copy)
      trace += fmt::format("{},{},2\n", tick / 30.0, 200 + tick % 7 * 50);
  }
  dir.write("t.csv", trace);
  const std::string file = dir.write("s.yaml", R"(
model: llama-3.3-70b
software: ideal
workload: {trace: t.csv, columns: {time: seconds, input: in, output: out}, scale: 2, scale_by: copies}
colocated: {gpus: 4, token_budget: 8192}
slo: {ttft: 1s, tpot: none})");
  const std::optional<TrafficExcerpt> excerpt = measure_demand(load_scenario(file)).excerpt;
  REQUIRE(excerpt);
  CHECK(excerpt->from <= 12 * minute);
  CHECK(excerpt->from + excerpt->length >= 14 * minute);
  const Json plan = epsim_json({"plan", file, "--out", dir / "out"});
  const std::string planned = dir / "out/scenario.yaml";
  CHECK(run_meets_slo(planned, "seed=1"));
  CHECK_FALSE(run_meets_slo(
      planned, fmt::format("colocated.units={}", plan["colocated"]["units"].get<int>() - 1)));
}

TEST_CASE("a plan that is stopped before any fleet passes does not call the SLO out of reach") {
  const TempDir dir;
  const Json plan =
      epsim_json({"plan", dir.write("s.yaml", small_scenario), "--time-limit", "1ms"});
  CHECK(plan["stopped"] == "time_limit");
  CHECK(plan["limit"] == "stopped");
  CHECK(plan["colocated"]["units"].is_null());
}

TEST_CASE("Ctrl-C gives the best fleet so far") {
  skip_if_sanitized("it simulates many fleets");
  const TempDir dir;
  const std::string file = dir.write("s.yaml", small_scenario);
  // The search would take minutes, and is interrupted when it first tells of a fleet.
  const ProcessResult result = run_program({"bash", "-c", R"(
    "$0" plan "$1" --set workload.scale=40 --exhaustive -j 1 --json --out "$2" 2>"$2.log" &
    until grep -qs 'best so far' "$2.log" || ! kill -0 $!; do sleep 0.05; done
    kill -INT $!
    wait $!)",
                                            program_path(), file, dir / "out"});
  REQUIRE(result.status == 0);
  const Json plan = Json::parse(result.out);
  CHECK(plan["stopped"] == "interrupt");
  CHECK(plan["exhaustive"] == false);
  CHECK_THAT(plan["explanation"].dump(), Catch::Contains("no margin for the model's error"));
  CHECK(run_meets_slo(dir / "out/scenario.yaml", "seed=1"));
}

TEST_CASE("a plan finds the overlap that a quick SLO needs at a low rate") {
  skip_if_sanitized("it simulates many fleets");
  const TempDir dir;
  const std::string file = dir.write("s.yaml", R"(
workload: {synthetic: {rate: 25, duration: 20s, input: 1800, output: 180}}
prefill: {ep: 16}
decode: {ep: 32}
slo: {ttft: 4s, tpot: 35ms})");
  REQUIRE_FALSE(run_meets_slo(file, "seed=1"));
  REQUIRE(run_meets_slo(file, "decode.overlap=auto"));
  CHECK(epsim_json({"plan", file})["nodes"] <= 6);
}

TEST_CASE("a plan finds the attention TP that long prompts need") {
  skip_if_sanitized("it simulates many fleets");
  const TempDir dir;
  const std::string file = dir.write("s.yaml", R"(
platform: h200
workload: {synthetic: {rate: 0.2, duration: 100s, input: 40000, output: 20}}
prefill: {ep: 8, pp: 1, cp: 1}
decode: {ep: 8}
slo: {ttft: 5s, attainment: 0.8})");
  REQUIRE_FALSE(run_meets_slo(file, "prefill.units=16"));
  const Json plan = epsim_json({"plan", file});
  REQUIRE(plan["feasible"] == true);
  CHECK(plan["prefill"]["attention_tp"] > 1);
}

TEST_CASE("the most traffic is found for instances that share a node") {
  const TempDir dir;
  const Json plan = epsim_json({"plan", dir.write("s.yaml", small_scenario), "--max-traffic",
                                "--set", "colocated={gpus: 2, units: 3}", "--out", dir / "out"});
  CHECK(plan["colocated"]["units"] == 3);
  CHECK(plan["nodes"] == 0.75);
  CHECK(run_meets_slo(dir / "out/scenario.yaml", "seed=1"));
}

TEST_CASE("a scripted failure on a distant node does not enlarge the plan") {
  const TempDir dir;
  const Json plan =
      narrow_plan(dir.write("s.yaml", busy_scenario),
                  {"--set", "workload.synthetic.rate=1", "--set",
                   "failures.events=[{kind: slow_nic, pool: decode, node: 9, speed: 0.99}]"});
  CHECK(plan["nodes"] == 4);
  CHECK_THAT(plan["warnings"].dump(), Catch::Contains("strikes node 1"));
}

TEST_CASE("the most traffic is reported for the units that ran") {
  const TempDir dir;
  const Json plan = epsim_json(
      {"plan", dir.write("s.yaml", busy_scenario), "--max-traffic", "--set", "duration=3s", "--set",
       "decode.units={schedule: [{from: +0, units: 1}, {from: +5h, units: 6}]}"});
  CHECK(plan["decode"]["units"] == 1);
}

TEST_CASE("no smaller fleet than the plan meets the SLO") {
  skip_if_sanitized("an exhaustive search is too long for a sanitized build");
  const TempDir dir;
  const std::string file = dir.write("s.yaml", busy_scenario);
  const int nodes = narrow_plan(file, {})["nodes"];
  std::string fleets;
  for (const int ep : {16, 24}) {
    for (int prefill = 1; 2 * prefill < nodes; ++prefill) {
      for (int decode = 1; 2 * prefill + decode * ep / 8 <= nodes; ++decode)
        fleets += fmt::format(",[{},{},{}]", prefill, ep, decode);
    }
  }
  const Json sweep = epsim_json({"sweep", file, "--out", dir / "all", "--vary",
                                 "prefill.units,decode.ep,decode.units=" + fleets.substr(1)});
  int fewest = 0;
  for (const Json& point : sweep["points"]) {
    REQUIRE(point["status"] == "ok");
    if (point["slo.met"] == true && (fewest == 0 || point["nodes.peak"] < fewest))
      fewest = point["nodes.peak"];
  }
  CHECK(fewest == nodes);
}

TEST_CASE("an SLO out of reach gives no fleet and the reason") {
  const TempDir dir;
  const std::string file = dir.write("s.yaml", busy_scenario);
  const auto limit_with = [&](const std::string& setting) {
    const Json plan =
        narrow_plan(file, {"--set", "workload.scale=0.02", "--set", setting, "--out", dir / "out"});
    CHECK(plan["feasible"] == false);
    CHECK(plan["nodes"].is_null());
    CHECK_FALSE(std::filesystem::exists(dir / "out/scenario.yaml"));
    return plan["limit"];
  };
  CHECK(limit_with("slo.tpot=2ms") == "decode_speed");
  CHECK(limit_with("workload.synthetic.input=200000") == "request_length");
  CHECK(limit_with("fleet.max_nodes=3") == "max_nodes");
}

TEST_CASE("a plan stays within a platform file") {
  const TempDir dir;
  const std::string file = dir.write("s.yaml", busy_scenario);
  epsim_json({"platform", "--gpu", "h800", "--nodes", "6", "--out", dir / "p.xml"});
  const Json plan = narrow_plan(file, {"--set", "platform=" + (dir / "p.xml").string()});
  CHECK(plan["feasible"] == false);
  CHECK_THAT(plan["explanation"].dump(), Catch::Contains("no more than 6 nodes"));
  for (const Json& candidate : plan["candidates"]) CHECK(candidate["nodes"] <= 6);
}

TEST_CASE("the most traffic passes and a little more does not") {
  skip_if_sanitized("it simulates many fleets");
  const TempDir dir;
  const Json plan = epsim_json(
      {"plan", dir.write("s.yaml", busy_scenario), "--max-traffic", "--out", dir / "out"});
  const double scale = plan["max_traffic"]["scale"];
  CHECK(plan["max_traffic"]["requests_per_s"].get<double>() == Approx(110 * scale).epsilon(0.15));
  CHECK(plan["sensitivity"][0]["scale"] > plan["sensitivity"][2]["scale"]);
  CHECK(run_meets_slo(dir / "out/scenario.yaml", "seed=1"));
  CHECK_FALSE(
      run_meets_slo(dir / "out/scenario.yaml", fmt::format("workload.scale={}", 1.1 * scale)));
}

TEST_CASE("a hopeless long trial stops early and a passing one does not") {
  const TempDir dir;
  const std::string file = dir.write("s.yaml", R"(
workload:
  synthetic: {rate: 2000, requests: 210000, input: 8, output: 2}
prefill: {ep: 16}
decode: {ep: 16}
slo: {tpot: none}
)");
  const auto trial = [&](const std::string& setting) {
    return read_trial(run_forked([&] {
                        fmt::print("{}", simulate_trial(load_scenario(file, {setting}), {210'000}));
                      }).out);
  };
  const Trial passing = trial("seed=1");
  CHECK(passing.meets_slo);
  CHECK_FALSE(passing.stopped_early);
  const Trial hopeless = trial("slo.ttft=1ms");
  CHECK_FALSE(hopeless.meets_slo);
  CHECK(hopeless.stopped_early);
  CHECK(hopeless.work < passing.work / 2);
}

TEST_CASE("bad input to plan is refused") {
  const TempDir dir;
  const std::string file = dir.write("s.yaml", busy_scenario);
  const ProcessResult too_small = run_epsim({"plan", file, "--decode-ep", "8"});
  CHECK(too_small.status == 2);
  CHECK_THAT(too_small.err, Catch::Contains("do not fit at EP8"));
  CHECK(run_epsim({"plan", file, "--max-traffic", "--decode-ep", "32"}).status == 2);
  for (const auto& [flags, message] : std::vector<std::pair<std::string, const char*>>{
           {"--max-traffic --gpus h200", "searches no fleets"},
           {"--modes colocated --decode-ep 32", "a colocated plan has no decode pool"},
           {"--modes collocated", "colocated"},
           {"--gpus h2000", "h200"},
           {"--gpus h200 --set prefill.gpu=h100 --set decode.gpu=h100", "names its own GPU"},
           {"--time-limit 60", "--time-limit"},
           {"-j 0", "--jobs"}}) {
    CAPTURE(flags);
    std::vector<std::string> arguments = split(flags, ' ');
    arguments.insert(arguments.begin(), {"plan", file});
    const ProcessResult refused = run_epsim(arguments);
    CHECK(refused.status == 2);
    CHECK_THAT(refused.err, Catch::Contains(message));
  }
  CHECK(run_epsim({"plan", dir.write("empty.yaml", "seed: 1\n")}).status == 2);
}
