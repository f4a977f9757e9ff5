#pragma once

#include <string>
#include <vector>

#include "fleet/operations.hpp"
#include "fleet/unit_history.hpp"
#include "metrics/backlog.hpp"
#include "metrics/bill.hpp"
#include "metrics/recorder.hpp"
#include "router/work_done.hpp"
#include "step/step_model.hpp"

namespace epsim {

/// What a whole fleet, the pools of one model or a single pool did and cost. Its times are from the
/// end of the warm-up.
struct Account {
  Measurements measured;  // of the requests that passed through
  CacheHits hits;
  Bill bill;
  WorkDone work;  // in the billed time
  std::optional<Overload> overload;
};

/// How a pool's instances ran.
struct PoolOutcome {
  PoolTally tally;  // in the billed time
  // Where the time goes in a step of the mean batch; empty if the pool ran no such step.
  StepBreakdown typical_with_prompts;
  StepBreakdown typical_decode;
  double expert_imbalance = 1;
  double colocated_replicas = 0;
  int rebalances = 0;
  Seconds rebalance_pause;  // per instance, in all
  Incidents incidents;
  int peak_units = 0;
  double tokens = 0;   // the input that it prefilled, and the output that it decoded
  Dollars input_cost;  // the share of its cost that prompts had of its steps' time
};

/// What holds for every part of a run.
struct RunCourse {
  Seconds warm_up;
  Seconds arrivals_end;
  bool is_batch = false;  // a fixed amount of work, of which one asks when it ends
  std::vector<std::string> notes;
  std::vector<GpuCount> ledger;  // what the bills were made from
  UnitHistory units;
  std::vector<Fault> faults;  // the scripted ones that struck an instance
};

struct FleetOutcome : Account, RunCourse {
  std::vector<PoolOutcome> pools;
  /// Where every request takes the same way, these have the whole fleet's requests and no minutes.
  std::vector<Account> of_pools;
  std::vector<Account> of_models;  // none if there is only one
};

}  // namespace epsim
