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
  /// The backlog at the end of a duration, which may come long after its last arrival.
  void note_end(std::uint64_t waiting);
  /// While that share of a pool restarts after a failure, as much of the arrivals may pile up.
  void set_restarting(double share) { restarting_ = share; }

  std::uint64_t arrivals() const { return arrivals_; }
  /// The times before `counted_from` are a warm-up. A queue that `is_bounded` by admission control
  /// may fill up to its limit.
  std::optional<Overload> overload(Seconds counted_from, bool is_bounded) const;

 private:
  /// Consecutive arrivals, as many in each block.
  struct Block {
    Seconds time;  // of its first
    std::uint64_t fewest_waiting = 0;
  };

  using BlockIterator = std::vector<Block>::const_iterator;
  /// From one block to a later one.
  struct Change {
    Seconds time;
    double arrivals = 0;
    double growth = 0;
  };

  static BlockIterator block_at(const std::vector<Block>& blocks, Seconds time);
  std::vector<Block> floor_since(Seconds from) const;
  Change change(BlockIterator first, BlockIterator last) const;
  Overload overload_of(const Change& change) const;
  std::optional<Overload> steady_growth_since(Seconds from) const;
  std::optional<Overload> excess_since(Seconds from) const;

  std::vector<Block> blocks_;
  std::uint64_t block_arrivals_ = 1;
  std::uint64_t arrivals_ = 0;  // before the next sample
  std::uint64_t until_sample_ = 1;
  Seconds last_time_;
  std::uint64_t last_waiting_ = 0;
  bool is_after_prefill_ = false;
  double restarting_ = 0;
  double from_outages_ = 0;  // of the waiting requests, until the queue has been shorter than that
};

}  // namespace epsim
