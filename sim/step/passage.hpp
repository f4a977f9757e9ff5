#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "core/units.hpp"

namespace epsim {

/// A batch goes through a pipeline in *legs*: a stage's step, the send to the next stage, and so
/// on. The last leg takes the sampled tokens back to the first stage.
using LegTimes = std::vector<Seconds>;

constexpr std::size_t step_leg(int pipeline_stage) {
  return 2 * static_cast<std::size_t>(pipeline_stage);
}
constexpr std::size_t send_leg(int pipeline_stage) { return step_leg(pipeline_stage) + 1; }

/// The time from one step of a batch to its next, with `batches` like it in flight.
inline Seconds round_of(const LegTimes& legs, double batches) {
  return std::max(std::accumulate(legs.begin(), legs.end(), Seconds{}),
                  batches * std::ranges::max(legs));
}

/// When one batch is on each leg. A leg takes one batch at a time, in the order in which they come.
struct Passage {
  struct Leg {
    Seconds start = Seconds::infinite();  // until it is known
    Seconds end = Seconds::infinite();

    Seconds time() const { return end - start; }
  };

  std::vector<Leg> legs;

  Seconds start() const { return legs.front().start; }
  Seconds first_stage_free() const { return legs.front().end; }
  Seconds end() const { return legs.back().end; }
  int stages() const { return static_cast<int>(legs.size() / 2); }
  Seconds mean_stage_time() const;

  /// For a batch that sets out at `from`, or as soon after as it can. The one `ahead` of it may be
  /// null, or this one on its last round.
  void plan(const LegTimes& times, Seconds from, const Passage* ahead);
  /// Plans again what is left at `now`, when the times change from those `before`.
  void replan(const LegTimes& before, const LegTimes& times, Seconds now, const Passage* ahead);
  void delay(Seconds time);
};

}  // namespace epsim
