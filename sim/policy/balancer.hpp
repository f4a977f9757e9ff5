#pragma once

#include <limits>
#include <span>

#include "policy/registry.hpp"
#include "prefix/prefix_directory.hpp"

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
class TrackingBalancer;

/// How many of a prompt's leading tokens a target has.
struct CachedTokens {
  std::uint32_t on_gpu = 0;
  std::uint32_t on_node = 0;  // in GPU or host memory
  std::uint32_t hit = 0;      // those that its engine could use
};

/// A request's prompt, and where it is cached.
struct RoutedPrompt {
  std::uint32_t request = 0;  // a number that no other request in flight has
  std::uint32_t tokens = 0;
  Prefix prefix;
  Seconds now;
  bool is_computed = false;  // its KV is to be moved, for decoding

  // These are the truth, and only for a balancer that `knows_caches`.
  std::function<CachedTokens(std::size_t target)> cached_on;
  /// The work that a hit saves. It grows with the hit.
  std::function<float(std::uint32_t tokens)> worth;
  const PrefixDirectory* directory = nullptr;  // without one, any target may have it
};

/// What a balancer may know of a request, which never includes its output length.
struct Assignment {
  Work work;
  /// The target that served the last turn of its session, or -1.
  int previous = -1;
  /// Null unless the balancer tracks requests, or knows caches and there are some.
  const RoutedPrompt* prompt = nullptr;
  /// Set only by the router of a pool, and only if the balancer asks for it.
  PoolView* view = nullptr;
};

/// Chooses among the instances of a pool, or among the ranks of an instance.
class Balancer : public Policy {
 public:
  /// Replaces what is known of the targets.
  virtual void observe(std::span<const Work> loads) = 0;
  /// The same for one of them.
  virtual void update(std::size_t target, Work load) = 0;
  /// Passes over `target` until it is next shown.
  void close(std::size_t target) { update(target, closed_target); }
  /// Picks an open target; the caller ensures that there is one. The request is added to its load.
  virtual std::size_t choose(const Assignment& request) = 0;

  virtual void seed(Random /*random*/) {}
  virtual bool knows_caches() const { return false; }
  /// Whether it tries to send a prompt to its prefix, with whatever knowledge it has.
  virtual bool follows_prefixes() const { return knows_caches(); }
  virtual bool wants_views() const { return false; }
  /// Itself, if it must be told what becomes of requests and instances.
  virtual TrackingBalancer* tracking() { return nullptr; }
  /// The one that chooses among an instance's ranks, if it leaves that to another.
  virtual std::optional<PolicyChoice> rank_balancer() const { return {}; }
};

/// The one that chooses among an instance's ranks, where a pool has that `choice`.
inline std::unique_ptr<Balancer> make_rank_balancer(const PolicyChoice& choice) {
  std::unique_ptr<Balancer> own = make_policy<Balancer>(choice);
  const std::optional<PolicyChoice> other = own->rank_balancer();
  return other ? make_policy<Balancer>(*other) : std::move(own);
}

}  // namespace epsim
