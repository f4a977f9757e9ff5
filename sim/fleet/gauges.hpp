#pragma once

#include "metrics/minute_row.hpp"
#include "router/router.hpp"

namespace epsim {

/// What engines publish of themselves at a moment, summed over some instances.
struct EngineGauges {
  int instances = 0;
  double waiting = 0;
  double running = 0;
  double kv_use = 0;

  void add(const Instance& instance);
};

/// Of the instances of `pools` that take requests and have not failed.
EngineGauges engine_gauges(const Router& router, PoolSet pools);

/// Reads every pool once a minute, and adds the readings up for any set of pools.
class Gauges {
 public:
  /// `imbalances` has each pool's, of its experts' load.
  void read(const Router& router, const std::vector<double>& imbalances, Seconds now);
  FleetGauges of(PoolSet pools) const;

 private:
  struct Reading {
    Role role = Role::colocated;
    double queued = 0;
    double waiting = 0;
    double decoding = 0;
    double kv_use = 0;    // summed over the instances that decode
    int decoders_up = 0;  // their number
    double imbalance = 0;
    PrefillUse prefill;  // these two since the start
    CacheTotals cache;
  };

  std::vector<Reading> now_;
  std::vector<Reading> before_;
};

}  // namespace epsim
