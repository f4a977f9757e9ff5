#include "workload/trace/trace_copies.hpp"

#include <algorithm>
#include <cmath>

namespace epsim {

TraceCopies::TraceCopies(const TraceFile& file, const TracePass::Plan& plan, Seconds length,
                         double copies, Random random)
    : file_(file), plan_(plan), length_(length), copies_(copies) {
  if (copies <= 1) return;
  // Each copy gets a random shift within its own equal part of the range. Evenly spaced shifts
  // could line up with a period in the trace.
  const Seconds part = std::min(length, longest_copy_shift) / std::ceil(copies);
  shifts_.resize(static_cast<std::size_t>(std::ceil(copies)));
  for (std::size_t copy = 1; copy < shifts_.size(); ++copy)
    shifts_[copy] = part * (static_cast<double>(copy) + (random.uniform() - 0.5) / 2);
  TracePass pass(file, plan);
  std::uint64_t index = 0;
  for (Request row; pass.next(row); ++index) {
    if (wraps({row}, shifts_.back())) wrapping_.push_back(held(row, index));
  }
}

bool TraceCopies::wraps(const HeldRow& row, Seconds shift) const {
  return shift > Seconds{} && row.request.arrival + shift >= length_;
}

std::shared_ptr<const TraceCopies::HeldRow> TraceCopies::held(const Request& row,
                                                              std::uint64_t index) {
  auto kept =
      std::make_shared<HeldRow>(HeldRow{row, {row.branches.begin(), row.branches.end()}, index});
  kept->request.branches = kept->branches;
  return kept;
}

std::uint32_t TraceCopies::copies_of(std::uint64_t index) const {
  const auto before = static_cast<double>(earlier_rows_ + index);
  return static_cast<std::uint32_t>(std::floor(0.5 + (before + 1) * copies_) -
                                    std::floor(0.5 + before * copies_));
}

void TraceCopies::schedule(std::shared_ptr<const HeldRow> row, std::uint32_t copy, Seconds origin) {
  if (copy >= std::min<std::size_t>(copies_of(row->index), shifts_.size())) return;
  if (origin == row->request.arrival && wraps(*row, shifts_[copy])) return;  // it came at the start
  due_.push(
      {std::max(origin + shifts_[copy], Seconds{}), scheduled_++, copy, origin, std::move(row)});
}

void TraceCopies::start_pass() {
  earlier_rows_ += std::exchange(rows_read_, 0);
  pass_.emplace(file_, plan_);
  if (shifts_.empty()) return;
  if (!pass_->next(upcoming_.emplace())) upcoming_.reset();
  for (const auto& row : wrapping_) {
    const auto first = std::partition_point(shifts_.begin(), shifts_.end(),
                                            [&](Seconds shift) { return !wraps(*row, shift); });
    schedule(row, static_cast<std::uint32_t>(first - shifts_.begin()),
             row->request.arrival - length_);
  }
}

bool TraceCopies::next(Request& row, std::uint32_t& copy) {
  if (shifts_.empty()) {
    copy = 0;
    while (pass_->next(row)) {
      if (const std::uint64_t index = rows_read_++; copies_ == 1 || copies_of(index) > 0)
        return true;
    }
    return false;
  }
  while (upcoming_ && (due_.empty() || upcoming_->arrival <= due_.top().time)) {
    schedule(held(*upcoming_, rows_read_++), 0, upcoming_->arrival);
    if (!pass_->next(*upcoming_)) upcoming_.reset();
  }
  if (due_.empty()) return false;
  const Due due = due_.top();
  due_.pop();
  given_ = due.row;
  row = given_->request;
  row.arrival = due.time;
  copy = due.copy;
  schedule(given_, copy + 1, due.origin);
  return true;
}

}  // namespace epsim
