// The last stage of a plan: the winner's mode and GPUs are planned again with other step times.

#include <cmath>

#include "analysis/plan/contest.hpp"

namespace epsim {
namespace {

/// A trial of this much work may be made only to complete a figure in the answer.
constexpr double little_work = 0.3e6;

constexpr Patience for_the_purchase{16, 2.5e6};

Price one_of_each(const FleetSpace& space, FleetChoice fleet) {
  for (PoolChoice& pool : fleet) pool.units = 1;
  return space.price(fleet);
}

/// Finds the fleet on the excerpt, and only confirms it on all the traffic.
Task search_sparingly(const Finding& planned, Series& series, SearchGoal goal) {
  Contender& contender = *planned.contender;
  const auto excerpt = std::make_shared<Series>(
      contender.what_if(*contender.on_excerpt, series.slowdown, series.ttft_factor));
  goal.least_saving = 0.05;
  SearchGoal on_excerpt = goal;
  on_excerpt.patience = for_pools(after_excerpt, contender.space());
  if (excerpt->load < 1) {
    on_excerpt.least_price = 0;
    on_excerpt.most_price = std::llround(excerpt->load * static_cast<double>(goal.most_price)) +
                            one_of_each(contender.space(), planned.entry().fleet);
  }
  goal.patience = {2, 0};
  goal.least_saving = 0.1;
  const auto confirm = [&contender, &series, excerpt, goal] {
    return excerpt->best() != nullptr ? contender.confirm(series, *excerpt, goal) : in_turn({});
  };
  return in_turn({contender.search(*excerpt, on_excerpt, 1), later(confirm)});
}

/// The planned fleet is tried first, so slower steps never get a cheaper fleet, nor faster ones a
/// dearer. Where trials are long, it is taken to pass on faster steps and to miss on slower ones.
Task what_if(const Finding& planned, double slowdown, double ttft_factor, SearchGoal goal,
             const std::function<Task(const Series&)>& take) {
  Contender& contender = *planned.contender;
  const auto series =
      std::make_shared<Series>(contender.what_if(contender.whole, slowdown, ttft_factor));
  goal.patience = for_pools(goal.patience, contender.space());
  goal.least_price = slowdown > 1 ? planned.instances_price() : 1;
  std::vector<FleetChoice> first{planned.entry().fleet};
  if (planned.entry().trial.work > heavy_work || contender.is_sparing()) {
    goal.settles = false;
    goal.least_saving = 0.02;
    series->draws = {};
    first.clear();
    if (slowdown < 1) series->entries.push_back(planned.entry());
  }
  return in_turn({contender.try_in_order(*series, first),
                  contender.is_sparing() ? search_sparingly(planned, *series, goal)
                                         : contender.search(*series, goal, 1),
                  later([=] { return take(*series); })});
}

/// Allows for `share` of the way to the slow ends of the accuracy's ranges, and if no fleet can,
/// for half of that, down to an eighth.
Task find_purchase(Contest& contest, const Finding& winner, Patience patience, double share) {
  const Json& figures = *winner.entry().trial.figures;
  const double tpot = std::pow(figure_of(figures, tpot_factor_field), share);
  const double ttft = std::pow(figure_of(figures, ttft_factor_field), share);
  // Assumed: slower steps need at most their factor squared in instances. A dearer fleet only keeps
  // instances idle for a few long prompts.
  SearchGoal goal{patience};
  goal.most_price = 1 + std::llround(std::pow(figure_of(figures, tpot_factor_field), 2) *
                                     static_cast<double>(winner.instances_price()));
  goal.most_price += one_of_each(winner.contender->space(), winner.entry().fleet);
  // Slower steps lengthen TTFT too, so only the rest of its error comes off the limits.
  return what_if(winner, std::max(1.0, tpot), std::min(1.0, tpot / ttft), goal,
                 [=, &contest, is_measured = figures.at("accuracy.nearest_group.runs").is_number()](
                     const Series& series) {
                   const TrialLog::Entry* best = series.best();
                   if (best == nullptr && share > 0.125)
                     return find_purchase(contest, winner, patience, share / 2);
                   Purchase& purchase =
                       contest.purchase.emplace(Purchase{tpot - 1, ttft - 1, share, is_measured});
                   if (best != nullptr) {
                     purchase.answer = winner.contender->candidate(*best);
                     purchase.scenario = winner.contender->with_fleet(best->fleet);
                   }
                   return in_turn({});
                 });
}

/// Reruns the smaller fleets that the answer quotes, if their trials were stopped early: the
/// nearest miss and, if trials are cheap, the next smaller size of each pool.
Task finish_smaller(const Contest& contest, const Finding& winner) {
  std::vector<Task> tasks;
  if (const std::optional<Finding> smaller = contest.nearest_miss(winner.price()))
    tasks.push_back(smaller->contender->finish_trial(smaller->index));
  const Series& trials = winner.contender->whole;
  const auto& [fleet, trial] = winner.entry();
  for (std::size_t pool = 0; pool < fleet.size() && trial.work < little_work; ++pool) {
    if (const TrialLog::Entry* smaller = best_smaller_pool(trials, fleet, pool))
      tasks.push_back(winner.contender->finish_trial(smaller - trials.entries.data()));
  }
  return side_by_side(tasks);
}

}  // namespace

Task answer_what_ifs(Contest& contest, bool with_sensitivity) {
  const std::vector<Finding> ranking = contest.ranking();
  if (ranking.empty()) return in_turn({});
  const Finding winner = ranking.front();
  std::vector<Task> tasks = {
      find_purchase(contest, winner, with_sensitivity ? for_the_purchase : for_a_side_question, 1)};
  if (!with_sensitivity) return tasks.front();
  tasks.push_back(finish_smaller(contest, winner));
  for (const double slowdown : what_if_slowdowns) {
    tasks.push_back(
        what_if(winner, slowdown, 1, {for_a_side_question}, [&contest](const Series& series) {
          contest.what_ifs.push_back(series);
          return in_turn({});
        }));
  }
  return side_by_side(tasks);
}

}  // namespace epsim
