#pragma once

#include <limits>
#include <span>

#include "policy/registry.hpp"

namespace epsim {

/// A request's work, or a target's load, in two parts that share a unit. In prefill, `size` is the
/// time of the per-token kernels and `attention` that of core attention. In decode, `size` is the
/// number of requests times the mean KV length, and `attention` is their KV tokens.
struct Work {
  float size = 0;
  float attention = 0;
};

/// The load of a target that can take no more.
inline constexpr Work closed_target{std::numeric_limits<float>::max() / 4, 0};

struct PoolView;

/// What a balancer may know of a request, which never includes its output length.
struct Assignment {
  Work work;
  /// Per target, the work that its own cache would save; empty unless the balancer asks for it.
  std::span<const float> cache_savings;
  /// The target that served the last turn of its session, or -1.
  int previous = -1;
  /// Set only by the router of a pool, and only if the balancer asks for it.
  PoolView* view = nullptr;
};

/// Chooses among the instances of a pool, or among the ranks of an instance.
class Balancer : public Policy {
 public:
  /// Replaces what is known of the targets.
  virtual void observe(std::span<const Work> loads) = 0;
  /// Passes over `target` until the next `observe`.
  virtual void close(std::size_t target) = 0;
  /// Picks an open target; the caller ensures that there is one. The request is added to its load.
  virtual std::size_t choose(const Assignment& request) = 0;
  virtual bool wants_cache_savings() const { return false; }
  virtual bool wants_views() const { return false; }
};

}  // namespace epsim
