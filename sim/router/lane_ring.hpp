#pragma once

#include <vector>

#include "step/passage.hpp"
#include "step/step_load.hpp"

namespace epsim {

/// The steps that a pipeline has in flight, one at most on each lane. The lanes take their turns
/// in a ring, so from the next one on, their steps are in the order in which they began.
class LaneRing {
 public:
  struct Lane {
    bool is_in_flight = false;
    StepLoad load;
    StepLoad load_growth;     // from each round of a stride to the next
    Passage passage;          // of its step, or of its last
    double left_waiting = 0;  // the requests that this left on it
  };

  explicit LaneRing(int count) : lanes_(count) {}

  int size() const { return static_cast<int>(lanes_.size()); }
  Lane& operator[](int lane) { return lanes_[lane]; }
  /// The lane whose turn it is.
  int next() const { return next_; }
  void set_next(int lane) { next_ = lane % size(); }

  /// Calls `visit(number, lane)` for those in flight, the oldest step first.
  template <class Visit>
  void for_each_in_flight(const Visit& visit) {
    for (int lane = next_, left = size(); left > 0;
         --left, lane = lane + 1 < size() ? lane + 1 : 0) {
      if (lanes_[lane].is_in_flight) visit(lane, lanes_[lane]);
    }
  }
  /// The lane with the oldest step in flight, or -1.
  int oldest() {
    int found = -1;
    for_each_in_flight(
        [&](int number, const Lane& /*lane*/) { found = found < 0 ? number : found; });
    return found;
  }

  /// Of the step that began last, unless it was cut short.
  const Passage* newest() const { return newest_ < 0 ? nullptr : &lanes_[newest_].passage; }
  void set_newest(int lane) { newest_ = lane; }

  void clear() {
    for (Lane& lane : lanes_) {
      lane.is_in_flight = false;
      lane.left_waiting = 0;
    }
    newest_ = -1;
  }

 private:
  std::vector<Lane> lanes_;
  int next_ = 0;
  int newest_ = -1;
};

}  // namespace epsim
