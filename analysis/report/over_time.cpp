#include "analysis/report/over_time.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <span>

#include "analysis/report/charted_parts.hpp"
#include "results/fleet_events.hpp"
#include "results/worst_periods.hpp"

namespace epsim {
namespace {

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

auto latencies_of(const Interval& in) {
  using Row = const MinuteRow&;
  return std::to_array<std::pair<const char*, double>>({
      {"ttft_p50_ms", in.typical([](Row row) { return row.ttft_p50 / millisecond; })},
      {"ttft_p99_ms", in.highest([](Row row) { return row.ttft_p99 / millisecond; })},
      {"tpot_p50_ms", in.typical([](Row row) { return row.tpot_p50 / millisecond; })},
      {"tpot_p99_ms", in.highest([](Row row) { return row.tpot_p99 / millisecond; })},
      {"itl_p99_ms", in.highest([](Row row) { return row.itl_p99 / millisecond; })},
  });
}

auto measures_of(const Interval& in, Seconds horizon) {
  using Row = const MinuteRow&;
  const double hit_rate = in.sum([](Row row) { return row.tokens.cache_hit; }) /
                          in.sum([](Row row) { return row.tokens.input; });
  return std::to_array<std::pair<const char*, double>>({
      {"from_s", in.from.value},
      {"to_s", in.to.value},
      {"prefill_queue", in.highest([](Row row) { return row.gauges.prefill_queue; })},
      {"decode_queue", in.highest([](Row row) { return row.gauges.decode_queue; })},
      {"kv_use", in.mean_gauge(&FleetGauges::kv_use, horizon)},
      {"prefill_utilisation", in.mean_gauge(&FleetGauges::prefill_utilisation, horizon)},
      {"cache_hit_rate", in.from < horizon ? hit_rate : no_value},
  });
}

struct GpusInUse {
  double mean = no_value;
  double peak = no_value;
};

/// Those that `pools` have between them, in the billed part of an interval.
GpusInUse gpus_in_use(const FleetOutcome& fleet, PoolSet pools, const Interval& in) {
  const Seconds end = std::min(in.to, fleet.bill.horizon);
  if (end <= in.from) return {};
  GpusInUse used{0, 0};
  const std::vector<GpuCount>& ledger = fleet.ledger;
  auto entry = std::prev(std::ranges::upper_bound(ledger, in.from, {}, &GpuCount::time));
  for (; entry != ledger.end() && entry->time < end; ++entry) {
    const Seconds until = entry + 1 == ledger.end() ? end : std::min(end, entry[1].time);
    double gpus = 0;
    for (const PoolId pool : pools) gpus += entry->gpus[pool];
    used.mean += gpus * ((until - std::max(entry->time, in.from)) / (end - in.from));
    used.peak = std::max(used.peak, gpus);
  }
  return used;
}

/// Makes the series of a run and of its parts, which all have the same intervals.
class SeriesMaker {
 public:
  SeriesMaker(const RunResult& result, std::size_t width)
      : result_(result),
        fleet_(result.fleet),
        horizon_(fleet_.bill.horizon),
        intervals_(intervals_of(fleet_, width)),
        stragglers_(first_of_stragglers(fleet_)) {}

  const std::vector<Interval>& intervals() const { return intervals_; }

  double stragglers() const {
    return Interval{std::span(fleet_.measured.minutes).subspan(stragglers_)}.sum(
        &MinuteRow::completed);
  }

  Json of_fleet(PoolSet uncharted) const {
    const std::vector<std::uint64_t> misses = misses_by_minute(fleet_.measured);
    Json series = {{"from_s", Json::array()}, {"to_s", Json::array()}};
    const auto add = [&](const auto& measures) {
      for (const auto& [name, value] : measures) series[name].push_back(value);
    };
    for (const Interval& in : intervals_) {
      add(measures_of(in, horizon_));
      add(latencies_of(in.until(stragglers_)));
      if (const std::optional<Interval> rated = for_rates(in))
        add(flows_of(*rated, rated->cut(misses)));
      if (!uncharted.empty()) series["other_nodes"].push_back(mean_nodes(uncharted, in));
      if (result_.training) {
        series["training_nodes"].push_back(result_.training->node_time(in.from, in.to) /
                                           in.before(horizon_));
      }
    }
    return series;
  }

  Json of_pool(const PoolDesign& pool) const {
    // Where every request takes the same way, the pools' minutes are the fleet's.
    const bool has_own = !result_.has_one_way();
    const Measurements& measured = has_own ? fleet_.of_pools[pool.id].measured : fleet_.measured;
    Json series = has_own ? of_requests(measured, pool.role) : Json::object();
    const auto imbalance = [&](const MinuteRow& row) { return row.gauges.imbalance[pool.role]; };
    for (const Interval& in : intervals_) {
      const bool is_billed = in.from < horizon_;
      const UnitCount units = fleet_.units.fewest(in.from, std::min(in.to, horizon_));
      series["nodes"].push_back(mean_nodes(PoolSet::of(pool.id), in));
      series["billed"].push_back(is_billed ? Json(units.billed[pool.id]) : Json());
      series["serving"].push_back(is_billed ? Json(units.serving[pool.id]) : Json());
      series["imbalance"].push_back(is_billed ? in.of(measured).typical(imbalance) : no_value);
    }
    return series;
  }

  /// How the requests of a pool or a model fared. A pool's gauges cover the pools that it shares
  /// its requests with, so `role` picks its own.
  Json of_requests(const Measurements& measured, Role role = Role::colocated) const {
    using Row = const MinuteRow&;
    const std::vector<std::uint64_t> misses = misses_by_minute(measured);
    Json series = Json::object();
    // Four digits are more than a chart shows, and take a third of the room.
    const auto add = [&](const char* name, double value) {
      series[name].push_back(std::stod(fmt::format("{:.4g}", value)));
    };
    const auto queued = [&](Row row) {
      return (prefills(role) ? row.gauges.prefill_queue : 0) +
             (decodes(role) ? row.gauges.decode_queue : 0);
    };
    for (const Interval& of_all : intervals_) {
      const Interval in = of_all.of(measured);
      const Interval timed = in.until(stragglers_);
      add("ttft_p99_ms", timed.highest([](Row row) { return row.ttft_p99 / millisecond; }));
      add("tpot_p99_ms", timed.highest([](Row row) { return row.tpot_p99 / millisecond; }));
      add("queue", in.highest(queued));
      if (decodes(role)) add("kv_use", in.mean_gauge(&FleetGauges::kv_use, horizon_));
      if (const std::optional<Interval> rated = for_rates(of_all)) {
        const double span = (rated->to - rated->from).value;
        const std::span<const std::uint64_t> missed = rated->cut(misses);
        add("completed_per_s", rated->of(measured).sum(&MinuteRow::completed) / span);
        add("missed_per_s", static_cast<double>(std::reduce(missed.begin(), missed.end())) / span);
      }
    }
    return series;
  }

  Json of_inventory() const {
    Json types = Json::array();
    for (const Bill::OfType& type : fleet_.bill.types) {
      if (!type.inventory) continue;
      const PoolSet pools = result_.routes.all().where(
          [&](PoolId pool) { return result_.designs[pool].gpu.name == type.gpu; });
      if (pools.empty()) continue;  // paid for, with no use to show
      std::vector<double> peaks;
      peaks.reserve(intervals_.size());
      for (const Interval& in : intervals_) peaks.push_back(gpus_in_use(fleet_, pools, in).peak);
      types.push_back({{"gpu", type.gpu},
                       {"stock", *type.inventory},
                       {"gpus_per_node", result_.designs[pools.front()].gpu.gpus_per_node},
                       {"peak", peaks}});
    }
    return types;
  }

 private:
  /// No minute of a run of under one has a rate that means anything, but its totals do.
  std::optional<Interval> for_rates(const Interval& in) const {
    if (horizon_ >= minute) return in;
    if (in.from > Seconds{}) return {};
    return Interval{fleet_.measured.minutes, {}, horizon_};
  }

  double mean_nodes(PoolSet pools, const Interval& in) const {
    double nodes = 0;
    for (const PoolId pool : pools) {
      nodes +=
          gpus_in_use(fleet_, PoolSet::of(pool), in).mean / result_.designs[pool].gpu.gpus_per_node;
    }
    return nodes;
  }

  const RunResult& result_;
  const FleetOutcome& fleet_;
  Seconds horizon_;
  std::vector<Interval> intervals_;
  std::size_t stragglers_;  // their first minute
};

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
  const SeriesMaker series(result, width);
  const std::vector<Interval>& intervals = series.intervals();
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
  Json pools = Json::array();
  PoolSet charted;
  for (const ChartedPart& part : charted_pools(result)) {
    const PoolDesign& pool = result.designs[part.index];
    pools.push_back({{"name", part.name}, {"series", series.of_pool(pool)}});
    charted.add(pool.id);
  }
  const PoolSet others = result.routes.all().where([&](PoolId id) { return !charted.has(id); });
  Json models = Json::array();
  // A model with one pool has that pool's lines.
  if (fleet.of_models.size() < fleet.of_pools.size()) {
    for (const ChartedPart& part : charted_models(result))
      models.push_back(
          {{"name", part.name}, {"series", series.of_requests(part.account->measured)}});
  }
  return {{"starts_at_s", result.starts_at.value},
          {"interval_minutes", width},
          {"series", series.of_fleet(others)},
          {"pools", pools},
          {"models", models},
          {"inventory", series.of_inventory()},
          {"stragglers", series.stragglers()},
          {"events", events_json(result)},
          {"reference", references}};
}

}  // namespace epsim
