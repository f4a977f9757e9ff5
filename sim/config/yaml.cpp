#include "config/yaml.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "core/text.hpp"

namespace epsim {
namespace {

/// Builds Nodes from the parser's events, so that limits apply while reading and not after.
class NodeBuilder : public YAML::EventHandler {
 public:
  // Standard input is in no folder, so its relative paths start from the current one.
  NodeBuilder(const Path& file, bool is_foreign)
      : is_foreign_(is_foreign),
        file_(file),
        folder_(file == "/dev/stdin" ? Path() : file.parent_path()) {}

  /// Those that are not empty.
  std::vector<Node> take() { return std::move(roots_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (++documents_ > 2 && !is_foreign_) fail_on_second_document(mark);
    anchors_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    finish(make(Node::Kind::empty, mark), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      throw InputError(at(mark), "an alias refers to a value that contains it", "remove the alias");
    }
    count_all(found->second, at(mark), open_.size());
    finish(found->second, YAML::NullAnchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    Node node = make(Node::Kind::text, mark);
    node.text = value;
    finish(std::move(node), anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({make(Node::Kind::list, mark), anchor});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({make(Node::Kind::map, mark), anchor});
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor;
    bool awaits_value = false;
    std::set<std::string> keys;
  };

  Location at(const YAML::Mark& mark) const { return {file_, mark.line + 1}; }

  [[noreturn]] void fail_on_second_document(const YAML::Mark& mark) const {
    throw InputError(at(mark), "more follows the end of the YAML document",
                     "keep one document in a file, and check the line for a stray ',' or '---'");
  }

  void count(const Location& where, std::size_t depth, std::size_t text_bytes) {
    if (depth > max_yaml_depth) {
      throw InputError(where, fmt::format("values nest deeper than {} levels", max_yaml_depth),
                       "flatten the file");
    }
    values_ += 1 + text_bytes / 256;
    if (values_ > max_yaml_values) {
      throw InputError(where, fmt::format("the file expands to over {} values", max_yaml_values),
                       "use fewer values or aliases");
    }
  }

  void count_all(const Node& node, const Location& where, std::size_t depth) {
    count(where, depth, node.text.size() + node.key.size());
    for (const Node& child : node.children) count_all(child, where, depth + 1);
  }

  Node make(Node::Kind kind, const YAML::Mark& mark) {
    if (!is_foreign_ && documents_ > 1 && kind != Node::Kind::empty) fail_on_second_document(mark);
    count(at(mark), open_.size(), 0);
    return {.kind = kind, .where = at(mark), .base = folder_};
  }

  void close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    if (closed.keys.erase("<<") > 0) merge_keys(closed);
    finish(std::move(closed.node), closed.anchor);
  }

  /// A map's own keys prevail, and then those of the first map that it names.
  static void merge_keys(Open& map) {
    std::vector<Node>& own = map.node.children;
    const auto entry = std::ranges::find(own, "<<", &Node::key);
    const std::vector<Node> named =
        entry->kind == Node::Kind::list ? entry->children : std::vector{*entry};
    own.erase(entry);
    for (const Node& other : named) {
      for (const Node& child : other.children) {
        if (map.keys.insert(child.key).second) own.push_back(child);
      }
    }
  }

  void finish(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      count_all(node, node.where, 0);
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      if (node.kind != Node::Kind::empty) roots_.push_back(std::move(node));
    } else if (open_.back().node.kind == Node::Kind::list) {
      open_.back().node.children.push_back(std::move(node));
    } else {
      add_to_map(open_.back(), std::move(node));
    }
  }

  void add_to_map(Open& map, Node node) const {
    map.awaits_value = !map.awaits_value;
    if (!map.awaits_value) {
      Node& entry = map.node.children.back();
      node.key = std::move(entry.key);
      node.where = entry.where;
      entry = std::move(node);
      return;
    }
    if (node.kind != Node::Kind::text) {
      throw InputError(node.where, "a key must be a plain name", "write 'name: value'");
    }
    if (node.text == "<<" && !is_foreign_) {
      throw InputError(node.where, "merge keys ('<<') are not supported",
                       "write the keys out, or start from another file with `base`");
    }
    if (!map.keys.insert(node.text).second) {
      throw InputError(node.where, fmt::format("the key {} is given twice", in_quotes(node.text)),
                       "keep one, with everything that belongs under it");
    }
    map.node.children.push_back({.key = node.text, .where = node.where});
  }

  bool is_foreign_;
  std::string file_;
  std::string folder_;
  std::vector<Node> roots_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::size_t values_ = 0;
  int documents_ = 0;
};

void emit(YAML::Emitter& out, const Node& node, bool is_item, bool is_compact) {
  if (node.kind != Node::Kind::list && node.kind != Node::Kind::map) {
    // Other YAML readers would take 12:00 for a base-60 number.
    if (node.text.find(':') != std::string::npos) out << YAML::DoubleQuoted;
    out << node.text;
    return;
  }
  const bool is_map = node.kind == Node::Kind::map;
  const bool is_flat = std::all_of(node.children.begin(), node.children.end(),
                                   [](const Node& child) { return child.children.empty(); });
  if (node.children.empty() || (is_flat && (is_item || is_compact || !is_map))) out << YAML::Flow;
  out << (is_map ? YAML::BeginMap : YAML::BeginSeq);
  for (const Node& child : node.children) {
    if (is_map) out << YAML::Key << child.key << YAML::Value;
    emit(out, child, !is_map, is_compact);
  }
  out << (is_map ? YAML::EndMap : YAML::EndSeq);
}

std::vector<Node> parse_documents(const std::string& text, const Path& file, bool is_foreign) {
  NodeBuilder builder(file, is_foreign);
  try {
    // yaml-cpp takes a quote that is still open at the end for closed, if a line end follows.
    const bool is_wide = text.find('\0') != std::string::npos;
    std::istringstream stream(is_wide ? text
                                      : text.substr(0, text.find_last_not_of(" \t\r\n") + 1));
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    throw InputError({file, error.mark.line + 1}, "not valid YAML: " + error.msg,
                     "check the brackets, quotes and indentation (plain spaces, not tabs or "
                     "non-breaking ones) up to that line");
  }
  return builder.take();
}

}  // namespace

Node parse_yaml(const std::string& text, const Path& file) {
  std::vector<Node> documents = parse_documents(text, file, false);
  return documents.empty() ? Node{.where = {file, 1}} : std::move(documents.front());
}

std::vector<Node> parse_foreign_yaml(const std::string& text, const Path& file) {
  return parse_documents(text, file, true);
}

Node load_yaml(const Path& file) {
  const auto parse = [&] { return parse_yaml(read_file(file, max_yaml_bytes), file); };
  if (!is_builtin(file)) return parse();
  // These cannot change, and every pool of every candidate asks for its model and its GPU.
  static std::map<std::string, Node> builtins;
  const auto known = builtins.find(file.native());
  return (known != builtins.end() ? known : builtins.emplace(file.native(), parse()).first)->second;
}

std::string to_yaml(const Node& node, bool is_compact) {
  YAML::Emitter out;
  emit(out, node, false, is_compact);
  return std::string(out.c_str()) + '\n';
}

Json to_json(const Node& node) {
  if (node.kind == Node::Kind::empty) return nullptr;
  if (node.kind == Node::Kind::text) return node.text;
  if (node.kind == Node::Kind::literal) return Json::parse(node.text);
  Json json = node.kind == Node::Kind::list ? Json::array() : Json::object();
  for (const Node& child : node.children) {
    (json.is_array() ? json.emplace_back() : json[child.key]) = to_json(child);
  }
  return json;
}

}  // namespace epsim
