// The stage of a plan in which its answer is tried on other draws of the traffic.

#include <cmath>

#include "analysis/plan/contest.hpp"

namespace epsim {
namespace {

/// `entry`'s fleet with ever more instances in the pool that was most to blame.
std::vector<FleetChoice> larger_fleets(const TrialLog& log, const TrialLog::Entry& entry) {
  const std::vector<double>& blame = entry.trial.blame;
  const auto pool = static_cast<std::size_t>(std::ranges::max_element(blame) - blame.begin());
  std::vector<FleetChoice> fleets;
  FleetChoice fleet = entry.fleet;
  for (const double growth : {0.02, 0.05, 0.1, 0.25}) {
    if (blame.empty()) break;
    fleet[pool].units += static_cast<int>(std::ceil(growth * fleet[pool].units));
    if (log.space->has_room_for(fleet)) fleets.push_back(fleet);
  }
  return fleets;
}

class DrawCheck {
 public:
  DrawCheck(Contest& contest, int most_rejections, std::function<Task(Contender&)> search_again)
      : contest_(contest),
        rejections_left_(most_rejections),
        search_again_(std::move(search_again)) {}

  bool operator()() {
    while (!step_ || step_()) {
      step_ = next_step();
      if (!step_) return true;
    }
    return false;
  }

 private:
  Task next_step() {
    if (tried_ && !tried_->entry().trial.meets_slo)
      return after_rejection(*std::exchange(tried_, std::nullopt));
    const std::vector<Finding> ranking = contest_.ranking();
    if (tried_ || (ranking.empty() && !first_)) return {};
    // If no fleet holds, the answer is one that passes on its own draw, with its poor odds.
    const bool gives_up = ranking.empty() || rejections_left_ == 0;
    tried_ = ranking.empty() ? first_ : ranking.front();
    if (!first_) first_ = tried_;
    if (!all_) all_ = Draws::for_work(first_->entry().trial.work);
    Draws draws = *all_;
    draws.begin_with(tried_->contender->whole.draws.order);
    if (gives_up) draws.spare = draws.order.size();
    return tried_->contender->try_on(draws, tried_->index);
  }

  /// From now on, every trial includes the draws that it missed.
  Task after_rejection(const Finding& rejected) {
    --rejections_left_;
    contest_.is_exhaustive = false;
    for (const auto& contender : contest_.contenders) {
      contender->whole.draws.begin_with(rejected.entry().trial.missed_draws);
      contender->whole.draws.spare = all_->spare;
    }
    Contender& contender = *rejected.contender;
    return in_turn(
        {contender.try_in_order(contender.whole, larger_fleets(contender.whole, rejected.entry())),
         later([again = search_again_, &contender] { return again(contender); })});
  }

  Contest& contest_;
  int rejections_left_;
  std::function<Task(Contender&)> search_again_;
  Task step_;
  std::optional<Draws> all_;
  std::optional<Finding> first_;
  std::optional<Finding> tried_;  // in the current step
};

}  // namespace

Task hold_on_other_draws(Contest& contest, int most_rejections,
                         const std::function<Task(Contender&)>& search_again) {
  return DrawCheck(contest, most_rejections, search_again);
}

}  // namespace epsim
