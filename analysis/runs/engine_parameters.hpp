#pragma once

#include <cmath>
#include <vector>

#include "config/node.hpp"

namespace epsim {

/// A value of a profile that is fitted to whole runs.
///
/// The fit works on a parameter's *position*, log(value + floor), so that its steps are relative
/// and the value can still reach 0.
struct EngineParameter {
  const char* key;
  double usual;   // what is expected of any engine
  double spread;  // how far the position is expected to lie from its prior
  double most;
  double floor = 0;
  bool is_time = false;  // its values are then in seconds

  /// `profile` is as `show_settings` gives it.
  double value(const Node& profile) const;
  double position(double value) const { return std::log(value + floor); }
  /// `position`, moved within the parameter's bounds.
  double clamped(double position) const;
  /// The value at `position`, as a profile writes it.
  std::string text(double position) const;
  std::string text_of(double amount) const;
};

const std::vector<EngineParameter>& engine_parameters();

}  // namespace epsim
