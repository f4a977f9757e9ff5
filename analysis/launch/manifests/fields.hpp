#pragma once

// Reading another program's YAML, in which any key may be absent and most do not concern us.

#include <optional>
#include <span>

#include "config/values.hpp"

namespace epsim::launch {

/// An empty node if there is none.
inline const Node& node_at(const Node& node, std::string_view dotted_key) {
  static const Node none;
  const Node* found = node.find(dotted_key);
  return found != nullptr ? *found : none;
}

/// The same for one key, which may have dots of its own, as labels do.
inline const Node& entry_of(const Node& map, std::string_view key) {
  const auto found = std::ranges::find(map.children, key, &Node::key);
  return found != map.children.end() ? *found : node_at({}, "");
}

inline bool is_given(const Node& node) { return node.kind != Node::Kind::empty; }

inline const std::string& text_at(const Node& node, std::string_view dotted_key) {
  return node_at(node, dotted_key).text;
}

inline std::span<const Node> items_at(const Node& node, std::string_view dotted_key) {
  return node_at(node, dotted_key).children;
}

inline std::optional<int> count_in(const Node& node, int least = 0) {
  if (!is_given(node)) return {};
  int count = 0;
  values::integer(least, 100'000).read(node, node.key, count);
  return count;
}

inline std::optional<int> count_at(const Node& node, std::string_view dotted_key, int least = 0) {
  return count_in(node_at(node, dotted_key), least);
}

inline bool is_true(const Node& node) {
  bool flag = false;
  if (is_given(node)) values::boolean().read(node, node.key, flag);
  return flag;
}

}  // namespace epsim::launch
