#include "core/quantities.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <type_traits>
#include <vector>

#include "core/text.hpp"

namespace epsim {
namespace {

struct UnitName {
  std::string_view name;
  double size;
  bool for_readers = false;  // chosen by rounded_text; these stand largest first
};

template <class Q>
const std::vector<UnitName> units_of;

template <>
const std::vector<UnitName> units_of<Seconds> = {
    {"d", 86400},       {"h", 3600, true},  {"min", 60, true}, {"s", 1, true},
    {"ms", 1e-3, true}, {"us", 1e-6, true}, {"µs", 1e-6},      {"ns", 1e-9}};
template <>
const std::vector<UnitName> units_of<Bytes> = {
    {"PB", 1e15, true}, {"TB", 1e12, true}, {"GB", 1e9, true}, {"MB", 1e6, true},
    {"kB", 1e3, true},  {"B", 1, true},     {"KB", 1e3},       {"PiB", 0x1p50},
    {"TiB", 0x1p40},    {"GiB", 0x1p30},    {"MiB", 0x1p20},   {"KiB", 0x1p10}};
template <>
const std::vector<UnitName> units_of<Bandwidth> = {
    {"TB/s", 1e12, true}, {"GB/s", 1e9, true}, {"MB/s", 1e6, true}, {"kB/s", 1e3, true},
    {"B/s", 1, true},     {"TiB/s", 0x1p40},   {"GiB/s", 0x1p30},   {"MiB/s", 0x1p20},
    {"Tbps", 1e12 / 8},   {"Gbps", 1e9 / 8},   {"Mbps", 1e6 / 8},   {"Tb/s", 1e12 / 8},
    {"Gb/s", 1e9 / 8},    {"Mb/s", 1e6 / 8},   {"TBps", 1e12},      {"GBps", 1e9},
    {"MBps", 1e6},        {"GiBps", 0x1p30},   {"Bps", 1}};
template <>
const std::vector<UnitName> units_of<FlopRate> = {
    {"PFLOPS", 1e15}, {"TFLOPS", 1e12, true}, {"GFLOPS", 1e9, true}, {"FLOPS", 1, true}};

template <>
const std::vector<UnitName> units_of<Watts> = {
    {"GW", 1e9, true}, {"MW", 1e6, true}, {"kW", 1e3, true}, {"W", 1, true}};

/// Consumes one number and its unit from the front of `text`.
template <class Q>
std::optional<double> take_term(std::string_view& text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{}) return {};
  text.remove_prefix(end - text.data());
  const std::string_view spelled = text.substr(0, text.find_first_of("0123456789"));
  text.remove_prefix(spelled.size());
  // Case tells bits from bytes, so it matters for those units alone.
  constexpr bool any_case = !std::is_same_v<Q, Bytes> && !std::is_same_v<Q, Bandwidth>;
  for (const UnitName& unit : units_of<Q>) {
    if (any_case ? lower_case(trimmed(spelled)) == lower_case(unit.name)
                 : trimmed(spelled) == unit.name) {
      return number * unit.size;
    }
  }
  return {};
}

}  // namespace

template <class Q>
std::optional<Q> parse_quantity(std::string_view text) {
  text = trimmed(text);
  if (parse_number(text) == 0.0) return Q{};
  std::optional<double> total = take_term<Q>(text);
  while (std::is_same_v<Q, Seconds> && total && *total >= 0 && !text.empty()) {
    const std::optional<double> term = take_term<Q>(text);
    total = term ? std::optional(*total + *term) : std::nullopt;
  }
  if (!total || !text.empty() || !std::isfinite(*total)) return {};
  return Q{*total};
}

template <class Q>
std::string exact_text(Q quantity) {
  if (quantity.value == 0) return "0";
  std::string exact;
  std::string shortest;
  std::size_t fewest_digits = 0;
  for (const UnitName& unit : units_of<Q>) {
    if (unit.size == 1) exact = fmt::format("{}{}", quantity.value, unit.name);
    const double count = quantity.value / unit.size;
    const std::string text = fmt::format("{:.9g}{}", count, unit.name);
    if (std::abs(count) < 1 || parse_quantity<Q>(text) != quantity) continue;
    const std::size_t digits = text.size() - unit.name.size();
    if (shortest.empty() || digits < fewest_digits) {
      shortest = text;
      fewest_digits = digits;
    }
  }
  return shortest.empty() ? exact : shortest;
}

template <class Q>
std::string rounded_text(Q quantity) {
  if (quantity.value == 0) return "0";
  const UnitName* chosen = &units_of<Q>.front();
  for (const UnitName& unit : units_of<Q>) {
    if (!unit.for_readers) continue;
    chosen = &unit;
    if (std::abs(quantity.value) >= unit.size) break;
  }
  const double count = quantity.value / chosen->size;
  if (std::abs(count) >= 100) return fmt::format("{} {}", with_commas(count), chosen->name);
  return fmt::format("{:.3g} {}", count, chosen->name);
}

template <class Q>
std::string unit_names() {
  std::vector<std::string_view> names;
  names.reserve(units_of<Q>.size());
  for (const UnitName& unit : units_of<Q>) names.push_back(unit.name);
  return fmt::format("{}", fmt::join(names, ", "));
}

#define EPSIM_QUANTITY_TEXT(Q)                                   \
  template std::optional<Q> parse_quantity<Q>(std::string_view); \
  template std::string exact_text<Q>(Q);                         \
  template std::string rounded_text<Q>(Q);                       \
  template std::string unit_names<Q>();
EPSIM_QUANTITY_TEXT(Seconds)
EPSIM_QUANTITY_TEXT(Bytes)
EPSIM_QUANTITY_TEXT(Bandwidth)
EPSIM_QUANTITY_TEXT(FlopRate)
EPSIM_QUANTITY_TEXT(Watts)

std::optional<Seconds> parse_clock(std::string_view text) {
  const std::vector<std::string> parts = split(trimmed(text), ':');
  if (parts.size() < 2 || parts.size() > 3) return {};
  Seconds time;
  Seconds unit = hour;
  for (const std::string& part : parts) {
    const bool is_digits = part.find_first_not_of("0123456789") == std::string::npos;
    const std::optional<double> count = parse_number(part);
    if (!is_digits || !count || *count >= 60) return {};
    time += *count * unit;
    unit = unit / 60;
  }
  if (time > day) return {};
  return time == day ? Seconds{} : time;
}

std::string clock_text(Seconds since_midnight) {
  const long long whole = std::llround(since_midnight.value) % 86400;
  const std::string text = fmt::format("{:02}:{:02}", whole / 3600, whole / 60 % 60);
  return whole % 60 == 0 ? text : fmt::format("{}:{:02}", text, whole % 60);
}

Seconds Moment::offset(Seconds start) const {
  if (!is_clock) return time;
  return time < start ? time - start + day : time - start;
}

std::optional<Moment> parse_moment(std::string_view text) {
  text = trimmed(text);
  if (const std::optional<Seconds> clock = parse_clock(text)) return Moment{*clock, true};
  if (text.starts_with('+')) text.remove_prefix(1);
  const std::optional<Seconds> offset = parse_quantity<Seconds>(text);
  if (!offset || offset->value < 0) return {};
  return Moment{*offset, false};
}

std::string moment_text(Moment moment) {
  return moment.is_clock ? clock_text(moment.time) : "+" + exact_text(moment.time);
}

}  // namespace epsim
