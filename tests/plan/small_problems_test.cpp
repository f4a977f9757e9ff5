// Plans of seeded problems that are small enough to be solved by trying every layout.

#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "analysis/plan/draws.hpp"
#include "analysis/plan/plan.hpp"
#include "config/yaml.hpp"
#include "core/random.hpp"
#include "support/support.hpp"

using namespace epsim;
using namespace epsim::testing;

namespace {

enum class Kind : std::uint8_t { plain, sessions, long_prompts };

Kind kind_of(int seed) {
  if (seed <= 20) return Kind::plain;
  return seed <= 30 ? Kind::sessions : Kind::long_prompts;
}

/// Every fourth is disaggregated, every sixth has experts, and every tenth has an SLO that is hard
/// or impossible to meet.
std::string small_problem(int seed) {
  Random random(seed, "problem");
  const auto pick = [&](std::initializer_list<int> values) {
    return values.begin()[random() % values.size()];
  };
  const bool has_two_pools = seed % 4 == 0;
  const int rate = pick({6, 10, 16});
  const int input = pick({500, 1500, 3000});
  const int output = pick({30, 60});
  int ttft = pick({600, 1000, 2000});
  const int tpot = seed % 10 == 5 ? pick({2, 6}) : pick({15, 25, 50});
  std::string traffic =
      fmt::format("rate: {}, duration: 8s, input: {{mean: {}, cv: 0.5}}", rate, input);
  if (kind_of(seed) == Kind::sessions)
    traffic += ", conversations: {turns: 3, think_time: 1s, system_prompt: 1024}";
  if (kind_of(seed) == Kind::long_prompts) {
    traffic = fmt::format("rate: {}, duration: 100s, input: {{mean: {}, cv: 0.2, max: 100000}}",
                          rate / 16.0, 33'000 + 4 * input);
    ttft *= 10;
  }
  return fmt::format(R"(
seed: {}
model: {}
weights: fp8
platform: {}
software: ideal
warm_up: 0s
workload: {{synthetic: {{{}, output: {}}}}}
slo: {{ttft: {}ms, tpot: {}ms, attainment: 0.9}}
{})",
                     seed, seed % 6 == 1 ? "qwen3-235b" : "llama-3.3-70b",
                     seed % 3 == 0 ? "h100" : "h200", traffic, output, ttft, tpot,
                     has_two_pools ? "prefill: {token_budget: 4096}" : "colocated: {}");
}

bool passes(const Scenario& scenario) {
  return answer_from_fork([&]() -> Json {
    try {
      return run_scenario(scenario).meets_slo();
    } catch (const InputError&) {
      return false;  // the weights do not fit
    }
  });
}

/// On its own seed, and on the plan's other draws.
bool holds(Scenario scenario) {
  if (!passes(scenario)) return false;
  const Draws draws = Draws::for_work(1);
  std::size_t misses = 0;
  for (std::size_t draw = 0; draw < draws.order.size() && misses <= draws.spare; ++draw) {
    scenario.seed += seeds_between_draws;
    misses += passes(scenario) ? 0 : 1;
  }
  return misses <= draws.spare;
}

void set_pool(PoolSettings& pool, Parallelism layout, int units) {
  pool.gpus = layout.gpus;
  pool.attention_tp = layout.attention_tp;
  pool.ep = layout.ep;
  pool.pp = layout.pp;
  pool.units.fixed = units;
}

std::vector<Parallelism> layouts_of(int gpus, bool has_experts, Kind kind) {
  std::vector<Parallelism> layouts = {{gpus, gpus, 1}};
  for (int pp = 2; kind == Kind::long_prompts && pp <= gpus; pp *= 2)
    layouts.push_back({.gpus = gpus, .attention_tp = gpus / pp, .ep = 1, .pp = pp});
  if (!has_experts || gpus == 1) return layouts;
  for (int tp = 1; tp <= gpus; tp *= 2) {
    layouts.push_back({gpus, tp, gpus});
    if (tp < gpus) layouts.push_back({gpus, tp, 1});
  }
  return layouts;
}

/// Whether any fleet of at most `most` GPUs holds. A unit more never hurts, so each layout is
/// tried with as many as there are GPUs for.
bool some_layout_holds(Scenario scenario, bool has_experts, Kind kind, int most) {
  PoolSettings& last = scenario.pools.back();
  for (const int gpus : {1, 2, 4, 8}) {
    if (scenario.is_colocated()) {
      for (const Parallelism layout : layouts_of(gpus, has_experts, kind)) {
        set_pool(last, layout, most / gpus);
        for (last.token_budget = 512; gpus <= most && last.token_budget <= 8192;
             *last.token_budget *= 4) {
          if (holds(scenario)) return true;
        }
      }
      continue;
    }
    for (const int prefill_gpus : {1, 2, 4, 8}) {
      for (int units = 1; units * gpus + prefill_gpus <= most; ++units) {
        set_pool(last, {gpus, gpus, 1}, units);
        set_pool(scenario.pools.front(), {prefill_gpus, prefill_gpus, 1},
                 (most - units * gpus) / prefill_gpus);
        if (holds(scenario)) return true;
      }
    }
  }
  return false;
}

bool some_fleet_holds(Scenario scenario, int seed, int most) {
  const bool has_experts = seed % 6 == 1;
  if (some_layout_holds(scenario, has_experts, kind_of(seed), most)) return true;
  scenario.pools.front().balancer = {"cache_aware"};
  return kind_of(seed) == Kind::sessions &&
         some_layout_holds(scenario, has_experts, kind_of(seed), most);
}

}  // namespace

TEST_CASE(
    "on 40 small problems no fleet is 3% cheaper than the plan and the plan holds on new seeds") {
  skip_if_sanitized("it simulates many fleets");
  int feasible = 0;
  for (int seed = 1; seed <= 40; ++seed) {
    const std::string yaml = small_problem(seed);
    CAPTURE(yaml);
    const Scenario scenario = read_scenario(parse_yaml(yaml, "problem.yaml"));
    const Plan plan = plan_fleet(scenario, {});
    if (!plan.chosen) {
      CHECK_FALSE(some_fleet_holds(scenario, seed, 64));
      continue;
    }
    ++feasible;
    const int gpus = plan.candidates[*plan.chosen].gpus();
    CHECK_FALSE(some_fleet_holds(scenario, seed, static_cast<int>(std::ceil(gpus / 1.03)) - 1));
    Scenario planned = read_scenario(parse_yaml(scenario_yaml(plan.scenario), "planned.yaml"));
    CHECK(passes(planned));
    int held = 0;
    for (planned.seed = 101; planned.seed <= 110; ++planned.seed) held += passes(planned) ? 1 : 0;
    CHECK(held >= 8);
  }
  CHECK(feasible >= 30);
  CHECK(feasible < 40);
}
