#pragma once

#include <cstdint>
#include <span>

#include "core/units.hpp"
#include "policy/registry.hpp"

namespace epsim {

/// What a router knows of an instance when a request comes. All but `is_open` is 0 for one that is
/// starting, draining or gone.
struct InstanceView {
  bool is_open = false;  // whether it can be chosen
  int waiting = 0;       // requests that it has been given and has not begun
  int running = 0;       // requests that are decoding
  double kv_used = 0;    // as a share of its KV memory
  /// Tokens of this request's prompt that it has in its own GPU or host memory.
  std::uint32_t cached_prefix = 0;
  Seconds backlog;  // the time that it needs for the prompts that it has been given
};

/// What a router knows of a request, which never includes its output length.
struct RequestView {
  std::uint32_t prompt_tokens = 0;
  int level = 0;      // its class's place among the priorities, from 0 for the lowest
  int previous = -1;  // the instance that served the last turn of its session, if there was one
};

/// Chooses among the instances of a pool, for prompts and for KV caches alike. An instance keeps
/// its index. The choice among an instance's ranks is left to a built-in balancer.
class InstanceBalancer : public Policy {
 public:
  /// The index of an open instance, of which there is at least one. If that has no room for a KV
  /// cache, it is closed and the question is put again.
  virtual std::size_t choose(const RequestView& request,
                             std::span<const InstanceView> instances) = 0;
};

/// The index of the first open instance with the least `score(instance)`.
template <class Score>
std::size_t least_open(std::span<const InstanceView> instances, Score score) {
  std::size_t best = instances.size();
  for (std::size_t index = 0; index < instances.size(); ++index) {
    if (!instances[index].is_open) continue;
    if (best == instances.size() || score(instances[index]) < score(instances[best])) best = index;
  }
  return best;
}

}  // namespace epsim
