#pragma once

#include "cache/kv_store.hpp"
#include "policy/view_balancer.hpp"
#include "router/pool.hpp"

namespace epsim {

/// Fills in the named views of a pool. That looks at every instance for every request, so a router
/// has a viewer only if its balancer asks for views.
class PoolViewer {
 public:
  /// Null unless the balancer wants views. `host` is the cache that the pool's requests are loaded
  /// from, if they are.
  static std::unique_ptr<PoolViewer> if_wanted(const Balancer& balancer, const Pool& pool,
                                               const KvStore* host);
  PoolViewer(const Pool& pool, const KvStore* host) : pool_(pool), host_(host) {}

  /// Valid until the next call.
  PoolView* view(const Request& request, int level, Seconds now);
  /// Shows a prompt as waiting from now on. Those that only fill the cache before a run never reach
  /// an instance, and would otherwise all find the same one idle.
  void pretend_queued(std::size_t slot, Work work);

 private:
  const Pool& pool_;
  const KvStore* host_;
  PoolView view_;
  std::vector<InstanceView> pretended_;
};

}  // namespace epsim
