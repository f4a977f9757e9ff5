#pragma once

#include <string>
#include <vector>

#include "metrics/slo.hpp"

namespace epsim {

/// How the service treats one class of traffic.
struct ClassRules {
  std::string name;
  int priority = 0;
  /// Only the keys that the class overrides. They are kept as text, and applied to the scenario's
  /// SLO when asked for, because that may be read later or be changed by a search.
  Node slo{.kind = Node::Kind::map};
};

/// A scenario's `classes`.
struct TrafficClasses {
  std::vector<ClassRules> rules;

  Slo slo_of(const std::string& name, const Slo& common) const;
  /// One for each of `names`, or none if there are no rules and the traffic is judged as a whole.
  std::vector<Slo> slos_of(const std::vector<std::string>& names, const Slo& common) const;
  /// Each class's level: the rank of its priority among these classes, from 0 for the lowest.
  std::vector<std::uint8_t> levels_of(const std::vector<std::string>& names) const;
  /// A single SLO that is no stricter than any class's, so a fleet that meets them all meets it.
  Slo loosest(const Slo& common) const;
  /// Multiplies every limit on TTFT that a class has of its own.
  void scale_ttft(double factor);
  /// Refuses rules for a class that is not among `names`.
  void check(const std::vector<std::string>& names) const;
};

void declare(Settings& settings, ClassRules& rules);
Value<TrafficClasses> classes_value();

}  // namespace epsim
