#pragma once

#include <string>

#include "config/node.hpp"
#include "core/json.hpp"

namespace epsim {

inline constexpr std::size_t max_yaml_bytes = 4 << 20;
inline constexpr std::size_t max_yaml_depth = 32;
inline constexpr std::size_t max_yaml_values = 200'000;  // counted after aliases are expanded

/// One YAML document. Repeated keys, and input past the limits above, are InputErrors.
Node parse_yaml(const std::string& text, const Path& file);
/// A file of another program's, which may have several documents and merge keys ('<<').
std::vector<Node> parse_foreign_yaml(const std::string& text, const Path& file);
Node load_yaml(const Path& file);

/// With `is_compact`, a map of plain values takes one line.
std::string to_yaml(const Node& node, bool is_compact = false);
Json to_json(const Node& node);

}  // namespace epsim
