// From the trials of a contest to the answer and its reasons.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/plan/contest.hpp"
#include "analysis/sweep/frontier.hpp"
#include "core/text.hpp"
#include "results/wording.hpp"
#include "scenario/notes.hpp"

namespace epsim {
namespace {

constexpr std::size_t most_runners_up = 4;

std::string too_large_text(const Candidate& fleet, const FleetSettings& limits) {
  const std::string key = *fleet.limit_exceeded(limits);
  if (key == "max_power")
    return fmt::format("it needs {}, over fleet.max_power of {}", rounded_text(fleet.power()),
                       rounded_text(*limits.max_power));
  if (key == "max_nodes")
    return fmt::format("it needs {}, over fleet.max_nodes of {}", fleet.size_text(),
                       *limits.max_nodes);
  return "it does not fit in fleet.inventory";
}

std::string lone_miss_text(const LoneMiss& miss) {
  const PlannedPool& pool = miss.fleet.pools.front();
  return fmt::format(
      "a prompt of {} uncached tokens takes {} alone on the quickest instance, {} on {}",
      with_commas(miss.tokens), rounded_text(miss.ttft), parallelism_text(pool.unit), pool.gpu);
}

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
    compare_contenders();
    if (is_feasible) {
      recommend(ranking_.front());
    } else if (!ranking_.empty()) {
      const Candidate fleet = ranking_.front().candidate();
      plan_.limit = *fleet.limit_exceeded(contest_.scenario.fleet);
      plan_.explanation = {fmt::format("The cheapest fleet found for {} is {}, but {}.",
                                       slo_text(contest_.scenario), fleet.text(),
                                       too_large_text(fleet, contest_.scenario.fleet))};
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
  std::size_t place_of(const Finding& fleet) const {
    return std::find(listed_.begin(), listed_.end(), fleet) - listed_.begin();
  }

  static bool passed_only_on_excerpt(const Contender& contender) {
    return contender.on_excerpt && contender.on_excerpt->best() != nullptr &&
           contender.whole.entries.empty();
  }

  std::string why_no_fleet(const Contender& contender) const {
    if (contender.lone_miss) return lone_miss_text(*contender.lone_miss);
    if (plan_.stop) return "none had passed when the search was stopped";
    if (!passed_only_on_excerpt(contender)) return "no fleet met the SLO";
    const Series& excerpt = *contender.on_excerpt;
    return fmt::format("about ${:.0f} an hour, going by a part of the traffic; not tried on all",
                       contender.candidate(*excerpt.best()).cost_per_hour().value / excerpt.load);
  }

  void compare_contenders() {
    // Contenders that differ only in their caches share one standing.
    const auto add = [&](const Contender& contender, Standing standing) {
      standing.mode = mode_name(contender.scenario().is_colocated());
      standing.gpu = contender.gpu();
      const auto is_same = [&](const Standing& other) {
        return other.mode == standing.mode && other.gpu == standing.gpu;
      };
      if (std::ranges::none_of(plan_.standings, is_same))
        plan_.standings.push_back(std::move(standing));
    };
    for (const Finding& best : ranking_) {
      add(*best.contender,
          contest_.is_allowed(best)
              ? Standing{.answer = best.candidate()}
              : Standing{.reason = too_large_text(best.candidate(), contest_.scenario.fleet)});
    }
    for (const auto& contender : contest_.contenders) {
      add(*contender, {.reason = why_no_fleet(*contender)});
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
    if (!next.answer && std::ranges::any_of(contest_.contenders, [](const auto& each) {
          return passed_only_on_excerpt(*each);
        }))
      return fmt::format("Only {} was tried on all the traffic.", name);
    if (!next.answer) return fmt::format("Only {} has a fleet that meets the SLO.", name);
    const double saving = 1 - best.cost_per_hour() / next.answer->cost_per_hour();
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
      if (best == nullptr || contender->on_excerpt->load < 1 ||
          contender->space().price(best->fleet) >= limit || contender->whole.rules_out(best->fleet))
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
    if (!nearest) return explain_lone_miss();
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

  void explain_lone_miss() {
    const LoneMiss* quickest = nullptr;
    for (const auto& contender : contest_.contenders) {
      const std::optional<LoneMiss>& miss = contender->lone_miss;
      if (miss && (quickest == nullptr || miss->ttft < quickest->ttft)) quickest = &*miss;
    }
    if (quickest == nullptr) return;
    const Slo slo = contest_.scenario.classes.loosest(contest_.scenario.slo);
    plan_.limit = cause_name(Cause::prompt_length);
    plan_.explanation.push_back(
        fmt::format("No number of instances helps: {}, and {:g}% of requests have as many.",
                    lone_miss_text(*quickest), 100 - 100 * slo.attainment));
    const bool drafts = contest_.scenario.pools.front().mtp.draft_tokens > 0;
    plan_.explanation.push_back(fmt::format(
        "What would help: a limit on TTFT above {}, an SLO for a smaller share of requests or a "
        "looser one for a class of cold prompts, {}or other GPUs with --gpus.",
        rounded_text(quickest->ttft),
        drafts ? "no drafts, which some engines need for pp or cp, " : ""));
  }

  void add_what_ifs() {
    if (ranking_.empty()) return;
    const Finding& winner = ranking_.front();
    const FleetSettings& limits = contest_.scenario.fleet;
    const auto add = [&](double slowdown, const TrialLog::Entry* best) {
      WhatIf& each = plan_.sensitivity.emplace_back(WhatIf{slowdown});
      if (best == nullptr) return;
      const Candidate fleet = winner.contender->candidate(*best);
      if (!fleet.limit_exceeded(limits)) {
        each.answer = fleet;
      } else {
        each.reason = too_large_text(fleet, limits);
      }
    };
    add(1, &winner.entry());
    for (const Series& series : contest_.what_ifs) add(series.slowdown, series.best());
    std::sort(plan_.sensitivity.begin(), plan_.sensitivity.end(),
              [](const WhatIf& a, const WhatIf& b) { return a.slowdown < b.slowdown; });
    if (!contest_.purchase || !plan_.chosen) return;
    explain_purchase(plan_.purchase.emplace(*contest_.purchase), winner.candidate(), limits);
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

void explain_purchase(Purchase& purchase, const Candidate& planned, const FleetSettings& limits) {
  const std::string basis = fmt::format(
      "a TPOT {:.0f}% and a TTFT {:.0f}% longer, {} of {}", 100 * purchase.tpot_error,
      100 * purchase.ttft_error,
      purchase.share_of_range == 1
          ? "the slow ends"
          : fmt::format("1/{} of the way to the slow ends", 1 / purchase.share_of_range),
      purchase.is_measured ? "the model's measured ranges"
                           : "ranges that are borrowed from another profile");
  if (!purchase.answer) {
    purchase.explanation = fmt::format(
        "No fleet of a reasonable size allows for {}, so the SLO itself is at risk.", basis);
    return;
  }
  const Candidate fleet = *purchase.answer;
  const double more = fleet.cost_per_hour() / planned.cost_per_hour() - 1;
  const bool is_too_large = fleet.limit_exceeded(limits).has_value();
  purchase.explanation =
      fleet.full_text() == planned.full_text()
          ? fmt::format("Buy the planned fleet: it also allows for {}.", basis)
          : fmt::format("To allow for {}, buy {}: {}, {}.", basis, fleet.full_text(),
                        fleet.size_text(),
                        is_too_large  ? "but " + too_large_text(fleet, limits)
                        : more > 1e-9 ? fmt::format("for {:.0f}% more", 100 * more)
                                      : "at the same cost");
  if (purchase.share_of_range < 1)
    purchase.explanation += " No fleet of a reasonable size allows for more.";
  if (is_too_large) purchase.answer.reset();
}

std::string stop_text(Jobs::Stop stop) {
  return stop == Jobs::Stop::time_limit ? "The time limit stopped the search"
                                        : "The search was interrupted";
}

}  // namespace epsim
