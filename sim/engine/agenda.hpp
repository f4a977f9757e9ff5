#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "engine/simgrid/actors.hpp"

namespace epsim {

/// When each instance of a fleet must next be looked at, and the clock that goes through those
/// times in order. Of two that are due together, the one that was added first comes first.
///
/// One actor serves all instances from this. An actor for each would pay SimGrid about 2 us for
/// every step, which is more than all the rest of a step costs.
class Agenda {
 public:
  /// `shares_clock` says that other actors run meanwhile, so that SimGrid must see every move of
  /// the clock. Otherwise SimGrid's own is left to whoever needs it.
  explicit Agenda(bool shares_clock) : shares_clock_(shares_clock) {}

  /// Returns the number of a new entry, which is not due.
  std::uint32_t add();
  void set(std::uint32_t entry, Seconds time) {
    // A tournament: each node of the tree holds the earlier of its two children.
    Node best{std::bit_cast<std::uint64_t>(time.value), entry};
    std::size_t node = tree_.size() / 2 + entry;
    for (; node > 1; node /= 2) {
      tree_[node] = best;
      const Node other = tree_[node ^ 1];
      const bool other_wins = other.time < best.time + (node & 1);  // the left one wins a tie
      best.time = other_wins ? other.time : best.time;
      best.entry = other_wins ? other.entry : best.entry;
    }
    tree_[1] = best;
  }
  /// Makes an entry due at once. Any actor may call this.
  void make_due(std::uint32_t entry) {
    set(entry, now_);
    alarm_.ring();
  }

  bool shares_clock() const { return shares_clock_; }
  Seconds now() const { return now_; }
  /// Infinite if nothing is due.
  Seconds next_time() const { return {std::bit_cast<double>(tree_[1].time)}; }
  std::uint32_t next_entry() const { return tree_[1].entry; }

  /// Moves the clock on to `time`. It stops short if another actor makes an entry due meanwhile.
  void advance(Seconds time) {
    if (time <= now_) return;
    if (shares_clock_) [[unlikely]] {
      alarm_.wait_until(time);
      time = epsim::now();
    }
    now_ = time;
  }

 private:
  struct Node {
    // The bits of a double, which for times that are not negative are in the same order.
    std::uint64_t time = std::bit_cast<std::uint64_t>(Seconds::infinite().value);
    std::uint32_t entry = 0;
  };

  bool shares_clock_;
  Seconds now_;
  std::uint32_t entries_ = 0;
  std::vector<Node> tree_ =
      std::vector<Node>(2);  // the root is at 1, and the leaves are the last half
  Alarm alarm_;
};

/// An instance's place in the agenda.
class Wakeup {
 public:
  explicit Wakeup(Agenda& agenda) : agenda_(agenda), entry_(agenda.add()) {}

  std::uint32_t entry() const { return entry_; }
  /// At `time`. A `ring` before then is ignored.
  void at(Seconds time) {
    is_listening_ = false;
    agenda_.set(entry_, time);
  }
  /// At `time`, or at a `ring` before it.
  void by(Seconds time) {
    is_listening_ = true;
    agenda_.set(entry_, time);
  }
  /// Says that there is news, such as a request.
  void ring() {
    if (is_listening_) at_once();
  }
  void at_once() {
    is_listening_ = false;
    agenda_.make_due(entry_);
  }

 private:
  Agenda& agenda_;
  std::uint32_t entry_;
  bool is_listening_ = false;
};

}  // namespace epsim
