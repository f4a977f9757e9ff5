#pragma once

#include "instance/kv_memory.hpp"

namespace epsim {

/// Assumed: to a balancer that weighs cached prefixes, a token that it saves is worth this many of
/// running requests' KV, which only slows the steps.
inline constexpr float reuse_over_residence = 8;
inline float worth_in_decode(std::uint32_t hit) {
  return reuse_over_residence * static_cast<float>(hit);
}

struct KvTransfer {
  std::uint32_t ticket = 0;
  std::uint32_t tokens = 0;  // those that its rank does not have cached
};

/// The requests whose KV was computed elsewhere and is on its way to an instance. Each has a rank
/// and its memory from `accept` on, and joins the running batch at the first step after it arrives.
class KvInbox {
 public:
  KvInbox(int ranks, Role role, RequestTable& requests, KvMemory& memory, DecodeBatch& running,
          std::unique_ptr<Balancer> balancer)
      : requests_(requests),
        memory_(memory),
        running_(running),
        role_(role),
        balancer_(std::move(balancer)),
        loads_(ranks) {}

  /// Nothing if no rank has room. The batch is `steps_ahead` steps further than it shows.
  std::optional<KvTransfer> accept(RequestId id, Seconds now, int steps_ahead);
  /// Says when a transfer ends. False if its request is no longer here.
  bool arrives(std::uint32_t ticket, Seconds ready);
  /// Moves those that have arrived to the batch, and returns how many got their first token.
  int start_arrived(Seconds now);
  /// Call when the running batch has lost requests or grown.
  void batch_changed() { balancer_is_stale_ = true; }
  /// Gives a request up, and frees its memory. False if it is not here.
  bool remove(RequestId id);
  /// Empties it, adding its requests to `taken`.
  void take_all(std::vector<RequestId>& taken);

  std::size_t size() const { return incoming_.size(); }
  /// Infinite if that is not known.
  Seconds next_arrival() const;

 private:
  struct Incoming {
    Seconds sent;
    Seconds ready;
    RequestId id;
    std::uint32_t ticket;
    Seconds last_token;  // once it has arrived
  };

  void weigh_ranks();
  void show_balancer(double fallback_length);
  int choose_rank(RequestId id, Work work);

  RequestTable& requests_;
  KvMemory& memory_;
  DecodeBatch& running_;
  Role role_;
  std::unique_ptr<Balancer> balancer_;
  std::vector<Work> loads_;
  float mean_length_ = 0;
  bool balancer_is_stale_ = true;
  std::vector<Incoming> incoming_;
  std::uint32_t next_ticket_ = 0;
};

}  // namespace epsim
