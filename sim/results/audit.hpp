#pragma once

#include <string>
#include <vector>

#include "core/units.hpp"
#include "metrics/pool_set.hpp"

namespace epsim {

enum class AuditReason : std::uint8_t { schedule, failure, worst_period };

/// One step of a run, as both engines time it.
struct AuditedStep {
  Seconds at;
  PoolId pool = 0;
  int slot = 0;
  AuditReason reason = AuditReason::schedule;
  std::string kind;  // prefill, decode or mixed
  Seconds fast;
  Seconds messages;
  std::string busiest_link;  // empty where the instance sends nothing
  double link_use = 0;       // these two are shares of the step
  double gpu_use = 0;
  int busiest_gpu = 0;
  int kv_transfers = 0;
  std::string slow_parts;  // "NIC of GPU 10 at 25%"
  std::string trace;       // the file that shows it, within the results' folder

  double gap() const { return fast / messages - 1; }
};

/// Steps of a run that were replayed on `messages`.
struct Audit {
  Seconds interval;
  std::vector<AuditedStep> steps;  // in order of time
};

}  // namespace epsim
