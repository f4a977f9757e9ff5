#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/units.hpp"

namespace epsim {

/// A number with its unit, such as "60ms", "1h30min", "80 GiB" or "400Gbps". Only zero may go
/// without one. Defined for Seconds, Bytes, Bandwidth, FlopRate and Watts.
template <class Q>
std::optional<Q> parse_quantity(std::string_view text);

/// Text that `parse_quantity` reads back to exactly the same value.
template <class Q>
std::string exact_text(Q quantity);

/// Three significant digits for a reader, such as "1.42 ms".
template <class Q>
std::string rounded_text(Q quantity);

/// The units that `parse_quantity` knows, for messages.
template <class Q>
std::string unit_names();

/// "14:00" or "14:00:30" as the time since midnight.
std::optional<Seconds> parse_clock(std::string_view text);
/// The reverse, wrapping at midnight.
std::string clock_text(Seconds since_midnight);

/// A point in a run: a clock time ("14:00") or an offset from its start ("+2h").
struct Moment {
  Seconds time;
  bool is_clock = false;

  /// The offset in a run that starts at the clock time `start`; a clock time's first occurrence.
  Seconds offset(Seconds start) const;
};

std::optional<Moment> parse_moment(std::string_view text);
std::string moment_text(Moment moment);

}  // namespace epsim
