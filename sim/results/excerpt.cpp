#include "results/excerpt.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace epsim {
namespace {

constexpr double work_allowed = 10'000'000;  // for all trials, in the units of `trial_work`
constexpr double most_trials = 32;
constexpr int trials_of_an_excerpt = 7;
constexpr std::size_t fewest_minutes = 5;

/// Whether the fleet is many equal instances that share nothing but their generated traffic, so
/// that a few of them with their part of it do as the whole does.
bool can_be_sliced(const Scenario& scenario) {
  constexpr int fewest_units = 8;
  const WorkloadSettings& traffic = scenario.workload;
  const InstanceCount& units = scenario.pools.front().units;
  return scenario.pools.size() == 1 && units.is_fixed() && units.fixed >= fewest_units &&
         traffic.synthetic && !traffic.synthetic->requests && !traffic.synthetic->concurrency &&
         !traffic.max_rate && scenario.failures.events.empty() && !scenario.failures.node_mtbf &&
         scenario.slo.percentiles.empty() && scenario.classes.rules.empty() &&
         scenario.fleet.inventory.empty() && !(scenario.cache.disk.capacity > Bytes{});
}

}  // namespace

std::optional<TimeWindow> window_within(const Scenario& scenario, Seconds from, Seconds length) {
  const WorkloadSettings& traffic = scenario.workload;
  const bool keeps_its_times = (traffic.scale == 1 || traffic.scale_by == ScaleBy::copies) &&
                               traffic.repeat.times == 1 && !traffic.repeat.fill &&
                               !traffic.curve && !traffic.arrivals;
  bool can = (traffic.synthetic || (traffic.trace && keeps_its_times)) && !traffic.concurrency;
  for (const Fault& fault : scenario.failures.events) can &= fault.at.is_clock && fault.is_loss();
  for (const PoolSettings& pool : scenario.pools) {
    for (const ScheduleEntry& entry : pool.units.schedule) can &= entry.from.is_clock;
  }
  if (!can) return {};
  const Moment start = traffic.window ? traffic.window->from : Moment{};
  return TimeWindow{{start.time + from, start.is_clock},
                    {start.time + from + length, start.is_clock}};
}

RunResult run_slice(const Scenario& scenario, int units) {
  const int all = scenario.pools.front().units.fixed;
  if (units == 0 || all <= units) return run_scenario(scenario);
  const double share = 1.0 * units / all;
  const auto part_of = [&](int count) { return static_cast<int>(std::ceil(share * count)); };
  // A few instances see few of the rare requests that miss, so they must pass with room to spare.
  Scenario stricter = scenario;
  stricter.slo.attainment = (1 + scenario.slo.attainment) / 2;
  Scenario slice = stricter;
  slice.pools.front().units.fixed = units;
  slice.admission.max_queued = part_of(scenario.admission.max_queued);
  if (std::optional<int>& clients = slice.workload.concurrency) {
    clients = part_of(*clients);
  } else {
    slice.workload.scale *= share;
  }
  RunResult result = run_scenario(slice);
  result.scenario = std::move(stricter);
  result.fleet.pools.front().peak_units = all;
  result.fleet.bill.peak_gpus = all * result.designs.front().layout.gpus;
  return result;
}

double trial_work(const RunResult& result) {
  constexpr double with_prefixes = 10;  // what following its prefix makes of a request
  double work =
      static_cast<double>(result.totals().arrived) * (result.has_blocks ? with_prefixes : 1);
  for (const PoolOutcome& pool : result.fleet.pools)
    work += static_cast<double>(pool.tally.all().steps);
  return trial_overhead + work * result.simulated_over_counted();
}

std::size_t heaviest_stretch(const std::vector<double>& minutes, std::size_t length) {
  double sum = 0;
  double most = 0;
  std::size_t first = 0;
  for (std::size_t last = 0; last < minutes.size(); ++last) {
    if (last >= length) sum -= minutes[last - length];
    sum += minutes[last];
    if (last + 1 < length || sum <= most) continue;
    most = sum;
    first = last + 1 - length;
  }
  return first;
}

Excerpt choose_excerpt(const RunResult& result) {
  const double work = trial_work(result);
  double whole_runs = work_allowed / work;
  int units = 0;
  if (whole_runs < trials_of_an_excerpt && can_be_sliced(result.scenario)) {
    const double allowed = std::min(work_allowed, work / 2);
    const double each = work / result.scenario.pools.front().units.fixed;
    units = std::max(2, static_cast<int>((allowed / trials_of_an_excerpt - trial_overhead) / each));
    whole_runs = allowed / (trial_overhead + units * each);
  }
  const std::vector<MinuteRow>& rows = result.fleet.measured.minutes;
  const auto minutes =
      std::min(rows.size(), static_cast<std::size_t>(result.fleet.arrivals_end / minute));
  const double around = 2 * (result.fleet.warm_up / minute);  // which every trial has too
  if (whole_runs >= trials_of_an_excerpt || minutes <= std::max<double>(fewest_minutes, around))
    return {{}, static_cast<int>(std::min(most_trials, whole_runs)), units};

  // The search on an excerpt is coarser, and so is given only half of the time.
  const double affordable = whole_runs * (static_cast<double>(minutes) + around);
  const auto length = static_cast<std::size_t>(
      std::max<double>(fewest_minutes, affordable / trials_of_an_excerpt / 2 - around));
  Excerpt excerpt{{fmt::format("duration={}min", length)},
                  std::min(trials_of_an_excerpt,
                           static_cast<int>(affordable / (static_cast<double>(length) + around))),
                  units};
  if (result.fleet.measured.sessions.begun > 0) return excerpt;
  std::vector<double> misses(minutes);
  for (std::size_t at = 0; at < minutes; ++at)
    misses[at] = static_cast<double>(rows[at].completed + rows[at].dropped - rows[at].met_slo);
  if (const std::optional<TimeWindow> window = window_within(
          result.scenario, static_cast<double>(heaviest_stretch(misses, length)) * minute,
          static_cast<double>(length) * minute)) {
    excerpt.set.insert(
        excerpt.set.begin(),
        fmt::format("workload.window={}..{}", moment_text(window->from), moment_text(window->to)));
  }
  return excerpt;
}

}  // namespace epsim
