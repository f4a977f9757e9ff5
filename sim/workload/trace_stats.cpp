#include "workload/trace_stats.hpp"

#include <cmath>

namespace epsim {
namespace {

std::vector<RateInterval> rate_intervals(Seconds span) {
  if (span <= Seconds{}) return {};
  Seconds step;
  for (const Seconds round : {second, 5 * second, 15 * second, minute, 5 * minute, 15 * minute,
                              hour, 6 * hour, day, 7 * day, 30 * day, 365 * day}) {
    step = round;
    if (span / step <= 30) break;
  }
  // A sliver at the end would show a wild rate, so it joins the interval before.
  std::vector<RateInterval> rates(std::max(1L, std::lround(span / step)), {.length = step});
  for (std::size_t i = 0; i < rates.size(); ++i) rates[i].from = static_cast<double>(i) * step;
  rates.back().length = span - rates.back().from;
  return rates;
}

}  // namespace

std::uint32_t LengthStats::percentile(int percent) const {
  std::uint64_t reached = 0;
  std::uint32_t tokens = 0;
  while (tokens + 1 < counts_.size() && (reached += counts_[tokens]) * 100 < requests_ * percent) {
    ++tokens;
  }
  return tokens;
}

TraceStats trace_stats(const TraceFile& file) {
  const TraceSummary& summary = file.summary();
  TraceStats stats{.rates = rate_intervals(summary.span)};
  stats.requests_by_class.resize(summary.classes.size());
  const std::unique_ptr<RowCursor> rows = file.rows();
  std::optional<Seconds> first;
  std::size_t interval = 0;
  Seconds minute_ends;
  std::uint64_t in_minute = 0;
  for (Request row; rows->next(row);) {
    stats.input.add(row.input_tokens);
    stats.output.add(row.output_tokens);
    if (row.blocks.empty()) stats.stated_hit_tokens += row.stated_hit_tokens;
    ++stats.requests_by_class[row.traffic_class];
    if (stats.rates.empty()) continue;
    if (!first) first = row.arrival;
    const Seconds time = row.arrival - *first;
    while (interval + 1 < stats.rates.size() && time >= stats.rates[interval + 1].from) ++interval;
    ++stats.rates[interval].requests;
    if (time >= minute_ends) {
      minute_ends = (std::floor(time / minute) + 1) * minute;
      in_minute = 0;
    }
    stats.busiest_minute = std::max(stats.busiest_minute, ++in_minute);
  }
  return stats;
}

}  // namespace epsim
