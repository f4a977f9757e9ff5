#pragma once

#include "policy/tracking_balancer.hpp"
#include "policy/view_balancer.hpp"
#include "router/pool.hpp"

namespace epsim {

/// A request for which an instance is to be chosen.
struct Routed {
  RequestId id = 0;
  Request request;
  int level = 0;
  int previous = -1;  // as in Assignment
  Seconds now;
};

/// A balancer among a pool's instances, which is told all that it asks to know and no more.
class PoolBalancer {
 public:
  /// What it chooses an instance for.
  enum class Task { prefill, decode };

  PoolBalancer(const Pool& pool, const PolicyChoice& choice, Task task);

  Balancer* operator->() const { return balancer_.get(); }
  /// Whether a request's work is all that it needs, so that `choose` need not be called.
  bool is_plain() const { return is_plain_; }
  TrackingBalancer* tracking() const { return tracking_; }

  std::size_t choose(Work work, const Routed& routed);
  /// Call when the instance has accepted the request.
  void sent(const Instance& instance, const Routed& routed);
  /// Call when an instance starts, with nothing in its memory.
  void started(const Instance& instance, Seconds now);
  /// Call when an instance has planned a step.
  void publish(const Instance& instance, Seconds now) {
    if (tracking_ != nullptr) [[unlikely]]
      tracking_->published(instance.site.slot, metrics_of(instance), now);
  }

  CachedTokens cached_on(std::size_t slot, const Request& request) const;
  /// Shows a prompt as waiting from now on. Those that only fill the cache before a run never reach
  /// an instance, and would otherwise all find the same one idle.
  void pretend_queued(std::size_t slot, Work work);

 private:
  RoutedPrompt prompt_of(const Routed& routed) const;
  InstanceMetrics metrics_of(const Instance& instance) const;
  /// This looks at every instance, so it is only for a balancer that wants views.
  PoolView* view(const Routed& routed);

  const Pool& pool_;
  Task task_;
  std::unique_ptr<Balancer> balancer_;
  TrackingBalancer* tracking_;
  bool knows_caches_;
  bool wants_views_;
  bool is_plain_;
  PoolView view_;
  std::vector<InstanceView> pretended_;
};

}  // namespace epsim
