#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "fleet/fleet.hpp"
#include "results/audit.hpp"
#include "results/cause.hpp"
#include "scenario/deployment.hpp"
#include "training/released_training.hpp"

namespace epsim {

struct RunOptions {
  std::string engine = "fast";
  std::string engine_detail;  // its options, in words
  BackendFactory backend = make_fast_backend;
  std::vector<Observer*> observers;
  Driver* driver = nullptr;
};

/// A change that raised the attainment when it was simulated.
struct Advice {
  std::vector<std::string> set;      // as KEY=VALUE
  std::vector<std::string> excerpt;  // the same, for the part of a long run that it was tried on
  double attainment_before = 0;
  double attainment = 0;
  int peak_gpus = 0;
  int trial_units = 0;  // if it was tried on only so many instances
};

/// What keeps a run from meeting its SLO.
struct Limit {
  Cause cause = Cause::none;
  std::string explanation;
  std::optional<Advice> advice;  // only an Adviser gives any
};

/// What was simulated.
struct RunSetUp {
  Scenario scenario;
  std::string engine;
  std::string engine_detail;
  Routes routes;
  std::string workload;
  Seconds starts_at;
  std::vector<std::string> classes;
  bool has_blocks = false;  // the traffic has hash ids
  std::uint64_t skipped = 0;
};

/// Whether the requests of an account meet `slo`, overload aside.
bool meets_objectives(const Account& account, const Slo& slo);

/// A run, or a part of one: what one model's pools did, or the requests that took one way.
struct RunResult : RunSetUp {
  std::vector<PoolDesign> designs;  // of its pools, as are `fleet.pools`, in the scenario's order
  FleetOutcome fleet;
  Limit limit;
  std::vector<std::string> warnings;
  std::optional<ReleasedTraining> training;
  std::optional<Audit> audit;

  // These two are for a whole run.
  RunResult of_model(std::size_t model) const;
  /// The requests of `pool`, with the pool that prefilled them first and the one that decoded them
  /// last. Where there are several of the other kind, it has the one in which most missed the SLO.
  RunResult way_through(PoolId pool) const;

  /// If so, the first of its pools prefilled every request, and the last decoded it.
  bool has_one_way() const {
    return designs.size() == 1 || (designs.size() == 2 && designs.back().role == Role::decode);
  }
  bool is_colocated() const { return designs.back().role == Role::colocated; }
  const PoolSettings& settings_of(const PoolDesign& pool) const { return scenario.pools[pool.id]; }
  const RequestTotals& totals() const { return fleet.measured.all; }
  /// The first, if it has several.
  const Model& model() const { return designs.front().model; }
  /// With several models, only those that the scenario states for all.
  Prices prices() const {
    return scenario.prices.of_model(scenario.has_several_models ? "" : model().name);
  }
  /// A fleet that cannot keep up meets no SLO, since it only has not missed yet.
  bool meets_slo() const { return !fleet.overload && meets_objectives(); }
  bool meets_objectives() const { return epsim::meets_objectives(fleet, scenario.slo); }
  /// How many times the counted work was simulated, with the warm-up and the cool-down.
  double simulated_over_counted() const {
    if (fleet.warm_up == Seconds{} || fleet.bill.horizon == Seconds{}) return 1;
    return (fleet.warm_up + std::max(fleet.measured.finish, fleet.bill.horizon)) /
           fleet.bill.horizon;
  }
  /// The mean KV length behind an output token.
  double mean_kv_length() const {
    const StepTally steps = fleet.work.steps.all();
    return steps.kv_steps / steps.request_steps;
  }
};

/// Simulates the scenario. SimGrid runs once in a process: see `run_forked` for more.
RunResult run_scenario(const Scenario& scenario, Deployment deployment,
                       const RunOptions& options = {});
RunResult run_scenario(const Scenario& scenario, const RunOptions& options = {});

}  // namespace epsim
