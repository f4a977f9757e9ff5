// Gauss-Newton on log(simulated / measured). Simulations are slow, so the Jacobian (`slopes_`) is
// measured only a few times, and each one serves several steps. A few runs cannot determine twenty
// parameters, so the base profile acts as a Gaussian prior.
//
// Several profiles are fitted together when no one engine's runs cover enough models and GPUs.
// Their bases were fitted to such runs already, and so are only the start. The prior is then the
// same for all, and correlated, which draws each profile towards the others.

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
constexpr PerCompared<double> usual_misses{0.035, 0.17, 0.1, 0.05, 0.35, 0.17};
/// Assumed: a fit that still misses most runs by these factors describes another deployment. A
/// cold start or a queue can put TTFT far off by itself.
constexpr PerCompared<double> hopeless_misses{2, 10, 2, 2, 100, 10};

/// Assumed: by how much of a parameter's spread engines differ, and the dates of one engine.
constexpr double engines_differ = 0.5;
constexpr double dates_differ = 0.5;
/// A key of the scenario, which only the runs of many engines can tell from a profile's.
constexpr EngineParameter expert_skew{"experts.skew.experts", 0.88, 0.3, 3};

/// A parameter of one profile, or else of all runs.
struct Unknown {
  const EngineParameter* parameter;
  double start;  // its value
  std::string profile;
  std::string engine;

  bool bears_on(const MeasuredRun& run) const {
    // The skew is that of a benchmark's random tokens, and a scenario has traffic of its own.
    if (parameter == &expert_skew) return run.scenario_file.empty();
    return profile.empty() || profile == run.profile;
  }
  double covariance(const Unknown& other) const {
    if (parameter != other.parameter) return 0;
    const double own = (engine == other.engine ? engines_differ * engines_differ : 0) +
                       (profile == other.profile ? dates_differ * dates_differ : 0);
    return parameter->spread * parameter->spread * (profile.empty() ? 1 : 1 + own);
  }
};

std::vector<Unknown> unknowns_of(const BaseProfiles& bases) {
  std::vector<Unknown> unknowns;
  for (const auto& [name, choice] : bases) {
    const Software base = load_software(choice, {});
    const Node shown = show_settings(base);
    for (const EngineParameter& parameter : engine_parameters())
      unknowns.push_back({&parameter, parameter.value(shown), name, base.rules.name});
  }
  if (!bases.contains("")) unknowns.push_back({&expert_skew, random_prompt_skew});
  return unknowns;
}

/// Least squares for small errors. A user's few runs may all be far off, so there a large error
/// still pulls with a constant force. Among hundreds of runs it is a cold start or a wrong setting,
/// and its pull fades (Cauchy's loss).
struct RobustLoss {
  bool fades = false;

  double weight(double residual) const {
    return fades ? 1 / (1 + residual * residual / 4) : 1 / std::hypot(1, residual);
  }
  double cost(double residual) const {
    return fades ? 4 * std::log1p(residual * residual / 4) : 2 * (std::hypot(1, residual) - 1);
  }
};

MatrixXd inverse_of(const MatrixXd& matrix) {
  return matrix.llt().solve(MatrixXd::Identity(matrix.rows(), matrix.cols()));
}

class RunFitter {
 public:
  RunFitter(const std::vector<MeasuredRun>& runs, const BaseProfiles& bases, int jobs)
      : runs_(runs), unknowns_(unknowns_of(bases)), jobs_(jobs) {
    const bool is_joint = !bases.contains("");
    loss_.fades = is_joint;
    MatrixXd covariance(count_, count_);
    for (Eigen::Index index = 0; index < count_; ++index) {
      const EngineParameter& parameter = *unknowns_[index].parameter;
      const double start = parameter.position(unknowns_[index].start);
      position_[index] = parameter.clamped(start);
      prior_[index] = is_joint ? parameter.position(parameter.usual) : position_[index];
      if (position_[index] != start) {
        log_warning(fmt::format("{} lies outside the range of the fit, which starts from {}",
                                parameter.key, parameter.text(position_[index])));
      }
      for (Eigen::Index other = 0; other < count_; ++other)
        covariance(index, other) = unknowns_[index].covariance(unknowns_[other]);
    }
    precision_ = inverse_of(covariance);
    if (is_joint) balance_groups();
    counts_ = balance_.cwiseProduct(by_row(&MeasuredRun::fit_weight));
    simulated_ = simulate(position_);
    residuals_ = residuals_of(simulated_);
  }

  RunComparison comparison() const { return {runs_, simulated_}; }

  void fit() {
    constexpr int most_rounds = 3;
    constexpr double enough_gain = 0.97;
    std::set<const EngineParameter*> parameters;
    for (const Unknown& unknown : unknowns_) parameters.insert(unknown.parameter);
    for (int round = 1; round <= most_rounds; ++round) {
      log_info(fmt::format("round {} of at most {}: simulating each run {} times", round,
                           most_rounds, parameters.size()));
      for (const EngineParameter* parameter : parameters) measure_slopes(*parameter);
      const double before = cost(residuals_, position_);
      for (int step = 0; step < 3 && take_step(); ++step) continue;
      if (cost(residuals_, position_) > enough_gain * before) break;
    }
  }

  std::vector<FittedParameter> fitted() const {
    const MatrixXd doubt = inverse_of(curvature(weights(residuals_, counts_)));
    std::vector<FittedParameter> list;
    for (Eigen::Index index = 0; index < count_; ++index) {
      const Unknown& each = unknowns_[index];
      list.push_back({each.profile, each.parameter->key, each.parameter->text_of(each.start),
                      each.parameter->text(position_[index]),
                      std::sqrt(doubt(index, index) / each.covariance(each))});
    }
    return list;
  }

  /// Cross-validation: refits without each group in turn, by reusing the last Jacobian, and
  /// simulates that group with the result.
  RunComparison leave_out(std::size_t grouping) const {
    std::map<std::string, VectorXd> positions;
    for (const MeasuredRun& member : runs_) {
      const std::string& group = member.groups[grouping];
      if (positions.contains(group)) continue;
      positions[group] = best_position(counts_.cwiseProduct(
          by_row([&](const MeasuredRun& run) { return run.groups[grouping] != group; })));
    }
    const auto scenario = [&](const MeasuredRun& run) {
      return scenario_at(run, positions.at(run.groups[grouping]));
    };
    return {runs_, simulate_runs(runs_, jobs_, scenario)};
  }

  /// A run that is kept out of the fit still shows how far off a simulation can be.
  std::vector<UnseenRun> unseen(const RunComparison& left_out) const {
    std::vector<UnseenRun> list;
    for (std::size_t index = 0; index < runs_.size(); ++index) {
      const SimulatedRun& simulated = left_out.simulated[index];
      const auto factor = [&](Compared what) {
        const auto pair = pair_of(what, runs_[index].measured, simulated.figures);
        return pair ? std::optional(pair->measured / pair->simulated) : std::nullopt;
      };
      if (!simulated.is_ok()) continue;
      list.push_back({index, simulated.traits, balance_[row_of(index, Compared::tpot)],
                      factor(Compared::tpot), factor(Compared::ttft)});
    }
    return list;
  }

  /// Where there are no groups to leave out: the runs are dealt into folds, and the slopes say how
  /// far each would move under a fit to the other folds.
  std::vector<UnseenRun> unseen_by_folds() const {
    const std::size_t folds = std::min<std::size_t>(10, runs_.size());
    std::vector<UnseenRun> list = unseen(comparison());
    for (std::size_t fold = 0; fold < folds; ++fold) {
      const auto is_kept = [&](const MeasuredRun& run) {
        return static_cast<std::size_t>(&run - runs_.data()) % folds != fold;
      };
      const VectorXd moved =
          slopes_.lazyProduct(best_position(counts_.cwiseProduct(by_row(is_kept))) - position_);
      for (UnseenRun& each : list) {
        if (is_kept(runs_[each.run])) continue;
        const auto move = [&](std::optional<double>& factor, Compared what) {
          const double miss = usual_misses.at(static_cast<std::size_t>(what));
          if (factor) *factor /= std::exp(moved[row_of(each.run, what)] * miss);
        };
        move(each.tpot, Compared::tpot);
        move(each.ttft, Compared::ttft);
      }
    }
    return list;
  }

 private:
  static Eigen::Index row_of(std::size_t run, Compared what) {
    return static_cast<Eigen::Index>(run) * figures_per_run + static_cast<Eigen::Index>(what);
  }

  /// A number for each run, in all of its rows of the residuals.
  VectorXd by_row(const std::function<double(const MeasuredRun&)>& of_run) const {
    return VectorXd::NullaryExpr(
        residuals_.size(), [&](Eigen::Index row) { return of_run(runs_[row / figures_per_run]); });
  }

  /// Assumed: neighbouring runs are nearly one measurement, so each counts for less than one, and a
  /// large group only by the root of its size.
  void balance_groups() {
    std::map<decltype(MeasuredRun::groups), int> sizes;
    for (const MeasuredRun& run : runs_) ++sizes[run.groups];
    balance_ = by_row([&](const MeasuredRun& run) {
      return 0.4 * std::min(1.0, 3 / std::sqrt(sizes[run.groups]));
    });
  }

  Node scenario_at(const MeasuredRun& run, const VectorXd& position) const {
    Node scenario = run.scenario;
    for (Eigen::Index index = 0; index < count_; ++index) {
      if (!unknowns_[index].bears_on(run)) continue;
      const EngineParameter& parameter = *unknowns_[index].parameter;
      set_value(scenario,
                (&parameter == &expert_skew ? "" : "software.") + std::string(parameter.key),
                {.kind = Node::Kind::text, .text = parameter.text(position[index])});
    }
    return scenario;
  }

  std::vector<SimulatedRun> simulate(const VectorXd& position) const {
    return simulate_runs(runs_, jobs_, [&](const auto& run) { return scenario_at(run, position); });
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

  /// Moves the parameter in all profiles at once, since each run has only one of them.
  void measure_slopes(const EngineParameter& parameter) {
    // A long step, since a small change can reorder a run's requests and so add noise.
    const double step = std::min(0.35, 0.6 * parameter.spread);
    VectorXd way = VectorXd::Zero(count_);
    for (Eigen::Index index = 0; index < count_; ++index) {
      const double moved = position_[index] + step;
      if (unknowns_[index].parameter == &parameter)
        way[index] = parameter.clamped(moved) < moved ? -step : step;
    }
    const VectorXd change = residuals_of(simulate(position_ + way)) - residuals_;
    for (Eigen::Index index = 0; index < count_; ++index) {
      const auto is_own = [&](const MeasuredRun& run) { return unknowns_[index].bears_on(run); };
      if (way[index] != 0) slopes_.col(index) = change.cwiseProduct(by_row(is_own)) / way[index];
    }
  }

  double cost(const VectorXd& residuals, const VectorXd& position) const {
    return counts_.dot(residuals.unaryExpr([&](double each) { return loss_.cost(each); })) +
           (position - prior_).dot(precision_.lazyProduct(position - prior_));
  }

  VectorXd weights(const VectorXd& residuals, const VectorXd& counts) const {
    return counts.cwiseProduct(
        residuals.unaryExpr([&](double each) { return loss_.weight(each); }));
  }

  MatrixXd curvature(const VectorXd& row_weights) const {
    const MatrixXd weighted = row_weights.asDiagonal() * slopes_;
    return slopes_.transpose().lazyProduct(weighted) + precision_;
  }

  /// Minimises the linearised cost within the bounds, by coordinate descent with reweighting for
  /// the robust loss.
  VectorXd best_position(const VectorXd& counts) const {
    constexpr int reweightings = 10;
    constexpr int passes = 200;
    VectorXd best = position_;
    for (int round = 0; round < reweightings; ++round) {
      const VectorXd residuals = residuals_ + slopes_.lazyProduct(best - position_);
      const VectorXd row_weights = weights(residuals, counts);
      const MatrixXd bend = curvature(row_weights);
      const VectorXd weighted = row_weights.cwiseProduct(residuals);
      VectorXd uphill =
          slopes_.transpose().lazyProduct(weighted) + precision_.lazyProduct(best - prior_);
      for (Eigen::Index turn = 0; turn < passes * count_; ++turn) {
        const Eigen::Index index = turn % count_;
        const double next =
            unknowns_[index].parameter->clamped(best[index] - uphill[index] / bend(index, index));
        uphill += bend.col(index) * (next - best[index]);
        best[index] = next;
      }
    }
    return best;
  }

  /// A line search towards `best_position`. Returns whether it lowered the cost.
  bool take_step() {
    const VectorXd way = best_position(counts_) - position_;
    for (const double share : {1.0, 0.5, 0.25}) {
      const VectorXd trial = position_ + share * way;
      std::vector<SimulatedRun> simulated = simulate(trial);
      const VectorXd residuals = residuals_of(simulated);
      if (cost(residuals, trial) >= cost(residuals_, position_)) continue;
      position_ = trial;
      simulated_ = std::move(simulated);
      residuals_ = residuals;
      return true;
    }
    return false;
  }

  const std::vector<MeasuredRun>& runs_;
  std::vector<Unknown> unknowns_;
  int jobs_;
  RobustLoss loss_;
  Eigen::Index count_ = std::ssize(unknowns_);
  VectorXd position_ = VectorXd::Zero(count_);
  VectorXd prior_ = position_;
  MatrixXd precision_;  // of the prior
  std::vector<SimulatedRun> simulated_;
  VectorXd residuals_ = VectorXd::Zero(figures_per_run * std::ssize(runs_));
  VectorXd balance_ = VectorXd::Ones(residuals_.size());  // what each residual counts for
  VectorXd counts_;  // the same in the fit, with its row's own weight
  MatrixXd slopes_ = MatrixXd::Zero(residuals_.size(), count_);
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

void add_ranges(RunFit& fit, const RunFitter& fitter, const BaseProfiles& bases) {
  const std::vector<MeasuredRun>& runs = fit.after.runs;
  std::map<std::size_t, std::vector<UnseenRun>> by_grouping;
  std::vector<UnseenRun> unseen;
  for (const auto& entry : fit.left_out) {
    const std::size_t grouping = entry.first;
    std::vector<UnseenRun>& own = by_grouping[grouping] = fitter.unseen(entry.second);
    // A fit that has lost most of its runs is far worse than the one whose ranges these are.
    std::erase_if(own, [&](const UnseenRun& each) {
      const std::string& group = runs[each.run].groups.at(grouping);
      return 2 * fit.after.groups.at(grouping).at(group).runs > fit.after.overall.runs;
    });
    unseen.insert(unseen.end(), own.begin(), own.end());
  }
  for (const auto& [grouping, own] : by_grouping)
    fit.coverage[grouping] = coverage_of(own, unseen, runs, grouping);
  // A single profile's ranges are only used for runs like those that it was fitted to.
  if (unseen.empty() || bases.contains("")) unseen = fitter.unseen_by_folds();
  for (const auto& [name, choice] : bases) {
    const Software base = load_software(choice, {});
    std::vector<UnseenRun> of_engine = fitter.unseen(fit.after);
    std::erase_if(of_engine,
                  [&](const UnseenRun& each) { return runs[each.run].engine != base.rules.name; });
    fit.accuracy[name] = errors_by_kind(unseen, base.accuracy);
    fit.accuracy[name].had = traits_had(of_engine);
  }
}

}  // namespace

RunFit fit_runs(const std::vector<MeasuredRun>& runs, const BaseProfiles& bases,
                RunFitOptions options) {
  RunFitter fitter(runs, bases, options.jobs);
  const RunComparison before = fitter.comparison();
  const auto& errors = before.overall.of;
  if (std::none_of(errors.begin(), errors.end(),
                   [](const ErrorSummary& each) { return each.runs > 0; })) {
    const SimulatedRun& first = before.simulated.front();
    throw InputError(runs.front().where, "no run has both a measurement and a simulation",
                     first.is_ok() ? "fill in tpot_mean_ms or ttft_mean_ms" : first.status);
  }
  if (const std::optional<InputError> fault = unit_fault(before)) {
    if (bases.contains("")) throw InputError(*fault);
    log_warning(fault->what());  // among hundreds of runs, some really are that far off
  }
  fitter.fit();
  RunFit fit{fitter.fitted(), before.overall, fitter.comparison()};
  refuse_if_hopeless(fit.after);
  for (const std::size_t grouping : {model_grouping, gpu_grouping, set_grouping}) {
    if (options.leaves_out && fit.after.groups.at(grouping).size() > 1)
      fit.left_out.emplace(grouping, fitter.leave_out(grouping));
  }
  if (options.leaves_out && fit.left_out.empty())
    log_warning("nothing can be left out, since all the runs are of one model on one GPU");
  add_ranges(fit, fitter, bases);
  return fit;
}

}  // namespace epsim
