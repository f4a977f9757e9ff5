#include "analysis/calibrate/least_squares.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>

#include "core/random.hpp"

namespace epsim {
namespace {

using Eigen::VectorXd;

/// Levenberg-Marquardt within the unit cube, from `position` down to the nearest minimum.
VectorXd descend(VectorXd position, const std::function<VectorXd(const VectorXd&)>& evaluate) {
  constexpr int max_steps = 100;
  constexpr double nudge = 1e-5;
  const Eigen::Index count = position.size();
  VectorXd errors = evaluate(position);
  Eigen::MatrixXd slopes(errors.size(), count);
  double damping = 1;
  for (int step = 0; step < max_steps && damping < 1e9; ++step) {
    for (Eigen::Index i = 0; i < count; ++i) {
      slopes.col(i) = (evaluate(position + nudge * VectorXd::Unit(count, i)) - errors) / nudge;
      const double uphill = slopes.col(i).dot(errors);
      if ((position[i] <= 0 && uphill > 0) || (position[i] >= 1 && uphill < 0))
        slopes.col(i).setZero();
    }
    Eigen::MatrixXd curvature = slopes.transpose().lazyProduct(slopes);
    curvature.diagonal().array() += damping;
    const VectorXd move = curvature.llt().solve(slopes.transpose().lazyProduct(errors));
    const VectorXd trial = (position - move).cwiseMax(0.0).cwiseMin(1.0);
    const VectorXd trial_errors = evaluate(trial);
    if (trial_errors.squaredNorm() < errors.squaredNorm() * (1 - 1e-9)) {
      position = trial;
      errors = trial_errors;
      damping /= 3;
    } else {
      damping *= 8;
    }
  }
  return position;
}

}  // namespace

void minimise(const std::vector<Parameter>& parameters,
              const std::function<std::vector<double>()>& residuals) {
  const auto count = std::ssize(parameters);
  // Each parameter is searched as a position from 0 to 1 between its bounds.
  const auto evaluate = [&](const VectorXd& positions) -> VectorXd {
    for (Eigen::Index i = 0; i < count; ++i) {
      *parameters[i].value =
          parameters[i].lowest + positions[i] * (parameters[i].highest - parameters[i].lowest);
    }
    const std::vector<double> values = residuals();
    return Eigen::Map<const VectorXd>(values.data(), std::ssize(values));
  };
  VectorXd best(count);
  for (Eigen::Index i = 0; i < count; ++i) {
    const Parameter& each = parameters[i];
    best[i] = std::clamp((*each.value - each.lowest) / (each.highest - each.lowest), 0.0, 1.0);
  }
  best = descend(best, evaluate);
  // Rooflines have corners, and so more than one minimum.
  constexpr int restarts = 8;
  Random random(0, "calibration starts");
  for (int restart = 0; restart < restarts; ++restart) {
    VectorXd start = best;
    for (double& position : start)
      position = std::clamp(position + 0.4 * (random.uniform() - 0.5), 0.0, 1.0);
    const VectorXd found = descend(start, evaluate);
    if (evaluate(found).squaredNorm() < 0.99 * evaluate(best).squaredNorm()) best = found;
  }
  evaluate(best);
}

}  // namespace epsim
