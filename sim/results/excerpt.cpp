#include "results/excerpt.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace epsim {
namespace {

constexpr double work_allowed = 10'000'000;  // for all trials, in the units of `work_of`
constexpr double most_trials = 32;
constexpr int trials_of_an_excerpt = 7;
constexpr std::size_t fewest_minutes = 5;

/// The cost of simulating the run, where one request costs 1. It is counted and not timed, so that
/// the advice is the same on every machine.
double work_of(const RunResult& result) {
  constexpr double of_a_step = 3;
  constexpr double of_a_hashed_token = 1.0 / 512;
  const RequestTotals& totals = result.totals();
  auto work = static_cast<double>(totals.arrived);
  for (const PoolOutcome& pool : result.fleet.pools)
    work += of_a_step * static_cast<double>(pool.tally.all().steps);
  if (result.has_blocks) work += of_a_hashed_token * static_cast<double>(totals.tokens.input);
  return work * result.simulated_over_counted();
}

/// Whether a later start, by `workload.window`, leaves the traffic and its events as they are.
bool can_start_later(const RunResult& result) {
  if (result.fleet.measured.sessions.begun > 0) return false;
  const Scenario& scenario = result.scenario;
  const WorkloadSettings& traffic = scenario.workload;
  const bool keeps_its_times = (traffic.scale == 1 || traffic.scale_by == ScaleBy::copies) &&
                               traffic.repeat.times == 1 && !traffic.repeat.fill &&
                               !traffic.curve && !traffic.arrivals;
  bool can = (traffic.synthetic || (traffic.trace && keeps_its_times)) && !traffic.concurrency;
  for (const Fault& fault : scenario.failures.events) can &= fault.at.is_clock && fault.is_loss();
  for (const PoolSettings& pool : scenario.pools) {
    for (const ScheduleEntry& entry : pool.units.schedule) can &= entry.from.is_clock;
  }
  return can;
}

/// The first minute of the stretch of `length` with the most misses, within the first `minutes`.
std::size_t worst_stretch(const std::vector<MinuteRow>& rows, std::size_t minutes,
                          std::size_t length) {
  const auto misses = [&](std::size_t at) {
    return rows[at].completed + rows[at].dropped - rows[at].met_slo;
  };
  std::uint64_t sum = 0;
  std::uint64_t most = 0;
  std::size_t first = 0;
  for (std::size_t at = 0; at < minutes; ++at) {
    sum += misses(at);
    if (at >= length) sum -= misses(at - length);
    if (at + 1 < length || sum <= most) continue;
    most = sum;
    first = at + 1 - length;
  }
  return first;
}

}  // namespace

Excerpt choose_excerpt(const RunResult& result) {
  const double whole_runs = work_allowed / work_of(result);
  const std::vector<MinuteRow>& rows = result.fleet.measured.minutes;
  const auto minutes =
      std::min(rows.size(), static_cast<std::size_t>(result.fleet.arrivals_end / minute));
  if (whole_runs >= trials_of_an_excerpt || minutes <= fewest_minutes)
    return {{}, static_cast<int>(std::min(most_trials, whole_runs))};

  // The search on an excerpt is coarser, and so is given only half of the time.
  const double around = 2 * (result.fleet.warm_up / minute);  // which every trial has too
  const double affordable = whole_runs * (static_cast<double>(minutes) + around);
  const auto length = static_cast<std::size_t>(
      std::max<double>(fewest_minutes, affordable / trials_of_an_excerpt / 2 - around));
  Excerpt excerpt{{fmt::format("duration={}min", length)},
                  std::min(trials_of_an_excerpt,
                           static_cast<int>(affordable / (static_cast<double>(length) + around)))};
  if (!can_start_later(result)) return excerpt;
  const std::optional<TimeWindow>& window = result.scenario.workload.window;
  Moment from = window ? window->from : Moment{};
  from.time += static_cast<double>(worst_stretch(rows, minutes, length)) * minute;
  const Moment to{from.time + static_cast<double>(length) * minute, from.is_clock};
  excerpt.set.insert(excerpt.set.begin(),
                     fmt::format("workload.window={}..{}", moment_text(from), moment_text(to)));
  return excerpt;
}

}  // namespace epsim
