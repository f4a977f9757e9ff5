#pragma once

#include <deque>
#include <optional>
#include <string>

#include "analysis/plan/fleet_choice.hpp"

namespace epsim {

/// What one simulation showed.
struct Trial {
  bool meets_slo = false;
  double attainment = 0;
  std::string cause;  // as in Limit, or "impossible"
  std::string explanation;
  double work = 0;      // requests and steps simulated: a measure of time that every machine shares
  std::string figures;  // a flat JSON object
};

/// The fleets simulated so far, each once.
class TrialLog {
 public:
  struct Entry {
    FleetChoice fleet;
    Trial trial;
  };

  TrialLog(const FleetSpace& space, std::function<Trial(const FleetChoice&)> simulate)
      : space_(space), simulate_(std::move(simulate)) {}

  const FleetSpace& space() const { return space_; }
  const std::deque<Entry>& entries() const { return entries_; }

  const Trial* find(const FleetChoice& fleet) const;
  const Trial& of(const FleetChoice& fleet);
  bool passes(const FleetChoice& fleet) { return of(fleet).meets_slo; }
  /// Whether these options have missed the SLO with at least as many units in both pools.
  bool rules_out(const FleetChoice& fleet) const;
  /// Those that met the SLO, the cheapest first.
  std::vector<FleetChoice> passing() const;

 private:
  const FleetSpace& space_;
  std::function<Trial(const FleetChoice&)> simulate_;
  std::deque<Entry> entries_;
};

}  // namespace epsim
