#pragma once

#include "fleet/gpu_allocator.hpp"
#include "fleet/step_timers.hpp"
#include "router/simulation.hpp"

namespace epsim {

/// A pool's size: the first `billed` slots are paid for, and the first `fed` of them get requests
/// once they are up. The ones between are draining.
struct PoolSize {
  int billed = 0;
  int fed = 0;
};

/// The lives of one pool's instances: start-up, service, draining, release and loss.
class InstanceLifecycle {
 public:
  InstanceLifecycle(const PoolDesign& design, StepTimers& timers, const GpuAllocator& sites,
                    const Platform& platform, Simulation& simulation, Seconds startup);

  /// The allocator must have given the pool its billed instances. Those billed from time 0 are
  /// already up.
  void resize(PoolSize size, Seconds now);
  /// When the next instance finishes starting, at which time `resize` must be called again.
  Seconds next_start() const;

  /// Whether a billed instance has any of `gpus`.
  bool uses(GpuRange gpus) const;
  /// Freezes every instance that has any of `gpus`. The router goes on sending them requests.
  void halt(GpuRange gpus);
  /// Stops feeding every instance that has any of `gpus`. Before a loss, this keeps the requests of
  /// one from being retried on another that goes down with it.
  void cut_off(GpuRange gpus);
  /// Takes down every instance that has any of `gpus`. It restarts at `replaced`, with a spare
  /// node.
  void lose(GpuRange gpus, Seconds replaced);
  /// Call when one of `gpus`, or a NIC of theirs, has changed speed.
  void reread_fabric(GpuRange gpus);
  /// Applies new expert loads and placement. Every instance that is up stops for `pause`.
  void reroute(ExpertRouting routing, Seconds pause);

  PoolId pool() const { return design_.id; }
  PoolSize size() const { return size_; }
  /// Those that are up and have not failed.
  int serving() const;
  Seconds startup() const { return startup_; }
  /// The share of its instances that have failed, and that wait for nothing but their restart.
  double restarting(Seconds now) const;
  /// When an instance last came up, or will.
  Seconds last_start() const;
  /// The sum of the instances' billed lives up to `horizon`, in node time.
  Seconds node_time(Seconds horizon) const;

 private:
  struct Slot {
    Instance* instance;
    Seconds up_at;
    Seconds whole_at;  // when the last node that it lost was replaced, or will be
  };
  struct Life {
    int slot;
    Seconds from;
    Seconds until = Seconds::infinite();
  };

  /// Gives the slot's instance, which is made if need be, the GPUs that the slot has now.
  void place(int slot);

  const PoolDesign& design_;
  StepTimers& timers_;
  const GpuAllocator& sites_;
  const Platform& platform_;
  Simulation& simulation_;
  Seconds startup_;
  std::vector<Slot> slots_;
  std::vector<Life> lives_;
  PoolSize size_;
};

}  // namespace epsim
