#include "analysis/plan/trial_log.hpp"

#include <algorithm>

namespace epsim {

const Trial* TrialLog::find(const FleetChoice& fleet) const {
  const auto found = std::find_if(entries_.begin(), entries_.end(),
                                  [&](const Entry& entry) { return entry.fleet == fleet; });
  return found == entries_.end() ? nullptr : &found->trial;
}

const Trial& TrialLog::of(const FleetChoice& fleet) {
  if (const Trial* known = find(fleet)) return *known;
  entries_.push_back({fleet, simulate_(fleet)});
  return entries_.back().trial;
}

bool TrialLog::rules_out(const FleetChoice& fleet) const {
  return std::any_of(entries_.begin(), entries_.end(), [&](const Entry& entry) {
    return !entry.trial.meets_slo && entry.fleet.has_options_of(fleet) &&
           entry.fleet.prefill.units >= fleet.prefill.units &&
           entry.fleet.decode.units >= fleet.decode.units;
  });
}

std::vector<FleetChoice> TrialLog::passing() const {
  std::vector<FleetChoice> fleets;
  for (const Entry& entry : entries_) {
    if (entry.trial.meets_slo) fleets.push_back(entry.fleet);
  }
  const auto rank = [&](const FleetChoice& fleet) {
    return std::pair(space_.price(fleet), -find(fleet)->attainment);
  };
  std::stable_sort(fleets.begin(), fleets.end(),
                   [&](const FleetChoice& a, const FleetChoice& b) { return rank(a) < rank(b); });
  return fleets;
}

}  // namespace epsim
