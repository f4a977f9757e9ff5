#pragma once

#include "analysis/plan/draws.hpp"
#include "analysis/plan/plan.hpp"
#include "analysis/plan/search.hpp"
#include "analysis/plan/task.hpp"
#include "analysis/plan/trial.hpp"

namespace epsim {

/// Trials that share their traffic, step slowdown and TTFT limit, and so can be compared.
struct Series : TrialLog {
  TrialTraffic traffic;
  Draws draws;  // those on which a fleet that seemed to pass has missed
};

/// A prompt that is late even on an idle instance of the quickest kind.
struct LoneMiss {
  Candidate fleet;
  std::uint32_t tokens = 0;
  Seconds ttft;
};

/// One entrant in a plan: a mode (colocated or disaggregated) on a choice of GPUs. It holds the
/// fleets that can be built that way, and their trials.
class Contender {
 public:
  /// Refuses, with its line, whatever is wrong with the scenario on any fleet.
  Contender(Scenario scenario, const PlanRequest& request, const Demand& demand, Jobs& jobs,
            std::vector<std::string>& warnings);
  Contender(const Contender&) = delete;
  Contender& operator=(const Contender&) = delete;

  const Scenario& scenario() const { return scenario_; }
  const FleetSpace& space() const { return space_; }
  std::string gpu() const;
  std::vector<std::string> held() const;
  /// Whether it settles all that it can on an excerpt, since whole trials are dear.
  bool is_sparing() const { return on_excerpt && demand_.is_heavy(); }
  /// What it pays beside its instances.
  Price storage_price() const { return std::llround(storage_hour().value * 1e4); }
  Scenario with_fleet(const FleetChoice& fleet) const;
  Candidate candidate(const TrialLog::Entry& entry) const;
  /// Estimated points of throughput against speed, for the instance sizes surveyed so far. A
  /// disaggregated fleet has its pools in the ratio that keeps both busy.
  std::vector<FrontierPoint> operating_points() const;

  /// Takes over what `other`, which has the same GPU there, has learnt about `pool`.
  void adopt(std::size_t pool, const Contender& other);
  /// A series in which steps take `slowdown` times as long, which starts from what `known` shows.
  Series what_if(const Series& known, double slowdown, double ttft_factor) const;

  /// Sets `lone_miss` if no fleet can meet the SLO for that reason. It then searches no more.
  Task try_lone_prompt();
  /// Tries a fleet of `whole` on other draws, and corrects its entry.
  Task try_on(Draws draws, std::size_t entry);
  /// Searches towards `goal`, with `width` trials at a time. If it `widens`, larger instances are
  /// surveyed whenever they might win.
  Task search(Series& series, SearchGoal goal, std::size_t width, bool widens = false);
  /// Searches on all the traffic, with what `excerpt` shows by then as priors.
  Task confirm(Series& series, const Series& excerpt, SearchGoal goal);
  /// Tries `fleets` in order, until one passes.
  Task try_in_order(Series& series, std::vector<FleetChoice> fleets);
  /// Replaces a trial of `whole` that was stopped early with one of all the traffic.
  Task finish_trial(std::size_t entry);
  /// Surveys every instance that a fleet cheaper than `limit` could have.
  Task survey_below(Price limit);
  bool has_surveyed_below(Price limit) const;

  Series whole;
  std::optional<Series> on_excerpt;
  std::optional<LoneMiss> lone_miss;

 private:
  struct Pool {
    PoolMenu menu;
    std::size_t surveyed = 0;  // how many of the menu's instance sizes have been surveyed
    std::vector<OperatingPoint> points;
  };

  void fit_to_platform(int most_gpus);
  Dollars storage_hour() const;
  Scenario with_units(const std::vector<PlannedPool>& pools) const;
  Price reach_below(std::size_t pool, Price limit) const;
  Price useful_reach(std::size_t pool, const TrialLog& log) const;
  bool survey(const std::function<Price(std::size_t pool)>& reach);
  DrawJob trial_job(const Series& series, const FleetChoice& fleet) const;
  void expect_trial(const Series& series, const FleetChoice& fleet) const;

  Scenario scenario_;
  const Demand& demand_;
  Jobs& jobs_;
  std::string name_ = jobs_.new_name();
  std::vector<Pool> pools_;
  FleetSpace space_;
};

}  // namespace epsim
