#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "workload/sessions/session_trace.hpp"
#include "workload/trace/trace_file.hpp"

namespace epsim {

/// Exact statistics of token counts. Memory grows with the longest length, not with the requests.
class LengthStats {
 public:
  void add(std::uint32_t tokens) {
    if (tokens >= counts_.size()) counts_.resize(tokens + 1);
    ++counts_[tokens];
    ++requests_;
    total_ += tokens;
  }

  std::uint64_t total() const { return total_; }
  double mean() const { return static_cast<double>(total_) / static_cast<double>(requests_); }
  /// The least length that `percent` of the requests do not exceed.
  std::uint32_t percentile(int percent) const;

 private:
  std::vector<std::uint32_t> counts_;
  std::uint64_t requests_ = 0;
  std::uint64_t total_ = 0;
};

struct RateInterval {
  Seconds from;  // after the first request
  Seconds length;
  std::uint64_t requests = 0;

  double rate() const { return static_cast<double>(requests) / length.value; }
};

/// Counts arrivals that are added in order.
class ArrivalStats {
 public:
  void add(Seconds arrival);

  /// At most 30 intervals of a round length, the last taking what is left; none without a span.
  std::vector<RateInterval> rates(Seconds span) const;
  std::uint64_t busiest_minute() const;

 private:
  std::optional<Seconds> first_;
  std::vector<std::uint32_t> by_minute_;
  std::vector<std::uint32_t> by_second_;  // only as far as a short trace's intervals need
};

struct TraceStats {
  LengthStats input;
  LengthStats output;
  std::uint64_t stated_hit_tokens = 0;
  ArrivalStats arrivals;

  void add(const Request& row);
};

TraceStats trace_stats(const TraceFile& file);
/// Only the lengths, since the times of turns depend on the fleet.
TraceStats trace_stats(const SessionTrace& trace);

}  // namespace epsim
