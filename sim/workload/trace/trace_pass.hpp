#pragma once

#include <memory>

#include "workload/trace/trace_file.hpp"

namespace epsim {

/// How long a trace lasts if one more gap follows its last request, as it must to be repeated.
/// `spread` makes that the mean gap between different times rather than between requests.
Seconds trace_period(const TraceFile& file, bool spread);

/// One pass through the rows of a trace that lie in a window, timed from the window's start.
class TracePass {
 public:
  struct Plan {
    Seconds from;
    Seconds to;
    Seconds period;  // of the whole trace
    bool spread_ties = false;
  };

  TracePass(const TraceFile& file, const Plan& plan);

  bool next(Request& row);

 private:
  void look_ahead(Request& row);

  Plan plan_;
  std::unique_ptr<RowCursor> rows_;
  /// A second reader counts the rows that share a time, so that none need be held.
  std::unique_ptr<RowCursor> ahead_;
  Seconds next_time_;
  double tied_ = 0;
  double given_of_tied_ = 0;
};

}  // namespace epsim
