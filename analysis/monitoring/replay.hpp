#pragma once

// A monitored service's traffic on a scenario's fleet, beside what was measured.

#include "analysis/monitoring/monitored.hpp"
#include "analysis/runs/measured_run.hpp"
#include "scenario/scenario.hpp"

namespace epsim::monitoring {

struct Replay {
  Monitored measured;
  Scenario scenario;
  std::vector<Window> simulated;  // for each of the measured windows, without lengths and hits
  Window whole;
  std::vector<std::string> warnings;
};

/// The scenario's own traffic is replaced. It simulates in this process.
Replay replay(const Monitored& service, Node scenario);
Json replay_json(const Replay& replay);
std::string replay_text(const Replay& replay);

/// A few stretches, from the quietest to the busiest, as runs to fit to.
std::vector<MeasuredRun> runs_of(const Monitored& service, Node scenario);

}  // namespace epsim::monitoring
