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
  FaultInjector(const ServiceSettings& service, GpuAllocator& sites, Platform& platform,
                std::vector<InstanceLifecycle*> pools, const Workload& workload);

  Seconds next_time() const;
  /// Returns what has befallen the pools.
  std::vector<Mishap> apply_due(Seconds now);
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
  /// The GPU, or the NIC, that an event slows.
  int part_of(std::size_t event) const;
  void update_speed(std::size_t changed, Seconds now);
  /// Infinite for a pool whose nodes are never lost at random.
  Seconds mtbf_of(PoolId pool) const;
  void lose_at_random(Seconds now);
  void draw_next_loss(Seconds now);

  const ServiceSettings& service_;
  const FailureSettings& settings_;
  GpuAllocator& sites_;
  Platform& platform_;
  std::vector<InstanceLifecycle*> pools_;
  Seconds starts_at_;
  Seconds warm_up_;
  Random random_;
  std::vector<Change> script_;  // the next one last
  std::vector<bool> struck_;
  std::vector<std::optional<int>> gpus_;  // by event, the one that it named when it began
  Spares spares_;
  std::deque<Loss> unnoticed_;
  std::vector<Mishap> news_;
  std::map<int, Seconds> replaced_at_;  // by the nodes that have been lost
  Seconds shortest_mtbf_ = Seconds::infinite();
  Seconds next_loss_ = Seconds::infinite();
};

}  // namespace epsim
