#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "instance/request_state.hpp"

namespace epsim {

/// A timing wheel that holds each decoding request under the step that will end it, so that a step
/// touches only the requests that it ends.
///
/// The next two blocks of steps have a list each. A request that ends later goes first to one
/// unsorted list, then to the list of its block, and to its step's only when that block is near.
/// That way an insertion writes to one of few lists, which stay in the processor's cache.
class FinishWheel {
 public:
  /// Steps finished so far; it may wrap.
  std::uint32_t step() const { return step_; }

  void insert(RequestId id, std::uint32_t due) {
    const bool is_near = due - (step_ & ~(block - 1)) < near_lists;
    lists_[is_near ? due % near_lists : unsorted].push_back({id, due});
    steps_to_next_ = std::min(steps_to_next_, due - step_);
  }

  /// Moves on a step, and calls `end` for each request that it ends.
  template <class End>
  void advance(End end) {
    skip(1);
    std::vector<Entry>& due = lists_[step_ % near_lists];
    for (const Entry& entry : due) end(entry.id);
    due.clear();
  }

  /// Moves on by steps that end no request.
  void skip(std::uint32_t steps) {
    steps_to_next_ -= std::min(steps_to_next_, steps);
    for (std::uint32_t ahead = block - step_ % block; ahead <= steps; ahead += block)
      bring_near(step_ + ahead + block);
    step_ += steps;
  }

  /// Calls `visit` for the requests that the next step ends.
  template <class Visit>
  void preview(Visit visit) const {
    for (const Entry& entry : lists_[(step_ + 1) % near_lists]) visit(entry.id);
    prefetch_memory(lists_[(step_ + 2) % near_lists].data());
  }

  /// The steps up to and including the next that ends a request, or fewer if one was removed.
  int steps_to_next() const {
    if (steps_to_next_ == 0) steps_to_next_ = find_next();
    return static_cast<int>(steps_to_next_);
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const std::vector<Entry>& list : lists_) {
      for (const Entry& entry : list) visit(entry.id);
    }
  }

  /// False if it is not here.
  bool remove(RequestId id, std::uint32_t due) {
    for (const std::uint32_t list : {due % near_lists, far_list(due), unsorted}) {
      if (std::erase_if(lists_[list], [&](const Entry& entry) { return entry.id == id; }) > 0)
        return true;
    }
    return false;
  }

  void clear() { lists_.fill({}); }

 private:
  struct Entry {
    RequestId id;
    std::uint32_t due;
  };
  static constexpr std::uint32_t block = 32;
  static constexpr std::uint32_t near_lists = 2 * block;  // this block's steps and the next's
  static constexpr std::uint32_t far_lists = 64;
  static constexpr std::uint32_t unsorted = near_lists + far_lists;

  static std::uint32_t far_list(std::uint32_t due) { return near_lists + due / block % far_lists; }

  std::uint32_t find_next() const {
    for (std::uint32_t steps = 1; steps < near_lists - step_ % block; ++steps) {
      if (!lists_[(step_ + steps) % near_lists].empty()) return steps;
    }
    std::uint32_t fewest = std::numeric_limits<int>::max();
    const auto look_in = [&](std::uint32_t list) {
      for (const Entry& entry : lists_[list]) fewest = std::min(fewest, entry.due - step_);
    };
    look_in(unsorted);
    // No request in a block's list ends before that block, so the nearer blocks mostly decide.
    std::uint32_t ahead = near_lists - step_ % block;
    for (std::uint32_t list = 0; list < far_lists && ahead < fewest; ++list, ahead += block)
      look_in(far_list(step_ + ahead));
    return fewest;
  }

  void bring_near(std::uint32_t first_step) {
    for (const Entry& entry : lists_[unsorted]) lists_[far_list(entry.due)].push_back(entry);
    lists_[unsorted].clear();
    std::vector<Entry>& far = lists_[far_list(first_step)];
    std::size_t kept = 0;
    for (const Entry& entry : far) {
      if (entry.due - first_step < block) {
        lists_[entry.due % near_lists].push_back(entry);
      } else {
        far[kept++] = entry;  // a later round of the wheel
      }
    }
    far.resize(kept);
  }

  std::array<std::vector<Entry>, unsorted + 1> lists_;
  std::uint32_t step_ = 0;
  mutable std::uint32_t steps_to_next_ = 0;  // 0 until it is asked for again
};

}  // namespace epsim
