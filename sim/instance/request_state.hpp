#pragma once

#include <cstdint>
#include <vector>

#include "core/huge_pages.hpp"
#include "core/prefetch.hpp"
#include "core/units.hpp"
#include "metrics/pool_set.hpp"

namespace epsim {

using RequestId = std::uint32_t;

/// A request inside the fleet, in one cache line.
struct alignas(64) RequestState {
  Seconds arrival;
  std::uint32_t input = 0;
  std::uint32_t output = 0;
  std::uint32_t hit = 0;        // cached input tokens; before the look-up, the stated ones
  std::uint32_t generated = 0;  // tokens that the user had when it last entered or left decode
  std::uint32_t cursor = 0;     // prefill: tokens in KV so far; decode: the step that ends it
  std::uint32_t steps = 0;      // decode: steps from admission to the end
  float growth = 0;             // decode: tokens per step
  // Seconds: the first two are durations, and the rest count from arrival.
  float load_time = 0;
  float transfer_time = 0;
  float prefill_start = 0;
  float prefill_end = 0;
  float first_token = 0;
  std::uint8_t traffic_class = 0;
  std::uint8_t level = 0;  // of its priority among those in the run, from 0 for the lowest
  std::uint16_t rank = 0;
  std::uint8_t losses = 0;
  PoolId pool = 0;         // that has its prompt, or had it
  PoolId decode_pool = 0;  // the same, until it is handed over
  bool looked_up : 1 = false;
  bool is_cancelled : 1 = false;
  bool has_stalled : 1 = false;  // a gap between its tokens was over the SLO's limit
  bool joined_late : 1 =
      false;  // decode: its first gap is not the one that the rest of the batch had

  /// The tokens whose KV it needs to go on.
  std::uint32_t context() const { return input + generated; }
  float age(Seconds now) const { return static_cast<float>((now - arrival).value); }
};

static_assert(sizeof(RequestState) == 64);

/// The requests in the fleet, by number. A number is used again once its request is removed.
class RequestStore {
 public:
  RequestState& operator[](RequestId id) { return states_[id]; }
  const RequestState& operator[](RequestId id) const { return states_[id]; }
  std::size_t size() const { return states_.size() - free_.size(); }

  /// Invalidates references to requests.
  RequestId add() {
    if (free_.empty()) [[unlikely]] {
      states_.emplace_back();
      return static_cast<RequestId>(states_.size() - 1);
    }
    const RequestId id = free_.back();
    free_.pop_back();
    if (free_.size() >= 4) prefetch_memory(&states_[free_[free_.size() - 4]]);
    return id;
  }
  void remove(RequestId id) { free_.push_back(id); }

 private:
  std::vector<RequestState, HugePages<RequestState>> states_;
  std::vector<RequestId> free_;
};

}  // namespace epsim
