// How an instance takes in requests whose KV was computed elsewhere.

#include <algorithm>
#include <limits>

#include "core/wide_loops.hpp"
#include "instance/instance.hpp"

namespace epsim {
namespace {

EPSIM_WIDE_LOOPS void weigh_ranks(std::span<Work> loads, const double* kv, const double* reserved,
                                  const float* count, const float* expected, float length) {
  Work* const load = loads.data();
  const std::size_t ranks = loads.size();
#pragma omp simd
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    load[rank].size = (count[rank] + expected[rank]) * length;
    load[rank].attention = static_cast<float>(kv[rank] + reserved[rank]);
  }
}

/// Sets the tokens of memory that each rank would use with one more request, less that request's
/// KV, and returns the least. An empty rank takes any request, and one with a full batch takes
/// none.
EPSIM_WIDE_LOOPS double measure_use(std::span<double> uses, const double* kv,
                                    const double* reserved, const float* count,
                                    const float* expected, double exchange_tokens,
                                    double max_batch) {
  constexpr double endless = std::numeric_limits<double>::max();
  double* const use = uses.data();
  const std::size_t ranks = uses.size();
  double least = endless;
#pragma omp simd reduction(min : least)
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    const double requests = count[rank] + expected[rank];
    const double limit = (requests >= max_batch ? endless : 0) - (requests == 0 ? endless : 0);
    use[rank] = kv[rank] + reserved[rank] + (requests + 1) * exchange_tokens + limit;
    least = use[rank] < least ? use[rank] : least;
  }
  return least;
}

}  // namespace

void Instance::show_kv_balancer(double fallback_length) {
  mean_length_ = static_cast<float>(requests() > 0 ? committed_kv() / requests() : fallback_length);
  weigh_ranks(rank_loads_, decodes_.kv().data(), reserved_.tokens().data(), decodes_.count().data(),
              reserved_.requests().data(), mean_length_);
  kv_balancer_->observe(rank_loads_);
  kv_balancer_is_stale_ = false;
}

[[gnu::always_inline]] inline bool Instance::has_room_for_kv(int rank, RequestId id) const {
  const double room = room_on(rank, 1) - reserved_.in_blocks(requests_[id].context());
  bool fits = requests_on(rank) < max_batch_ &&
              decodes_.fits(rank, room - capacity_ * kv_headroom, steps_ahead_);
  if (reserves_output_ && fits) [[unlikely]] {
    fits = decodes_.fits(
        rank, room - decodes_.output_left(rank) - incoming_output_[rank] - output_room(id), 0);
  }
  return fits || requests_on(rank) == 0;
}

// In a full pool this runs at every step, so a quick pass over all ranks comes first. It leaves out
// the states and the wasted blocks, and so can only overrate a rank's room.
bool Instance::close_full_ranks(RequestId id) {
  const double tokens = requests_[id].context();
  const double usable = capacity_ * (1 - kv_headroom) + 1;  // a token more, against rounding
  const double least_use = measure_use(memory_use_, decodes_.kv().data(), reserved_.tokens().data(),
                                       decodes_.count().data(), reserved_.requests().data(),
                                       exchange_tokens_, max_batch_);
  // With the cache in GPU memory, requests share prefixes, and that pass says nothing.
  const double most_use =
      caches_on_gpus_ ? std::numeric_limits<double>::infinity() : usable - tokens;
  if (least_use > most_use) return false;
  bool has_open = false;
  for (int rank = 0; rank < ranks_; ++rank) {
    if (memory_use_[rank] <= most_use && has_room_for_kv(rank, id)) {
      has_open = true;
    } else {
      rank_loads_[rank] = closed_target;
    }
  }
  if (has_open) kv_balancer_->observe(rank_loads_);
  return has_open;
}

Seconds Instance::handoff_delay() const {
  const HandoffCosts& handoff = site.design->software.costs.handoff;
  return handoff.latency +
         (running() > 0 ? handoff.steps : 0) * (last_step_end_ - last_step_start_);
}

bool Instance::accept(RequestId id, KvPlace from, Backend& backend, Seconds now) {
  RequestState& request = requests_[id];
  const double tokens = request.context();
  if (stride_steps_ > 0) look_ahead_to(now);
  const bool is_freshly_shown = kv_balancer_is_stale_;
  if (kv_balancer_is_stale_) show_kv_balancer(tokens);
  Assignment work{{mean_length_, static_cast<float>(request.context())}};
  if (caches_on_gpus_) [[unlikely]] {
    work = with_prefixes(work.work, id, reuse_over_residence);
    kv_balancer_is_stale_ = true;  // a saving is no change of load
  }
  int rank = static_cast<int>(kv_balancer_->choose(work));
  if (!has_room_for_kv(rank, id)) [[unlikely]] {
    if (!is_freshly_shown) show_kv_balancer(tokens);
    kv_balancer_is_stale_ = true;  // a shorter request may fit where this one does not
    if (!close_full_ranks(id)) return false;
    rank = static_cast<int>(kv_balancer_->choose(work));
  }
  request.rank = static_cast<std::uint16_t>(rank);
  reserved_.reserve(rank, tokens);
  if (reserves_output_) [[unlikely]]
    incoming_output_[rank] += output_room(id);
  const double moved = caches_on_gpus_ ? tokens - hold_for_transfer(id) : tokens;
  const Seconds ready = backend.transfer(
      from, kv_place(rank),
      site.design->memory.cache.of(moved) / site.design->software.costs.handoff.bandwidth, now,
      *this, next_ticket_);
  inbox_.push_back({now, ready + handoff_delay(), id, next_ticket_++});
  wakeup.ring();
  return true;
}

void Instance::transfer_ended(std::uint32_t ticket) {
  const auto incoming = std::find_if(inbox_.begin(), inbox_.end(),
                                     [&](const Incoming& each) { return each.ticket == ticket; });
  if (incoming == inbox_.end()) return;  // the instance was emptied meanwhile
  incoming->ready = now() + handoff_delay();
  wakeup.ring();
}

// In passes, so that no request waits for memory or a square root that the one before it needs.
void Instance::start_arrived(Seconds now) {
  for (const Incoming& incoming : inbox_) requests_.prefetch(incoming.id);
  for (Incoming& incoming : inbox_) {
    if (incoming.ready > now) continue;
    RequestState& request = requests_[incoming.id];
    reserved_.release(request.rank, request.context());
    if (reserves_output_) [[unlikely]]
      incoming_output_[request.rank] -= output_room(incoming.id);
    incoming.last_token = request.generated == 0 ? now : requests_.last_token(incoming.id);
    if (request.generated == 0) {  // the token that its prefill produced is sent from here
      request.generated = 1;
      request.transfer_time = static_cast<float>((incoming.ready - incoming.sent).value);
      request.first_token = request.age(now);
      ++first_tokens_;
    }
    decodes_.draw_steps(request);
    if (caches_on_gpus_) [[unlikely]] {
      RequestPrefix& prefix = requests_.prefix(incoming.id);
      prefix.hold(cached_[request.rank], prefix.prompt_blocks);
    }
  }
  std::size_t kept = 0;
  for (const Incoming& incoming : inbox_) {
    if (incoming.ready <= now) {
      decodes_.join(incoming.id, incoming.last_token);
    } else {
      inbox_[kept++] = incoming;
    }
  }
  inbox_.resize(kept);
}

}  // namespace epsim
