#pragma once

#include "analysis/plan/contender.hpp"

namespace epsim {

/// Refers to one contender's trial on the whole traffic.
struct Finding {
  Contender* contender = nullptr;
  std::size_t index = 0;  // in its `whole`

  const TrialLog::Entry& entry() const { return contender->whole.entries[index]; }
  Price instances_price() const { return contender->space().price(entry().fleet); }
  Price price() const { return instances_price() + contender->storage_price(); }
  Candidate candidate() const { return contender->candidate(entry()); }
  bool operator==(const Finding&) const = default;
};

/// The state of a plan: all its contenders, and what their trials have shown so far.
struct Contest {
  Scenario scenario;
  std::vector<std::unique_ptr<Contender>> contenders;
  std::vector<Standing> unbuildable;
  std::vector<Series> what_ifs;  // of the winner, as far as they were finished
  std::optional<Purchase> purchase;
  bool is_exhaustive = false;
  std::vector<std::string> warnings;

  bool is_allowed(const Finding& fleet) const;  // by the limits under `fleet`
  /// The cheapest fleet of each contender that has one: those that are allowed, the cheapest first,
  /// and then the others.
  std::vector<Finding> ranking() const;
  /// The cheapest passing fleet of each other contender or set of layouts.
  std::vector<Finding> runners_up(const Finding& winner) const;
  /// Of the fleets below `limit` that missed, the one that came nearest to the SLO.
  std::optional<Finding> nearest_miss(Price limit) const;
  std::size_t trials() const;
};

/// Until the cheapest fleet has passed on other draws of the traffic too. Each time that one fails,
/// larger ones like it are tried, and then the task that `search_again` makes for its contender.
Task hold_on_other_draws(Contest& contest, int most_rejections,
                         const std::function<Task(Contender&)>& search_again);

/// Finds the fleet to buy and, `with_sensitivity`, those for faster and slower steps.
Task answer_what_ifs(Contest& contest, bool with_sensitivity);

/// Puts the contest into words and figures.
Plan plan_of(const Contest& contest, std::optional<Jobs::Stop> stop);

}  // namespace epsim
