#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "fleet/fleet_outcome.hpp"

namespace epsim {

/// About the most intervals that a chart has, however long the run.
inline constexpr std::size_t max_chart_intervals = 400;
inline constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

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

  /// Of a gauge, which has no meaning in the drain.
  double mean_gauge(double FleetGauges::*gauge, Seconds horizon) const {
    const double total = sum([&](const MinuteRow& row) { return row.gauges.*gauge; });
    return from < horizon ? total / static_cast<double>(rows.size()) : no_value;
  }

  /// This interval's part of anything that has an entry for each minute of the run.
  template <class T>
  std::span<const T> cut(const std::vector<T>& by_minute) const {
    return std::span(by_minute).subspan(first(), rows.size());
  }
  /// The same minutes of a pool or a model.
  Interval of(const Measurements& measured) const { return {cut(measured.minutes), from, to}; }
  /// Without the minutes from that one on.
  Interval until(std::size_t end) const {
    return {rows.first(std::min(end - std::min(end, first()), rows.size())), from, to};
  }
  std::size_t first() const { return static_cast<std::size_t>(std::lround(from / minute)); }

  /// The part of this before `end`, or NaN if there is none.
  Seconds before(Seconds end) const {
    return end > from ? std::min(end, to) - from : Seconds{no_value};
  }
};

std::size_t minutes_per_interval(std::size_t minutes);
std::vector<Interval> intervals_of(const FleetOutcome& fleet, std::size_t width);

/// The first of the last minutes after the arrivals that each complete under 1% of what a billed
/// minute does. Their requests are the few longest, whose percentiles say nothing of the fleet.
std::size_t first_of_stragglers(const FleetOutcome& fleet);

}  // namespace epsim
