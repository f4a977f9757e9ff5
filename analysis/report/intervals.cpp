#include "analysis/report/intervals.hpp"

namespace epsim {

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

std::size_t first_of_stragglers(const FleetOutcome& fleet) {
  const std::vector<MinuteRow>& rows = fleet.measured.minutes;
  const double billed = std::ceil(fleet.bill.horizon / minute);
  const double few = 0.01 * static_cast<double>(fleet.measured.all.arrived) / billed;
  std::size_t first = rows.size();
  while (static_cast<double>(first) > std::ceil(fleet.arrivals_end / minute) &&
         static_cast<double>(rows[first - 1].completed) < few)
    --first;
  return first;
}

}  // namespace epsim
