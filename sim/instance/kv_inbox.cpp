#include "instance/kv_inbox.hpp"

#include "core/wide_loops.hpp"

namespace epsim {

EPSIM_WIDE_LOOPS void KvInbox::weigh_ranks() {
  Work* const load = loads_.data();
  const auto ranks = static_cast<int>(loads_.size());
  const float length = mean_length_;
#pragma omp simd
  for (int rank = 0; rank < ranks; ++rank) {
    load[rank].size = memory_.requests_on(rank) * length;
    load[rank].attention = static_cast<float>(memory_.committed(rank));
  }
}

void KvInbox::show_balancer(double fallback_length) {
  const double requests = running_.running() + static_cast<double>(size());
  mean_length_ =
      static_cast<float>(requests > 0 ? memory_.committed() / requests : fallback_length);
  weigh_ranks();
  balancer_->observe(loads_);
  balancer_is_stale_ = false;
}

[[gnu::always_inline]] inline int KvInbox::choose_rank(RequestId id, Work work) {
  if (!memory_.caches_prefixes()) [[likely]]
    return static_cast<int>(balancer_->choose({work}));
  const Request request = requests_.request_of(id);
  const RoutedPrompt prompt = memory_.prompt_for_ranks(request, worth_in_decode);
  balancer_is_stale_ = true;  // a saving is no change of load
  return static_cast<int>(
      balancer_->choose({work, requests_.place(id, !prefills(role_)).rank, &prompt}));
}

std::optional<KvTransfer> KvInbox::accept(RequestId id, Seconds now, int steps_ahead) {
  const std::uint32_t tokens = requests_[id].context();
  const bool is_freshly_shown = balancer_is_stale_;
  if (balancer_is_stale_) show_balancer(tokens);
  const Work work{mean_length_, static_cast<float>(tokens)};
  int rank = choose_rank(id, work);
  if (!memory_.fits_kv(id, rank, steps_ahead)) [[unlikely]] {
    if (!is_freshly_shown) show_balancer(tokens);
    balancer_is_stale_ = true;  // a shorter request may fit where this one does not
    if (!memory_.close_full_ranks(id, steps_ahead, loads_)) return std::nullopt;
    balancer_->observe(loads_);
    rank = choose_rank(id, work);
  }
  if (memory_.caches_prefixes()) [[unlikely]]
    requests_.place(id, !prefills(role_)).rank = rank;
  incoming_.push_back({now, Seconds::infinite(), id, next_ticket_});
  return KvTransfer{next_ticket_++, memory_.reserve_kv(id, rank)};
}

bool KvInbox::arrives(std::uint32_t ticket, Seconds ready) {
  const auto found = std::find_if(incoming_.rbegin(), incoming_.rend(),  // mostly the newest
                                  [&](const Incoming& each) { return each.ticket == ticket; });
  if (found == incoming_.rend()) return false;
  found->ready = ready;
  return true;
}

// In passes, so that no request waits for memory or a square root that the one before it needs.
[[gnu::flatten]] int KvInbox::start_arrived(Seconds now) {
  int first_tokens = 0;
  for (const Incoming& incoming : incoming_) requests_.prefetch(incoming.id);
  for (Incoming& incoming : incoming_) {
    if (incoming.ready > now) continue;
    RequestState& request = requests_[incoming.id];
    memory_.release_kv(incoming.id);
    memory_.pin_prompt(incoming.id);
    incoming.last_token = request.generated == 0 ? now : requests_.last_token(incoming.id);
    if (request.generated == 0) {  // the token that its prefill produced is sent from here
      request.generated = 1;
      request.transfer_time = static_cast<float>((incoming.ready - incoming.sent).value);
      request.first_token = request.age(now);
      ++first_tokens;
    }
    running_.draw_steps(request);
  }
  std::size_t kept = 0;
  for (const Incoming& incoming : incoming_) {
    if (incoming.ready <= now) {
      running_.join(incoming.id, incoming.last_token);
    } else {
      incoming_[kept++] = incoming;
    }
  }
  incoming_.resize(kept);
  return first_tokens;
}

bool KvInbox::remove(RequestId id) {
  if (std::erase_if(incoming_, [&](const Incoming& each) { return each.id == id; }) == 0)
    return false;
  memory_.release_kv(id);
  return true;
}

void KvInbox::take_all(std::vector<RequestId>& taken) {
  for (const Incoming& incoming : std::exchange(incoming_, {})) {
    memory_.release_kv(incoming.id);
    taken.push_back(incoming.id);
  }
  batch_changed();
}

Seconds KvInbox::next_arrival() const {
  Seconds first = Seconds::infinite();
  for (const Incoming& incoming : incoming_) first = std::min(first, incoming.ready);
  return first;
}

}  // namespace epsim
