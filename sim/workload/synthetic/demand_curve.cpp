#include "workload/synthetic/demand_curve.hpp"

#include <cmath>
#include <numeric>

namespace epsim {
namespace {

constexpr int pieces_per_step = 60;

/// The harmonic mean is under twice either level, which keeps the rate from going negative.
double rate_between(double before, double after) {
  return before + after > 0 ? 2 * before * after / (before + after) : 0;
}

}  // namespace

DemandCurve::DemandCurve(const DemandShape& shape) : piece_time_(shape.step / pieces_per_step) {
  const std::vector<double>& levels = shape.levels;
  const std::size_t steps = levels.size();
  if (steps == 0) return;
  const double total = std::accumulate(levels.begin(), levels.end(), 0.0);
  const Seconds period = shape.step * static_cast<double>(steps);
  double before = 0;
  for (std::size_t i = 0; i < steps; ++i) {
    const double level = levels[i] / total;
    const double left = rate_between(levels[(i + steps - 1) % steps] / total, level);
    const double right = rate_between(level, levels[(i + 1) % steps] / total);
    for (int piece = 0; piece < pieces_per_step; ++piece) {
      // A cubic Hermite spline through the running total.
      const double x = 1.0 * piece / pieces_per_step;
      const double within =
          level * x * x * (3 - 2 * x) + x * (1 - x) * (left * (1 - x) - right * x);
      steady_at_.push_back(std::min(before + within, 1.0) * period);
    }
    before += level;
  }
  steady_at_.push_back(period);
}

Seconds DemandCurve::steady_time(Seconds real) const {
  if (steady_at_.empty()) return real;
  const Seconds whole = std::floor(real / steady_at_.back()) * steady_at_.back();
  const double place = std::max(0.0, (real - whole) / piece_time_);
  const std::size_t i = std::min(static_cast<std::size_t>(place), steady_at_.size() - 2);
  return whole + steady_at_[i] +
         (place - static_cast<double>(i)) * (steady_at_[i + 1] - steady_at_[i]);
}

void DemandCurve::find_piece(Seconds steady) {
  if (steady_at_.empty()) {
    piece_.steady_to = Seconds::infinite();
    return;
  }
  const Seconds period = steady_at_.back();
  Seconds within{std::fmod(steady.value, period.value)};
  if (within < Seconds{}) within += period;  // in a warm-up
  const Seconds whole = std::round((steady - within) / period) * period;
  const auto end = std::upper_bound(steady_at_.begin() + 1, steady_at_.end() - 1, within);
  piece_ = {whole + end[-1], whole + *end,
            whole + static_cast<double>(end - 1 - steady_at_.begin()) * piece_time_,
            piece_time_ / (*end - end[-1])};
}

}  // namespace epsim
