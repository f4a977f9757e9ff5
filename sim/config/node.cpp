#include "config/node.hpp"

#include <fmt/core.h>

#include <charconv>

#include "config/yaml.hpp"
#include "core/log.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

template <class AnyNode>
AnyNode* child_of(AnyNode& parent, std::string_view name) {
  if (parent.kind == Node::Kind::list) {
    std::size_t index = 0;
    std::from_chars(name.data(), name.data() + name.size(), index);
    const bool is_item = index < parent.children.size() && name == std::to_string(index);
    return is_item ? &parent.children[index] : nullptr;
  }
  for (AnyNode& child : parent.children) {
    if (child.key == name) return &child;
  }
  return nullptr;
}

Node override_value(const std::string& text, const Location& where) {
  // Only brackets and quotes call for YAML, so a path with '#' or ': ' in it needs no escaping.
  const std::string value(trimmed(text));
  if (value.empty()) throw InputError(where, "the value is missing", "write it after the '='");
  Node node = value.find_first_of("[{\"'") == 0 ? parse_yaml(value, where.file)
                                                : Node{.kind = Node::Kind::text, .text = value};
  attribute_to(node, where);
  return node;
}

/// A pool's `units` and its `nodes` say the same thing, so the later one takes the other's place.
/// Empty where `value` under `key` replaces nothing but itself.
std::string_view rival_of(const Node& section, std::string_view key, const Node& value) {
  if (section.key == "pools" || section.key == "classes") return "";  // users name those keys
  if (key == "units") return "nodes";
  return key == "nodes" && lower_case(value.text) != "none" ? "units" : "";
}

/// A later flag replaces a whole section, which is easily overlooked.
void warn_of_lost_flags(const Node& replaced, const std::string& flag, const std::string& key) {
  for (const Node& child : replaced.children) {
    if (child.where.file.starts_with(fmt::format("{} {}.", flag, key))) {
      log_warning(fmt::format("{} is undone by the later {} {}; swap them to keep both",
                              child.where.file, flag, key));
    } else {
      warn_of_lost_flags(child, flag, key);
    }
  }
}

}  // namespace

const Node* Node::find(std::string_view dotted_key) const {
  const std::size_t dot = dotted_key.find('.');
  const Node* child = child_of(*this, dotted_key.substr(0, dot));
  if (child == nullptr || dot == std::string_view::npos) return child;
  return child->find(dotted_key.substr(dot + 1));
}

Location Node::locate(std::string_view dotted_key) const {
  if (const Node* node = find(dotted_key)) return node->where;
  const std::size_t dot = dotted_key.rfind('.');
  return dot == std::string_view::npos ? where : locate(dotted_key.substr(0, dot));
}

void set_value(Node& root, const std::string& dotted_key, Node value) {
  Node* node = &root;
  for (const std::string& name : split(dotted_key, '.')) {
    if (const std::string_view rival = rival_of(*node, name, value); !rival.empty())
      erase_key(*node, rival);
    Node* child = child_of(*node, name);
    if (child == nullptr && node->kind == Node::Kind::list) {
      throw InputError(value.where, fmt::format("the list has no item {}", in_quotes(name)),
                       fmt::format("its {} items are numbered from 0", node->children.size()));
    }
    if (child == nullptr) {
      node->kind = Node::Kind::map;
      child = &node->children.emplace_back(Node{.key = name, .where = value.where});
    }
    node = child;
  }
  value.key = node->key;
  *node = std::move(value);
}

void erase_key(Node& root, std::string_view dotted_key) {
  const std::string_view name = dotted_key.substr(0, dotted_key.find('.'));
  if (name == dotted_key) {
    std::erase_if(root.children, [&](const Node& child) { return child.key == name; });
  } else if (Node* child = child_of(root, name)) {
    erase_key(*child, dotted_key.substr(name.size() + 1));
  }
}

void attribute_to(Node& node, const Location& where) {
  node.where = where;
  for (Node& child : node.children) attribute_to(child, where);
}

Node scalar_under(const Node& map) {
  return {.kind = Node::Kind::text, .text = map.text, .where = map.where, .base = map.base};
}

void apply_override(Node& root, const std::string& assignment, const std::string& flag) {
  const std::size_t equals = assignment.find('=');
  const std::string dotted_key(trimmed(assignment.substr(0, equals)));
  if (equals == std::string::npos || dotted_key.empty() ||
      split(dotted_key, '.').size() > max_yaml_depth) {
    throw InputError({flag}, in_quotes(assignment) + " is not KEY=VALUE",
                     fmt::format("write it like {} decode.ep=72", flag));
  }
  if (const Node* replaced = root.find(dotted_key)) warn_of_lost_flags(*replaced, flag, dotted_key);
  Node value = override_value(assignment.substr(equals + 1), {flag + " " + dotted_key});
  const std::size_t dot = dotted_key.rfind('.');
  if (const Node* section = root.find(dotted_key.substr(0, dot))) {
    const Node* rival = section->find(rival_of(*section, dotted_key.substr(dot + 1), value));
    if (rival != nullptr && rival->where.file.starts_with(flag))
      log_warning(fmt::format("{} is undone by the later {}", rival->where.file, value.where.file));
  }
  set_value(root, dotted_key, std::move(value));
}

void overlay(Node& root, const Node& top) {
  if (root.kind != Node::Kind::map || top.kind != Node::Kind::map) {
    root = top;
    return;
  }
  root.where = top.where;
  for (const Node& child : top.children) {
    if (const std::string_view rival = rival_of(root, child.key, child); !rival.empty())
      erase_key(root, rival);
  }
  for (const Node& child : top.children) {
    Node* existing = child_of(root, child.key);
    overlay(existing != nullptr ? *existing : root.children.emplace_back(), child);
  }
}

}  // namespace epsim
