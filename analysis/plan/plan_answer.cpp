// From the trials of a contest to the answer and its reasons.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/plan/contest.hpp"
#include "analysis/sweep/frontier.hpp"
#include "core/text.hpp"
#include "results/accuracy.hpp"
#include "results/remedies.hpp"
#include "results/wording.hpp"
#include "scenario/notes.hpp"

namespace epsim {
namespace {

constexpr std::size_t most_runners_up = 4;

class Answerer {
 public:
  Answerer(const Contest& contest, std::optional<Jobs::Stop> stop)
      : contest_(contest),
        ranking_(contest.ranking()),
        plan_{.scenario = contest.contenders.front()->scenario(),
              .stop = stop,
              .is_exhaustive = contest.is_exhaustive,
              .trials = contest.trials(),
              .warnings = contest.warnings} {}

  Plan answer() {
    const bool is_feasible = !ranking_.empty() && contest_.is_allowed(ranking_.front());
    if (is_feasible) listed_.push_back(ranking_.front());
    for (const auto& contender : contest_.contenders) {
      for (std::size_t index = 0; index < contender->whole.entries.size(); ++index) {
        const Finding each{contender.get(), index};
        if (!is_feasible || each != ranking_.front()) listed_.push_back(each);
      }
      for (std::string& key : contender->held()) note_once(plan_.held, std::move(key));
      for (FrontierPoint& point : contender->operating_points())
        plan_.operating_points.push_back(std::move(point));
    }
    for (const Finding& each : listed_) plan_.candidates.push_back(each.candidate());
    name_other_batching();
    compare_contenders();
    if (is_feasible) {
      recommend(ranking_.front());
    } else if (!ranking_.empty()) {
      plan_.limit = "max_nodes";
      plan_.explanation = {
          fmt::format("The cheapest fleet found for {} is {}, where fleet.max_nodes is {}.",
                      slo_text(contest_.scenario), sized_text(ranking_.front().candidate()),
                      *contest_.scenario.fleet.max_nodes)};
    } else if (plan_.stop) {
      explain_early_stop();
    } else {
      explain_infeasible();
    }
    add_what_ifs();
    for (std::string& warning : std::exchange(plan_.warnings, {}))
      note_once(plan_.warnings, std::move(warning));
    return std::move(plan_);
  }

 private:
  static std::string sized_text(const Candidate& fleet) {
    return fleet.text() + ": " + fleet.size_text();
  }
  static std::string too_large_text(const Candidate& fleet) {
    return fmt::format("it needs {}, over fleet.max_nodes", fleet.size_text());
  }
  Dollars cost_of(const Candidate& fleet) const {
    return fleet.cost_per_hour() + contest_.scenario.prices.storage_hour;
  }
  std::size_t place_of(const Finding& fleet) const {
    return std::find(listed_.begin(), listed_.end(), fleet) - listed_.begin();
  }

  void name_other_batching() {
    const Scenario& scenario = contest_.scenario;
    if (!scenario.is_colocated() || scenario.pools.front().batching) return;
    plan_.other_batching =
        mixed_batching(scenario.pools.front(), PoolParts(scenario, Role::colocated).software);
  }

  void compare_contenders() {
    const auto standing_of = [](const Contender& contender) {
      return Standing{mode_name(contender.scenario().is_colocated()), contender.gpu()};
    };
    for (const Finding& best : ranking_) {
      Standing& standing = plan_.standings.emplace_back(standing_of(*best.contender));
      if (contest_.is_allowed(best)) standing.answer = best.candidate();
      if (!standing.answer) standing.reason = too_large_text(best.candidate());
    }
    for (const auto& contender : contest_.contenders) {
      if (contender->whole.best() != nullptr) continue;
      plan_.standings.emplace_back(standing_of(*contender)).reason =
          plan_.stop ? "none had passed when the search was stopped" : "no fleet met the SLO";
    }
    plan_.standings.insert(plan_.standings.end(), contest_.unbuildable.begin(),
                           contest_.unbuildable.end());
  }

  void recommend(const Finding& winner) {
    const Candidate best = winner.candidate();
    plan_.chosen = 0;
    plan_.scenario = winner.contender->with_fleet(winner.entry().fleet);
    note_moved_failures(winner.contender->scenario());
    for (const Finding& other : contest_.runners_up(winner)) {
      if (plan_.runners_up.size() < most_runners_up) plan_.runners_up.push_back(place_of(other));
    }
    plan_.explanation = {fmt::format("The cheapest fleet found for {} is {}.",
                                     slo_text(contest_.scenario), sized_text(best))};
    if (plan_.stop) {
      plan_.explanation.push_back(
          fmt::format("{}, so this answer is the best so far{}.", stop_text(*plan_.stop),
                      contest_.purchase ? "" : ", and has no margin for the model's error"));
      name_unconfirmed_below(winner.price());
    }
    if (plan_.standings.size() > 1)
      plan_.explanation.push_back(margin_text(best, plan_.standings[1]));
    if (const std::optional<Finding> smaller = contest_.nearest_miss(winner.price())) {
      const Candidate fleet = smaller->candidate();
      plan_.best_smaller = place_of(*smaller);
      plan_.explanation.push_back(
          fmt::format("The best smaller fleet tried is {}: {}. With it, {}.", fleet.full_text(),
                      fleet.size_text(), miss_text(fleet.trial)));
    }
    explain_limits(winner);
  }

  std::string margin_text(const Candidate& best, const Standing& next) const {
    const std::string name = fmt::format("{} on {}", best.mode(), best.gpu());
    if (!next.answer) return fmt::format("Only {} has a fleet that meets the SLO.", name);
    const double saving = 1 - cost_of(best) / cost_of(*next.answer);
    if (!(saving > 1e-9))
      return fmt::format("In cost, {} ties with {} on {}.", name, next.mode, next.gpu);
    return fmt::format("The winner, {}, costs {:.{}f}% less than the next, {} on {}.", name,
                       100 * saving, saving < 0.01 ? 2 : 0, next.mode, next.gpu);
  }

  /// What each pool runs into when it is smaller. The plan's limit is that of the dearer pool.
  void explain_limits(const Finding& winner) {
    const Contender& contender = *winner.contender;
    const FleetChoice& fleet = winner.entry().fleet;
    Price dearest = -1;
    for (std::size_t pool = fleet.size(); pool-- > 0;) {
      const Role role = contender.scenario().pools[pool].role;
      const PoolSpace& space = contender.space().pools[pool];
      const bool is_smallest = space.price(fleet[pool]) == space.price({0, 1});
      const TrialLog::Entry* smaller = best_smaller_pool(contender.whole, fleet, pool);
      const Trial miss = smaller != nullptr ? with_cause_in_pool(smaller->trial, pool) : Trial{};
      plan_.pool_limits[role] = is_smallest          ? "smallest_unit"
                                : smaller != nullptr ? cause_name(miss.cause)
                                                     : "unknown";
      if (const Price weight = is_smallest ? 0 : space.price(fleet[pool]); weight > dearest) {
        dearest = weight;
        plan_.limit = plan_.pool_limits[role];
      }
      if (is_smallest) {
        plan_.explanation.push_back(fmt::format(
            "The {} pool is one instance of the smallest size searched that holds the model.",
            role_name(role)));
      } else if (smaller != nullptr && !is_told_of_best_smaller(*smaller, miss)) {
        const PlannedPool less = contender.candidate(*smaller).pools[pool];
        plan_.explanation.push_back(fmt::format("With {} x {} in {}, {}.", less.units,
                                                less.unit_text(), role_name(role),
                                                miss_text(miss)));
      }
    }
  }

  bool is_told_of_best_smaller(const TrialLog::Entry& entry, const Trial& miss) const {
    return plan_.best_smaller && &entry == &listed_[*plan_.best_smaller].entry() &&
           miss.cause == entry.trial.cause;
  }

  void note_moved_failures(const Scenario& given) {
    for (std::size_t event = 0; event < given.failures.events.size(); ++event) {
      const Fault& stated = given.failures.events[event];
      const Fault& planned = plan_.scenario.failures.events[event];
      if (planned.node == stated.node && planned.gpu == stated.gpu) continue;
      plan_.warnings.push_back(fmt::format(
          "failures.events.{} names a place beyond the planned pool, so it strikes node {}, GPU {}",
          event, planned.node, planned.gpu));
    }
  }

  void explain_early_stop() {
    plan_.limit = "stopped";
    plan_.explanation = {stop_text(*plan_.stop) +
                         " before any fleet had passed, so whether one can is not known."};
    name_unconfirmed_below(any_price);
  }

  /// What a stopped search was about to confirm.
  void name_unconfirmed_below(Price limit) {
    std::optional<Candidate> likeliest;
    for (const auto& contender : contest_.contenders) {
      const TrialLog::Entry* best = contender->on_excerpt ? contender->on_excerpt->best() : nullptr;
      if (best == nullptr || contender->space().price(best->fleet) >= limit ||
          contender->whole.rules_out(best->fleet))
        continue;
      limit = contender->space().price(best->fleet);
      likeliest = contender->candidate(*best);
    }
    if (!likeliest) return;
    plan_.explanation.push_back(
        fmt::format("The cheapest to pass on the busiest minutes alone is {}: {}.",
                    likeliest->full_text(), likeliest->size_text()));
  }

  void explain_infeasible() {
    plan_.limit = "max_nodes";
    plan_.explanation = {fmt::format("No fleet serves {}.", slo_text(contest_.scenario))};
    const std::optional<Finding> nearest = contest_.nearest_miss(any_price);
    if (!nearest) return;
    const Candidate fleet = nearest->candidate();
    const FleetSpace& space = nearest->contender->space();
    const Cause cause = fleet.trial.cause;
    plan_.limit = cause_name(cause);
    plan_.explanation.push_back(fmt::format("The nearest, {}, has {}, and still {}.",
                                            fleet.full_text(), fleet.size_text(),
                                            miss_text(fleet.trial)));
    if (2 * fleet.nodes() > space.most_nodes)
      plan_.explanation.push_back(fmt::format("The platform has room for no more than {}.",
                                              counted(space.most_nodes, "node")));
    for (std::size_t pool = 0; pool < space.pools.size() && cause != Cause::request_length;
         ++pool) {
      const std::vector<InstanceOption>& options = space.pools[pool].options;
      const InstanceOption& quickest = *std::min_element(
          options.begin(), options.end(),
          [](const auto& a, const auto& b) { return a.estimate.slowness < b.estimate.slowness; });
      if (quickest.estimate.slowness <= 1) continue;
      const bool may_speculate = cause == Cause::decode_speed && decodes(fleet.pools[pool].role) &&
                                 quickest.draft_tokens == 0;
      plan_.explanation.push_back(fmt::format(
          "Even when idle, the quickest {} instance, {}, takes about {:.1f} times what the SLO "
          "allows: loosen the SLO, or try {}other GPUs with --gpus.",
          role_name(fleet.pools[pool].role), parallelism_text(quickest), quickest.estimate.slowness,
          may_speculate ? "speculation with `mtp`, or " : ""));
    }
  }

  void add_what_ifs() {
    if (ranking_.empty()) return;
    const Finding& winner = ranking_.front();
    const std::optional<int> max_nodes = contest_.scenario.fleet.max_nodes;
    const auto is_allowed = [&](const Candidate& fleet) {
      return !max_nodes || fleet.nodes() <= *max_nodes;
    };
    const auto add = [&](double slowdown, const TrialLog::Entry* best) {
      WhatIf& each = plan_.sensitivity.emplace_back(WhatIf{slowdown});
      if (best == nullptr) return;
      const Candidate fleet = winner.contender->candidate(*best);
      if (is_allowed(fleet)) {
        each.answer = fleet;
      } else {
        each.reason = too_large_text(fleet);
      }
    };
    add(1, &winner.entry());
    for (const Series& series : contest_.what_ifs) add(series.slowdown, series.best());
    std::sort(plan_.sensitivity.begin(), plan_.sensitivity.end(),
              [](const WhatIf& a, const WhatIf& b) { return a.slowdown < b.slowdown; });
    if (!contest_.purchase || !plan_.chosen) return;
    Purchase& purchase = plan_.purchase.emplace(*contest_.purchase);
    const bool is_too_large = purchase.answer && !is_allowed(*purchase.answer);
    const std::string basis =
        purchase.is_measured
            ? fmt::format("the model's median error, {:.0f}% for TPOT and {:.0f}% for TTFT",
                          100 * purchase.tpot_error, 100 * purchase.ttft_error)
            : fmt::format("steps {:.0f}% slower, which is assumed since {}",
                          100 * purchase.tpot_error,
                          has_own_profile(plan_.scenario, plan_.scenario.pools.back())
                              ? "the error of your own profile is not known"
                              : "no measured runs are like this one");
    if (!purchase.answer) {
      purchase.explanation = fmt::format(
          "No fleet of this mode and GPU was found that allows for {}, so the SLO itself is at "
          "risk.",
          basis);
    } else if (purchase.answer->full_text() == winner.candidate().full_text()) {
      purchase.explanation = fmt::format("Buy the planned fleet: it also allows for {}.", basis);
    } else {
      const double more = cost_of(*purchase.answer) / cost_of(winner.candidate()) - 1;
      purchase.explanation = fmt::format("To allow for {}, buy {}: {}, {}.", basis,
                                         purchase.answer->full_text(), purchase.answer->size_text(),
                                         is_too_large  ? "which is over fleet.max_nodes"
                                         : more > 1e-9 ? fmt::format("for {:.0f}% more", 100 * more)
                                                       : "at the same cost");
    }
    if (is_too_large) purchase.answer.reset();
  }

  const Contest& contest_;
  std::vector<Finding> ranking_;
  std::vector<Finding> listed_;  // as `plan_.candidates` are
  Plan plan_;
};

}  // namespace

Plan plan_of(const Contest& contest, std::optional<Jobs::Stop> stop) {
  return Answerer(contest, stop).answer();
}

std::string stop_text(Jobs::Stop stop) {
  return stop == Jobs::Stop::time_limit ? "The time limit stopped the search"
                                        : "The search was interrupted";
}

}  // namespace epsim
