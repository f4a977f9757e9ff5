#pragma once

#include <deque>
#include <memory>

#include "router/pool_balancer.hpp"

namespace epsim {

/// A request whose KV is ready to move to an instance that decodes.
struct Handoff {
  RequestId id = 0;
  int holder_rank = 0;
  KvPlace from;
  Instance* holder = nullptr;  // keeps the KV until the transfer starts; null if it was released
};

/// Brings KV caches into a pool that decodes: from prefill, or off an instance that is released.
/// Those for which no instance has memory wait here by priority and then in order, and by keeping
/// their prefill memory they hold prefill back.
class KvRouter {
 public:
  KvRouter(Pool& pool, RequestTable& requests, Backend& backend);

  void offer(const Handoff& handoff, Seconds now) {
    if (!waiting_.empty() || !place(handoff, now)) wait(handoff, now);
  }
  /// For a request that is already streaming, which goes ahead of new ones of its priority at the
  /// next `changed`.
  void offer_first(const Handoff& handoff);

  /// Call when an instance has freed memory, or starts or stops taking requests.
  void changed(Seconds now) {
    balancer_is_stale_ = true;
    while (!waiting_.empty() && place(waiting_.front(), now)) waiting_.pop_front();
  }

  PoolBalancer& balancer() { return balancer_; }
  bool is_down() const { return std::ranges::none_of(pool_.instances, &Instance::takes_requests); }
  std::size_t waiting() const { return waiting_.size(); }
  /// Gives up all that wait, with their KV still where it is.
  std::deque<Handoff> take_all() { return std::exchange(waiting_, {}); }
  /// Gives up the waiting requests whose KV `holder` keeps.
  std::vector<RequestId> take_waiting(const Instance* holder);

 private:
  /// Whether the request has left the queue.
  bool place(const Handoff& handoff, Seconds now);
  void wait(const Handoff& handoff, Seconds now);
  /// The first that waits at a priority under `level`.
  std::deque<Handoff>::iterator first_below(int level);
  Routed routed(RequestId id, Seconds now);
  void note_placed(RequestId id, const Instance& instance, Seconds now);
  void show_balancer(double fallback_length);

  Pool& pool_;
  RequestTable& requests_;
  Backend& backend_;
  PoolBalancer balancer_;
  std::vector<Work> loads_;
  std::size_t open_instances_ = 0;
  float mean_length_ = 0;
  bool balancer_is_stale_ = true;
  std::deque<Handoff> waiting_;
};

}  // namespace epsim
