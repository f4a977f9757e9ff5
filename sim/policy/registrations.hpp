#pragma once

#include <vector>

#include "policy/registry.hpp"

namespace epsim {

/// A policy's attempt to enter its table. That happens before `main` or inside `dlopen`, where
/// nothing can be thrown, so it is only noted, for whoever loaded the code to judge.
struct Registration {
  const char* kind;  // in words
  std::string name;
  PolicyMaker make;
  bool was_taken = false;
};

/// All so far, in order.
std::vector<Registration>& registrations();

}  // namespace epsim
