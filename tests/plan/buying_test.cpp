// What a buyer asks of a plan: odds, several models, power, caches, owning and a day's schedule.

#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "analysis/plan/division.hpp"
#include "support/support.hpp"

namespace epsim::testing {
namespace {

constexpr const char* chat_on_llama = R"(
model: llama-3.1-8b
platform: h100
workload: {synthetic: {rate: 60, duration: 20s, arrival_cv: 2, input: {mean: 2000, cv: 1, max: 16000}, output: 80}}
colocated: {gpus: 1, token_budget: 8192, max_batch: 256}
slo: {ttft: 1s, tpot: 50ms}
)";

constexpr const char* two_models = R"(
platform: h100
pools:
  chat: {model: llama-3.1-8b, gpus: 1, token_budget: 8192, max_batch: 256}
  code: {model: qwen3-32b, gpus: 2, token_budget: 8192, max_batch: 256}
duration: 30s
workload:
  mix:
    - {name: chat, model: llama-3.1-8b, synthetic: {rate: 60, input: 2000, output: 60}}
    - {name: code, model: qwen3-32b, synthetic: {rate: 8, input: 3000, output: 60}}
slo: {ttft: 3s, tpot: 150ms, attainment: 0.95}
)";

/// Plans `scenario` into `dir`/out.
Json planned(const TempDir& dir, const std::string& scenario,
             std::vector<std::string> arguments = {}) {
  arguments.insert(arguments.begin(),
                   {"plan", dir.write("s.yaml", scenario), "--out", dir / "out"});
  return epsim_json(arguments);
}

Json run_of(const Path& scenario, const std::string& setting = "seed=1") {
  return epsim_json({"run", scenario, "--no-advice", "--set", setting});
}

}  // namespace

TEST_CASE("a plan on bursty traffic holds on seeds that it never saw") {
  skip_if_sanitized("it simulates many fleets");
  const TempDir dir;
  const Json plan = planned(dir, chat_on_llama);
  CHECK(plan["odds"]["held"].get<int>() >= plan["odds"]["draws"].get<int>() - 1);
  CHECK(plan["odds"]["chance"] > 0.9);
  int held = 0;
  for (int seed = 2; seed < 12; ++seed)
    held += run_of(dir / "out/scenario.yaml", fmt::format("seed={}", seed))["slo"]["met"] == true
                ? 1
                : 0;
  CHECK(held >= 8);
}

TEST_CASE("one SLO gives one fleet to buy in each of its forms") {
  skip_if_sanitized("it simulates many fleets");
  const auto with = [](const std::vector<std::string>& settings) {
    const TempDir dir;
    std::vector<std::string> arguments;
    for (const std::string& each : settings) arguments.insert(arguments.end(), {"--set", each});
    return planned(dir, chat_on_llama, arguments)["to_buy"]["gpus"];
  };
  const Json share = with({"slo={ttft: 1s, tpot: none, attainment: 0.9}"});
  REQUIRE(share.is_number());
  CHECK(with({"slo={ttft: {p90: 1s}, tpot: none}"}) == share);
  CHECK(with({"slo={ttft: none, tpot: none}", "classes.all.slo={ttft: {p90: 1s}}"}) == share);
}

TEST_CASE("a prompt that is late by itself ends a plan without a trial of the traffic") {
  const TempDir dir;
  const Json plan = planned(
      dir, chat_on_llama, {"--set", "workload.synthetic.input=100000", "--set", "colocated.pp=1"});
  CHECK(plan["limit"] == "prompt_length");
  CHECK(plan["candidates"].empty());
  CHECK_THAT(plan["explanation"].dump(),
             Catch::Contains("100,000 uncached tokens") && Catch::Contains("What would help"));
}

TEST_CASE("a plan splits long prompts where nothing else is quick enough") {
  skip_if_sanitized("it simulates many fleets");
  const TempDir dir;
  const Json plan = planned(dir, R"(
model: deepseek-v4-flash
platform: b200
software: sglang
colocated: {}
workload: {synthetic: {rate: 0.02, requests: 6, arrival_cv: 0, input: 600000, output: 10}}
slo: {ttft: 15s}
)");
  CHECK(plan["colocated"]["pp"].get<int>() * plan["colocated"]["cp"].get<int>() > 1);
  CHECK(run_of(dir / "out/scenario.yaml")["slo"]["met"] == true);
}

TEST_CASE("a plan tries a pool for a few long prompts") {
  skip_if_sanitized("it simulates many fleets");
  const TempDir dir;
  const Json plan = planned(dir, R"(
model: llama-3.1-8b
platform: h100
colocated: {gpus: 1, token_budget: 8192, max_batch: 256}
duration: 4min
workload:
  mix:
    - {name: chat, synthetic: {rate: 20, input: 500, output: 20}}
    - {name: books, synthetic: {rate: 0.3, input: 60000, output: 20}}
slo: {ttft: 500ms, tpot: 60ms}
classes: {books: {slo: {ttft: 60s, tpot: none}}}
)");
  const Json& apart = plan.at("with_long_prompt_pool");
  CHECK(apart["gpus"] < plan["gpus"]);
  const Json run = run_of(dir / "out/long-prompt-pool.yaml");
  CHECK(run["slo"]["met"] == true);
  CHECK(run["pools"]["long"]["requests"] == run["classes"]["books"]["requests"]);
}

TEST_CASE("the cheapest division gives way to the inventory and the power") {
  const auto fleet = [](const char* gpu, int gpus, double dollars, double kilowatts) {
    InstanceOption unit;
    unit.per_hour = {dollars};
    unit.power = kilowatts * kilowatt;
    return Candidate{{{.gpu = gpu, .unit = unit, .units = gpus}}};
  };
  const std::vector<std::vector<Candidate>> lists = {{fleet("a", 4, 1, 2), fleet("b", 3, 2, 1)},
                                                     {fleet("a", 4, 1, 2), fleet("b", 5, 2, 1)}};
  using Places = std::vector<std::size_t>;
  CHECK(divide(lists, {}) == Places{0, 0});
  CHECK(divide(lists, {.inventory = {{"a", 7}, {"b", 8}}}) == Places{1, 0});
  CHECK(divide(lists, {.max_power = 10 * kilowatt}) == Places{1, 1});
  CHECK_FALSE(divide(lists, {.inventory = {{"a", 7}, {"b", 2}}}));
}

TEST_CASE("named pools are planned within an inventory or the unmet demand is named") {
  skip_if_sanitized("it simulates many fleets");
  const TempDir dir;
  const auto within = [&](int h100, int a100) {
    return planned(dir, two_models,
                   {"--set", fmt::format("fleet.inventory={{h100: {}, a100: {}}}", h100, a100)});
  };
  const Json free = within(64, 64);
  REQUIRE(free["gpu"] == "h100");
  const int all = free["gpus"];
  CHECK(free["offers"].size() == 4);

  const Json tight = within(all - 1, 64);
  CHECK(tight["limit"] == "inventory");
  CHECK(tight["cost_per_hour"] > free["cost_per_hour"]);
  const Json run = run_of(dir / "out/scenario.yaml");
  CHECK(run["slo"]["met"] == true);
  CHECK(run["inventory"]["h100"]["peak"] < all);
  CHECK(run["gpus"]["peak"] == tight["gpus"]);

  const Json none = within(1, 1);
  CHECK(none["feasible"] == false);
  CHECK_THAT(none["explanation"].dump(), Catch::Contains("The demand of code cannot be met"));
}

TEST_CASE("a plan keeps within a power budget") {
  skip_if_sanitized("it simulates many fleets");
  const TempDir dir;
  const std::vector<std::string> prices{"--gpus", "h100,b200", "--set",
                                        "prices.gpus=[{gpu: b200, gpu_hour: 20}]"};
  const Json cheapest = planned(dir, chat_on_llama, prices);
  REQUIRE(cheapest["gpu"] == "h100");
  CHECK(cheapest["power"]["peak_kw"] == Approx(1.37 * cheapest["gpus"].get<int>()));
  const std::string budget =
      fmt::format("fleet: {{max_power: {}kW}}", 0.99 * cheapest["power"]["peak_kw"].get<double>());
  CHECK(planned(dir, chat_on_llama + budget, prices)["gpu"] == "b200");
  CHECK(planned(dir, chat_on_llama + budget)["limit"] == "max_power");
}

TEST_CASE("a cache tier with a price is as large as pays") {
  skip_if_sanitized("it simulates many fleets");
  const auto at = [](const std::string& price) {
    const TempDir dir;
    return planned(dir, R"(
model: llama-3.1-8b
platform: h100
colocated: {gpus: 1, token_budget: 8192, max_batch: 256}
duration: 4min
workload:
  synthetic:
    {rate: 12, input: 200, output: 30, conversations: {turns: 12, turn_gap: 30s, first_input: 16000}}
slo: {ttft: 3s, tpot: 100ms, attainment: 0.95}
)",
                   {"--set", "prices.host_cache=" + price});
  };
  const Json cheap = at("0.01");
  const Json dear = at("1000");
  CHECK(cheap["cache"]["host_gb"] > 0);
  CHECK(dear["cache"]["host_gb"] == 0);
  CHECK(cheap["gpus"] < dear["gpus"]);
  CHECK(cheap["cost_per_hour"] ==
        Approx(cheap["gpus"].get<int>() *
               (1.78 + 0.01 * cheap["cache"]["host_gb"].get<double>() / 8000)));
}

TEST_CASE("a schedule follows the load and costs what it says") {
  skip_if_sanitized("it simulates hours of traffic");
  const TempDir dir;
  const std::string traffic =
      "workload.synthetic={rate: 4, duration: 3h, curve: [1, 1, 4, 4, 1, 1], curve_step: 30min, "
      "input: 14000, output: 5}";
  const Json plan = planned(
      dir, chat_on_llama, {"--schedule", "--set", traffic, "--set", "slo={ttft: 4s, tpot: none}"});
  const Json& schedule = plan["schedule"];
  REQUIRE(schedule["hours"].size() == 3);
  CHECK(schedule["hours"][0]["colocated"] < schedule["hours"][1]["colocated"]);
  CHECK(schedule["saving"] > 0.1);
  const Json run = run_of(dir / "out/scenario.yaml");
  CHECK(run["slo"]["met"] == true);
  CHECK(run["money"]["cost"] == schedule["cost"]);
  CHECK(schedule["fixed_cost"] == Approx(3 * 1.78 * run["gpus"]["peak"].get<int>()).epsilon(0.01));
}

TEST_CASE("the most traffic for a slow fleet rests on enough requests") {
  const TempDir dir;
  const Json plan =
      planned(dir, chat_on_llama,
              {"--max-traffic", "--set", "platform=l4", "--set", "slo={ttft: 20s, tpot: 300ms}"});
  REQUIRE(plan["feasible"] == true);
  CHECK(run_of(dir / "out/scenario.yaml")["requests"]["arrived"] > 1500);
}

}  // namespace epsim::testing
