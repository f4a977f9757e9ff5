#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <vector>

namespace epsim {

/// Non-negative numbers, and which of them is least. Among n numbers, those within about n parts in
/// 8 million count as equal, and the first of them wins.
///
/// It is a tournament with no branch to mispredict. A key is a number whose lowest bits are
/// replaced by its index, so the least key names the winner. The final is `keys_[1]`, and
/// node n holds the winner of nodes 2n and 2n + 1.
class MinimumFinder {
 public:
  template <class ValueAt>
  void assign(std::size_t count, ValueAt value_at) {
    const std::uint32_t leaves = std::bit_ceil(static_cast<std::uint32_t>(count));
    if (count != values_.size()) {
      values_.resize(count);
      keys_.assign(2UL * leaves, std::numeric_limits<float>::max());
      leaves_ = leaves;
    }
    float* const values = values_.data();
    float* const keys = keys_.data() + leaves;
    const auto size = static_cast<std::uint32_t>(count);
#pragma omp simd
    for (std::size_t i = 0; i < size; ++i) {
      values[i] = value_at(i);
      keys[i] = std::bit_cast<float>(key(values[i], static_cast<std::uint32_t>(i), leaves));
    }
    for (std::size_t width = leaves / 2; width > 0; width /= 2) {
      float* const winners = keys_.data() + width;
#pragma omp simd
      for (std::size_t i = 0; i < width; ++i) {
        const float first = winners[width + 2 * i];
        const float other = winners[width + 2 * i + 1];
        winners[i] = first < other ? first : other;
      }
    }
  }

  float operator[](std::size_t index) const { return values_[index]; }

  void set(std::size_t index, float value) {
    values_[index] = value;
    float* const keys = keys_.data();
    // As integers, which are in the same order and are quicker to compare one at a time.
    auto winner = static_cast<std::int32_t>(key(value, static_cast<std::uint32_t>(index), leaves_));
    for (std::size_t node = leaves_ + index; node > 1; node /= 2) {
      keys[node] = std::bit_cast<float>(winner);
      winner = std::min(winner, std::bit_cast<std::int32_t>(keys[node ^ 1]));
    }
    keys[1] = std::bit_cast<float>(winner);
  }

  std::size_t least() const { return std::bit_cast<std::uint32_t>(keys_[1]) & (leaves_ - 1); }

  std::size_t size() const { return values_.size(); }

  /// Calls `visit(index)`, roughly from the least up, for all the numbers that are `wanted`, and a
  /// few more. If a number is, so is any less. Fewer may be wanted after each visit.
  template <class Wanted, class Visit>
  void visit_least(const Wanted& wanted, const Visit& visit) const {
    std::array<std::uint32_t, 33> stack{1};
    for (std::size_t top = 1; top > 0;) {
      const std::uint32_t node = stack[--top];
      const std::uint32_t bits = std::bit_cast<std::uint32_t>(keys_[node]) & -leaves_;
      if (!wanted(std::bit_cast<float>(bits - above_denormals))) continue;
      if (node < leaves_) {
        const std::uint32_t lesser = 2 * node + (keys_[2UL * node + 1] < keys_[2UL * node] ? 1 : 0);
        stack[top++] = lesser ^ 1;
        stack[top++] = lesser;
      } else if (node - leaves_ < values_.size()) {
        visit(node - leaves_);
      }
    }
  }

 private:
  /// Adding this to a float's bits keeps the order, and makes a normal float of zero.
  static constexpr std::uint32_t above_denormals = 1U << 23;

  static std::uint32_t key(float value, std::uint32_t index, std::uint32_t leaves) {
    return ((std::bit_cast<std::uint32_t>(value) + above_denormals) & -leaves) | index;
  }

  std::vector<float> values_;
  std::vector<float> keys_;
  std::uint32_t leaves_ = 0;
};

}  // namespace epsim
