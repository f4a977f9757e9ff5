#pragma once

#include <cstdint>
#include <vector>

#include "cache/kv_store.hpp"
#include "instance/step_tally.hpp"
#include "metrics/pool_set.hpp"

namespace epsim {

/// What happened to requests on their way, beside their outcomes.
struct Incidents {
  std::uint64_t preemptions = 0;
  std::uint64_t moves = 0;  // off an instance that was released
  std::uint64_t retries = 0;
  std::uint64_t unit_losses = 0;
};

/// What some pools have done in some time, for counted requests and others alike.
struct WorkDone {
  double input_tokens = 0;   // of the prompts that were finished, with their cached parts
  double output_tokens = 0;  // with those of unfinished requests
  Seconds prefill_work;      // the part of the steps' time that prompts took, by PrefillCosts
  PoolTally steps;
  CacheTotals cache;
  Incidents incidents;

  WorkDone plus(const WorkDone& other) const;
  WorkDone since(const WorkDone& earlier) const;
};

/// Of a list with an entry for every pool.
WorkDone total_of(const std::vector<WorkDone>& work, PoolSet pools);

}  // namespace epsim
