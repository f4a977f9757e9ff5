#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/plan/draws.hpp"
#include "analysis/plan/plan.hpp"
#include "analysis/plan/trial.hpp"
#include "analysis/sweep/frontier.hpp"
#include "core/text.hpp"
#include "results/summary.hpp"

namespace epsim {
namespace {

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json pool_fields(const PlannedPool& pool) {
  const InstanceOption& unit = pool.unit;
  Json fields = {{"ep", unit.ep},
                 {"redundant_experts", unit.redundant_experts},
                 {"units", pool.units},
                 {"gpu", pool.gpu},
                 {"gpu_hour", unit.gpu_hour.value},
                 {"gpus", unit.gpus},
                 {"attention_tp", unit.attention_tp},
                 {"pp", unit.pp},
                 {"cp", unit.cp},
                 {"dcp", unit.dcp},
                 {"layout", parallelism_text(unit)},
                 {"overlap", or_null(pool.overlap())},
                 {"token_budget", or_null(pool.token_budget())},
                 {"batch_limit", or_null(pool.batch_limit())},
                 {"draft_tokens", unit.draft_tokens},
                 {"mixed_chunks", unit.mixes_chunks}};
  if (!pool.batching.empty()) fields["batching"] = pool.batching;
  if (!pool.balancer.empty()) fields["balancer"] = pool.balancer;
  if (!pool.name.empty()) fields.update({{"role", role_name(pool.role)}, {"model", pool.model}});
  return fields;
}

void add_pool_fields(Json& fields, const Candidate& fleet) {
  for (const PlannedPool& pool : fleet.pools) {
    const Json own = pool_fields(pool);
    for (const auto& field : own.items())
      fields[(pool.name.empty() ? role_name(pool.role) : "pools." + pool.name) + "." +
             field.key()] = field.value();
  }
}

/// The fleet as flat fields. If there is none, they are those of the scenario's pools, all null.
Json fleet_fields(const Plan& plan, const std::optional<Candidate>& fleet) {
  Candidate shown = fleet.value_or(Candidate{});
  for (const PoolSettings& pool : plan.scenario.pools) {
    if (!fleet) shown.pools.push_back({.role = pool.role, .name = pool.given_name});
  }
  Json fields = {{"mode", shown.mode()}, {"gpu", shown.gpu()}, {"fleet", shown.full_text()}};
  add_pool_fields(fields, shown);
  fields["gpus"] = shown.gpus();
  fields["nodes"] = count_json(shown.nodes());
  fields["cost_per_hour"] = shown.cost_per_hour().value;
  fields["power.peak_kw"] = shown.power() / kilowatt;
  if (shown.host_cache) fields["cache.host_gb"] = *shown.host_cache / gigabyte;
  if (shown.disk_cache) fields["cache.disk_gb"] = *shown.disk_cache / gigabyte;
  fields["scale"] = shown.scale;
  for (Json& field : fields) {
    if (!fleet) field = nullptr;
  }
  return fields;
}

Json tried_fields(const Plan& plan, const Candidate& candidate) {
  Json json = fleet_fields(plan, candidate);
  json["meets_slo"] = candidate.trial.meets_slo;
  for (const char* field : reported_fields)
    json[field] = candidate.trial.figures->value(field, Json());
  json["other_draws"] = candidate.trial.other_draws;
  json["missed_draws"] = candidate.trial.missed_draws.size();
  json["stopped_early"] = candidate.trial.stopped_early;
  json["limit"] = cause_name(candidate.trial.cause);
  return json;
}

Json candidates_json(const Plan& plan) {
  Json candidates = Json::array();
  std::vector<CostAndSpeed> places;
  for (const Candidate& each : plan.candidates) {
    Json& json = candidates.emplace_back(tried_fields(plan, each));
    json["chosen"] = plan.chosen == places.size();
    places.push_back(
        {each.trial.meets_slo ? figure_of(json, cost_field) : NAN, figure_of(json, speed_field)});
  }
  const std::vector<bool> front = pareto_front(places);
  for (std::size_t index = 0; index < front.size(); ++index)
    candidates[index]["pareto"] = static_cast<bool>(front[index]);
  return candidates;
}

Json traffic_json(const Plan& plan) {
  if (!plan.chosen) return nullptr;
  const Demand& demand = plan.traffic;
  const double seconds = demand.span / second;
  return {{"scale", plan.scenario.workload.scale},
          {"requests_per_s", static_cast<double>(demand.requests) / seconds},
          {"input_tokens_per_s", demand.input_tokens / seconds},
          {"output_tokens_per_s", demand.output_tokens / seconds}};
}

Json comparison_json(const Plan& plan, double cheapest) {
  Json comparison = Json::array();
  for (const Standing& each : plan.standings) {
    Json& json = comparison.emplace_back(
        Json{{"mode", each.mode}, {"gpu", each.gpu}, {"feasible", each.answer.has_value()}});
    if (each.answer) json.update(tried_fields(plan, *each.answer));
    json["cost_over_best"] =
        each.answer ? Json(figure_of(json, "cost_per_hour") / cheapest) : Json();
    json["reason"] = each.reason;
  }
  return comparison;
}

Json purchase_json(const Plan& plan) {
  if (!plan.purchase) return nullptr;
  const Purchase& purchase = *plan.purchase;
  Json json = {{"feasible", purchase.answer.has_value()},
               {"tpot_error", purchase.tpot_error},
               {"ttft_error", purchase.ttft_error},
               {"share_of_range", purchase.share_of_range},
               {"errors_are_measured", purchase.is_measured},
               {"accuracy", plan.candidates[*plan.chosen].trial.figures->at("accuracy.statement")},
               {"explanation", purchase.explanation}};
  json.update(fleet_fields(plan, purchase.answer));
  return json;
}

Json offers_json(const Plan& plan) {
  Json offers = Json::array();
  for (const PoolOffer& each : plan.offers) {
    Json& json = offers.emplace_back(Json{{"pool", each.pool},
                                          {"gpu", each.gpu},
                                          {"feasible", each.answer.has_value()},
                                          {"reason", each.reason}});
    if (!each.answer) continue;
    json.update({{"fleet", each.answer->full_text()},
                 {"gpus", each.answer->gpus()},
                 {"cost_per_hour", each.answer->cost_per_hour().value}});
  }
  return offers;
}

Json schedule_json(const HourlyPlan& schedule, const Candidate& fleet) {
  Json hours = Json::array();
  for (const std::vector<int>& units : schedule.units) {
    const auto number = static_cast<double>(hours.size());
    Json& json = hours.emplace_back(Json{{"from", clock_text(schedule.starts_at + number * hour)},
                                         {"from_s", (number * hour).value}});
    for (std::size_t pool = 0; pool < units.size(); ++pool)
      json[role_name(fleet.pools[pool].role)] = units[pool];
  }
  return {{"meets_slo", schedule.trial.meets_slo},
          {"attainment", schedule.trial.attainment},
          {"cost", schedule.cost.value},
          {"fixed_cost", schedule.fixed_cost.value},
          {"saving", 1 - schedule.cost / schedule.fixed_cost},
          {"utilisation", schedule.utilisation},
          {"hours", hours}};
}

/// What only a plan with an answer has.
void add_findings(Json& json, const Plan& plan, const Candidate& answer) {
  const Trial& trial = answer.trial;
  json["power"]["tokens_per_s_per_mw"] = trial.figures->value("power.tokens_per_s_per_mw", Json());
  if (trial.other_draws > 0) {
    json["odds"] = {{"draws", trial.other_draws},
                    {"held", trial.other_draws - std::ssize(trial.missed_draws)},
                    {"chance", odds_of(trial)}};
  }
  if (const std::optional<Ownership> owning = answer.ownership()) {
    json["ownership"] = {{"owned_per_hour", owning->in_use().value},
                         {"rented_per_hour", owning->rent.value},
                         {"break_even_utilisation", owning->break_even()}};
  }
  if (plan.schedule) json["schedule"] = schedule_json(*plan.schedule, answer);
}

Json frontier_json(const Plan& plan) {
  Json points = Json::array();
  for (const FrontierPoint& each : plan.operating_points) {
    const PlannedPool& decoding = each.fleet.pools.back();
    Json& point = points.emplace_back(Json{
        {"mode", each.fleet.mode()},
        {"gpu", each.fleet.gpu()},
        {speed_field, each.speed_per_user},
        {"tokens_per_s_per_gpu", each.tokens_per_s_per_gpu},
        {"output_per_s_per_gpu", each.output_per_s_per_gpu},
        {"concurrency", count_json(each.concurrency)},
        {"settings",
         fmt::format("{}, concurrency {}", parallelism_text(decoding.unit), each.concurrency)}});
    add_pool_fields(point, each.fleet);
    if (each.fleet.pools.size() > 1) point["prefill.units"] = each.prefill_units;
  }
  return frontier_of(points);
}

}  // namespace

Json plan_json(const Plan& plan) {
  std::optional<Candidate> answer;
  if (plan.chosen || (plan.is_for_traffic && !plan.candidates.empty()))
    answer = plan.candidates[plan.chosen.value_or(0)];
  const Json fleet = fleet_fields(plan, answer);
  Json json = {{"version", 1},
               {"name", plan.scenario.name},
               {"kind", plan.is_for_traffic ? "max_traffic" : "cheapest_fleet"},
               {"feasible", plan.chosen.has_value()},
               {"stopped", !plan.stop ? Json()
                                      : Json(plan.stop == Jobs::Stop::time_limit ? "time_limit"
                                                                                 : "interrupt")}};
  for (const auto& field : fleet.items()) {
    Json* place = &json;
    if (field.key() == "scale") continue;
    for (const std::string& name : split(field.key(), '.')) place = &(*place)[name];
    *place = field.value();
  }
  for (const PoolSettings& pool : plan.scenario.pools) {
    if (plan.chosen && !plan.is_for_traffic && !pool.is_named())
      json[role_name(pool.role)]["limit"] = plan.pool_limits[pool.role];
  }
  json["limit"] = plan.limit;
  if (plan.is_for_traffic) json["max_traffic"] = traffic_json(plan);
  json["exhaustive"] = plan.is_exhaustive;
  json["explanation"] = plan.explanation;
  json["notes"] = plan_notes(plan);
  json["held"] = plan.held;
  if (plan.chosen) add_findings(json, plan, *answer);
  if (!plan.offers.empty()) json["offers"] = offers_json(plan);
  if (const std::shared_ptr<const Plan>& apart = plan.with_long_prompt_pool)
    json["with_long_prompt_pool"] = tried_fields(*apart, apart->candidates[*apart->chosen]);
  json["comparison"] = comparison_json(plan, figure_of(fleet, "cost_per_hour"));
  json["to_buy"] = purchase_json(plan);

  Json candidates = candidates_json(plan);
  json["best_smaller"] = plan.best_smaller ? candidates[*plan.best_smaller] : Json();
  if (plan.best_smaller)
    json["best_smaller"]["explanation"] = miss_text(plan.candidates[*plan.best_smaller].trial);
  json["runners_up"] = Json::array();
  for (const std::size_t index : plan.runners_up) json["runners_up"].push_back(candidates[index]);
  json["sensitivity"] = Json::array();
  for (const WhatIf& each : plan.sensitivity) {
    Json& row = json["sensitivity"].emplace_back(
        Json{{"slowdown", each.slowdown}, {"feasible", each.answer.has_value()}});
    row.update(fleet_fields(plan, each.answer));
    row["reason"] = each.answer ? "" : each.reason;
  }
  json["candidates"] = std::move(candidates);
  json["frontier"] = frontier_json(plan);

  json["warnings"] = plan.warnings;
  if (plan.chosen) {
    const std::string of_run = answer->trial.figures->at("warnings");
    if (!of_run.empty()) json["warnings"].push_back("on the planned fleet: " + of_run);
  }
  return json;
}

}  // namespace epsim
