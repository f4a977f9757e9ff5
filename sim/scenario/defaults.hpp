#pragma once

#include "scenario/scenario.hpp"

// What a scenario gets where it says nothing: what its engine has when launched with no flags.

namespace epsim {

/// Gives a scenario that has just been read its software and its pools' sizes and settings.
void choose_defaults(Scenario& scenario);

/// Chooses the profile again, unless the scenario names one. Call when its pools or GPUs change.
void choose_software(Scenario& scenario);

}  // namespace epsim
