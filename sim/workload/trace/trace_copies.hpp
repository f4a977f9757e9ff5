#pragma once

#include <memory>
#include <queue>

#include "core/random.hpp"
#include "workload/trace/trace_pass.hpp"

namespace epsim {

/// Assumed: long enough to separate the copies of a burst, and short enough to keep a day's shape.
inline constexpr Seconds longest_copy_shift = 5 * minute;

/// The rows of a trace's window, each in as many copies as `scale_by: copies` asks for.
///
/// Every copy is the whole window, later by a shift of its own. What that pushes past the window's
/// end comes in at its start, so a pass keeps its length, its totals and an even rate.
class TraceCopies {
 public:
  /// `length` is the window's. With `copies` up to 1 nothing is shifted.
  TraceCopies(const TraceFile& file, const TracePass::Plan& plan, Seconds length, double copies,
              Random random);

  void start_pass();
  /// False at the end of the pass. The row's branches last until the next call.
  bool next(Request& row, std::uint32_t& copy);
  /// Of this pass.
  std::uint64_t rows_read() const { return rows_read_; }

 private:
  struct HeldRow {
    Request request;
    std::vector<Branch> branches;
    std::uint64_t index = 0;  // in its pass
  };
  /// The next copy of a row.
  struct Due {
    Seconds time;
    std::uint64_t order;
    std::uint32_t copy;
    Seconds origin;  // from which the shifts count
    std::shared_ptr<const HeldRow> row;
    bool operator<(const Due& other) const {
      return time != other.time ? time > other.time : order > other.order;
    }
  };

  /// How many copies the row at `index` gets. A fractional copy takes evenly spaced rows.
  std::uint32_t copies_of(std::uint64_t index) const;
  static std::shared_ptr<const HeldRow> held(const Request& row, std::uint64_t index);
  void schedule(std::shared_ptr<const HeldRow> row, std::uint32_t copy, Seconds origin);
  bool wraps(const HeldRow& row, Seconds shift) const;

  const TraceFile& file_;
  TracePass::Plan plan_;
  Seconds length_;
  double copies_;
  std::vector<Seconds> shifts_;                           // ascending, from 0
  std::vector<std::shared_ptr<const HeldRow>> wrapping_;  // the rows near the window's end

  std::optional<TracePass> pass_;
  std::uint64_t earlier_rows_ = 0;  // of the passes before
  std::uint64_t rows_read_ = 0;
  std::optional<Request> upcoming_;
  std::priority_queue<Due> due_;
  std::uint64_t scheduled_ = 0;
  std::shared_ptr<const HeldRow> given_;
};

}  // namespace epsim
