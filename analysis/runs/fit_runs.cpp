// Gauss-Newton on log(simulated / measured). Simulations are slow, so the Jacobian (`slopes_`) is
// measured only a few times, and each one serves several steps. A few runs cannot determine twenty
// parameters, so the base profile acts as a Gaussian prior.

#include "analysis/runs/fit_runs.hpp"

#include <fmt/format.h>

#include <Eigen/Dense>
#include <set>

#include "analysis/runs/engine_parameters.hpp"
#include "core/log.hpp"

namespace epsim {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr Eigen::Index figures_per_run = compared_names.size();
/// Assumed: how far a good model's figures still lie from a measurement.
constexpr PerCompared<double> usual_misses{0.05, 0.17, 0.1, 0.05};
/// Assumed: a fit that still misses most runs by these factors describes another deployment. A
/// cold start or a queue can put TTFT far off by itself.
constexpr PerCompared<double> hopeless_misses{2, 10, 2, 2};

/// Least squares for small errors, and only linear in large ones, such as a cold start's.
double robust_weight(double residual) { return 1 / std::hypot(1, residual); }
double robust_cost(double residual) { return 2 * (std::hypot(1, residual) - 1); }

class RunFitter {
 public:
  RunFitter(const std::vector<MeasuredRun>& runs, const Software& base, int jobs)
      : runs_(runs), base_(base), jobs_(jobs), prior_(count_), spread_(count_) {
    for (Eigen::Index index = 0; index < count_; ++index) {
      prior_[index] = parameters_[index].position(base);
      spread_[index] = parameters_[index].spread;
      if (const EngineParameter& parameter = parameters_[index]; !parameter.is_in_bounds(base)) {
        log_warning(fmt::format("{} lies outside the range of the fit, which starts from {}",
                                parameter.key, parameter.text(prior_[index])));
      }
    }
    position_ = prior_;
    simulated_ = simulate(runs_, position_);
    residuals_ = residuals_of(simulated_);
  }

  RunComparison comparison() const { return {runs_, simulated_}; }

  void fit() {
    constexpr int most_rounds = 3;
    constexpr double enough_gain = 0.9;
    for (int round = 1; round <= most_rounds; ++round) {
      log_info(fmt::format("round {} of at most {}: simulating each run {} times", round,
                           most_rounds, count_));
      measure_slopes();
      const double before = cost(residuals_, position_);
      for (int step = 0; step < 3 && take_step(); ++step) continue;
      if (cost(residuals_, position_) > enough_gain * before) break;
    }
  }

  std::vector<FittedParameter> fitted() const {
    const MatrixXd doubt =
        curvature(weights(residuals_, {})).llt().solve(MatrixXd::Identity(count_, count_));
    std::vector<FittedParameter> list;
    for (Eigen::Index index = 0; index < count_; ++index) {
      const EngineParameter& parameter = parameters_[index];
      list.push_back({parameter.key, parameter.text_of(parameter.value(base_)),
                      parameter.text(position_[index]),
                      std::sqrt(doubt(index, index)) / spread_[index]});
    }
    return list;
  }

  /// Cross-validation: refits without one group, by reusing the last Jacobian, and then simulates
  /// that group with the result.
  GroupErrors leave_out(std::size_t grouping, const std::string& name) const {
    std::vector<bool> is_left_out;
    std::vector<MeasuredRun> members;
    for (const MeasuredRun& run : runs_) {
      is_left_out.push_back(run.groups[grouping] == name);
      if (is_left_out.back()) members.push_back(run);
    }
    return RunComparison(members, simulate(members, best_position(is_left_out))).overall;
  }

 private:
  Node scenario_at(const MeasuredRun& run, const VectorXd& position) const {
    Node scenario = run.scenario;
    for (Eigen::Index index = 0; index < count_; ++index) {
      set_value(scenario, std::string("software.") + parameters_[index].key,
                {.kind = Node::Kind::text, .text = parameters_[index].text(position[index])});
    }
    return scenario;
  }

  std::vector<SimulatedRun> simulate(const std::vector<MeasuredRun>& runs,
                                     const VectorXd& position) const {
    return simulate_runs(
        runs.size(), [&](std::size_t run) { return scenario_at(runs[run], position); }, jobs_);
  }

  /// In units of the usual miss; 0 for what was not measured. A run that cannot be simulated keeps
  /// its last residuals, or else the fit would gain by breaking it.
  VectorXd residuals_of(const std::vector<SimulatedRun>& simulated) const {
    VectorXd residuals = residuals_;
    for (Eigen::Index row = 0; row < residuals.size(); ++row) {
      const Eigen::Index run = row / figures_per_run;
      const Eigen::Index what = row % figures_per_run;
      const auto pair = [&](Compared compared) {
        return pair_of(compared, runs_[run].measured, simulated[run].figures);
      };
      // End-to-end latency is mostly TPOT again.
      if (static_cast<Compared>(what) == Compared::e2e && pair(Compared::tpot)) continue;
      if (const auto figures = pair(static_cast<Compared>(what)))
        residuals[row] = std::log(figures->simulated / figures->measured) / usual_misses[what];
    }
    return residuals;
  }

  void measure_slopes() {
    slopes_.resize(residuals_.size(), count_);
    for (Eigen::Index index = 0; index < count_; ++index) {
      // A long step, since a small change can reorder a run's requests and so add noise.
      const double step = std::min(0.35, 0.6 * spread_[index]);
      VectorXd moved = position_;
      moved[index] +=
          parameters_[index].clamped(moved[index] + step) < moved[index] + step ? -step : step;
      slopes_.col(index) =
          (residuals_of(simulate(runs_, moved)) - residuals_) / (moved[index] - position_[index]);
    }
  }

  double cost(const VectorXd& residuals, const VectorXd& position) const {
    return residuals.unaryExpr(&robust_cost).sum() +
           (position - prior_).cwiseQuotient(spread_).squaredNorm();
  }

  static VectorXd weights(const VectorXd& residuals, const std::vector<bool>& is_left_out) {
    VectorXd each = residuals.unaryExpr(&robust_weight);
    for (Eigen::Index run = 0; run < std::ssize(is_left_out); ++run) {
      if (is_left_out[run]) each.segment(run * figures_per_run, figures_per_run).setZero();
    }
    return each;
  }

  MatrixXd curvature(const VectorXd& row_weights) const {
    const MatrixXd weighted = row_weights.asDiagonal() * slopes_;
    MatrixXd sum = slopes_.transpose().lazyProduct(weighted);
    sum.diagonal() += spread_.cwiseAbs2().cwiseInverse();
    return sum;
  }

  /// Minimises the linearised cost within the bounds, by coordinate descent with reweighting for
  /// the robust loss.
  VectorXd best_position(const std::vector<bool>& is_left_out) const {
    constexpr int reweightings = 10;
    constexpr int passes = 200;
    VectorXd best = position_;
    for (int round = 0; round < reweightings; ++round) {
      const VectorXd residuals = residuals_ + slopes_.lazyProduct(best - position_);
      const VectorXd row_weights = weights(residuals, is_left_out);
      const MatrixXd bend = curvature(row_weights);
      const VectorXd weighted = row_weights.cwiseProduct(residuals);
      VectorXd uphill = slopes_.transpose().lazyProduct(weighted) +
                        (best - prior_).cwiseQuotient(spread_.cwiseAbs2());
      for (Eigen::Index turn = 0; turn < passes * count_; ++turn) {
        const Eigen::Index index = turn % count_;
        const double next =
            parameters_[index].clamped(best[index] - uphill[index] / bend(index, index));
        uphill += bend.col(index) * (next - best[index]);
        best[index] = next;
      }
    }
    return best;
  }

  /// A line search towards `best_position`. Returns whether it lowered the cost.
  bool take_step() {
    const VectorXd way = best_position({}) - position_;
    for (const double share : {1.0, 0.5, 0.25}) {
      const VectorXd trial = position_ + share * way;
      std::vector<SimulatedRun> simulated = simulate(runs_, trial);
      const VectorXd residuals = residuals_of(simulated);
      if (cost(residuals, trial) >= cost(residuals_, position_)) continue;
      position_ = trial;
      simulated_ = std::move(simulated);
      residuals_ = residuals;
      return true;
    }
    return false;
  }

  const std::vector<EngineParameter>& parameters_ = engine_parameters();
  Eigen::Index count_ = std::ssize(parameters_);
  const std::vector<MeasuredRun>& runs_;
  const Software& base_;
  int jobs_;
  VectorXd prior_;
  VectorXd spread_;
  VectorXd position_;
  std::vector<SimulatedRun> simulated_;
  VectorXd residuals_ = VectorXd::Zero(figures_per_run * std::ssize(runs_));
  MatrixXd slopes_;
};

void refuse_if_hopeless(const RunComparison& fitted) {
  for (std::size_t what = 0; what < compared_names.size(); ++what) {
    const ErrorSummary& errors = fitted.overall.of[what];
    const double ratio = 1 + errors.bias;
    if (errors.runs == 0 || std::max(ratio, 1 / ratio) < hopeless_misses[what]) continue;
    throw InputError(
        {fitted.runs.front().where.file},
        fmt::format("no profile fits these runs: after the fit, the simulated {} is still {:.2g} "
                    "times the measured one",
                    compared_names[what], ratio),
        "check the figures' units, and the model, the GPUs, the layout and the client; "
        "`epsim validate --runs` shows each run");
  }
}

}  // namespace

RunFit fit_runs(const std::vector<MeasuredRun>& runs, const Software& base, RunFitOptions options) {
  RunFitter fitter(runs, base, options.jobs);
  const RunComparison before = fitter.comparison();
  const auto& errors = before.overall.of;
  if (std::none_of(errors.begin(), errors.end(),
                   [](const ErrorSummary& each) { return each.runs > 0; })) {
    const SimulatedRun& first = before.simulated.front();
    throw InputError(runs.front().where, "no run has both a measurement and a simulation",
                     first.is_ok() ? "fill in tpot_mean_ms or ttft_mean_ms" : first.status);
  }
  if (const std::optional<InputError> fault = unit_fault(before)) throw InputError(*fault);
  fitter.fit();
  RunFit fit{fitter.fitted(), before.overall, fitter.comparison()};
  refuse_if_hopeless(fit.after);
  constexpr std::size_t model_and_gpu = 2;
  for (std::size_t grouping = 0; options.leaves_out && grouping < model_and_gpu; ++grouping) {
    if (fit.after.groups[grouping].size() == 1) continue;
    for (const auto& group : fit.after.groups[grouping])
      fit.left_out.push_back({group.first, fitter.leave_out(grouping, group.first)});
  }
  if (options.leaves_out && fit.left_out.empty())
    log_warning("nothing can be left out, since all the runs are of one model on one GPU");
  return fit;
}

}  // namespace epsim
