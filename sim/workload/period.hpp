#pragma once

#include "core/units.hpp"

namespace epsim {

/// The part of a simulation whose arrivals are counted: what lies between its warm-up and its
/// cool-down.
struct Period {
  Seconds from;
  Seconds until = Seconds::infinite();

  bool holds(Seconds time) const { return time >= from && time < until; }
};

}  // namespace epsim
