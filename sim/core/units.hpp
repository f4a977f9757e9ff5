#pragma once

#include <compare>
#include <limits>

namespace epsim {

/// A number with a dimension. Mixing dimensions does not compile; like over like is a plain ratio.
template <class Dimension>
struct Quantity {
  double value = 0;

  static constexpr Quantity infinite() { return {std::numeric_limits<double>::infinity()}; }

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the implied 0 for a pointer
  friend constexpr auto operator<=>(Quantity, Quantity) = default;
  // Spelled out because GCC does not reduce the three-way form to one comparison.
  friend constexpr bool operator<(Quantity a, Quantity b) { return a.value < b.value; }
  friend constexpr bool operator>(Quantity a, Quantity b) { return a.value > b.value; }
  friend constexpr bool operator<=(Quantity a, Quantity b) { return a.value <= b.value; }
  friend constexpr bool operator>=(Quantity a, Quantity b) { return a.value >= b.value; }
  friend constexpr Quantity operator+(Quantity a, Quantity b) { return {a.value + b.value}; }
  friend constexpr Quantity operator-(Quantity a, Quantity b) { return {a.value - b.value}; }
  friend constexpr Quantity operator*(Quantity a, double b) { return {a.value * b}; }
  friend constexpr Quantity operator*(double a, Quantity b) { return {a * b.value}; }
  friend constexpr Quantity operator/(Quantity a, double b) { return {a.value / b}; }
  friend constexpr double operator/(Quantity a, Quantity b) { return a.value / b.value; }
  constexpr Quantity& operator+=(Quantity other) { return *this = *this + other; }
  constexpr Quantity& operator-=(Quantity other) { return *this = *this - other; }
};

template <class Dimension>
struct PerSecond;

using Seconds = Quantity<struct TimeDimension>;
using Bytes = Quantity<struct DataDimension>;
using Flops = Quantity<struct WorkDimension>;
using Dollars = Quantity<struct MoneyDimension>;
using Watts = Quantity<struct PowerDimension>;
using Bandwidth = Quantity<PerSecond<DataDimension>>;
using FlopRate = Quantity<PerSecond<WorkDimension>>;

template <class D>
constexpr Seconds operator/(Quantity<D> amount, Quantity<PerSecond<D>> rate) {
  return {amount.value / rate.value};
}
template <class D>
constexpr Quantity<D> operator*(Quantity<PerSecond<D>> rate, Seconds time) {
  return {rate.value * time.value};
}
template <class D>
constexpr Quantity<PerSecond<D>> rate_of(Quantity<D> amount, Seconds time) {
  return {amount.value / time.value};
}

// Write `60 * millisecond` to make a quantity, and `time / millisecond` to read one.
inline constexpr Seconds microsecond{1e-6};
inline constexpr Seconds millisecond{1e-3};
inline constexpr Seconds second{1};
inline constexpr Seconds minute{60};
inline constexpr Seconds hour{3600};
inline constexpr Seconds day{86400};
inline constexpr Bytes megabyte{1e6};
inline constexpr Bytes gigabyte{1e9};
inline constexpr Bytes terabyte{1e12};
inline constexpr Bytes gibibyte{1024.0 * 1024 * 1024};
inline constexpr Bandwidth gigabyte_per_s{1e9};
inline constexpr FlopRate teraflops{1e12};
inline constexpr Watts kilowatt{1e3};
inline constexpr Watts megawatt{1e6};

}  // namespace epsim
