#include "serving/laws.hpp"

#include <fmt/core.h>

#include <cmath>
#include <stdexcept>

namespace epsim {

void check_law(Law law, bool holds) {
  if (holds) return;
  throw std::logic_error(
      fmt::format("conservation law {} is broken; this is a fault in epsim, not in the scenario",
                  static_cast<int>(law)));
}

void check_law(Law law, double sum, double other_sum) {
  check_law(law, std::abs(sum - other_sum) <= 1e-9 * (1 + std::abs(sum)));
}

}  // namespace epsim
