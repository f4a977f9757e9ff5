#pragma once

#include <string>
#include <vector>

#include "config/node.hpp"

namespace epsim {

/// Points times seeds. A larger grid is nearly always a range with the wrong step.
inline constexpr std::size_t max_sweep_runs = 100'000;

/// One dimension of a grid. It has several keys where they move together.
struct Axis {
  std::vector<std::string> keys;
  std::vector<std::vector<Node>> values;  // [position][key]
  Location where;
};

/// The items of "A,B,C", with each range ("16..64:16", "1..8", "16..256:x2") written out. Commas
/// inside brackets or quotes do not separate.
std::vector<std::string> expand_values(const std::string& list, const Location& where);

/// From --vary: "KEY=A,B,C", or "KEY,KEY=[A,1],[B,2]".
Axis parse_axis(const std::string& assignment);
/// From a sweep file's `vary` map.
std::vector<Axis> read_axes(const Node& map);

/// A value on one line, as --set takes it.
std::string value_label(const Node& value);

}  // namespace epsim
