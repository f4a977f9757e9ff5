#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"
#include "core/files.hpp"

namespace epsim {

/// A YAML value and where the user wrote it.
struct Node {
  /// A `literal` is a number or boolean that the program made; all scalars are read as `text`.
  enum class Kind { empty, text, literal, list, map };

  Kind kind = Kind::empty;
  std::string text;
  std::vector<Node> children;
  std::string key;  // within the parent map
  Location where;
  std::string base;      // the folder that a relative path in this value starts from
  bool is_path = false;  // in shown settings: the text names a file

  /// The value under a dotted key (list items by index from 0), or null.
  const Node* find(std::string_view dotted_key) const;
  /// Where the key stands, or else the nearest enclosing key that was given.
  Location locate(std::string_view dotted_key) const;
};

/// Puts `value` under a dotted key, making the maps on the way. A scalar on the way becomes a map
/// that keeps its text.
void set_value(Node& root, const std::string& dotted_key, Node value);

/// The scalar that such a map was made from.
Node scalar_under(const Node& map);

/// Removes a dotted key, if it is there.
void erase_key(Node& root, std::string_view dotted_key);

/// Gives a value, and all within it, one location.
void attribute_to(Node& node, const Location& where);

/// Applies "KEY=VALUE" from the command-line flag `flag`. VALUE is YAML, and a path in it starts
/// from the working folder.
void apply_override(Node& root, const std::string& assignment, const std::string& flag = "--set");

/// Lays `top` over `root`: maps merge key by key, and anything else replaces.
void overlay(Node& root, const Node& top);

/// Runs `work`, giving any SettingError the file and line that its key has in `source`.
template <class Work>
decltype(auto) locating(const Node& source, Work&& work) {
  try {
    return work();
  } catch (const SettingError& error) {
    throw InputError(source.locate(error.key), error.key + ": " + error.problem, error.remedy);
  }
}

}  // namespace epsim
