// Compose files, as in the compose-spec.

#include <fmt/format.h>

#include <iomanip>
#include <sstream>

#include "analysis/launch/manifests/manifests.hpp"
#include "core/text.hpp"

namespace epsim::launch {
namespace {

class ComposeReader {
 public:
  ComposeReader(const Node& file, Manifests& found) : found_(found), folder_(file.base) {
    read_variables(folder_ / ".env", host_);
  }

  void add(const Node& service) {
    if (!is_started(service))
      return found_.not_modelled.push_back(
          fmt::format("the service {}, whose profile is not among COMPOSE_PROFILES in .env",
                      in_quotes(service.key)));
    Container container{service.where, interpolated(node_at(service, "image"))};
    read_env_files(node_at(service, "env_file"), container.env);
    for (const Node& entry : items_at(service, "environment")) {
      // A name without a value is passed on.
      const std::string& name = entry.key.empty() ? entry.text : entry.key;
      if (host_.contains(name)) container.env[name] = host_.at(name);
      if (!entry.key.empty() && !is_secret(entry.key) && is_given(entry))
        container.env[entry.key] = interpolated(entry);
      if (entry.key.empty() && !is_secret(entry.text.substr(0, entry.text.find('='))))
        assign(interpolated(entry), container.env);
    }
    container.command = words_of(node_at(service, "entrypoint"), container.env);
    container.args = words_of(node_at(service, "command"), container.env);
    for (const char* key : {"gpus", "deploy.resources.reservations.devices"}) {
      for (const Node& device : items_at(service, key)) {
        const Node& count = node_at(device, "count");
        container.gpus += static_cast<int>(items_at(device, "device_ids").size());
        if (count.text != "all" && count.text != "-1")
          container.gpus += count_of(count).value_or(0);
      }
    }
    if (const Node* base = service.find("extends")) {
      throw InputError(base->where, "this service extends another",
                       "give the output of `docker compose config`");
    }
    const Node& replicas = node_at(service, "deploy.replicas");
    found_.sets.push_back({{service.key, service.where,
                            count_of(is_given(replicas) ? replicas : node_at(service, "scale"))},
                           "",
                           {container}});
  }

 private:
  static void assign(std::string_view line, ShellVariables& variables) {
    const std::string name(assigned_name(line));
    if (!name.empty() && !is_secret(name)) variables[name] = line.substr(name.size() + 1);
  }

  bool is_started(const Node& service) const {
    const std::vector<std::string> active = split(fact(host_, "COMPOSE_PROFILES"), ',');
    const auto& profiles = items_at(service, "profiles");
    return profiles.empty() || std::ranges::any_of(profiles, [&](const Node& profile) {
             return std::ranges::count(active, profile.text) + std::ranges::count(active, "*") > 0;
           });
  }

  /// Each line is NAME=VALUE. Unlike in a shell, a value without quotes runs to a comment.
  bool read_variables(const Path& file, ShellVariables& variables) {
    if (std::error_code absent; !is_regular_file(file, absent)) return false;
    Node value{.kind = Node::Kind::text, .where = {file}};
    for (const std::string& line : split(read_file(file, max_script_bytes), '\n')) {
      ++value.where.line;
      const std::size_t sign = line.find('=');
      if (sign == std::string::npos) continue;
      std::string_view name = trimmed(std::string_view(line).substr(0, sign));
      for (const std::string_view before : {"\ufeff", "export "}) {
        if (name.starts_with(before)) name = trimmed(name.substr(before.size()));
      }
      if (!std::ranges::all_of(name, is_name_letter) || is_secret(std::string(name))) continue;
      const std::string_view rest = trimmed(std::string_view(line).substr(sign + 1));
      const bool is_literal = rest.starts_with('\'');
      if (is_literal || rest.starts_with('"')) {
        std::istringstream quoted{std::string(rest)};
        quoted >> std::quoted(value.text, rest.front());
      } else {
        value.text = trimmed(rest.substr(0, rest.find(" #")));
      }
      variables[std::string(name)] = is_literal ? value.text : interpolated(value);
    }
    return true;
  }

  void read_env_files(const Node& given, ShellVariables& env) {
    for (const Node& file :
         given.kind == Node::Kind::text ? std::span(&given, 1) : given.children) {
      const std::string& name = file.text.empty() ? text_at(file, "path") : file.text;
      if (!read_variables(folder_ / name, env))
        found_.not_modelled.push_back(fmt::format("{}, which is not here", in_quotes(name)));
    }
  }

  std::optional<int> count_of(Node node) {
    node.text = interpolated(node);
    return count_in(node);
  }

  /// From .env, or else with their defaults. The user's own environment is never read.
  std::string interpolated(const Node& node) {
    std::string text;
    for (std::string_view rest = node.text; !rest.empty();) {
      const bool has_braces = rest.starts_with("${") && rest.find('}') != rest.npos;
      if (!rest.starts_with('$') || rest.starts_with("$$")) {
        text += rest.front();
        rest.remove_prefix(rest.starts_with("$$") ? 2 : 1);
        continue;
      }
      const std::string_view inner = rest.substr(has_braces ? 2 : 1);
      const std::string name(inner.begin(), std::ranges::find_if_not(inner, is_name_letter));
      const std::string_view whole =
          rest.substr(0, (has_braces ? rest.find('}') : name.size()) + 1);
      const std::string_view form = has_braces ? whole.substr(2 + name.size()) : "";
      // After a colon, an empty variable counts as one that is not set.
      const std::string_view rule = form.substr(form.starts_with(':') ? 1 : 0);
      const auto known = host_.find(name);
      const bool is_set = known != host_.end() && (rule == form || !known->second.empty());
      if (rule.starts_with('+')) {
        text += is_set ? rule.substr(1, rule.size() - 2) : "";
      } else if (is_set) {
        text += known->second;
      } else if (rule.starts_with('-') && !is_secret(name)) {
        text += rule.substr(1, rule.size() - 2);
        found_.assumptions.push_back(in_quotes(name) + " is not set, and so has its default");
      } else {
        text += "$" + name;
      }
      size_.count(text.size() > node.text.size() ? fact(host_, name).size() : 1, node.where);
      rest.remove_prefix(whole.size());
    }
    return text;
  }

  std::vector<std::string> words_of(const Node& node, const ShellVariables& env) {
    std::vector<std::string> words;
    for (const Node& word : node.children) words.push_back(interpolated(word));
    const std::string line = interpolated(node);
    ShellMemory memory{env};
    for (ShellWords text(line, node.where, memory, 0); !text.is_at_end();) {
      if (text.skip_gap()) continue;
      const std::size_t start = text.position();
      for (std::string& word : split(text.read_word(), word_break)) {
        if (!word.empty()) words.push_back(std::move(word));
      }
      if (text.position() == start) text.take(1);
    }
    return words;
  }

  Manifests& found_;
  Path folder_;
  ShellVariables host_;
  ShellMemory size_;
};

}  // namespace

void read_compose(const Node& file, Manifests& found) {
  found.assumed_balancer = {"round_robin", "Docker's DNS"};
  ComposeReader reader(file, found);
  for (const Node& service : items_at(file, "services")) reader.add(service);
}

}  // namespace epsim::launch
