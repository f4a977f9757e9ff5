#include <fmt/core.h>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "results/accuracy.hpp"
#include "results/audit_report.hpp"
#include "results/diagnosis.hpp"
#include "results/fleet_events.hpp"
#include "results/summary.hpp"
#include "results/training_report.hpp"
#include "results/worst_periods.hpp"

namespace epsim {
namespace {

double real(std::uint64_t count) { return static_cast<double>(count); }

Json latency_json(const Histogram& histogram) {
  Json json = {{"mean", histogram.mean() / millisecond}};
  for (const auto& [name, share] :
       {std::pair{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"max", 1.0}}) {
    json[name] = histogram.quantile(share) / millisecond;
  }
  return json;
}

/// The fields that a class of traffic has as well as the whole.
void add_totals(Json& json, const RequestTotals& totals, const Account& fleet) {
  json["requests"] = {{"arrived", totals.arrived},
                      {"completed", totals.count(Outcome::completed)},
                      {"rejected", totals.rejected()},
                      {"failed", totals.failed()},
                      {"unfinished", totals.count(Outcome::unfinished)}};
  json["tokens"] = {{"input", totals.tokens.input},
                    {"cache_hit", totals.tokens.cache_hit},
                    {"output", totals.tokens.output}};
  json["output_speed"] = totals.output_speed();
  json["ttft_ms"] = latency_json(totals.ttft);
  json["tpot_ms"] = latency_json(totals.tpot);
  json["e2e_ms"] = latency_json(totals.e2e);
  json["slo"] = {{"attainment", totals.attainment()},
                 {"goodput", real(totals.met_slo) / fleet.bill.horizon.value}};
}

/// A figure for each role under a name such as "decode_mean"; null for one that no pool has.
template <class Figure>
void add_by_role(Json& json, const RunResult& result, const char* suffix, const Figure& figure) {
  for (const Role role : all_roles) {
    json[role_name(role) + std::string(suffix)] =
        std::ranges::count(result.designs, role, &PoolDesign::role) > 0 ? Json(figure(role))
                                                                        : Json();
  }
}

Json nodes_json(const RunResult& result) {
  const Bill& bill = result.fleet.bill;
  Json json = {{"peak", count_json(bill.peak_nodes)},
               {"mean", bill.node_time.sum() / bill.horizon}};
  add_by_role(json, result, "_mean",
              [&](Role role) { return bill.node_time[role] / bill.horizon; });
  add_by_role(json, result, "_peak",
              [&](Role role) { return count_json(bill.role_peak_nodes[role]); });
  json["node_hours"] = bill.node_time.sum() / hour;
  json["released_node_hours"] = bill.released_node_time() / hour;
  return json;
}

Json throughput_json(const RunResult& result) {
  const Bill& bill = result.fleet.bill;
  const double input = result.fleet.work.input_tokens;
  const double output = result.fleet.work.output_tokens;
  PerRole<double> counted;
  for (std::size_t pool = 0; pool < result.designs.size(); ++pool)
    counted[result.designs[pool].role] += result.fleet.pools[pool].tokens;
  Json json;
  add_by_role(json, result, "_per_node",
              [&](Role role) { return counted[role] / bill.node_time[role].value; });
  json["tokens_per_s_per_gpu"] = (input + output) / bill.gpu_time.value;
  json["output_per_s_per_gpu"] = output / bill.gpu_time.value;
  return json;
}

/// The share of the pools' cost that falls on the input.
double input_share(const FleetOutcome& fleet) {
  Dollars on_input;
  for (const PoolOutcome& pool : fleet.pools) on_input += pool.input_cost;
  const Dollars all = fleet.bill.role_cost.sum();
  return all > Dollars{} ? on_input / all : 1;
}

Json power_json(const Account& account) {
  const Watts mean = account.bill.mean_power();
  const double tokens = account.work.input_tokens + account.work.output_tokens;
  const double megawatt_seconds = mean / megawatt * account.bill.horizon.value;
  return {{"peak_kw", account.bill.peak_power / kilowatt},
          {"mean_kw", mean / kilowatt},
          {"tokens_per_s_per_mw", tokens / megawatt_seconds},
          {"output_per_s_per_mw", account.work.output_tokens / megawatt_seconds}};
}

/// The GPUs' part of the bill both ways. Null unless all have a purchase price.
Json ownership_json(const Bill& bill) {
  Ownership stock;
  Ownership used;
  for (const Bill::OfType& type : bill.types) {
    if (!type.ownership) return nullptr;
    stock.add(*type.ownership, type.inventory.value_or(type.peak) * (bill.horizon / hour));
    used.add(*type.ownership, type.time / hour);
  }
  return {{"owned_cost", (stock.capital + used.electricity).value},
          {"rented_cost", used.rent.value},
          {"utilisation", used.rent / stock.rent},
          {"break_even_utilisation", stock.break_even()}};
}

Json money_json(const RunResult& result) {
  const Bill& bill = result.fleet.bill;
  const Prices prices = result.prices();
  const WorkDone& work = result.fleet.work;
  const Dollars cost = bill.cost();
  const Dollars revenue = result.fleet.measured.revenue;
  const Dollars input_cost = cost * input_share(result.fleet);
  const auto per_million = [](Dollars part, double tokens) { return part.value / tokens * 1e6; };
  const double prefill_part = per_million(input_cost, work.input_tokens);
  const double decode_part = per_million(cost - input_cost, work.output_tokens);
  const auto list_prices = [&](double factor) {
    return Json{{"input_hit", prices.input_hit.value_or(no_price).value * factor},
                {"input_miss", prices.input_miss.value_or(no_price).value * factor},
                {"output", prices.output.value_or(no_price).value * factor}};
  };
  const double break_even = cost / revenue;
  Json json = {{"cost", cost.value},
               {"revenue", revenue.value},
               {"profit_over_cost", (revenue - cost) / cost},
               {"profit_over_revenue", (revenue - cost) / revenue}};
  add_by_role(json, result, "_cost", [&](Role role) { return bill.role_cost[role].value; });
  json.update(
      Json{{"idle_cost", bill.idle_cost.value},
           {"storage_cost", bill.storage_cost.value},
           {"billed_input_tokens", work.input_tokens},
           {"billed_output_tokens", work.output_tokens},
           {"cost_per_million_tokens", per_million(cost, work.input_tokens + work.output_tokens)},
           {"cost_per_million_output_tokens", per_million(cost, work.output_tokens)},
           {"prefill_part_per_million_input", prefill_part},
           {"decode_part_per_million_output", decode_part},
           {"cost_per_million_input", prefill_part},  // these two are the first release's names
           {"cost_per_million_output", decode_part},
           {"prices", list_prices(1)},
           {"break_even", {{"price_factor", break_even}}}});
  json["break_even"].update(list_prices(break_even));
  if (Json ownership = ownership_json(bill); !ownership.is_null())
    json["ownership"] = std::move(ownership);
  return json;
}

Json cache_json(const CacheHits& cache, const CacheTotals& storage, Seconds horizon) {
  const double input = real(cache.input_tokens);
  return {{"hit_rate", real(cache.gpu_tokens + cache.host_tokens + cache.disk_tokens) / input},
          {"gpu_hit_rate", real(cache.gpu_tokens) / input},
          {"host_hit_rate", real(cache.host_tokens) / input},
          {"disk_hit_rate", real(cache.disk_tokens) / input},
          {"ideal_hit_rate", real(cache.ideal_tokens) / input},
          {"storage_read_gb_per_s", rate_of(storage.read, horizon) / gigabyte_per_s},
          {"storage_write_gb_per_s", rate_of(storage.written, horizon) / gigabyte_per_s}};
}

Json sessions_json(const SessionTotals& sessions) {
  const std::uint64_t completed = sessions.time.count();
  return {{"begun", sessions.begun},
          {"completed", completed},
          {"failed", sessions.failed},
          {"cut_short", sessions.begun - completed - sessions.failed},
          {"most_live", sessions.most_live},
          {"time_ms", latency_json(sessions.time)},
          {"waiting_share", sessions.waiting / (sessions.time.mean() * real(completed))}};
}

void add_objectives(Json& json, const std::vector<Objective>& objectives) {
  for (const Objective& each : objectives) {
    json["slo"]["objectives"].push_back(
        {{"class", each.traffic_class ? Json(*each.traffic_class) : Json()},
         {"objective", each.text},
         {"reached", each.reached},
         {"target", each.target},
         {"met", each.is_met()}});
    if (each.model) json["slo"]["objectives"].back()["model"] = *each.model;
    if (!each.traffic_class || !json.contains("classes")) continue;
    Json& of_class = json["classes"][*each.traffic_class]["slo"];
    of_class["met"] = of_class.value("met", true) && each.is_met();
  }
}

/// How the pool's instances are made, and how they ran.
Json instances_json(const RunResult& result, const PoolDesign& design) {
  const PoolOutcome& pool = result.fleet.pools[design.id];
  const StepTally tally = pool.tally.all();
  const Seconds instance_time = result.fleet.of_pools[design.id].bill.gpu_time / design.layout.gpus;
  return {{"gpu", design.gpu.name},
          {"gpu_hour", result.scenario.prices.gpu_hour_of(design.gpu).value},
          {"software", design.software.name},
          {"ep", design.layout.ep},
          {"gpus", design.layout.gpus},
          {"attention_tp", design.layout.attention_tp},
          {"pp", design.layout.pp},
          {"cp", design.layout.cp},
          {"dcp", design.layout.dcp},
          {"layout", parallelism_text(design.layout)},
          {"steps", tally.steps},
          {"steps_with_prompts", pool.tally.with_prompts.steps},
          {"mean_step_ms", tally.time / millisecond / real(tally.steps)},
          {"mean_batch_per_gpu", tally.tokens / real(tally.steps) / design.layout.rank_gpus()},
          {"busy_share", std::min(tally.busy_time() / instance_time, 1.0)},
          {"expert_imbalance", pool.expert_imbalance},
          {"colocated_replicas", pool.colocated_replicas},
          {"rebalances", pool.rebalances},
          {"rebalance_pause_s", pool.rebalance_pause.value}};
}

Json limit_json(const Limit& limit) {
  Json json = {{"cause", cause_name(limit.cause)}, {"explanation", limit.explanation}};
  if (const std::optional<Advice>& advice = limit.advice) {
    json["advice"] = {{"set", advice->set},
                      {"excerpt", advice->excerpt},
                      {"attainment_before", advice->attainment_before},
                      {"attainment", advice->attainment},
                      {"peak_gpus", advice->peak_gpus}};
    if (advice->trial_units > 0) json["advice"]["trial_units"] = advice->trial_units;
  }
  return json;
}

Json worst_periods_json(const RunResult& result) {
  Json periods = Json::array();
  for (const WorstPeriod& period : worst_periods(result)) {
    periods.push_back({{"from", run_time_text(result, period.from)},
                       {"to", run_time_text(result, period.to)},
                       {"from_s", period.from.value},
                       {"to_s", period.to.value},
                       {"requests", period.requests},
                       {"missed", period.missed},
                       {"dropped", period.dropped},
                       {"attainment", 1 - real(period.missed) / real(period.requests)},
                       {"ttft_p99_ms", period.ttft_p99 / millisecond},
                       {"tpot_p99_ms", period.tpot_p99 / millisecond},
                       {"events", period.events}});
  }
  return periods;
}

Json accuracy_json(const Accuracy& accuracy) {
  Json group;
  if (const auto& nearest = accuracy.nearest) {
    group = {{"description", nearest->description},
             {"runs", nearest->errors.runs},
             {"left_out", nearest->left_out},
             {"tpot_median_error", nearest->errors.tpot_error},
             {"ttft_median_error", nearest->errors.ttft_error}};
  }
  const auto& [tpot, ttft] = accuracy.ranges;
  return {{"tpot_range", {tpot.low, tpot.high}},   {"ttft_range", {ttft.low, ttft.high}},
          {"slo_in_doubt", accuracy.slo_in_doubt}, {"nearest_group", group},
          {"unmeasured", accuracy.unmeasured},     {"statement", accuracy.statement}};
}

/// With several ways, the figures of the least certain, and a statement for each.
Json accuracy_json(const RunResult& result, PoolSet pools) {
  if (result.has_one_way()) return accuracy_json(accuracy_of(result));
  Json least_certain;
  double widest = 0;
  bool is_in_doubt = false;
  std::string statement;
  for (const PoolId pool : pools& result.routes.decoding()) {
    const Accuracy accuracy = accuracy_of(result.way_through(pool));
    statement += fmt::format("{}for {}, {}", statement.empty() ? "" : "\n",
                             result.designs[pool].name, accuracy.statement);
    is_in_doubt |= accuracy.slo_in_doubt;
    const double width = accuracy.ranges.tpot.high / accuracy.ranges.tpot.low;
    if (width <= widest) continue;
    widest = width;
    least_certain = accuracy_json(accuracy);
  }
  least_certain["slo_in_doubt"] = is_in_doubt;
  least_certain["statement"] = statement;
  return least_certain;
}

Json incidents_json(const Account& account) {
  const Incidents& incidents = account.work.incidents;
  return {{"preemptions", incidents.preemptions},
          {"moves", incidents.moves},
          {"retries", incidents.retries},
          {"unit_losses", incidents.unit_losses},
          {"too_long", account.measured.all.count(Outcome::too_long)},
          {"timed_out", account.measured.all.count(Outcome::timed_out)}};
}

/// The fields that a pool has as well as a model and the whole.
void add_requests(Json& json, const Account& account) {
  json["overloaded"] = account.overload.has_value();
  add_totals(json, account.measured.all, account);
  json["itl_ms"] = latency_json(account.measured.itl);
}

/// The fields that a model has as well as the whole.
void add_service(Json& json, const RunResult& result) {
  const FleetOutcome& fleet = result.fleet;
  const Measurements& measured = fleet.measured;
  const Bill& bill = fleet.bill;
  json["slo"]["met"] = result.meets_slo();
  json["slo"]["over_ttft"] = measured.misses.over_ttft;
  json["slo"]["over_tpot"] = measured.misses.over_tpot;
  json["slo"]["over_itl"] = measured.misses.over_itl;
  json["duration_s"] = bill.horizon.value;
  json["nodes"] = nodes_json(result);
  json["gpus"] = {{"peak", bill.peak_gpus}, {"mean", bill.gpu_time / bill.horizon}};
  json["throughput"] = throughput_json(result);
  json["power"] = power_json(fleet);
  json["mean_kv_length"] = result.mean_kv_length();
  json["money"] = money_json(result);
  json["cache"] = cache_json(fleet.hits, fleet.work.cache, bill.horizon);
  for (std::size_t stage = 0; stage < request_stage_names.size(); ++stage) {
    json["stages_ms"][request_stage_names[stage]] =
        measured.stage_time[stage] / millisecond / real(measured.all.count(Outcome::completed));
  }
  json["incidents"] = incidents_json(fleet);
}

Json pool_json(const RunResult& result, const PoolDesign& design) {
  const Account& account = result.fleet.of_pools[design.id];
  const PoolOutcome& pool = result.fleet.pools[design.id];
  const Bill& bill = account.bill;
  Json json = {{"role", role_name(design.role)},
               {"model", result.routes.models()[result.routes.model_of(design.id)]}};
  json.update(instances_json(result, design));
  json["units"] = {{"peak", pool.peak_units},
                   {"mean", bill.gpu_time / bill.horizon / design.layout.gpus}};
  json["nodes"] = {{"peak", count_json(bill.peak_nodes)},
                   {"mean", bill.node_time.sum() / bill.horizon}};
  json["gpu_hours"] = bill.gpu_time / hour;
  json["cost"] = bill.cost().value;
  json["tokens_per_s_per_node"] = pool.tokens / bill.node_time.sum().value;
  add_requests(json, account);
  json["incidents"] = incidents_json(account);
  return json;
}

Json model_json(const RunResult& result, std::size_t model) {
  const PoolSet pools = result.routes.pools_of(model);
  Json json;
  for (const PoolId pool : pools) json["pools"].push_back(result.designs[pool].name);
  std::optional<RunResult> part;  // so that a year's minutes are not copied for the only model
  const RunResult& own =
      result.fleet.of_models.empty() ? result : part.emplace(result.of_model(model));
  add_requests(json, own.fleet);
  add_service(json, own);
  json["limit"] = limit_json(find_limit_of_model(result, model));
  json["accuracy"] = accuracy_json(result, pools);
  return json;
}

}  // namespace

Json count_json(double count) {
  return count == std::floor(count) ? Json(static_cast<std::int64_t>(count)) : Json(count);
}

Json summary_json(const RunResult& result) {
  const FleetOutcome& fleet = result.fleet;
  const Measurements& measured = fleet.measured;
  const Bill& bill = fleet.bill;
  Json json = {{"version", 1},
               {"name", result.scenario.name},
               {"engine", result.engine},
               {"engine_detail", result.engine_detail},
               {"duration_s", bill.horizon.value},
               {"finish_s", measured.finish.value},
               {"warm_up_s", fleet.warm_up.value},
               {"finite_batch", fleet.is_batch}};
  add_requests(json, fleet);
  json["requests"]["skipped"] = result.skipped;
  json["limit"] = limit_json(result.limit);
  json["worst_periods"] = worst_periods_json(result);
  add_service(json, result);
  for (const PoolDesign& design : result.designs) {
    if (!result.scenario.has_named_pools()) json[design.name] = instances_json(result, design);
  }
  for (const PoolDesign& design : result.designs)
    json["pools"][design.name] = pool_json(result, design);
  for (std::size_t model = 0; model < result.routes.models().size(); ++model)
    json["models"][result.routes.models()[model]] = model_json(result, model);
  for (const Bill::OfType& type : bill.types) {
    if (!type.inventory) continue;
    json["inventory"][lower_case(type.gpu)] = {
        {"gpus", *type.inventory}, {"peak", type.peak}, {"mean", type.time / bill.horizon}};
  }
  for (std::size_t index = 0; index < measured.classes.size(); ++index) {
    Json& of_class = json["classes"][result.classes[index]];
    add_totals(of_class, measured.classes[index], fleet);
    of_class["revenue"] = measured.class_revenue[index].value;
  }
  add_objectives(json, measured.objectives);
  if (measured.sessions.begun > 0) json["sessions"] = sessions_json(measured.sessions);
  if (result.training) json["training"] = released_training_json(*result.training, bill);
  if (result.audit) json["audit"] = audit_json(result, *result.audit);
  json["accuracy"] = accuracy_json(result, result.routes.all());
  json["warnings"] = result.warnings;
  return json;
}

}  // namespace epsim
