#pragma once

#include <string>
#include <vector>

#include "results/run.hpp"

namespace epsim {

/// A change that may help a run that missed its SLO.
struct Remedy {
  /// What added instances need of `fleet.inventory`, in GPUs.
  struct Stock {
    std::string gpu;  // empty without an inventory
    int stated = 0;
    int for_others = 0;  // the most that the other pools had at once
    int each = 0;
  };

  std::string action;            // "add prefill instances"
  std::vector<std::string> set;  // as KEY=VALUE
  /// If it adds instances: the count that was too few. The first of `set` then has the new count.
  int too_few = 0;
  Stock stock;

  /// Sets that count, and as much more inventory as it needs.
  void set_count(int count);
};

/// The changes to the fleet that bear on the run's main causes of misses, the likeliest first.
std::vector<Remedy> likely_remedies(const RunResult& result);

/// The last resort: limits that the fleet would meet as it is. It sets nothing if there are none.
Remedy looser_slo(const RunResult& result);

}  // namespace epsim
