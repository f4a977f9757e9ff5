#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace epsim {

/// A queue in one array, which unlike std::deque allocates nothing in a steady state.
template <class T>
class Fifo {
 public:
  bool empty() const { return head_ == items_.size(); }
  std::size_t size() const { return items_.size() - head_; }
  const T& front() const { return items_[head_]; }
  std::span<const T> items() const { return std::span(items_).subspan(head_); }
  std::span<T> items() { return std::span(items_).subspan(head_); }

  [[gnu::always_inline]] void push(const T& item) {
    if (items_.size() == items_.capacity()) [[unlikely]]
      make_room();
    // In place: copying from a temporary stalls on its narrow stores.
    items_.emplace_back() = item;
  }
  void push_front(const T& item) {
    if (head_ > 0) {
      items_[--head_] = item;
    } else {
      items_.insert(items_.begin(), item);
    }
  }
  void pop() { ++head_; }
  T take_last() {
    const T item = items_.back();
    items_.pop_back();
    return item;
  }
  /// Says whether there were any.
  template <class Matches>
  bool remove_if(Matches matches) {
    const auto kept = std::remove_if(items_.end() - size(), items_.end(), matches);
    const bool has_any = kept != items_.end();
    items_.erase(kept, items_.end());
    return has_any;
  }
  void clear() {
    items_.clear();
    head_ = 0;
  }

 private:
  [[gnu::noinline]] void make_room() {
    if (head_ <= size()) return;
    items_.erase(items_.begin(), items_.begin() + static_cast<std::ptrdiff_t>(head_));
    head_ = 0;
  }

  std::vector<T> items_;
  std::size_t head_ = 0;
};

}  // namespace epsim
