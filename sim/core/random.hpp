#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace epsim {

/// SplitMix64's finaliser: a bijection that spreads every input bit over the output.
constexpr std::uint64_t mix_bits(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// One named stream of the scenario's seed (SplitMix64), so that drawing more for one purpose
/// leaves the others unchanged. Use it with Boost.Random's distributions, which unlike the
/// standard library's are the same everywhere.
class Random {
 public:
  using result_type = std::uint64_t;

  Random(std::uint64_t seed, std::string_view purpose, std::uint64_t index = 0)
      : state_(mix_bits(mix_bits(seed + increment) + index)) {
    for (const char letter : purpose)
      state_ = mix_bits(state_ + std::bit_cast<std::uint8_t>(letter));
  }

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }
  result_type operator()() { return mix_bits(state_ += increment); }

  /// In [0, 1).
  double uniform() {
    return static_cast<double>(static_cast<std::int64_t>((*this)() >> 11)) * 0x1p-53;
  }
  /// In [0, bound).
  std::uint32_t below(std::uint32_t bound) {
    return static_cast<std::uint32_t>((((*this)() >> 32) * bound) >> 32);
  }

 private:
  static constexpr std::uint64_t increment = 0x9e3779b97f4a7c15;
  std::uint64_t state_;
};

}  // namespace epsim
