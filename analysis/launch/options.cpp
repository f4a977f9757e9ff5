#include "analysis/launch/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "config/yaml.hpp"
#include "core/text.hpp"

namespace epsim::launch {
namespace {

class OptionParser {
 public:
  OptionParser(const FlagTable& table, const ShellScript& script, const Location& where)
      : table_(table), script_(script), where_(where) {}

  std::vector<Option> parse(std::span<const std::string> arguments) {
    std::vector<Option> typed(1);  // the first has the words before any flag
    for (const std::string& word : arguments) {
      if (!word.starts_with('-') || parse_number(word)) {
        typed.back().values.push_back(word);
        continue;
      }
      const std::size_t equals = word.find('=');
      typed.push_back({word.substr(0, equals)});
      if (equals != std::string::npos) typed.back().values.push_back(word.substr(equals + 1));
      check_option_count(typed.size(), where_);
    }
    for (const Option& option : typed) {
      const std::vector<const Flag*> rows = rows_named(table_, option.name);
      if (!rows.empty() && rows.front()->fact == "file" && !option.values.empty())
        add_keys("", load(option));
    }
    for (Option& option : typed) add(std::move(option));
    return std::move(options_);
  }

 private:
  /// A path in a command is often one inside a container, so the working folder is tried too.
  Node load(const Option& option) const {
    const Path path = option.values.front();
    Node node;
    if (const auto found = script_.files.find(path.filename()); found != script_.files.end()) {
      node = parse_yaml(found->second, path);
    } else if (std::error_code absent; is_regular_file(path, absent)) {
      node = load_yaml(path);
    } else if (is_regular_file(path.filename(), absent)) {
      node = load_yaml(path.filename());
    } else {
      throw InputError(where_,
                       fmt::format("{} names {}, which is not here", option.name,
                                   in_quotes(option.values.front())),
                       "copy it to this folder, or paste the `cat > FILE <<EOF` that writes it");
    }
    if (node.kind != Node::Kind::map && node.kind != Node::Kind::empty)
      throw InputError({path}, "this holds no options", "write them as `name: value`");
    return node;
  }

  void add(Option option) {
    check_option_count(options_.size(), where_);
    if (option.values.empty() || !is_group(table_, option.name))
      return options_.push_back(std::move(option));
    const std::string& text = option.values.front();
    if (trimmed(text).starts_with('{')) {
      add_keys(option.name + ".", parse_yaml(text, where_.file + " " + option.name));
    } else if (text.ends_with(".yaml") || text.ends_with(".yml")) {
      add_keys(option.name + ".", load(option));
    } else {
      return options_.push_back(std::move(option));
    }
    options_.push_back({"", {option.values.begin() + 1, option.values.end()}});
  }

  void add_keys(const std::string& prefix, const Node& map) {
    for (const Node& node : map.children) {
      Option option{prefix + node.key};
      if (node.kind == Node::Kind::map && is_group(table_, option.name)) {
        add_keys(option.name + ".", node);
        continue;
      }
      if (node.kind == Node::Kind::list && is_group(table_, option.name)) {
        for (std::size_t index = 0; index < node.children.size(); ++index)
          add_keys(fmt::format("{}.{}.", option.name, index), node.children[index]);
        continue;
      }
      if (node.kind == Node::Kind::list) {
        for (const Node& item : node.children) option.values.push_back(item.text);
      }
      if (option.values.empty())
        option.values = {node.kind == Node::Kind::map ? "{}"
                         : node.text.empty()          ? "null"
                                                      : node.text};
      add(std::move(option));
    }
  }

  const FlagTable& table_;
  const ShellScript& script_;
  const Location& where_;
  std::vector<Option> options_;
};

/// An option's value in JSON or YAML, where a switch is `true` and a number has no quotes.
Node value_node(const Option& option) {
  const auto scalar = [](const std::string& text) {
    const bool is_literal =
        parse_number(text) || text == "true" || text == "false" || text == "null";
    return Node{.kind = is_literal ? Node::Kind::literal : Node::Kind::text, .text = text};
  };
  const bool has_commas = option.name == "pp_partition";
  if (!option.name.ends_with("urls") && !has_commas)
    return scalar(option.values.empty() ? "true" : option.values[0]);
  Node list{.kind = Node::Kind::list};
  for (const std::string& item : has_commas ? split(option.values[0], ',') : option.values)
    list.children.push_back(scalar(item));
  return list;
}

/// A map whose keys are 0, 1 and so on stands for a list.
void make_lists(Node& node) {
  if (!node.children.empty() && node.children.front().key == "0") node.kind = Node::Kind::list;
  for (Node& child : node.children) make_lists(child);
}

bool is_variable(const Option& option) {
  return std::isupper(static_cast<unsigned char>(option.name.front())) != 0;
}

}  // namespace

void check_option_count(std::size_t count, const Location& where) {
  if (count > 20'000)
    throw InputError(where, "there are over 20,000 options", "give one command for each pool");
}

std::vector<Option> parse_options(std::span<const std::string> arguments, const FlagTable& table,
                                  const ShellScript& script, const Location& where) {
  return OptionParser(table, script, where).parse(arguments);
}

std::vector<std::string> flag_lines(const std::vector<Option>& options) {
  std::vector<std::string> lines;
  Node groups{.kind = Node::Kind::map};
  for (const Option& option : options) {
    if (!option.name.starts_with('-')) continue;
    if (option.name.find('.') != std::string::npos) {
      set_value(groups, option.name, value_node(option));
      continue;
    }
    lines.push_back(option.name);
    for (const std::string& value : option.values) lines.back() += " " + shell_word(value);
  }
  make_lists(groups);
  for (const Node& group : groups.children)
    lines.push_back(group.key + " " + shell_word(to_json(group).dump()));
  return lines;
}

std::string variable_lines(const std::vector<Option>& options) {
  std::string lines;
  for (const Option& option : options) {
    if (is_variable(option))
      lines += fmt::format("{}={} \\\n", option.name, shell_word(option.values.front()));
  }
  return lines;
}

std::string file_command(const std::vector<Option>& options, const std::string& name) {
  Node keys{.kind = Node::Kind::map};
  for (const Option& option : options) {
    if (!option.name.starts_with('-') && !is_variable(option))
      set_value(keys, option.name, value_node(option));
  }
  return keys.children.empty() ? "" : fmt::format("cat > {} <<'EOF'\n{}EOF\n", name, to_yaml(keys));
}

std::string command_text(const std::string& start, const std::vector<std::string>& lines) {
  std::string text = start;
  for (const std::string& line : lines) text += " \\\n  " + line;
  return text + "\n";
}

}  // namespace epsim::launch
