#pragma once

#include "metrics/backlog.hpp"
#include "router/router.hpp"

namespace epsim {

/// Watches the backlog of each pool that takes prompts, so that a large pool's traffic cannot hide
/// a small one's overload.
class OverloadWatch {
 public:
  OverloadWatch(const Router& router, const RequestTable& requests, const Admission& admission,
                Period counted);

  /// Call before the pool is given a request that arrives.
  void note_arrival(PoolId pool, Seconds now) {
    if (pools_[pool].backlog.is_due()) sample(pool, now);
  }
  /// The largest share of the pool, or of one that decodes for it, that restarts after a failure.
  void set_restarting(PoolId pool, double share);
  /// Whether its backlog keeps growing, going by the counted arrivals so far and their warm-up. If
  /// the traffic `goes_on`, the time since its last arrival is a lull in it.
  std::optional<Overload> overload(PoolId pool, bool goes_on);

 private:
  struct Watches {
    BacklogWatch backlog;
    BacklogWatch population;  // of all the pool's requests in the fleet, at the same samples
  };

  void sample(PoolId pool, Seconds now);
  std::uint64_t backlog_of(PoolId pool) const;
  bool thrashes(PoolId decoder) const;

  const Router& router_;
  const RequestTable& requests_;
  Period counted_;
  bool sheds_load_;  // by the scenario's choice
  std::vector<Watches> pools_;
};

}  // namespace epsim
