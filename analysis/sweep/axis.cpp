#include "analysis/sweep/axis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "config/yaml.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

struct RangeEnd {
  double number = 0;
  std::string unit;
};

std::optional<RangeEnd> parse_range_end(std::string_view text) {
  text = trimmed(text);
  std::size_t digits = text.size();
  const auto is_unit = [](unsigned char c) { return std::isalpha(c) || c == '%' || c == '/'; };
  while (digits > 0 && is_unit(text[digits - 1])) --digits;
  const std::optional<double> number = parse_number(trimmed(text.substr(0, digits)));
  if (!number) return {};
  return RangeEnd{*number, std::string(text.substr(digits))};
}

[[noreturn]] void refuse_size(const Location& where) {
  throw InputError(where,
                   fmt::format("it has more values than the limit of {} runs in a sweep",
                               with_commas(max_sweep_runs)),
                   "use a larger step, or split the sweep");
}

/// `item` written out if it is a range. Windows such as 22:00..23:00 and +2h..+3h are not.
std::vector<std::string> expand_range(const std::string& item, const Location& where) {
  const std::size_t dots = item.find("..");
  if (dots == std::string::npos) return {item};
  const std::size_t colon = item.find(':', dots);
  const bool has_step = colon != std::string::npos;
  const auto from = parse_range_end(item.substr(0, dots));
  const auto to = parse_range_end(item.substr(dots + 2, colon - dots - 2));
  if (!from || !to || (!has_step && !to->unit.empty())) return {item};

  const std::string step_text(has_step ? trimmed(std::string_view(item).substr(colon + 1)) : "1");
  const bool multiplies = step_text.starts_with('x');
  const auto step = parse_range_end(step_text.substr(multiplies ? 1 : 0));
  const auto refuse = [&](const std::string& problem) {
    throw InputError(where, fmt::format("the range {} {}", in_quotes(item), problem),
                     "write it like 16..64:16, 20ms..60ms:10ms, or 16..256:x2 to double");
  };
  const double low = std::min(from->number, to->number);
  const double high = std::max(from->number, to->number);
  if (!has_step && (low != std::floor(low) || high != std::floor(high))) refuse("needs a step");
  if (!step || step->number <= (multiplies ? 1 : 0)) refuse("has a step that leads nowhere");
  if (multiplies && low <= 0) refuse("multiplies, so its ends must be above 0");
  if (from->unit != to->unit || step->unit != (multiplies ? "" : to->unit)) refuse("mixes units");

  const double steps = std::floor(
      (multiplies ? std::log(high / low) / std::log(step->number) : (high - low) / step->number) +
      1e-9);
  if (steps >= max_sweep_runs) refuse_size(where);
  const double direction = from->number <= to->number ? 1 : -1;
  std::vector<std::string> items;
  for (int index = 0; index <= steps; ++index) {
    const double value = multiplies ? from->number * std::pow(step->number, direction * index)
                                    : from->number + direction * index * step->number;
    // 14 digits drop the binary noise of 0.1 + 0.2, except where it is all that is left.
    const bool is_zero = !multiplies && std::abs(value) < 1e-9 * step->number;
    items.push_back(fmt::format("{:.14g}{}", is_zero ? 0 : value, to->unit));
  }
  return items;
}

std::vector<std::string> split_list(const std::string& list) {
  std::vector<std::string> items(1);
  int depth = 0;
  char quote = 0;
  for (const char c : list) {
    // As in YAML, quotes and brackets are plain characters in the middle of a word.
    const bool is_syntax = depth > 0 || trimmed(items.back()).empty();
    if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == ',' && depth == 0) {
      items.emplace_back();
      continue;
    } else if (is_syntax && (c == '"' || c == '\'')) {
      quote = c;
    } else if (is_syntax && (c == '[' || c == '{')) {
      ++depth;
    } else if (depth > 0 && (c == ']' || c == '}')) {
      --depth;
    }
    items.back() += c;
  }
  return items;
}

Axis axis_of(const std::string& keys, const std::vector<Node>& items, const Location& where) {
  Axis axis{.where = where};
  for (const std::string& key : split(keys, ',')) axis.keys.emplace_back(trimmed(key));
  const bool is_linked = axis.keys.size() > 1;
  const auto is_too_deep = [](const std::string& key) {
    return split(key, '.').size() > max_yaml_depth;
  };
  if (std::any_of(axis.keys.begin(), axis.keys.end(), is_too_deep))
    throw InputError(where, "no setting lies that deep", "check the key");
  if (items.empty() || std::count(axis.keys.begin(), axis.keys.end(), "") > 0)
    throw InputError(where, "a key or its values are missing", "write it like decode.ep=72,144");
  std::set<std::string> seen;  // ranges that meet share an end
  for (const Node& item : items) {
    if (is_linked && (item.kind != Node::Kind::list || item.children.size() != axis.keys.size())) {
      throw InputError(where,
                       fmt::format("{} is not a value for each of the {} keys",
                                   in_quotes(value_label(item)), axis.keys.size()),
                       "write it like decode.ep,decode.units=[72,4],[144,2]");
    }
    if (seen.insert(value_label(item)).second)
      axis.values.push_back(is_linked ? item.children : std::vector{item});
  }
  return axis;
}

std::vector<Node> parse_values(const std::string& list, const Location& where, const Path& base) {
  std::vector<Node> items;
  for (const std::string& text : expand_values(list, where)) {
    Node holder;
    apply_override(holder, "value=" + text, where.file);
    Node& item = items.emplace_back(std::move(holder.children.front()));
    item.where = where;
    item.base = base;
  }
  return items;
}

void add_axes(const Node& map, const std::string& prefix, std::vector<Axis>& axes) {
  for (const Node& entry : map.children) {
    if (entry.kind == Node::Kind::map) {
      add_axes(entry, prefix + entry.key + ".", axes);
      continue;
    }
    std::vector<Node> items;
    if (entry.kind == Node::Kind::text) items = parse_values(entry.text, entry.where, entry.base);
    for (Node item : entry.children) {
      for (std::string& text : expand_range(item.text, item.where)) {
        item.text = std::move(text);
        items.push_back(item);
      }
      if (items.size() > max_sweep_runs) refuse_size(entry.where);
    }
    axes.push_back(axis_of(prefix + entry.key, items, entry.where));
  }
}

std::string flow_text(const Node& node) {
  if (node.kind != Node::Kind::list && node.kind != Node::Kind::map) {
    const bool is_plain = node.text.find_first_of(",:[]{}#'\"") == std::string::npos;
    return is_plain ? node.text : fmt::format("'{}'", fmt::join(split(node.text, '\''), "''"));
  }
  std::vector<std::string> parts;
  parts.reserve(node.children.size());
  const bool is_map = node.kind == Node::Kind::map;
  for (const Node& child : node.children)
    parts.push_back((is_map ? child.key + ": " : "") + flow_text(child));
  return fmt::format("{}{}{}", is_map ? '{' : '[', fmt::join(parts, ", "), is_map ? '}' : ']');
}

}  // namespace

std::vector<std::string> expand_values(const std::string& list, const Location& where) {
  std::vector<std::string> values;
  for (const std::string& item : split_list(list)) {
    if (trimmed(item).empty())
      throw InputError(where, in_quotes(list) + " has an empty value", "write it like 72,144");
    for (std::string& value : expand_range(std::string(trimmed(item)), where))
      values.push_back(std::move(value));
    if (values.size() > max_sweep_runs) refuse_size(where);
  }
  return values;
}

Axis parse_axis(const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos) {
    throw InputError({"--vary"}, in_quotes(assignment) + " is not KEY=VALUES",
                     "write it like --vary decode.ep=72,144 or --vary decode.units=4..12:2");
  }
  const std::string keys = assignment.substr(0, equals);
  const Location where{"--vary " + keys};
  return axis_of(keys, parse_values(assignment.substr(equals + 1), where, {}), where);
}

std::vector<Axis> read_axes(const Node& map) {
  if (map.kind != Node::Kind::map) {
    throw InputError(map.where, "sweep.vary must hold 'key: values' pairs",
                     "write lines such as `decode.ep: [72, 144]` under it");
  }
  std::vector<Axis> axes;
  add_axes(map, "", axes);
  return axes;
}

std::string value_label(const Node& value) {
  return value.kind == Node::Kind::text ? value.text : flow_text(value);
}

}  // namespace epsim
