#include <fmt/format.h>

#include "analysis/plan/planners.hpp"
#include "config/yaml.hpp"
#include "core/text.hpp"
#include "scenario/pool_parts.hpp"

namespace epsim {
namespace {

/// Whether long prompts are few, and so hold up many others. A session would not change pools.
bool may_keep_long_prompts_apart(const Scenario& scenario, const Demand& demand) {
  const auto is_long = [](const Demand::Sample& each) {
    return each.cached + each.computed >= long_prompt_tokens;
  };
  const auto count = std::ranges::count_if(demand.samples, is_long);
  return demand.has_long_prompts && !demand.is_closed_loop && !demand.has_sessions && count > 0 &&
         count < std::ssize(demand.samples) / 5 && scenario.failures.events.empty();
}

/// The pools of the `planned` mode under names, with a second one that takes the long prompts.
Scenario with_long_prompt_pool(const Scenario& given, const Scenario& planned) {
  Node source = given.source;
  const auto add = [&](const std::string& name, Role role, const std::string& more) {
    const Node* stated = given.source.find(role_name(role));
    const bool has_keys = stated != nullptr && stated->kind == Node::Kind::map;
    set_value(source, "pools." + name, has_keys ? *stated : Node{.kind = Node::Kind::map});
    apply_override(source, fmt::format("pools.{}.role={}", name, role_name(role)));
    if (!more.empty()) apply_override(source, fmt::format("pools.{}.{}", name, more));
  };
  add("short", planned.pools.front().role, "");
  add("long", planned.pools.front().role, fmt::format("serves.min_input={}", long_prompt_tokens));
  if (!planned.is_colocated()) add("decode", Role::decode, "");
  for (const Role role : all_roles) erase_key(source, role_name(role));
  set_value(source, "platform", {.kind = Node::Kind::text, .text = planned.platform});
  Scenario named = read_scenario(std::move(source));
  named.name = given.name;
  named.cache = planned.cache;
  return named;
}

void try_long_prompt_pool(Plan& plan, const Scenario& given, PlanRequest request, Jobs& jobs) {
  request.modes.clear();
  request.gpus = {plan.scenario.platform};
  if (has_platform_file(given)) request.gpus.clear();
  const Plan apart = plan_pools(with_long_prompt_pool(given, plan.scenario), request, jobs);
  if (apart.stop) return;
  const std::string pool = fmt::format("a pool of their own for prompts from {} tokens",
                                       with_commas(long_prompt_tokens));
  const auto cost = [](const Plan& each) {
    return each.chosen ? each.candidates[*each.chosen].cost_per_hour() : Dollars::infinite();
  };
  if (cost(apart) >= cost(plan))
    return plan.explanation.push_back("Nothing is saved by " + pool + ".");
  const Candidate& fleet = apart.candidates[*apart.chosen];
  plan.explanation.insert(plan.explanation.begin() + 1,
                          fmt::format("With {}, ${:.2f} an hour is enough: {}.", pool,
                                      cost(apart).value, fleet.text()));
  plan.with_long_prompt_pool = std::make_shared<Plan>(apart);
}

}  // namespace

Plan plan_fleet(const Scenario& scenario, const PlanRequest& request) {
  Jobs jobs(request.cores, request.time_limit);
  if (scenario.has_named_pools()) return plan_pools(scenario, request, jobs);
  if (request.by_the_hour) return plan_schedule(scenario, request, jobs);
  const Demand demand = measure_demand(scenario);
  Plan plan = search_fleets(scenario, request, demand, jobs);
  if (!plan.stop && plan.limit != cause_name(Cause::request_length) &&
      may_keep_long_prompts_apart(scenario, demand))
    try_long_prompt_pool(plan, scenario, request, jobs);
  return plan;
}

}  // namespace epsim
