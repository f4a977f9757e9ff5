#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/units.hpp"

namespace epsim {

/// A backlog that was still growing when the counted arrivals ended.
struct Overload {
  double waiting = 0;  // requests, at that time
  double growth_per_s = 0;
  double unserved_share = 0;      // of the requests that arrived while it grew
  bool is_after_prefill = false;  // a decode pool had no room, which holds prefill back
};

/// Follows the number of waiting requests, in memory that does not grow with the run.
class BacklogWatch {
 public:
  /// Call at every arrival, and if it says so, `note` the backlog that this arrival finds.
  bool is_due() { return --until_sample_ == 0; }
  void note(Seconds time, std::uint64_t waiting, bool is_after_prefill);

  /// The times before `counted_from` are a warm-up.
  std::optional<Overload> overload(Seconds counted_from) const;

 private:
  /// Consecutive arrivals, as many in each block.
  struct Block {
    Seconds time;  // of its first
    std::uint64_t fewest_waiting = 0;
  };

  std::optional<Overload> growth_since(Seconds from) const;

  std::vector<Block> blocks_;
  std::uint64_t block_arrivals_ = 1;
  std::uint64_t arrivals_ = 0;  // before the next sample
  std::uint64_t until_sample_ = 1;
  Seconds last_time_;
  std::uint64_t last_waiting_ = 0;
  bool is_after_prefill_ = false;
};

}  // namespace epsim
