#pragma once

// Prometheus's time series, and what they amount to between given times.

#include <map>
#include <span>
#include <string>
#include <vector>

namespace epsim::monitoring {

using Labels = std::map<std::string, std::string>;

struct Sample {
  double time = 0;  // in seconds since 1970
  double value = 0;
  bool follows_absence = false;  // of its server, since the sample before
};

struct Series {
  Labels labels;
  std::vector<Sample> samples;  // in order of time, and finite

  std::string label(const std::string& name) const;
  /// A gauge's value, on the line between its samples, and 0 outside them.
  double at(double time) const;
  /// These two are for each stretch between neighbouring `edges`. A counter that has fallen has
  /// started again from 0.
  std::vector<double> increases(std::span<const double> edges) const;
  std::vector<double> means(std::span<const double> edges) const;
  /// The share of each stretch in which it exists.
  std::vector<double> presence(std::span<const double> edges) const;
};

}  // namespace epsim::monitoring
