#pragma once

#include "analysis/plan/trial_log.hpp"

// The search for the cheapest fleet. It knows nothing of scenarios: estimates say what to try, and
// only trials decide. Results are read from the log.

namespace epsim {

/// Finds a fleet that meets the SLO with room to spare, starting from the options of `near` if
/// given. Nothing if neither more units nor faster ones help.
std::optional<FleetChoice> find_roomy_fleet(TrialLog& log, const std::optional<FleetChoice>& near);

/// Shrinks `roomy`, and tries other options in the order of their estimates. Each stage gives up
/// after `patience` of work on rivals that miss.
void find_cheapest_fleet(TrialLog& log, const FleetChoice& roomy, double patience);

/// Sizes the pools of `planned` again for steps that take `slowdown` times as long, keeping their
/// options. False if a fleet with room to spare misses too.
bool resize_fleet(TrialLog& log, const FleetChoice& planned, double slowdown);

/// Takes units from the cheapest passing fleet until one fewer in either pool misses; returns it.
FleetChoice settle_fleet(TrialLog& log);

/// Sizes up to `count` other EP sizes for each pool, beside the other pool of `best`.
void find_runners_up(TrialLog& log, const FleetChoice& best, int count);

/// Simulates every fleet cheaper than `best`, from the cheapest up until one passes. It does
/// nothing and returns false if more than `most` are untried.
bool try_all_cheaper(TrialLog& log, const FleetChoice& best, std::size_t most);

}  // namespace epsim
