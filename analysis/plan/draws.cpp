#include "analysis/plan/draws.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "analysis/plan/trial.hpp"
#include "core/text.hpp"

namespace epsim {

Draws Draws::for_work(double work) {
  constexpr double affordable = 6e6;
  constexpr double most = 24;
  Draws draws{std::vector<int>(static_cast<std::size_t>(std::clamp(affordable / work, 1.0, most)))};
  std::iota(draws.order.begin(), draws.order.end(), 1);
  draws.spare = draws.order.size() / 20;
  return draws;
}

void Draws::begin_with(const std::vector<int>& hard) {
  std::erase_if(order, [&](int draw) { return std::ranges::count(hard, draw) > 0; });
  order.insert(order.begin(), hard.begin(), hard.end());
}

std::optional<Trial> judge(Jobs& jobs, const DrawJob& job, const Draws& draws) {
  const auto result_of = [&](int draw) {
    auto [key, work] = job(draw);
    return jobs.need(key, std::move(work));
  };
  const std::string* own = result_of(0);
  if (own == nullptr) return {};
  Trial trial = read_trial(*own);
  for (auto draw = draws.order.begin(); trial.meets_slo && draw != draws.order.end(); ++draw) {
    const std::string* result = result_of(*draw);
    if (result == nullptr) {
      while (++draw != draws.order.end()) {
        auto [key, work] = job(*draw);
        jobs.expect(key, std::move(work));
      }
      return {};
    }
    ++trial.other_draws;
    Trial other = read_trial(*result);
    if (other.meets_slo) continue;
    trial.missed_draws.push_back(*draw);
    if (trial.missed_draws.size() <= draws.spare) continue;
    other.explanation = "on another draw of the traffic " + other.explanation;
    other.other_draws = trial.other_draws;
    other.missed_draws = trial.missed_draws;
    return other;
  }
  return trial;
}

double odds_of(const Trial& trial) {
  return (trial.other_draws - static_cast<double>(trial.missed_draws.size()) + 1) /
         (trial.other_draws + 2);
}

std::string odds_text(const Trial& trial, const WorkloadSettings& workload) {
  const auto held = trial.other_draws - std::ssize(trial.missed_draws);
  const std::string tried = fmt::format(
      "The planned fleet also met the SLO on {} of {}", held,
      counted(trial.other_draws, workload.replays_a_trace() ? "other shift" : "other seed") +
          (workload.replays_a_trace() ? " of the trace" : ""));
  constexpr int enough_for_odds = 8;
  if (trial.other_draws < enough_for_odds && trial.missed_draws.empty())
    return tried + "; with so much traffic, no more were tried.";
  return fmt::format("{}, so its odds on one more are about {:.0f}%.", tried, 100 * odds_of(trial));
}

}  // namespace epsim
