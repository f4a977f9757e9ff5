#include "results/worst_periods.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "results/fleet_events.hpp"

namespace epsim {
namespace {

/// Good minutes that may lie inside a period.
constexpr std::size_t longest_lull = 2;
/// A request ends some time after what delayed it.
constexpr Seconds event_lead = 5 * minute;
constexpr std::size_t most_period_events = 3;

/// The attainment that a minute must reach. Minutes count a miss against the longest of a latency's
/// percentile limits, so only that percentile can lower the target.
double target_of(const Slo& slo) {
  double target = slo.attainment;
  for (const PercentileLimit& each : slo.percentiles) {
    const auto is_longer = [&](const PercentileLimit& other) {
      return other.measure == each.measure && other.limit > each.limit;
    };
    if (each.measure != Latency::itl &&
        std::none_of(slo.percentiles.begin(), slo.percentiles.end(), is_longer))
      target = std::min(target, each.percent / 100);
  }
  return target;
}

/// Minutes are not split by class. They are held to the highest target among the classes that
/// missed their SLO or, if none did, to the lowest target of any class.
double target_of(const RunResult& result) {
  const Scenario& scenario = result.scenario;
  if (result.classes.empty()) return target_of(scenario.slo);
  const std::vector<Objective>& objectives = result.fleet.measured.objectives;
  double loosest = result.classes.empty() ? target_of(scenario.slo) : 1;
  std::optional<double> missed;
  for (const std::string& name : result.classes) {
    const double target = target_of(scenario.classes.slo_of(name, scenario.slo));
    loosest = std::min(loosest, target);
    const auto is_own_miss = [&](const Objective& each) {
      return each.traffic_class == name && !each.is_met();
    };
    if (std::any_of(objectives.begin(), objectives.end(), is_own_miss))
      missed = std::max(missed.value_or(0), target);
  }
  return missed.value_or(loosest);
}

/// The first and the last minute of each period.
std::vector<std::pair<std::size_t, std::size_t>> bad_stretches(
    const std::vector<MinuteRow>& rows, const std::vector<std::uint64_t>& misses, double target) {
  std::vector<std::pair<std::size_t, std::size_t>> stretches;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const auto met = static_cast<double>(rows[index].met_slo);
    if (misses[index] == 0 || met / (met + static_cast<double>(misses[index])) >= target) continue;
    if (stretches.empty() || index - stretches.back().second > longest_lull + 1)
      stretches.emplace_back(index, index);
    stretches.back().second = index;
  }
  return stretches;
}

/// Failures go before scaling.
std::vector<std::string> events_near(const WorstPeriod& period, std::vector<FleetEvent> events,
                                     const RunResult& result) {
  std::erase_if(events, [&](const FleetEvent& event) {
    return event.time < period.from - event_lead || event.time >= period.to;
  });
  std::stable_partition(events.begin(), events.end(),
                        [](const FleetEvent& event) { return event.is_failure; });
  std::vector<std::string> texts;
  for (const FleetEvent& event : events) {
    if (texts.size() == most_period_events) {
      texts.push_back(fmt::format("and {} more", events.size() - texts.size()));
      break;
    }
    texts.push_back(fmt::format("at {} {}", run_time_text(result, event.time), event.text));
  }
  return texts;
}

}  // namespace

std::vector<std::uint64_t> misses_by_minute(const Measurements& measured) {
  std::vector<std::uint64_t> misses;
  misses.reserve(measured.minutes.size());
  for (const MinuteRow& row : measured.minutes) misses.push_back(row.missed());
  if (!misses.empty()) misses.back() += measured.all.count(Outcome::unfinished);
  return misses;
}

std::vector<WorstPeriod> worst_periods(const RunResult& result) {
  const std::vector<MinuteRow>& rows = result.fleet.measured.minutes;
  const std::vector<std::uint64_t> misses = misses_by_minute(result.fleet.measured);
  const std::uint64_t all_misses = result.totals().arrived - result.totals().met_slo;
  std::vector<WorstPeriod> periods;
  for (const auto& [first, last] : bad_stretches(rows, misses, target_of(result))) {
    WorstPeriod period{.from = static_cast<double>(first) * minute,
                       .to = static_cast<double>(last + 1) * minute};
    std::size_t worst = first;
    for (std::size_t index = first; index <= last; ++index) {
      period.missed += misses[index];
      period.requests += misses[index] + rows[index].met_slo;
      period.dropped += misses[index] + rows[index].met_slo - rows[index].completed;
      if (misses[index] > misses[worst]) worst = index;
    }
    period.ttft_p99 = rows[worst].ttft_p99;
    period.tpot_p99 = rows[worst].tpot_p99;
    if (100 * period.missed >= all_misses) periods.push_back(std::move(period));
  }
  std::stable_sort(periods.begin(), periods.end(),
                   [](const WorstPeriod& a, const WorstPeriod& b) { return a.missed > b.missed; });
  periods.resize(std::min(periods.size(), max_worst_periods));
  if (periods.empty()) return periods;
  const std::vector<FleetEvent> events = fleet_events(result);
  for (WorstPeriod& period : periods) period.events = events_near(period, events, result);
  return periods;
}

}  // namespace epsim
