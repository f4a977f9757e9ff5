#pragma once

#include <cstdint>

#include "metrics/pool_role.hpp"
#include "metrics/request_record.hpp"

namespace epsim {

/// The fleet, or some of its pools, at the end of a minute.
struct FleetGauges {
  double prefill_queue = 0;  // requests whose prefill has not begun
  double decode_queue = 0;   // prefilled requests that wait for decode memory
  double decoding = 0;
  double kv_use = 0;               // the share of the KV memory of the instances that decode
  double prefill_utilisation = 0;  // over the minute
  PerRole<double> imbalance;       // the busiest GPU's expert load over the mean, at most
  Bandwidth storage_reads;         // over the minute
  Bandwidth storage_writes;
};

/// One minute of a run. Tokens, latencies and revenue are those of the requests completed in it.
struct MinuteRow {
  std::uint64_t arrived = 0;
  std::uint64_t completed = 0;
  std::uint64_t dropped = 0;  // rejected or failed
  std::uint64_t met_slo = 0;
  TokenCounts tokens;
  Seconds ttft_p50;  // latencies are NaN where no request has one
  Seconds ttft_p99;
  Seconds tpot_p50;
  Seconds tpot_p99;
  Seconds itl_p99;  // of the tokens generated in this minute
  FleetGauges gauges;
  PerRole<double> nodes;  // means over the billed part of the minute
  Dollars cost;
  Dollars revenue;

  /// The requests that ended in it outside the SLO.
  std::uint64_t missed() const { return completed - met_slo + dropped; }
};

}  // namespace epsim
