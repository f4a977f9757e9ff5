#pragma once

#include <string>
#include <vector>

#include "analysis/plan/candidate.hpp"
#include "analysis/plan/jobs.hpp"
#include "analysis/plan/options.hpp"
#include "core/json.hpp"
#include "results/run.hpp"

namespace epsim {

/// Steps 10% faster and 10% slower, relative to the scenario's own `slowdown`.
inline constexpr std::array what_if_slowdowns = {0.9, 1.1};

enum class Mode { colocated, disaggregated };

struct PlanRequest {
  std::vector<Mode> modes;  // these two are empty for the scenario's own
  std::vector<Path> gpus;
  PerRole<OptionLimits> limits;
  bool exhaustive = false;
  bool by_the_hour = false;
  bool is_for_a_part = false;  // of a larger plan, which needs no side questions answered
  int most_gpus = max_platform_gpus;
  int cores = 1;
  std::optional<Seconds> time_limit;
};

struct WhatIf {
  double slowdown = 1;
  std::optional<Candidate> answer;
  std::string reason = "the SLO is out of reach";  // if there is none
};

/// The best that one mode does on one choice of GPUs.
struct Standing {
  std::string mode;
  std::string gpu;
  std::optional<Candidate> answer;
  std::string reason;  // why there is none
};

/// The fleet to buy: one that still meets the SLO if latencies are at the slow ends of their
/// ranges.
struct Purchase {
  double tpot_error = 0;
  double ttft_error = 0;
  double share_of_range = 1;  // less if no fleet allows for all of it
  bool is_measured = false;
  std::optional<Candidate> answer;
  Scenario scenario;  // has that fleet, with the user's own `slowdown` and SLO
  std::string explanation;
};

/// A point of a curve of throughput against speed.
struct FrontierPoint {
  Candidate fleet;           // with one instance in each pool
  double prefill_units = 0;  // the prefill instances that keep one decode instance busy
  double concurrency = 0;    // the requests that the instance decodes at once
  double speed_per_user = 0;
  double tokens_per_s_per_gpu = 0;
  double output_per_s_per_gpu = 0;
};

/// What a named pool would need on one type of GPU, were it to serve its traffic alone.
struct PoolOffer {
  std::string pool;
  std::string gpu;
  std::optional<Candidate> answer;
  std::string reason;  // why there is none
};

/// The instances of each hour, and what they cost beside the fleet that is always there.
struct HourlyPlan {
  Seconds starts_at;
  std::vector<std::vector<int>> units;  // by hour and pool
  Trial trial;
  Dollars cost;
  Dollars fixed_cost;
  double utilisation = 1;
};

/// The answer to either question: the cheapest fleet for some traffic, or the most traffic for a
/// fleet.
struct Plan {
  bool is_for_traffic = false;
  Scenario scenario;  // with the answer in it
  Demand traffic;     // the most that the fleet serves, if that was the question
  std::optional<Jobs::Stop> stop;
  std::vector<Candidate> candidates;
  std::optional<std::size_t> chosen;  // in `candidates`, as are the next two
  std::vector<std::size_t> runners_up;
  std::optional<std::size_t> best_smaller;
  std::string limit;
  PerRole<std::string> pool_limits;  // what a cheaper pool would run into
  bool is_exhaustive = false;
  std::size_t trials = 0;           // those of an excerpt too
  std::vector<Standing> standings;  // the cheapest first
  std::vector<WhatIf> sensitivity;
  std::optional<Purchase> purchase;
  std::vector<FrontierPoint> operating_points;
  std::vector<std::string> held;
  std::vector<PoolOffer> offers;
  std::optional<HourlyPlan> schedule;
  std::shared_ptr<const Plan> with_long_prompt_pool;  // if that is cheaper
  std::vector<std::string> explanation;
  std::vector<std::string> warnings;
};

Plan plan_fleet(const Scenario& scenario, const PlanRequest& request);
/// The highest `workload.scale` at which the scenario's own fleet meets the SLO, to within 1%.
Plan plan_traffic(const Scenario& scenario, const PlanRequest& request);

/// What `plan --json` prints and plan.json holds.
Json plan_json(const Plan& plan);
std::string plan_text(const Plan& plan, const Json& json);

/// The sentences that end an answer: its odds, its power, owning against renting, and what was not
/// searched.
std::vector<std::string> plan_notes(const Plan& plan);

/// Why the fleet to buy is what it is, beside the `planned` one. It drops one that the fleet's
/// `limits` do not allow.
void explain_purchase(Purchase& purchase, const Candidate& planned, const FleetSettings& limits);

/// "The time limit stopped the search", and the like.
std::string stop_text(Jobs::Stop stop);

}  // namespace epsim
