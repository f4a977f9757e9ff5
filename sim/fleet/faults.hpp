#pragma once

#include <map>
#include <string>

#include "core/random.hpp"
#include "fleet/instance_lifecycle.hpp"
#include "fleet/spares.hpp"

namespace epsim {

/// Sets the speed of the GPU or NIC that `fault` names; `gpu` is the platform's number.
void set_part_speed(Platform& platform, const Fault& fault, int gpu, double speed);

/// Scripted and random failures, carried out as they fall due. A warm-up has none.
class FaultInjector {
 public:
  FaultInjector(const FailureSettings& settings, const GpuAllocator& sites, Platform& platform,
                std::vector<InstanceLifecycle*> pools, const Workload& workload,
                std::uint64_t seed);

  Seconds next_time() const;
  void apply_due(Seconds now);
  /// The scripted failures that struck an instance.
  std::vector<Fault> struck() const;
  /// The scripted failures that struck no instance, and the losses that found no spare.
  std::vector<std::string> notes() const;

 private:
  struct Change {
    Seconds time;
    std::size_t event;
  };

  struct Loss {
    Seconds noticed;
    GpuRange gpus;
  };

  Seconds time_of(Moment moment) const { return warm_up_ + moment.offset(starts_at_); }
  void strike(std::size_t event, Seconds now);
  void lose(GpuRange gpus, Seconds now);
  void notice_losses(Seconds now);
  bool is_same_part(const Fault& a, const Fault& b) const;
  void update_speed(const Fault& changed, Seconds now);
  void draw_next_loss(Seconds now);

  const FailureSettings& settings_;
  const GpuAllocator& sites_;
  Platform& platform_;
  std::vector<InstanceLifecycle*> pools_;
  Seconds starts_at_;
  Seconds warm_up_;
  Random random_;
  std::vector<Change> script_;  // the next one last
  std::vector<bool> struck_;
  Spares spares_;
  std::deque<Loss> unnoticed_;
  std::map<int, Seconds> replaced_at_;  // by the nodes that have been lost
  Seconds next_loss_ = Seconds::infinite();
};

}  // namespace epsim
