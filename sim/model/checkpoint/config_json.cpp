#include "model/checkpoint/config_json.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/values.hpp"

namespace epsim {

std::vector<const Node*> ConfigJson::unread() const {
  std::vector<const Node*> left;
  for (const Node& child : map_->children) {
    if (!asked_.contains(child.key)) left.push_back(&child);
  }
  return left;
}

const Node* ConfigJson::find(const std::string& key) const {
  asked_.insert(key.substr(0, key.find('.')));
  const Node* node = map_->find(key);
  return node != nullptr && node->kind != Node::Kind::empty ? node : nullptr;
}

std::string ConfigJson::first_of(const std::vector<std::string>& keys) const {
  std::optional<std::string> first;
  for (const std::string& key : keys) {
    if (find(key) != nullptr && !first) first = key;
  }
  return first.value_or(keys.front());
}

std::string ConfigJson::text(const std::string& key) const {
  return find(key) != nullptr ? find(key)->text : "";
}

std::vector<Node> ConfigJson::items(const std::string& key) const {
  return find(key) != nullptr ? find(key)->children : std::vector<Node>{};
}

Node ConfigJson::value(const std::string& key, std::optional<int> absent) const {
  const int checked = number(key, absent);
  return find(key) != nullptr ? *find(key) : made(checked);
}

int ConfigJson::number(const std::string& key, std::optional<int> absent) const {
  if (const Node* node = find(key)) values::integer(0, 1 << 27).read(*node, key, absent.emplace());
  if (absent) return *absent;
  throw InputError(map_->where, fmt::format("the key '{}' is missing", key),
                   fmt::format("use the model's config.json as Hugging Face serves it; if this is "
                               "it, {} has defaults or layers that epsim does not know",
                               title_));
}

bool ConfigJson::lists(const std::string& key, int number) const {
  const Node* list = find(key);
  return list != nullptr && std::ranges::any_of(list->children, [&](const Node& item) {
           return item.text == std::to_string(number);
         });
}

Node ConfigJson::made(const std::string& text) const {
  return {.kind = Node::Kind::text, .text = text, .where = map_->where};
}

Node ConfigJson::map(const Entries& entries) const {
  Node result{.kind = Node::Kind::map, .where = map_->where};
  for (const auto& entry : entries) result.children.emplace_back(entry.second).key = entry.first;
  return result;
}

Node ConfigJson::list(std::vector<Node> items) const {
  return {.kind = Node::Kind::list, .children = std::move(items), .where = map_->where};
}

void ConfigJson::refuse(const std::string& key, const std::string& feature,
                        const std::string& remedy) const {
  throw InputError(map_->locate(key), fmt::format("{} is not modelled: it has {}", title_, feature),
                   remedy.empty() ? "to approximate it, describe the nearest model that epsim has "
                                    "in a .yaml file (docs/models.md)"
                                  : remedy);
}

}  // namespace epsim
