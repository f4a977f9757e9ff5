#include "config/settings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"

namespace epsim {

void Settings::add_section(const char* key, const Settings& section, const char* help) {
  const auto read_keys = [section](const Node& node, const std::string& path) {
    section.read(node.text.empty() ? node : scalar_under(node), path);
  };
  entries_.push_back({key, help, read_keys, [section] { return section.show(); },
                      [section] { return section.describe(); }});
}

void Settings::read(const Node& map, const std::string& path) const {
  std::vector<std::string> keys;
  keys.reserve(entries_.size());
  for (const Entry& entry : entries_) keys.push_back(entry.key);
  const std::string prefix = path.empty() ? "" : path + ".";
  if (map.kind != Node::Kind::map && map.kind != Node::Kind::empty) {
    throw InputError(map.where,
                     (path.empty() ? "the file" : path) + " must hold 'key: value' pairs",
                     fmt::format("the keys are {}", fmt::join(keys, ", ")));
  }
  for (const Node& child : map.children) {
    const auto known = std::find(keys.begin(), keys.end(), child.key);
    if (known == keys.end()) {
      throw InputError(child.where, "unknown key " + in_quotes(prefix + child.key),
                       suggest(child.key, keys));
    }
    entries_[known - keys.begin()].read(child, prefix + child.key);
  }
  for (const Entry& entry : entries_) {
    if (entry.required && map.find(entry.key) == nullptr) {
      throw InputError(map.where, fmt::format("the key '{}{}' is missing", prefix, entry.key),
                       fmt::format("add it ({})", entry.describe().accepts));
    }
  }
}

Node Settings::show() const {
  Node map{.kind = Node::Kind::map};
  for (const Entry& entry : entries_) map.children.emplace_back(entry.show()).key = entry.key;
  return map;
}

SettingInfo Settings::describe() const {
  SettingInfo object{.accepts = "keys", .json_types = {"object"}};
  for (const Entry& entry : entries_) {
    SettingInfo& info = object.children.emplace_back(entry.describe());
    info.key = entry.key;
    info.help = entry.help;
    info.required = entry.required;
    info.initial = entry.show();
  }
  return object;
}

}  // namespace epsim
