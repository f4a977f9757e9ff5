#pragma once

#include <cmath>

#include "instance/decode_batch.hpp"
#include "policy/balancer.hpp"

namespace epsim {

/// The KV memory of an instance's ranks, in tokens, and the only one that knows what fits in it.
/// Each rank has places for `max_batch` requests, and its memory holds:
///
/// - The running requests, in whole blocks and with their windows and states. They grow at every
///   step, so they are read off the `DecodeBatch` and need no call here.
/// - Reservations for the others: prompts that are being computed or wait to leave, and caches on
///   their way in. The caller reserves only what it was told fits, and releases it once.
/// - The all-to-all's buffer for each request, where the instance decodes.
/// - With `caches_prefixes`, a prefix cache. Requests pin their blocks, so that a shared one takes
///   memory once, and the rest stay in whatever memory is free. So do snapshots, unless the engine
///   has a pool for them.
///
/// If the batch reserves outputs, a request fits only if all could then grow to their longest.
class KvMemory {
 public:
  KvMemory(const InstanceDesign& design, Role role, RequestTable& requests,
           const DecodeBatch& running, bool caches_prefixes, Listing listing = {});

  // What fits. An empty rank takes any request, since one too long to fit alone was rejected.

  /// The requests with that mean context that a rank takes in, beside `other_tokens` of KV.
  static double requests_that_fit(const MemoryBudget& memory, double context,
                                  double other_tokens = 0);
  /// Whether a prompt can begin on the rank, and leave `held_back` tokens free after the step.
  [[gnu::always_inline]] bool fits_prompt(RequestId id, int rank, double held_back) const {
    return requests_on(rank) < max_batch_ && has_room_for(id, rank, held_back);
  }
  /// Whether there would be room for it without some of the rank's running requests.
  bool fits_prompt_without(std::span<const RequestId> victims, RequestId id, int rank,
                           double held_back) const;
  /// Whether a cache from elsewhere can come, `steps` steps from now, and leave some headroom.
  bool fits_kv(RequestId id, int rank, int steps) const;
  /// Closes the load of each rank on which it cannot, and says whether any is left.
  bool close_full_ranks(RequestId id, int steps, std::span<Work> loads) const;
  /// Whether the rank's running requests can grow for `steps` steps.
  bool lasts(int rank, int steps) const { return has_free(rank, 0, 0, steps); }
  /// A quick bound from the batch's `peak`: if false, every rank lasts a step.
  bool may_run_out(const DecodeWork& peak) const;

  // Reservations

  /// These two set the request's rank, and pin what it finds cached there.
  void reserve_prompt(RequestId id, int rank) {
    requests_[id].rank = static_cast<std::uint16_t>(rank);
    change(id, first_token_, 1);
    if (caches_prefixes_) pin_found(id, requests_[id].hit);
  }
  /// Returns the tokens that the rank lacks, and so must be sent.
  std::uint32_t reserve_kv(RequestId id, int rank);
  /// These two leave its blocks pinned, for a request that goes on to decode.
  void release_prompt(RequestId id) { change(id, first_token_, -1); }
  void release_kv(RequestId id) { change(id, 0, -1); }
  /// For a prompt of `context` tokens in a prefill pool, whose request has moved on.
  void release_sent(int rank, std::uint32_t context) { add(rank, -in_blocks(context), -1); }

  // The prefix cache. Only those that name a rank need there to be one.

  bool caches_prefixes() const { return caches_prefixes_; }
  PrefixCache& cache(int rank) { return cached_[rank]; }
  const HitRules& hit_rules() const { return rules_; }
  /// What a rank has of a prompt, with the `host` memory behind it if that is not null.
  CachedTokens cached_on(int rank, const Request& request,
                         const PrefixCache* host = nullptr) const {
    return cached_in(&cached_[rank], request, host);
  }
  /// The same for the rank that has most.
  CachedTokens cached_prefix(const Request& request, const PrefixCache* host) const;
  /// The request as a balancer among the ranks sees it. It must outlive that.
  RoutedPrompt prompt_for_ranks(const Request& request,
                                std::function<float(std::uint32_t)> worth) const;
  /// Says that a request now has the KV of its first `tokens` on its rank, for others to share.
  void computed(RequestId id, std::uint32_t tokens) {
    if (!caches_prefixes_) return;
    const Request request = requests_.request_of(id);
    requests_.prefix(id).advance(request, std::min(tokens, request.input_tokens));
  }
  void pin_prompt(RequestId id) { computed(id, requests_[id].input); }
  void unpin(RequestId id) {
    if (caches_prefixes_) requests_.prefix(id).release();
  }
  /// Forgets the least recently used blocks for which there is no more room.
  void evict();
  /// Empties the cache, once `pinned` are the last requests that hold any of it.
  void forget(std::span<const RequestId> pinned);

  // What is in it

  float requests_on(int rank) const { return running_.count()[rank] + reservations_[rank]; }
  /// The running requests' tokens and the reservations, on a rank or on all.
  double committed(int rank) const { return running_.kv()[rank] + reserved_[rank]; }
  double committed() const { return running_.total_kv() + total_reserved_; }
  /// The memory in use after `steps` more steps, in whole blocks and with shared ones once.
  double used(int steps = 0) const;
  /// That, as a share of the room that the all-to-all's buffer leaves.
  double share_used(int steps) const;

 private:
  /// What a request takes, its windows and states included.
  double in_blocks(double tokens) const {
    const double state = unfilled_.per_token > 0 ? state_ - unfilled_.at(tokens) : state_;
    return state + (block_ == 1 ? tokens : block_ * std::ceil(tokens / block_));
  }
  /// What the rank's running requests may fill, once `joining` others are there too.
  double room_on(int rank, float joining) const {
    return capacity_ - reserved_[rank] - (requests_on(rank) + joining) * exchange_;
  }
  double shared_on(int rank) const { return caches_prefixes_ ? cached_[rank].shared_tokens() : 0; }
  /// What they would fill after `steps` more steps, were no block partly empty.
  double packed(int rank, int steps) const {
    return running_.kv_after(rank, steps) + states_on(rank, steps);
  }
  /// The part of that which is windows and states.
  double states_on(int rank, int steps) const {
    const double requests = running_.count()[rank];
    if (unfilled_.per_token == 0) return requests * state_;
    const double filled = running_.near_kv_after(rank, steps, unfilled_.knee);
    return requests * state_ -
           unfilled_.per_token * std::max(0.0, requests * unfilled_.window - filled);
  }
  /// What they do fill: on one rank, or on all.
  double held(int steps, std::optional<int> rank) const;
  /// Every answer on what fits comes from this.
  [[gnu::always_inline]] bool has_free(int rank, double tokens, float joining, int steps) const {
    const double room = room_on(rank, joining) + shared_on(rank) - tokens;
    const double least = running_.running() > 0 ? packed(rank, steps) : 0;
    // Blocks waste between nothing and nearly one for each request, and only between those bounds
    // must the requests be looked at.
    return least <= room && (block_ == 1 || least + 1.0 * running_.count()[rank] * block_ <= room ||
                             held(steps, rank) <= room);
  }
  [[gnu::always_inline]] bool has_room_for(RequestId id, int rank, double held_back) const {
    const double tokens = requests_[id].context() + first_token_;
    const double needed = in_blocks(tokens) - (caches_prefixes_ ? pinned_tokens(id, rank) : 0);
    if (reserves_output_) held_back += outputs_left(rank, id, tokens);
    // A rank's only request needs no buffer beyond the reserved memory, so that it always fits.
    const bool has_others = requests_on(rank) > 0;
    return has_free(rank, needed + (has_others ? held_back : 0), has_others ? 1 : 0, 1);
  }
  /// The part of a prompt that the rank's requests hold already.
  double pinned_tokens(RequestId id, int rank) const;
  void close_surely_full(double tokens, int steps, std::span<Work> loads) const;
  /// With outputs reserved: what the rank's requests may yet add, and one that has `tokens`.
  double outputs_left(int rank, RequestId id, double tokens) const;
  [[gnu::always_inline]] void change(RequestId id, std::uint32_t beyond_context, float sign) {
    const RequestState& request = requests_[id];
    const double tokens = request.context() + beyond_context;
    add(request.rank, sign * in_blocks(tokens), sign);
    if (reserves_output_) [[unlikely]]
      reserved_outputs_[request.rank] += sign * (running_.longest_of(id) - tokens);
  }
  void add(int rank, double tokens, float requests) {
    reserved_[rank] += tokens;
    reservations_[rank] += requests;
    total_reserved_ += tokens;
    total_reservations_ += requests;
  }
  CachedTokens cached_in(const PrefixCache* gpu, const Request& request,
                         const PrefixCache* host) const;
  void pin_found(RequestId id, std::uint32_t hit);
  void evict(int rank);

  RequestTable& requests_;
  const DecodeBatch& running_;
  double capacity_;  // of each rank
  int block_;
  double state_;  // of each request, once it fills its windows
  UnfilledWindow unfilled_;
  double exchange_;     // the all-to-all's buffer, for each request
  double most_growth_;  // of what a request takes, in a step
  float max_batch_;
  std::uint32_t first_token_;  // 1 where a prompt stays to decode
  bool caches_prefixes_;
  bool reserves_output_;
  double total_reserved_ = 0;
  double total_reservations_ = 0;
  // By rank
  std::vector<double> reserved_;
  std::vector<float> reservations_;
  std::vector<double> reserved_outputs_;  // what those requests may add, if outputs are reserved
  std::vector<PrefixCache> cached_;
  HitRules rules_;
  SnapshotMemory snapshots_;
};

}  // namespace epsim
