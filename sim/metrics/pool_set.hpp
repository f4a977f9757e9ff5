#pragma once

#include <bit>
#include <cstdint>

namespace epsim {

/// A pool's place among the fleet's, from 0.
using PoolId = std::uint8_t;

inline constexpr std::size_t max_pools = 64;

/// Some of a fleet's pools. A loop over it gives their ids in order.
class PoolSet {
 public:
  static constexpr PoolSet of(PoolId pool) { return PoolSet(std::uint64_t{1} << pool); }
  static constexpr PoolSet first(std::size_t count) {
    return PoolSet(count == max_pools ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1);
  }

  constexpr PoolSet() = default;

  void add(PoolId pool) { bits_ |= of(pool).bits_; }
  bool has(PoolId pool) const { return (bits_ & of(pool).bits_) != 0; }
  bool empty() const { return bits_ == 0; }
  int size() const { return std::popcount(bits_); }
  /// The first, of a set that is not empty.
  PoolId front() const { return static_cast<PoolId>(std::countr_zero(bits_)); }
  /// Those for which `test` holds.
  template <class Test>
  PoolSet where(const Test& test) const {
    PoolSet kept;
    for (const PoolId pool : *this) {
      if (test(pool)) kept.add(pool);
    }
    return kept;
  }

  PoolSet operator|(PoolSet other) const { return PoolSet(bits_ | other.bits_); }
  PoolSet operator&(PoolSet other) const { return PoolSet(bits_ & other.bits_); }
  bool operator==(const PoolSet&) const = default;

  // A set is its own iterator, which drops its first pool at each step.
  PoolSet begin() const { return *this; }
  static PoolSet end() { return {}; }
  PoolId operator*() const { return front(); }
  void operator++() { bits_ &= bits_ - 1; }

 private:
  explicit constexpr PoolSet(std::uint64_t bits) : bits_(bits) {}

  std::uint64_t bits_ = 0;
};

}  // namespace epsim
