#include "workload/trace/trace_stats.hpp"

#include <algorithm>
#include <cmath>

namespace epsim {
namespace {

constexpr std::size_t most_intervals = 30;

std::vector<RateInterval> rate_intervals(Seconds span) {
  if (span <= Seconds{}) return {};
  Seconds step;
  for (const Seconds round : {second, 5 * second, 15 * second, minute, 5 * minute, 15 * minute,
                              hour, 6 * hour, day, 7 * day, 30 * day, 365 * day}) {
    step = round;
    if (span / step <= most_intervals) break;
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

void ArrivalStats::add(Seconds arrival) {
  if (!first_) first_ = arrival;
  // Half a nanosecond keeps a time on a boundary from being rounded to before it.
  const auto seconds = static_cast<std::size_t>(std::max(0.0, (arrival - *first_).value + 5e-10));
  const auto count = [](std::vector<std::uint32_t>& counts, std::size_t at) {
    if (at >= counts.size()) counts.resize(at + 1);
    ++counts[at];
  };
  count(by_minute_, seconds / 60);
  if (seconds <= most_intervals * 60) count(by_second_, seconds);
}

std::vector<RateInterval> ArrivalStats::rates(Seconds span) const {
  std::vector<RateInterval> rates = rate_intervals(span);
  const bool is_short = span <= most_intervals * minute;
  const std::vector<std::uint32_t>& counts = is_short ? by_second_ : by_minute_;
  std::size_t interval = 0;
  for (std::size_t i = 0; i < counts.size() && !rates.empty(); ++i) {
    const Seconds time = static_cast<double>(i) * (is_short ? second : minute);
    if (interval + 1 < rates.size() && time >= rates[interval + 1].from) ++interval;
    rates[interval].requests += counts[i];
  }
  return rates;
}

std::uint64_t ArrivalStats::busiest_minute() const {
  return *std::max_element(by_minute_.begin(), by_minute_.end());
}

void TraceStats::add(const Request& row) {
  input.add(row.input_tokens);
  output.add(row.output_tokens);
  if (row.block_tokens == 0) stated_hit_tokens += row.stated_hit_tokens;
  arrivals.add(row.arrival);
}

TraceStats trace_stats(const TraceFile& file) {
  TraceStats stats;
  const std::unique_ptr<RowCursor> rows = file.rows();
  for (Request row; rows->next(row);) stats.add(row);
  return stats;
}

TraceStats trace_stats(const SessionTrace& trace) {
  TraceStats stats;
  for (const SessionTrace::Entry& session : trace.sessions) {
    for (const Turn& turn : session.script->turns)
      stats.add({{}, turn.input_tokens, turn.output_tokens});
  }
  return stats;
}

}  // namespace epsim
