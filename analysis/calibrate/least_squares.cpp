#include "analysis/calibrate/least_squares.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>

namespace epsim {

void minimise(const std::vector<Parameter>& parameters,
              const std::function<std::vector<double>()>& residuals) {
  using Eigen::VectorXd;
  constexpr int max_steps = 200;
  constexpr double nudge = 1e-5;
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
  VectorXd errors = evaluate(best);
  Eigen::MatrixXd slopes(errors.size(), count);
  double damping = 1;
  for (int step = 0; step < max_steps && damping < 1e9; ++step) {
    for (Eigen::Index i = 0; i < count; ++i) {
      slopes.col(i) = (evaluate(best + nudge * VectorXd::Unit(count, i)) - errors) / nudge;
      const double uphill = slopes.col(i).dot(errors);
      if ((best[i] <= 0 && uphill > 0) || (best[i] >= 1 && uphill < 0)) slopes.col(i).setZero();
    }
    Eigen::MatrixXd curvature = slopes.transpose().lazyProduct(slopes);
    curvature.diagonal().array() += damping;
    const VectorXd move = curvature.llt().solve(slopes.transpose().lazyProduct(errors));
    const VectorXd trial = (best - move).cwiseMax(0.0).cwiseMin(1.0);
    const VectorXd trial_errors = evaluate(trial);
    if (trial_errors.squaredNorm() < errors.squaredNorm() * (1 - 1e-9)) {
      best = trial;
      errors = trial_errors;
      damping /= 3;
    } else {
      damping *= 8;
    }
  }
  evaluate(best);
}

}  // namespace epsim
