#pragma once

#include <algorithm>
#include <vector>

#include "instance/fifo.hpp"
#include "instance/request_state.hpp"
#include "policy/balancer.hpp"

namespace epsim {

/// A sum of many pieces of Work, in which rounding errors stay small.
struct WorkSum {
  double size = 0;
  double attention = 0;

  void add(Work work, double sign = 1) {
    size += sign * work.size;
    attention += sign * work.attention;
  }
  Seconds total() const { return {size + attention}; }
};

/// The prompts that an instance has been given and has not begun: by priority, and then in order.
class PromptQueue {
 public:
  /// With `is_read_at_once`, the scheduler sees a prompt as soon as it is ready. With
  /// `may_overtake`, one that is ready sooner goes before those that came earlier.
  PromptQueue(bool is_read_at_once, bool may_overtake, std::size_t levels)
      : is_read_at_once_(is_read_at_once),
        may_overtake_(may_overtake),
        has_others_(levels > 1),
        higher_(levels - 1) {}

  /// `ready` is when the prompt will be tokenised, and its cached prefix on the GPUs.
  [[gnu::always_inline]] void push(RequestId id, std::uint8_t level, Seconds now, Seconds ready) {
    if (ready > now || !is_read_at_once_) {
      loading_.push({ready, id, level});
      if (may_overtake_) sort_last_loading();
      return;
    }
    take_loaded(now);
    at(level).push(id);
  }

  /// For a prompt whose turn had come: it keeps its place while it loads its prefix again.
  void push_reloading(RequestId id, std::uint8_t level, Seconds ready) {
    has_others_ = true;
    reloading_.push({ready, id, level});
  }

  [[gnu::always_inline]] void take_loaded(Seconds now) {
    for (; !loading_.empty() && loading_.front().ready <= now; loading_.pop())
      at(loading_.front().level).push(loading_.front().id);
  }

  void take_reloaded(Seconds now) {
    for (; !reloading_.empty() && reloading_.front().ready <= now; reloading_.pop())
      at(reloading_.front().level).push_front(reloading_.front().id);
  }

  std::size_t levels() const { return higher_.size() + 1; }
  /// Those of one priority that could begin as of the last `take_loaded`.
  Fifo<RequestId>& at(std::size_t level) { return level == 0 ? lowest_ : higher_[level - 1]; }
  /// The same for the highest priority that has any.
  Fifo<RequestId>& ready() {
    std::size_t level = higher_.size();
    while (level > 0 && at(level).empty()) --level;
    return at(level);
  }

  bool has_ready() const { return size() > loading_.size() + reloading_.size(); }

  /// When the next prefix has loaded; infinite if none is loading.
  Seconds next_load() const { return std::min(first_of(loading_), first_of(reloading_)); }

  /// The same for those whose turn had come.
  Seconds next_reload() const { return first_of(reloading_); }
  template <class Test>
  bool any_reloading(const Test& test) {
    return std::ranges::any_of(reloading_.items(),
                               [&](const Loading& each) { return test(each.id); });
  }

  std::size_t size() const {
    std::size_t prompts = lowest_.size() + loading_.size();
    if (!has_others_) [[likely]]
      return prompts;
    for (const Fifo<RequestId>& level : higher_) prompts += level.size();
    return prompts + reloading_.size();
  }

  /// False if it is not here.
  bool remove(RequestId id, std::uint8_t level) {
    const auto is_it = [&](const Loading& each) { return each.id == id; };
    return at(level).remove_if([&](RequestId each) { return each == id; }) ||
           loading_.remove_if(is_it) || reloading_.remove_if(is_it);
  }

  /// Empties it, adding its prompts to `taken` in their order.
  void take_all(std::vector<RequestId>& taken) {
    take_loaded(Seconds::infinite());
    take_reloaded(Seconds::infinite());
    for (std::size_t level = levels(); level-- > 0; at(level).clear())
      taken.insert(taken.end(), at(level).items().begin(), at(level).items().end());
  }

 private:
  struct Loading {
    Seconds ready;
    RequestId id;
    std::uint8_t level;
  };

  static Seconds first_of(const Fifo<Loading>& loads) {
    return loads.empty() ? Seconds::infinite() : loads.front().ready;
  }

  void sort_last_loading() {
    const std::span<Loading> loads = loading_.items();
    const auto last = loads.end() - 1;
    std::rotate(
        std::upper_bound(loads.begin(), last, *last,
                         [](const Loading& a, const Loading& b) { return a.ready < b.ready; }),
        last, loads.end());
  }

  bool is_read_at_once_;
  bool may_overtake_;
  bool has_others_;  // than the next two, which are all that most runs use
  Fifo<Loading> loading_;
  Fifo<RequestId> lowest_;
  std::vector<Fifo<RequestId>> higher_;
  Fifo<Loading> reloading_;
};

}  // namespace epsim
