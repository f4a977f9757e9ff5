#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/node.hpp"

namespace epsim {

/// A map in a checkpoint's JSON files, in which null stands for an absent key.
class ConfigJson {
 public:
  using Entries = std::vector<std::pair<std::string, Node>>;

  /// `title` names the checkpoint in refusals.
  ConfigJson(const Node& map, std::string title) : map_(&map), title_(std::move(title)) {}

  ConfigJson inner(const Node& map) const { return {map, title_}; }
  /// Its keys that nothing has asked for so far.
  std::vector<const Node*> unread() const;

  const Node* find(const std::string& key) const;
  /// The first of `keys` that is present. If none is, the first key, for an error to name.
  std::string first_of(const std::vector<std::string>& keys) const;
  std::string text(const std::string& key) const;
  bool is_true(const std::string& key) const { return text(key) == "true"; }
  std::vector<Node> items(const std::string& key) const;

  /// A whole number as a node that keeps its line, so that a later error points at it.
  Node value(const std::string& key, std::optional<int> absent = {}) const;
  int number(const std::string& key, std::optional<int> absent = {}) const;
  /// The same of the first of several spellings that is present.
  Node any(const std::vector<std::string>& keys, std::optional<int> absent = {}) const {
    return value(first_of(keys), absent);
  }
  /// Whether the list `key` has this number.
  bool lists(const std::string& key, int number) const;

  // These build the nodes of the model description that is derived from this config.
  Node made(const std::string& text) const;
  Node made(int number) const { return made(std::to_string(number)); }
  Node flag(bool is_on) const { return made(is_on ? "true" : "false"); }
  Node map(const Entries& entries) const;
  Node list(std::vector<Node> items) const;

  /// Refuses a feature that epsim does not model. `feature` completes the sentence "it has ...".
  [[noreturn]] void refuse(const std::string& key, const std::string& feature,
                           const std::string& remedy = "") const;

 private:
  const Node* map_;
  std::string title_;
  mutable std::set<std::string> asked_;
};

}  // namespace epsim
