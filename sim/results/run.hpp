#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "fleet/fleet.hpp"
#include "results/cause.hpp"
#include "scenario/deployment.hpp"
#include "training/released_training.hpp"

namespace epsim {

struct RunOptions {
  std::string engine = "fast";
  std::string engine_detail;  // its options, in words
  BackendFactory backend = make_fast_backend;
  std::vector<Observer*> observers;
};

/// A change that raised the attainment when it was simulated.
struct Advice {
  std::vector<std::string> set;      // as KEY=VALUE
  std::vector<std::string> excerpt;  // the same, for the part of a long run that it was tried on
  double attainment_before = 0;
  double attainment = 0;
  int peak_gpus = 0;
};

/// What keeps a run from meeting its SLO.
struct Limit {
  Cause cause = Cause::none;
  std::string explanation;
  std::optional<Advice> advice;  // only an Adviser gives any
};

struct RunResult {
  Scenario scenario;
  std::string engine;
  std::string engine_detail;
  std::vector<PoolDesign> designs;  // as are `fleet.pools`, in the order of the scenario's
  std::string workload;
  Seconds starts_at;
  std::vector<std::string> classes;
  bool has_blocks = false;  // the traffic has hash ids
  std::uint64_t skipped = 0;
  FleetOutcome fleet;
  Limit limit;
  std::vector<std::string> warnings;
  std::optional<ReleasedTraining> training;

  const RequestTotals& totals() const { return fleet.measured.all; }
  const Model& model() const { return designs.front().model; }
  Prices prices() const { return scenario.prices.of_model(model().name); }
  /// A fleet that cannot keep up meets no SLO, since it only has not missed yet.
  bool meets_slo() const { return !fleet.overload && meets_objectives(); }
  bool meets_objectives() const {
    if (const std::vector<Objective>& all = fleet.measured.objectives; !all.empty())
      return std::all_of(all.begin(), all.end(), std::mem_fn(&Objective::is_met));
    return totals().arrived == 0 || totals().attainment() >= scenario.slo.attainment;
  }
  /// How many times the counted work was simulated, with the warm-up and the cool-down.
  double simulated_over_counted() const {
    if (fleet.warm_up == Seconds{} || fleet.bill.horizon == Seconds{}) return 1;
    return (fleet.warm_up + std::max(fleet.measured.finish, fleet.bill.horizon)) /
           fleet.bill.horizon;
  }
  /// The mean KV length behind an output token.
  double mean_kv_length() const {
    const StepTally steps = fleet.pools.back().tally.all();
    return steps.kv_steps / steps.request_steps;
  }
};

/// Simulates the scenario. SimGrid runs once in a process: see `run_forked` for more.
RunResult run_scenario(const Scenario& scenario, Deployment deployment,
                       const RunOptions& options = {});
RunResult run_scenario(const Scenario& scenario, const RunOptions& options = {});

}  // namespace epsim
