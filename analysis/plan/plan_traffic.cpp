#include <fmt/core.h>

#include <cmath>
#include <deque>
#include <nlohmann/json.hpp>

#include "analysis/plan/estimate.hpp"
#include "analysis/plan/plan.hpp"
#include "analysis/plan/progress_log.hpp"
#include "analysis/plan/task.hpp"
#include "analysis/plan/trial.hpp"
#include "core/text.hpp"
#include "fleet/live_experts.hpp"
#include "step/flat_fabric.hpp"

namespace epsim {
namespace {

constexpr double scale_tolerance = 1.01;
constexpr double highest_scale = 1e6;  // of workload.scale
constexpr double lowest_scale = 1e-6;
/// A fleet that misses with this share of its capacity in use will miss with less.
constexpr double lightest_load = 1.0 / 256;

/// Three digits, which a user can type.
double round_scale(double scale) {
  return *parse_number(fmt::format("{:.3g}", std::clamp(scale, lowest_scale, highest_scale)));
}

/// Queues absorb a shorter burst, and decode takes minutes to fill.
constexpr Seconds lasting_traffic = 5 * minute;

/// Enough that the SLO allows twenty misses, so that one more or less decides nothing.
double telling_requests(const Scenario& scenario) {
  return std::clamp(20 / (1 - scenario.classes.loosest(scenario.slo).attainment), 1e3, 1e5);
}

/// Scales the scenario's traffic, and measures it. If it is then too short to show a rate that
/// lasts, or has too few requests to tell, it is made longer.
Demand scale_traffic(Scenario& scenario, double scale) {
  scenario.workload.scale = scale;
  Demand demand = measure_demand(scenario);
  if (demand.requests == 0 || demand.span == Seconds{}) return demand;
  const double times = std::max(lasting_traffic / demand.span,
                                telling_requests(scenario) / static_cast<double>(demand.requests));
  if (times <= 1) return demand;
  const Seconds length =
      std::min(std::ceil(times * (demand.span / minute)) * minute, max_run_time / 2);
  const auto lengthen = [&](SourceSettings& source) {
    if (source.trace) source.repeat = {.fill = length};
    if (!source.synthetic || source.window || scenario.workload.window) return;
    source.synthetic->requests.reset();
    source.synthetic->duration = length;
    source.synthetic->is_edited = true;
  };
  lengthen(scenario.workload);
  for (ClassSettings& each : scenario.workload.mix) lengthen(each);
  if (scenario.duration) scenario.duration = length;
  return measure_demand(scenario);
}

/// The scales that have passed and missed, and the one to try next.
struct Bracket {
  double guess = 1;
  std::optional<double> next = round_scale(guess);
  std::optional<double> highest_pass;
  std::optional<double> lowest_miss;
  double stride = 1.1;

  Bracket after(bool passes) const {
    Bracket then = *this;
    (passes ? then.highest_pass : then.lowest_miss) = next;
    then.stride = std::min(stride * stride, 16.0);
    const auto& [low, high] = std::pair(then.highest_pass, then.lowest_miss);
    then.next = round_scale(low && high ? std::sqrt(*low * *high)
                            : passes    ? *next * stride
                                        : *next / stride);
    if (then.next == low || then.next == high || then.next < guess * lightest_load ||
        (low && high && *high <= *low * scale_tolerance))
      then.next.reset();
    return then;
  }
};

struct ScaleSearch {
  const Scenario& scenario;
  Candidate fleet;
  double slowdown = 1;
  Bracket bracket;
  std::vector<Candidate> tried;

  std::optional<std::size_t> trial_at(std::optional<double> scale) const {
    const auto found = std::find_if(tried.begin(), tried.end(),
                                    [&](const Candidate& each) { return each.scale == scale; });
    return found == tried.end() ? std::nullopt : std::optional<std::size_t>(found - tried.begin());
  }

  bool advance(Jobs& jobs) {
    while (bracket.next) {
      const std::string* result = jobs.need(key(*bracket.next), work(*bracket.next));
      if (result == nullptr) {
        expect_next(jobs);
        return false;
      }
      if (result->empty()) bracket.next.reset();  // no request is left at this scale
      if (!result->empty()) record(read_trial(*result));
    }
    return true;
  }

 private:
  std::string key(double scale) const { return fmt::format("{} {}", slowdown, scale); }

  Jobs::Work work(double scale) const {
    return [this, scale] {
      Scenario changed = scenario;
      changed.slowdown *= slowdown;
      const std::uint64_t requests = scale_traffic(changed, scale).requests;
      return requests == 0 ? "" : simulate_trial(changed, {requests});
    };
  }

  /// Spare cores try the scales that either outcome leads to.
  void expect_next(Jobs& jobs) const {
    std::deque<Bracket> outcomes = {bracket};
    for (int left = jobs.cores(); left > 0 && !outcomes.empty(); --left, outcomes.pop_front()) {
      for (const bool passes : {false, true}) {
        const Bracket then = outcomes.front().after(passes);
        if (!then.next) continue;
        jobs.expect(key(*then.next), work(*then.next));
        outcomes.push_back(then);
      }
    }
  }

  void record(const Trial& trial) {
    Candidate& candidate =
        tried.emplace_back(Candidate{fleet.pools, *bracket.next, trial, fleet.storage_hour});
    const std::vector<double> peaks = trial.figures->value("peak_nodes", std::vector<double>{});
    for (std::size_t pool = 0; pool < peaks.size(); ++pool)
      candidate.pools[pool].units =
          static_cast<int>(std::lround(peaks[pool] / fleet.pools[pool].unit.nodes));
    bracket = bracket.after(trial.meets_slo);
  }
};

/// The scenario's own fleet, with the step model's estimates.
Candidate own_fleet(const Scenario& scenario, const Deployment& deployment, const Demand& demand) {
  Candidate fleet{.storage_hour = scenario.prices.storage_hour_with(
                      cache_of(scenario, deployment.designs.front().software).disk_in_use())};
  for (const PoolDesign& design : deployment.designs) {
    const PoolSettings& pool = scenario.pool(design.role);
    InstanceOption unit = designed({.overlap = pool.overlap}, design, scenario);
    StepModel steps(design, flat_fabric(design.gpu, unit.gpus),
                    std::make_shared<ExpertRouting>(initial_routing(scenario, design)));
    const RequestShapes requests(design.model, demand,
                                 scenario.classes.loosest(scenario.slo).attainment);
    unit.estimate = Estimator(scenario, demand, requests, design,
                              pool.batch_policy_on(design.software)->mixes(), steps)
                        .estimate();
    fleet.pools.push_back(planned_pool(scenario, pool, design.gpu, design.software, unit));
  }
  return fleet;
}

void add_traffic_warnings(Plan& plan) {
  const auto varies = [](const PoolSettings& pool) { return !pool.units.is_fixed(); };
  if (std::any_of(plan.scenario.pools.begin(), plan.scenario.pools.end(), varies)) {
    plan.warnings.emplace_back(
        "the fleet changes through the run, so its instances, nodes and cost an hour are those of "
        "each pool's peak");
  }
  if (plan.chosen && plan.traffic.span < lasting_traffic) {
    plan.warnings.push_back(
        fmt::format("the scenario limits its traffic to {}, too short to be sure of a rate that "
                    "lasts; give it a longer window",
                    rounded_text(plan.traffic.span)));
  }
}

Plan traffic_answer(const ScaleSearch& search, std::optional<Jobs::Stop> stop) {
  const std::optional<std::size_t> miss = search.trial_at(search.bracket.lowest_miss);
  Plan plan{.is_for_traffic = true,
            .scenario = search.scenario,
            .stop = stop,
            .candidates = search.tried,
            .chosen = search.trial_at(search.bracket.highest_pass),
            .limit = miss   ? cause_name(search.tried[*miss].trial.cause)
                     : stop ? "stopped"
                            : "none",
            .trials = search.tried.size()};
  const std::string slo = slo_text(plan.scenario);
  if (plan.chosen) {
    const Candidate& most = search.tried[*plan.chosen];
    plan.traffic = scale_traffic(plan.scenario, most.scale);
    plan.explanation = {fmt::format("The fleet, {}, serves {} up to workload.scale {}.",
                                    most.text(), slo, most.scale)};
    plan.explanation.push_back(fmt::format("It was tried on {} requests over {}.",
                                           with_commas(static_cast<double>(plan.traffic.requests)),
                                           rounded_text(plan.traffic.span)));
    plan.sensitivity = {{1, most}};
  } else {
    plan.explanation = {fmt::format("The fleet, {}, does not serve {} at any rate tried.",
                                    search.fleet.text(), slo)};
  }
  if (search.bracket.next) plan.explanation.push_back(stop_text(*stop) + ", so it may carry more.");
  if (miss)
    plan.explanation.push_back(fmt::format("At scale {}, {}.", search.tried[*miss].scale,
                                           miss_text(search.tried[*miss].trial)));
  add_traffic_warnings(plan);
  return plan;
}

}  // namespace

Plan plan_traffic(const Scenario& scenario, const PlanRequest& request) {
  Jobs jobs(request.cores, request.time_limit);
  const Deployment deployment(scenario);
  const Demand demand = measure_demand(scenario);
  if (demand.is_closed_loop || demand.requests == 0) {
    throw InputError(
        scenario.source.locate("workload"),
        demand.is_closed_loop ? "a closed loop has no rate to raise" : "no request arrives",
        "give traffic with a rate, or sweep workload.concurrency");
  }
  const Candidate fleet = own_fleet(scenario, deployment, demand);
  double load = 0;
  for (const PlannedPool& pool : fleet.pools)
    load = std::max(load, pool.unit.estimate.units / pool.units);
  ScaleSearch search{scenario, fleet, 1, {scenario.workload.scale / load}};
  ProgressLog progress;
  const auto report = [&] {
    const std::optional<double> best = search.bracket.highest_pass;
    progress.update(jobs.elapsed(), search.tried.size(),
                    [&] { return best ? fmt::format("workload.scale {}", *best) : ""; });
  };
  jobs.run([&] { return search.advance(jobs); }, report);

  std::deque<ScaleSearch> what_ifs;
  std::vector<Task> tasks;
  for (const double slowdown : what_if_slowdowns) {
    if (!search.bracket.highest_pass) break;
    ScaleSearch& each = what_ifs.emplace_back(
        ScaleSearch{scenario, fleet, slowdown, {*search.bracket.highest_pass / slowdown}});
    tasks.emplace_back([&] { return each.advance(jobs); });
  }
  jobs.run(side_by_side(tasks), report);

  Plan plan = traffic_answer(search, jobs.stop());
  for (const ScaleSearch& each : what_ifs) {
    if (each.bracket.next) continue;
    const std::optional<std::size_t> best = each.trial_at(each.bracket.highest_pass);
    plan.sensitivity.insert(
        each.slowdown < 1 ? plan.sensitivity.begin() : plan.sensitivity.end(),
        {each.slowdown, best ? std::optional(each.tried[*best]) : std::nullopt});
  }
  if (!plan.chosen)
    plan.warnings.insert(plan.warnings.begin(), deployment.notes.begin(), deployment.notes.end());
  return plan;
}

}  // namespace epsim
