// Plans instances by the hour. The busiest hour is planned as any fleet is. Every hour then gets
// its share of those instances times a *margin*, and runs of the whole traffic show which it needs.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>

#include "analysis/plan/planners.hpp"
#include "analysis/plan/trial.hpp"
#include "analysis/plan/variants.hpp"
#include "core/log.hpp"
#include "results/excerpt.hpp"

namespace epsim {
namespace {

constexpr std::array margins = {0.7, 0.85, 1.0, 1.1, 1.25, 1.5, 2.0, 3.0};
constexpr std::size_t no_margin = 2;  // its place among those

/// For each hour, a place in `margins`.
using Margins = std::vector<std::size_t>;

void raise_to(Demand::Minute& peak, const Demand::Minute& load) {
  peak = {0, std::max(peak.computed, load.computed), std::max(peak.output, load.output)};
}

/// Each hour's heaviest ten minutes.
std::vector<Demand::Minute> hourly_peaks(const Demand& demand) {
  constexpr std::size_t stretch = 10;
  std::vector<Demand::Minute> peaks((demand.minutes.size() + 59) / 60);
  for (std::size_t first = 0; first < demand.minutes.size(); first += stretch) {
    Demand::Minute sum;
    for (std::size_t at = first; at < std::min(first + stretch, demand.minutes.size()); ++at)
      sum = {0, sum.computed + demand.minutes[at].computed, sum.output + demand.minutes[at].output};
    raise_to(peaks[first / 60], sum);
  }
  return peaks;
}

class SchedulePlanner {
 public:
  SchedulePlanner(const Scenario& scenario, const PlanRequest& request, Jobs& jobs)
      : given_(scenario),
        request_(request),
        jobs_(jobs),
        demand_(measure_demand(scenario)),
        peaks_(hourly_peaks(demand_)) {
    if (demand_.is_closed_loop || peaks_.size() < 2) {
      throw InputError({"--schedule"},
                       demand_.is_closed_loop ? "a closed loop has the same load in every hour"
                                              : "the traffic is of one hour at most",
                       "give traffic with a rate that lasts longer, or leave the flag out");
    }
  }

  Plan plan() {
    const bool is_heavy = demand_.is_heavy();
    request_.is_for_a_part = is_heavy;
    plan_ = plan_busiest_hour();
    if (!plan_.chosen || plan_.stop) return std::move(plan_);
    log_info("sizing each hour");
    std::optional<Margins> chosen =
        least_margins(is_heavy ? no_margin : 0, is_heavy ? no_margin + 2 : margins.size() - 1);
    for (int tries = is_heavy ? 3 : 8; chosen && tries > 0; --tries) {
      const std::vector<Trial> trials = simulate({*chosen});
      if (trials.empty() || trials[0].blame.empty()) break;
      adopt(*chosen, trials[0]);
      if (trials[0].meets_slo) break;
      widen(*chosen, trials[0]);
    }
    plan_.stop = jobs_.stop();
    if (plan_.schedule) plan_.scenario = scheduled(plan_.schedule->units);
    check_limits();
    return std::move(plan_);
  }

 private:
  Plan plan_busiest_hour() {
    Demand::Minute most;
    for (const Demand::Minute& peak : peaks_) raise_to(most, peak);
    const auto strain = [&](const Demand::Minute& peak) {
      return peak.computed / most.computed + peak.output / most.output;
    };
    const auto busiest = std::ranges::max_element(peaks_, {}, strain);
    const Seconds from = static_cast<double>(busiest - peaks_.begin()) * hour;
    Scenario peak = given_;
    for (PoolSettings& pool : peak.pools) pool.units = {};
    const std::optional<TimeWindow> window =
        window_within(peak, from, std::min(hour, demand_.span - from));
    planned_for_ = window && !demand_.has_sessions ? *busiest : most;
    if (!window || demand_.has_sessions) return search_fleets(peak, request_, demand_, jobs_);
    peak.workload.window = window;
    peak.duration.reset();
    if (std::optional<Traffic>& traffic = peak.workload.synthetic; traffic && given_.duration)
      traffic->duration = given_.duration;
    Plan plan = search_fleets(peak, request_, measure_demand(peak), jobs_);
    plan.explanation.insert(
        plan.explanation.begin() + 1,
        fmt::format("That is for the busiest hour, from {}.", clock_text(starts_at() + from)));
    for (Scenario* each : {&plan.scenario, plan.purchase ? &plan.purchase->scenario : &peak}) {
      each->workload = given_.workload;
      each->duration = given_.duration;
    }
    return plan;
  }

  Seconds starts_at() const {
    return open_workload(given_.workload, given_.seed, given_.duration).starts_at;
  }

  std::vector<std::vector<int>> units_with(const Margins& places) const {
    std::vector<std::vector<int>> hours(peaks_.size());
    for (std::size_t at = 0; at < hours.size(); ++at) {
      for (const PoolSettings& pool : plan_.scenario.pools) {
        const double load =
            std::max(prefills(pool.role) ? peaks_[at].computed / planned_for_.computed : 0,
                     decodes(pool.role) ? peaks_[at].output / planned_for_.output : 0);
        const double units = std::ceil(margins.at(places[at]) * load * pool.units.fixed - 1e-9);
        hours[at].push_back(static_cast<int>(std::clamp<double>(units, 1, most_pool_units)));
      }
    }
    return hours;
  }

  /// Instances are added early enough to have started by their hour, and drain only after it.
  Scenario scheduled(const std::vector<std::vector<int>>& hours) const {
    Scenario scenario = plan_.scenario;
    const Seconds lead = std::min(scenario.fleet.startup + 3 * minute,
                                  hour / 2 - minute);  // assumed, for the weights
    const Seconds lag = std::min(scenario.fleet.drain, hour / 2 - minute);
    for (std::size_t pool = 0; pool < scenario.pools.size(); ++pool) {
      std::vector<ScheduleEntry> entries{{{}, hours[0][pool]}};
      for (std::size_t at = 1; at < hours.size(); ++at) {
        const int units = hours[at][pool];
        const Seconds from = static_cast<double>(at) * hour;
        if (units != entries.back().units)
          entries.push_back({{units > entries.back().units ? from - lead : from + lag}, units});
      }
      scenario.pools[pool].units = {.schedule = entries};
    }
    return scenario;
  }

  /// None if the plan was stopped.
  std::vector<Trial> simulate(const std::vector<Margins>& schedules) {
    std::vector<Trial> trials;
    const auto advance = [&] {
      trials.clear();
      for (const Margins& each : schedules) {
        const std::vector<std::vector<int>> hours = units_with(each);
        const std::string* result = jobs_.need(fmt::format("{} {}", name_, hours), [this, hours] {
          return simulate_trial(without_limits(scheduled(hours)), {});
        });
        if (result != nullptr) trials.push_back(read_trial(*result));
      }
      return trials.size() == schedules.size();
    };
    return jobs_.run(advance, [] {}) ? trials : std::vector<Trial>{};
  }

  bool misses_in(std::size_t at, const Trial& trial) const {
    const std::vector<double> misses = trial.figures->value("hourly_misses", std::vector<double>{});
    const double allowed = 1 - given_.classes.loosest(given_.slo).attainment;
    if (at + 1 < peaks_.size() || misses.size() <= at)
      return misses.size() <= at || misses[at] > allowed;
    return misses[at] > allowed || misses.size() > at + 2;  // or it left a backlog of hours
  }

  /// Tries those from `first` to before `end` in all hours at once. Each hour gets the least from
  /// which on it passed.
  std::optional<Margins> least_margins(std::size_t first, std::size_t end) {
    std::vector<Margins> schedules;
    for (std::size_t place = first; place < end; ++place)
      schedules.emplace_back(peaks_.size(), place);
    const std::vector<Trial> trials = simulate(schedules);
    if (trials.empty()) return {};
    Margins least(peaks_.size(), end);
    for (std::size_t at = 0; at < least.size(); ++at) {
      while (least[at] > first && !misses_in(at, trials[least[at] - first - 1])) --least[at];
    }
    return least;
  }

  /// The hours that missed, or all if none did by itself.
  void widen(Margins& places, const Trial& trial) const {
    const Margins before = places;
    for (const bool in_all : {false, true}) {
      for (std::size_t at = 0; at < places.size(); ++at) {
        if (in_all || misses_in(at, trial))
          places[at] = std::min(places[at] + 1, margins.size() - 1);
      }
      if (places != before) return;
    }
  }

  Candidate at_its_peak(const std::vector<std::vector<int>>& hours) const {
    Candidate fleet = plan_.candidates[*plan_.chosen];
    for (const std::vector<int>& units : hours) {
      for (std::size_t pool = 0; pool < units.size(); ++pool)
        fleet.pools[pool].units = std::max(fleet.pools[pool].units, units[pool]);
    }
    return fleet;
  }

  void adopt(const Margins& places, const Trial& trial) {
    HourlyPlan& schedule =
        plan_.schedule.emplace(HourlyPlan{starts_at(), units_with(places), trial});
    const Candidate fixed = at_its_peak(schedule.units);
    schedule.cost = {figure_of(*trial.figures, "money.cost")};
    schedule.fixed_cost =
        fixed.cost_per_hour() * (figure_of(*trial.figures, "duration_s") * second / hour);
    schedule.utilisation = figure_of(*trial.figures, "gpus.mean") / fixed.gpus();
  }

  void check_limits() {
    if (!plan_.schedule) {
      plan_.warnings.emplace_back(
          "no schedule was simulated to its end, so the answer is the fixed fleet");
      return;
    }
    const Candidate fixed = at_its_peak(plan_.schedule->units);
    if (fixed.gpus() > plan_.candidates[*plan_.chosen].gpus())
      plan_.explanation.push_back(
          fmt::format("Other hours need more, so the schedule goes up to {}: {}.", fixed.text(),
                      fixed.size_text()));
    if (const std::optional<std::string> limit = fixed.limit_exceeded(given_.fleet))
      plan_.warnings.push_back(
          fmt::format("at its peak the schedule is over fleet.{}; raise that to run it", *limit));
  }

  const Scenario& given_;
  PlanRequest request_;
  Jobs& jobs_;
  std::string name_ = jobs_.new_name();
  Demand demand_;
  std::vector<Demand::Minute> peaks_;  // by hour
  Demand::Minute planned_for_;
  Plan plan_;
};

}  // namespace

Plan plan_schedule(const Scenario& scenario, const PlanRequest& request, Jobs& jobs) {
  return SchedulePlanner(scenario, request, jobs).plan();
}

}  // namespace epsim
