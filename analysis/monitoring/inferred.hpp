#pragma once

// From what was monitored to a scenario's keys.

#include "analysis/launch/import.hpp"
#include "analysis/monitoring/monitored.hpp"

namespace epsim::monitoring {

/// A `workload.synthetic` with the window's lengths and hits, at its mean rate.
Node steady_traffic(const Window& window);
/// The same for the whole, with its rate over time.
Node traffic_of(const Monitored& service);
/// What that traffic assumes, since metrics cannot show it.
std::vector<std::string> unseen_in(const Monitored& service);

/// Gives the pools of `scenario` that draft the acceptance that was measured. Returns where the
/// metrics and the fleet disagree.
std::vector<std::string> match_fleet(Node& scenario, const Monitored& service);

/// For servers whose commands are not known.
launch::ImportedFleet guess_fleet(const Monitored& service, const launch::ImportChoices& choices);

}  // namespace epsim::monitoring
