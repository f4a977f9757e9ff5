#include "analysis/plan/trial.hpp"

#include <nlohmann/json.hpp>

#include "analysis/plan/draws.hpp"
#include "results/diagnosis.hpp"
#include "results/excerpt.hpp"
#include "workload/stretches.hpp"

namespace epsim {
namespace {

/// Leaves of the workload one stretch of time, with the warm-up that the whole has.
void cut_to(Workload& workload, const TrafficExcerpt& excerpt) {
  if (workload.cool_down == Seconds{}) workload.warm_up = {};  // it was the traffic's own beginning
  workload.cool_down = std::min(workload.cool_down, minute);   // what misses is late by then
  workload.duration = excerpt.length;
  workload.source =
      shifted({std::move(workload.source), -1 * excerpt.from, workload.end() + workload.cool_down});
}

/// Passes on a source's requests until the SLO is far out of reach.
class GivingUp final : public RequestSource, public Observer {
 public:
  GivingUp(std::unique_ptr<RequestSource> source, const Slo& slo, std::uint64_t requests)
      : source_(std::move(source)),
        limits_(slo),
        misses_left_(2 * (1 - slo.attainment) * static_cast<double>(requests) + 1) {}

  std::span<const Request> next_batch() override {
    return misses_left_ < 0 ? std::span<const Request>() : source_->next_batch();
  }
  std::vector<std::string> notes() const override { return source_->notes(); }
  std::uint64_t skipped() const override { return source_->skipped(); }

  bool wants_requests() const override { return true; }
  bool wants_steps() const override { return false; }
  void on_request(std::uint64_t /*number*/, const RequestRecord& request) override {
    if (!limits_.are_met_by(request)) --misses_left_;
  }

 private:
  std::unique_ptr<RequestSource> source_;
  SloLimits limits_;
  double misses_left_;
};

/// See Trial::blame. A pool that is swamped hides how the other would have done.
std::vector<double> blame_of(const RunResult& result) {
  constexpr double swamped = 0.3;
  const RequestTotals& totals = result.totals();
  const double missed = totals.arrived == 0 ? 0 : 1 - totals.attainment();
  if (result.scenario.is_colocated()) return {missed};
  const SloMisses& misses = result.fleet.measured.misses;
  const auto share = [&](std::uint64_t requests) {
    return static_cast<double>(requests) / std::max(1.0, static_cast<double>(totals.arrived));
  };
  const auto late_in = [&](RequestStage stage) {
    return share(misses.requests[static_cast<std::size_t>(stage)]);
  };
  const double of_either = late_in(RequestStage::transfer) +
                           share(totals.count(Outcome::too_long) + totals.count(Outcome::lost));
  const bool holds_prefill_back = result.limit.cause == Cause::decode_memory;
  const double decode = holds_prefill_back
                            ? missed - late_in(RequestStage::prefill) -
                                  late_in(RequestStage::cache_load) - of_either / 2
                            : late_in(RequestStage::decode_wait) + late_in(RequestStage::decode) +
                                  share(misses.only_stalled) + of_either / 2;
  const double prefill = std::max(0.0, missed - decode);
  const double allowed = 1 - result.scenario.slo.attainment;
  return {holds_prefill_back && decode > swamped && prefill <= allowed ? unknown_blame : prefill,
          prefill > swamped && prefill > allowed && decode <= allowed ? unknown_blame : decode};
}

/// The search works with a single share of allowed misses. With several objectives, this maps the
/// worst one onto that scale: at most the allowed share if it is met, and more if it is not.
double worst_miss(const RunResult& result) {
  const double allowed = 1 - result.scenario.slo.attainment;
  double worst = 0;
  for (const Objective& each : result.fleet.measured.objectives) {
    worst = std::max(worst, each.is_met()
                                ? allowed * (1 - each.reached) / std::max(1 - each.target, 1e-9)
                                : std::lerp(1.0, allowed, each.reached / each.target));
  }
  return worst;
}

/// `blame_of`, scaled to the worst objective. An objective on a shorter percentile, or on ITL, can
/// be missed although few requests count as misses. The pool behind the run's main cause then takes
/// all the blame.
std::vector<double> blame_by_objectives(const RunResult& result) {
  std::vector<double> blames = blame_of(result);
  if (result.scenario.has_one_objective()) return blames;
  const RequestTotals& totals = result.totals();
  const double missed = 1 - totals.attainment();
  const auto is_beyond_misses = [&](const Objective& each) {
    const auto name = std::find(result.classes.begin(), result.classes.end(), each.traffic_class);
    const std::vector<RequestTotals>& classes = result.fleet.measured.classes;
    const bool is_of_all = name == result.classes.end() || classes.empty();
    return !each.is_met() &&
           (is_of_all ? totals : classes[name - result.classes.begin()]).attainment() >=
               each.target;
  };
  const std::vector<Objective>& objectives = result.fleet.measured.objectives;
  const bool goes_by_cause = std::any_of(objectives.begin(), objectives.end(), is_beyond_misses);
  for (std::size_t pool = 0; pool < blames.size(); ++pool) {
    if (goes_by_cause) {
      const bool is_own = !is_beyond(result.limit.cause, result.scenario.pools[pool].role);
      blames[pool] = is_own ? worst_miss(result) : 0;
    } else if (blames[pool] != unknown_blame && missed > 0) {
      blames[pool] *= worst_miss(result) / missed;
    }
  }
  return blames;
}

/// An overload is a deep miss of the pool that falls behind, however few requests were late so far.
std::vector<double> blame_with_overload(const RunResult& result) {
  std::vector<double> blames = blame_by_objectives(result);
  const std::optional<Overload>& overload = result.fleet.overload;
  if (!overload || !result.meets_objectives()) return blames;
  std::fill(blames.begin(), blames.end(), unknown_blame);
  (overload->is_after_prefill ? blames.back() : blames.front()) = std::lerp(
      std::max(0.5, 1.001 - result.scenario.slo.attainment), 1.0, overload->unserved_share);
  return blames;
}

/// The share of each hour's requests that missed.
std::vector<double> hourly_misses(const RunResult& result) {
  std::vector<double> ended((result.fleet.measured.minutes.size() + 59) / 60);
  std::vector<double> missed(ended.size());
  std::size_t minutes = 0;
  for (const MinuteRow& row : result.fleet.measured.minutes) {
    ended[minutes / 60] += static_cast<double>(row.completed + row.dropped);
    missed[minutes++ / 60] += static_cast<double>(row.completed + row.dropped - row.met_slo);
  }
  for (std::size_t at = 0; at < missed.size(); ++at) missed[at] /= std::max(1.0, ended[at]);
  return missed;
}

/// Which pools answer for the misses.
void add_blame(Json& record, const RunResult& result) {
  const Scenario& scenario = result.scenario;
  if (scenario.has_named_pools()) {
    record["blame"] = {1 - result.totals().attainment()};
    if (result.meets_slo()) return;
    const RunResult way = result.has_one_way() ? result : worst_way(result, result.routes.all());
    record["short_pool"] =
        (lies_in_decode(result.limit.cause) ? way.designs.back() : way.designs.front()).id;
    return;
  }
  for (const PoolSettings& pool : scenario.pools) {
    record["peak_nodes"].push_back(result.fleet.bill.role_peak_nodes[pool.role]);
    const Limit own = find_limit(result, pool.role);
    record["pool_limits"].push_back({{"cause", own.cause}, {"explanation", own.explanation}});
  }
  record["blame"] = blame_with_overload(result);
}

Json trial_record(Scenario& scenario, const TrialTraffic& traffic) {
  scenario.seed += traffic.draw * seeds_between_draws;
  scenario.workload.redraw_trace(traffic.draw);
  const double clients = traffic.excerpt ? traffic.excerpt->clients : 1;
  if (WorkloadSettings& loop = scenario.workload; clients < 1) {
    loop.concurrency = static_cast<int>(std::lround(clients * *loop.concurrency));
    if (loop.max_rate) *loop.max_rate *= clients;
  }
  Deployment deployment(scenario);
  Workload& workload = deployment.workload;
  if (traffic.excerpt && clients == 1) cut_to(workload, *traffic.excerpt);
  const std::uint64_t requests = traffic.excerpt ? traffic.excerpt->requests : traffic.requests;
  RunOptions options;
  const bool may_give_up =
      requests > many_requests && scenario.has_one_objective() && !workload.has_sessions;
  if (may_give_up) {
    auto giving_up = std::make_unique<GivingUp>(std::move(workload.source), scenario.slo, requests);
    options.observers.push_back(giving_up.get());
    workload.source = std::move(giving_up);
  }

  const RunResult result = run_scenario(scenario, std::move(deployment), options);
  const RequestTotals& totals = result.totals();
  const Json all = run_record(result);
  Json record;
  for (const char* field : reported_fields) record[field] = all.value(field, Json());
  for (const char* field :
       {"slo.met", "limit.explanation", "warnings", "accuracy.statement", tpot_factor_field,
        ttft_factor_field, "accuracy.nearest_group.runs", "money.cost", "duration_s", "gpus.mean"})
    record[field] = all.value(field, Json());
  record["limit.cause"] = result.limit.cause;
  add_blame(record, result);
  record["hourly_misses"] = hourly_misses(result);
  const bool stopped_early = may_give_up && !result.meets_slo() && totals.arrived < requests;
  record["stopped_early"] = stopped_early;
  if (stopped_early) {  // the bill is for all of the traffic
    record[cost_field] = nullptr;
    record[throughput_field] = nullptr;
  }
  record["unserved"] = result.fleet.overload ? result.fleet.overload->unserved_share : 0;
  record["work"] = trial_work(result);
  return record;
}

}  // namespace

std::string simulate_trial(Scenario scenario, const TrialTraffic& traffic) {
  try {
    return json_text(trial_record(scenario, traffic));
  } catch (const InputError& error) {
    return json_text({{"limit.cause", Cause::impossible}, {"limit.explanation", error.what()}});
  }
}

Trial read_trial(const std::string& result) {
  const Json record = Json::parse(result);
  return {.meets_slo = record.value("slo.met", false),
          .stopped_early = record.value("stopped_early", false),
          .attainment = std::fmax(0, figure_of(record, "slo.attainment")),
          .unserved = record.value("unserved", 0.0),
          .cause = record["limit.cause"],
          .explanation = record["limit.explanation"],
          .blame = record.value("blame", std::vector<double>{}),
          .work = record.value("work", trial_overhead),
          .figures = std::make_shared<const Json>(record)};
}

Trial with_cause_in_pool(Trial trial, std::size_t pool) {
  if (trial.blame.empty()) return trial;
  const Json& own = trial.figures->at("pool_limits")[pool];
  trial.cause = own["cause"];
  trial.explanation = own["explanation"];
  return trial;
}

}  // namespace epsim
