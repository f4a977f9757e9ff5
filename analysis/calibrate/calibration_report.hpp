#pragma once

#include "analysis/calibrate/calibrate.hpp"
#include "core/json.hpp"

namespace epsim {

std::string calibration_text(const std::vector<Calibration>& calibrations, const Timings& timings);
/// That of the only GPU, or else each one's in the list `gpus`.
Json calibration_json(const std::vector<Calibration>& calibrations, const Timings& timings);

}  // namespace epsim
