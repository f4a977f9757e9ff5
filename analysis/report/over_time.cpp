#include "analysis/report/over_time.hpp"
#include "results/fleet_events.hpp"
#include "results/worst_periods.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <span>

namespace epsim {
namespace {

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

/// Consecutive minutes, all of them billed or all in the drain that follows.
struct Interval {
  std::span<const MinuteRow> rows;
  Seconds from;
  Seconds to;  // the last minute is cut short if the run and its bill end together in it

  template <class Get>
  double sum(Get get) const {
    double total = 0;
    for (const MinuteRow& row : rows) total += static_cast<double>(std::invoke(get, row));
    return total;
  }

  template <class Get>
  double highest(Get get) const {
    double most = no_value;
    for (const MinuteRow& row : rows) most = std::fmax(most, get(row));
    return most;
  }

  /// Over the minutes in which the measure has a value above zero.
  template <class Get>
  double typical(Get get) const {
    return sum([&](const MinuteRow& row) { return get(row) > 0 ? get(row) : 0; }) /
           sum([&](const MinuteRow& row) { return get(row) > 0; });
  }

  /// The part of this before `end`, or NaN if there is none.
  Seconds before(Seconds end) const {
    return end > from ? std::min(end, to) - from : Seconds{no_value};
  }
};

std::size_t minutes_per_interval(std::size_t minutes) {
  for (const std::size_t width : {1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720}) {
    if (minutes <= width * max_chart_intervals) return width;
  }
  return 1440;
}

std::vector<Interval> intervals_of(const FleetOutcome& fleet, std::size_t width) {
  const std::span<const MinuteRow> rows = fleet.measured.minutes;
  const auto billed = static_cast<std::size_t>(std::ceil(fleet.bill.horizon / minute));
  const Seconds horizon = fleet.bill.horizon;
  const bool drains = fleet.measured.finish > horizon;
  std::vector<Interval> intervals;
  for (std::size_t first = 0; first < rows.size();) {
    const std::size_t last =
        std::min({first + width, rows.size(), first < billed ? billed : rows.size()});
    const Seconds from = static_cast<double>(first) * minute;
    const Seconds to = static_cast<double>(last) * minute;
    const bool is_cut = last == rows.size() && !drains && horizon > from;
    intervals.push_back(
        {rows.subspan(first, last - first), from, is_cut ? std::min(to, horizon) : to});
    first = last;
  }
  return intervals;
}

/// Rates of requests and money. All are divided by the same time, so that they can be compared and
/// the areas under them are the run's totals.
auto flows_of(const Interval& in, std::span<const std::uint64_t> misses) {
  using Row = const MinuteRow&;
  const Seconds span = in.to - in.from;
  const auto missed = static_cast<double>(std::reduce(misses.begin(), misses.end()));
  return std::to_array<std::pair<const char*, double>>({
      {"arrived_per_s", in.sum(&MinuteRow::arrived) / span.value},
      {"met_slo_per_s", in.sum(&MinuteRow::met_slo) / span.value},
      {"dropped_per_s", in.sum(&MinuteRow::dropped) / span.value},
      {"missed_per_s", missed / span.value},
      {"cost_per_hour", in.sum([](Row row) { return row.cost.value; }) / (span / hour)},
      {"revenue_per_hour", in.sum([](Row row) { return row.revenue.value; }) / (span / hour)},
  });
}

/// The last minutes after the arrivals, that each complete under 1% of what a billed minute does.
/// Their requests are the few longest, whose percentiles say nothing of the fleet.
std::span<const MinuteRow> stragglers_of(const FleetOutcome& fleet) {
  std::span<const MinuteRow> rows = fleet.measured.minutes;
  const double billed = std::ceil(fleet.bill.horizon / minute);
  const double few = 0.01 * static_cast<double>(fleet.measured.all.arrived) / billed;
  std::size_t first = rows.size();
  while (static_cast<double>(first) > std::ceil(fleet.arrivals_end / minute) &&
         static_cast<double>(rows[first - 1].completed) < few)
    --first;
  return rows.subspan(first);
}

auto latencies_of(Interval in, std::span<const MinuteRow> stragglers) {
  using Row = const MinuteRow&;
  const std::ptrdiff_t before_them = stragglers.data() - in.rows.data();
  in.rows = in.rows.first(std::clamp<std::ptrdiff_t>(before_them, 0, std::ssize(in.rows)));
  return std::to_array<std::pair<const char*, double>>({
      {"ttft_p50_ms", in.typical([](Row row) { return row.ttft_p50 / millisecond; })},
      {"ttft_p99_ms", in.highest([](Row row) { return row.ttft_p99 / millisecond; })},
      {"tpot_p50_ms", in.typical([](Row row) { return row.tpot_p50 / millisecond; })},
      {"tpot_p99_ms", in.highest([](Row row) { return row.tpot_p99 / millisecond; })},
      {"itl_p99_ms", in.highest([](Row row) { return row.itl_p99 / millisecond; })},
  });
}

auto measures_of(const Interval& in, const FleetOutcome& fleet) {
  using Row = const MinuteRow&;
  const Seconds horizon = fleet.bill.horizon;
  const Seconds billed = in.before(horizon);
  const bool is_billed = in.from < horizon;
  const auto mean_nodes = [&](Role pool) {
    return in.sum([&](Row row) {
      const Seconds opens = in.from + static_cast<double>(&row - in.rows.data()) * minute;
      return row.nodes[pool] * (std::min(minute, horizon - opens) / billed);
    });
  };
  const auto mean_gauge = [&](double FleetGauges::*gauge) {
    const double total = in.sum([&](Row row) { return row.gauges.*gauge; });
    return is_billed ? total / static_cast<double>(in.rows.size()) : no_value;
  };
  const auto imbalance = [&](Role pool) {
    return is_billed ? in.typical([&](Row row) { return row.gauges.imbalance[pool]; }) : no_value;
  };
  const double hit_rate = in.sum([](Row row) { return row.tokens.cache_hit; }) /
                          in.sum([](Row row) { return row.tokens.input; });
  return std::to_array<std::pair<const char*, double>>({
      {"from_s", in.from.value},
      {"to_s", in.to.value},
      {"prefill_nodes", mean_nodes(Role::prefill)},
      {"decode_nodes", mean_nodes(Role::decode)},
      {"colocated_nodes", mean_nodes(Role::colocated)},
      {"prefill_queue", in.highest([](Row row) { return row.gauges.prefill_queue; })},
      {"decode_queue", in.highest([](Row row) { return row.gauges.decode_queue; })},
      {"kv_use", mean_gauge(&FleetGauges::kv_use)},
      {"prefill_utilisation", mean_gauge(&FleetGauges::prefill_utilisation)},
      {"cache_hit_rate", is_billed ? hit_rate : no_value},
      {"prefill_imbalance", imbalance(Role::prefill)},
      {"decode_imbalance", imbalance(Role::decode)},
      {"colocated_imbalance", imbalance(Role::colocated)},
  });
}

Json series_json(const RunResult& result, const std::vector<Interval>& intervals) {
  const FleetOutcome& fleet = result.fleet;
  const std::span<const MinuteRow> rows = fleet.measured.minutes;
  const std::span<const MinuteRow> stragglers = stragglers_of(fleet);
  const std::vector<std::uint64_t> misses = misses_by_minute(fleet.measured);
  const Seconds horizon = fleet.bill.horizon;
  Json series = {{"from_s", Json::array()}, {"to_s", Json::array()}};
  const auto add = [&](const auto& measures) {
    for (const auto& [name, value] : measures) series[name].push_back(value);
  };
  for (const Interval& in : intervals) {
    add(measures_of(in, fleet));
    add(latencies_of(in, stragglers));
    if (horizon >= minute) {
      add(flows_of(in, std::span(misses).subspan(in.rows.data() - rows.data(), in.rows.size())));
    } else if (in.from == Seconds{}) {
      // No minute of so short a run has a rate that means anything, but its totals do.
      add(flows_of({rows, {}, horizon}, misses));
    }
    const UnitCount units = fleet.units.fewest(in.from, std::min(in.to, horizon));
    for (const PoolDesign& pool : result.designs) {
      const std::string& name = pool.name;
      series[name + "_billed"].push_back(in.from < horizon ? units.billed[pool.id] : no_value);
      series[name + "_serving"].push_back(in.from < horizon ? units.serving[pool.id] : no_value);
    }
    if (result.training) {
      series["training_nodes"].push_back(result.training->node_time(in.from, in.to) /
                                         in.before(horizon));
    }
  }
  return series;
}

/// A page lists and marks no more than `max_chart_events`, and failures before scaling.
Json events_json(const RunResult& result) {
  std::vector<FleetEvent> events = fleet_events(result);
  const std::size_t count = events.size();
  std::stable_partition(events.begin(), events.end(),
                        [](const FleetEvent& event) { return event.is_failure; });
  events.resize(std::min(count, max_chart_events));
  Json listed = Json::array();
  for (const FleetEvent& event : events) {
    listed.push_back(
        {{"at_s", event.time.value}, {"is_failure", event.is_failure}, {"text", event.text}});
  }
  return {{"count", count}, {"listed", listed}};
}

/// A reference series as a function of the run's time. One in clock times repeats daily.
class ReferenceCurve {
 public:
  ReferenceCurve(const ReferenceSeries& series, Seconds starts_at) {
    for (const ReferenceSeries::Point& point : series.points) {
      steps_.push_back({point.from.offset(starts_at), point.value});
      is_daily_ = is_daily_ && point.from.is_clock;
    }
    std::stable_sort(steps_.begin(), steps_.end(),
                     [](const Step& a, const Step& b) { return a.from < b.from; });
    if (is_daily_ && !steps_.empty()) steps_.insert(steps_.begin(), {{}, steps_.back().value});
  }

  double mean(Seconds from, Seconds to) const {
    if (steps_.empty()) return no_value;
    from = std::max(from, steps_.front().from);
    return to > from ? (area_until(to) - area_until(from)) / (to - from).value : no_value;
  }

 private:
  struct Step {
    Seconds from;
    double value;
  };

  double area_until(Seconds time) const {
    const double days = is_daily_ ? std::floor(time / day) : 0;
    return days * first_pass_until(day) + first_pass_until(time - days * day);
  }

  double first_pass_until(Seconds time) const {
    double area = 0;
    for (std::size_t i = 0; i < steps_.size() && steps_[i].from < time; ++i) {
      const Seconds end = i + 1 < steps_.size() ? std::min(time, steps_[i + 1].from) : time;
      area += steps_[i].value * (end - steps_[i].from).value;
    }
    return area;
  }

  std::vector<Step> steps_;
  bool is_daily_ = true;
};

}  // namespace

Json over_time_json(const RunResult& result) {
  const FleetOutcome& fleet = result.fleet;
  const std::size_t width = minutes_per_interval(fleet.measured.minutes.size());
  const std::vector<Interval> intervals = intervals_of(fleet, width);
  Json references = Json::array();
  for (const ReferenceSeries& reference : result.scenario.reference) {
    const ReferenceCurve curve(reference, result.starts_at);
    std::vector<double> means;
    means.reserve(intervals.size());
    for (const Interval& interval : intervals)
      means.push_back(curve.mean(interval.from, std::min(interval.to, fleet.bill.horizon)));
    references.push_back({{"name", reference.name},
                          {"measure", show_settings(reference).find("measure")->text},
                          {"values", means}});
  }
  return {{"starts_at_s", result.starts_at.value},
          {"interval_minutes", width},
          {"series", series_json(result, intervals)},
          {"stragglers", Interval{stragglers_of(fleet)}.sum(&MinuteRow::completed)},
          {"events", events_json(result)},
          {"reference", references}};
}

}  // namespace epsim
