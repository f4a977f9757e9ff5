#pragma once

#include <memory>

#include "cache/kv_store.hpp"
#include "policy/admission.hpp"
#include "router/pool_balancer.hpp"

namespace epsim {

/// Brings prompts into a pool that prefills: admits a request, picks an instance, and starts
/// loading its cached prefix there.
class PromptRouter {
 public:
  PromptRouter(Pool& pool, const Admission& admission, RequestTable& requests, KvStore& cache);

  /// Call when the pool has got another instance.
  void instance_added();
  /// Leaves in the cache what a request before the run would have, where the balancer would put it.
  void warm(const Request& earlier);
  /// The least work that any instance would have before it with this request, in seconds, and
  /// with or without what its running requests count for.
  float least_load_with(RequestId id, bool counts_resident, Seconds now);
  /// For a new request, which may be turned away.
  void admit(RequestId id, Seconds now);
  /// Until it is cleared, new requests with hash ids go to the instance in `slot`.
  void address(std::optional<std::size_t> slot) {
    is_addressed_ = slot.has_value();
    newest_slot_ = slot.value_or(newest_slot_);
  }
  /// For a request that starts again. It keeps its cached prefix and computes the rest.
  void route(RequestId id, Seconds now);

  /// Call when an instance has planned or finished a step, or was emptied.
  void instance_changed(const Instance& instance);
  /// Call after that if the instance will take many steps before it is next seen to change.
  void instance_grows(const Instance& instance, double tokens_per_second);
  /// Call when an instance starts or stops taking requests.
  void membership_changed(const Instance& instance, Seconds now);

  PoolBalancer& balancer() { return balancer_; }
  std::size_t queued() const { return queued_ + unrouted_.size(); }
  bool is_down() const { return !has_open_instance_; }
  Seconds queued_work() const;
  /// Gives up the requests that no instance could take.
  std::vector<RequestId> take_unrouted() { return std::exchange(unrouted_, {}); }

 private:
  /// What is known of an instance, kept here so that showing it to the balancer touches none.
  struct Status {
    Work backlog = closed_target;
    Seconds busy_until;
    float resident = 0;  // where it also decodes: its KV, weighed as if it were prompts to compute
    float resident_growth = 0;  // in each second after `busy_until`
    std::uint32_t queued = 0;
    bool is_changed = false;  // since the balancer last saw it
  };

  [[gnu::always_inline]] inline void route(RequestId id, Seconds now, bool is_new);
  /// Starts loading what is cached of a prompt, and returns when that will be on the GPUs.
  Seconds load_prefix(RequestId id, Instance& instance, Seconds now);
  /// For a request that starts over, and so has its cached prefix on no GPU. Returns when it will.
  Seconds load_again(RequestId id, const Request& request, const Instance& instance, Seconds now,
                     PrefixCache* gpu);
  /// Notes where a request goes, and returns the cache of its rank there, if that has one.
  PrefixCache* follow_prefix(RequestId id, Instance& instance);
  /// Turns away the newest waiting request of the lowest priority under `level`, if there is one.
  bool shed_below(std::uint8_t level, Seconds now);
  void show_balancer(Seconds now);
  void show_all(Seconds now);
  Work load_of(const Status& status, Seconds now) const;
  void note_change(std::size_t slot) {
    if (!std::exchange(statuses_[slot].is_changed, true)) changed_.push_back(slot);
  }

  Pool& pool_;
  Admission admission_;
  const PrefillCosts& costs_;
  RequestTable& requests_;
  KvStore& cache_;
  PoolBalancer balancer_;
  std::optional<PoolBalancer> earlier_balancer_;  // of the requests before the run
  double residence_;                              // the weight of running requests' KV
  std::vector<Status> statuses_;
  std::vector<Work> loads_;
  std::vector<std::size_t> changed_;
  int partial_showings_left_ = 0;
  std::size_t queued_ = 0;
  bool has_open_instance_ = false;
  bool is_addressed_ = false;
  std::size_t newest_slot_ = 0;  // where the last new request went, if the traffic has hash ids
  std::vector<RequestId> unrouted_;
};

}  // namespace epsim
