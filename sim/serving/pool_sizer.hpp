#pragma once

#include <deque>
#include <optional>

#include "serving/demand_preview.hpp"
#include "serving/roster.hpp"

namespace epsim {

/// The size that a pool should have at each time, by its schedule or by its autoscaler.
class PoolSizer {
 public:
  /// `profile` is a healthy unit's. `preview` may be null unless the pool has an autoscaler.
  PoolSizer(const ServiceSettings& settings, const UnitDesign& design,
            std::shared_ptr<UnitPhysics> profile, DemandPreview* preview, Seconds starts_at);

  PoolSize size_at(Seconds time) const;
  Seconds next_change(Seconds time) const;
  /// The units that the other pool must leave room for, until it can next give some up.
  int claim(Seconds time) const;

  /// Lets an autoscaler read the last minute and choose a size of at most `room`.
  void decide(Seconds now, const Pipeline& pipeline, const Roster& roster, int room);
  /// Empty unless a limit kept the autoscaler from the size that it wanted.
  std::string note() const;

 private:
  struct Decision {
    Seconds time;
    int units;
  };

  PoolReading read_prefill(const Pipeline& pipeline);
  PoolReading read_decode(const Pipeline& pipeline);
  double yesterdays_load(Seconds time);
  double capacity(const StepLoad& shape) const;

  const PoolSettings& pool_;
  const UnitDesign& design_;
  std::shared_ptr<UnitPhysics> profile_;
  DemandPreview* preview_;
  Seconds drain_;
  Schedule schedule_;
  std::optional<Autoscaler> autoscaler_;
  Seconds latency_target_ = Seconds::infinite();
  std::deque<Decision> decisions_;  // back to the one in force a drain ago
  bool ran_out_of_nodes_ = false;

  // The pipeline's sums a minute ago.
  StepTally tally_;
  Seconds work_;
  Seconds latency_;
  std::uint64_t prefilled_ = 0;
};

}  // namespace epsim
