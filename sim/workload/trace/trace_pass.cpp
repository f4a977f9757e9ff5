#include "workload/trace/trace_pass.hpp"

namespace epsim {

Seconds trace_period(const TraceFile& file, bool spread) {
  const TraceSummary& summary = file.summary();
  if (summary.recorded && summary.recorded->duration > summary.last_arrival) {
    return *summary.recorded->duration;
  }
  std::uint64_t gaps = summary.requests - 1;
  if (spread) {
    const std::unique_ptr<RowCursor> rows = file.rows();
    Seconds previous = Seconds::infinite();
    for (Request row; rows->next(row); previous = row.arrival) {
      if (row.arrival == previous) --gaps;
    }
  }
  return summary.last_arrival +
         summary.span / static_cast<double>(std::max<std::uint64_t>(gaps, 1));
}

TracePass::TracePass(const TraceFile& file, const Plan& plan) : plan_(plan), rows_(file.rows()) {
  if (!plan.spread_ties) return;
  ahead_ = file.rows();
  Request first;
  ahead_->next(first);
}

bool TracePass::next(Request& row) {
  while (rows_->next(row)) {
    if (ahead_) look_ahead(row);
    if (row.arrival >= plan_.to) return false;
    if (row.arrival < plan_.from) continue;
    row.arrival -= plan_.from;
    return true;
  }
  return false;
}

void TracePass::look_ahead(Request& row) {
  if (given_of_tied_ == tied_) {
    given_of_tied_ = 0;
    tied_ = 1;
    next_time_ = plan_.period;
    for (Request later; ahead_->next(later); ++tied_) {
      if (later.arrival == row.arrival) continue;
      next_time_ = later.arrival;
      break;
    }
  }
  row.arrival += given_of_tied_ * ((next_time_ - row.arrival) / tied_);
  ++given_of_tied_;
}

}  // namespace epsim
