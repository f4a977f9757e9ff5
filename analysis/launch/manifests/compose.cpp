// Compose files, as in the compose-spec.

#include <fmt/format.h>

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
    Container container{service.where, interpolated(node_at(service, "image"))};
    read_env_files(node_at(service, "env_file"), container.env);
    for (const Node& entry : items_at(service, "environment")) {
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

  static bool read_variables(const Path& file, ShellVariables& variables) {
    if (std::error_code absent; !is_regular_file(file, absent)) return false;
    for (const ShellCommand& line :
         read_shell(read_file(file, max_script_bytes), {file, 1}).commands)
      assign(line.words.back(), variables);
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
      const std::size_t sign = form.starts_with(":-") ? 2 : form.starts_with('-') ? 1 : 0;
      const auto known = host_.find(name);
      if (known != host_.end() && (sign < 2 || !known->second.empty())) {
        text += known->second;
      } else if (sign > 0 && !is_secret(name)) {
        text += form.substr(sign, form.size() - sign - 1);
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
