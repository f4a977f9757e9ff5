#pragma once

#include <optional>

#include "config/settings.hpp"
#include "core/units.hpp"

namespace epsim {

struct Slo {
  std::optional<Seconds> ttft = 10 * second;
  std::optional<Seconds> tpot = 60 * millisecond;
  std::optional<Seconds> e2e;
  double attainment = 0.99;
};

void declare(Settings& settings, Slo& slo);

}  // namespace epsim
