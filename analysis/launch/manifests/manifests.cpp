// From the objects of all the files to the processes that their pods would run.

#include "analysis/launch/manifests/manifests.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "config/yaml.hpp"
#include "core/text.hpp"

namespace epsim::launch {
namespace {

constexpr std::size_t most_objects = 5000;

bool has_part(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

void add_objects(Node document, Manifests& found) {
  if (document.kind == Node::Kind::list || text_at(document, "kind").ends_with("List")) {
    for (const Node& item :
         document.kind == Node::Kind::list ? document.children : items_at(document, "items"))
      add_objects(item, found);
  } else if (found.objects.size() < most_objects) {
    found.objects.push_back(std::move(document));
  } else {
    throw InputError(document.where,
                     fmt::format("there are over {} objects", with_commas(most_objects)),
                     "give those of one deployment");
  }
}

void read_file_of_objects(const LaunchFile& file, Manifests& found) {
  if (has_part(file.text, "{{ .Values") || has_part(file.text, "{{-") ||
      has_part(file.text, "{{ include")) {
    throw InputError({file.origin}, "this is a Helm template",
                     "give the output of `helm template` or `helm get manifest`");
  }
  for (Node& document : parse_foreign_yaml(file.text, file.origin))
    add_objects(std::move(document), found);
}

/// `kubectl get all` lists a Deployment's ReplicaSets and Pods too.
bool has_listed_owner(const Node& object, const Manifests& found) {
  const Node& labels = node_at(object, "metadata.labels");
  return std::ranges::any_of(items_at(object, "metadata.ownerReferences"),
                             [&](const Node& owner) {
                               return found.find(text_at(owner, "kind"), text_at(owner, "name"));
                             }) ||
         found.find("LeaderWorkerSet", entry_of(labels, "leaderworkerset.sigs.k8s.io/name").text);
}

void read_objects(Manifests& found) {
  for (const Node& object : found.objects) {
    const std::string &kind = text_at(object, "kind"), &name = text_at(object, "metadata.name");
    if (const Node* first = found.find(kind, name); first != nullptr && first != &object) {
      throw InputError(object.where,
                       fmt::format("{} is also at {}:{}", title_of(object), first->where.file,
                                   first->where.line),
                       "give it once, with any patches applied, and from one namespace");
    }
    if (!kind.empty()) {
      if (!has_listed_owner(object, found)) read_kubernetes(object, found);
    } else if (object.find("modelArtifacts") != nullptr) {
      read_helm_values(object, found);
    } else if (object.find("services") != nullptr) {
      read_compose(object, found);
    } else {
      throw InputError(object.where, "this has no `kind`, `services` or `modelArtifacts`",
                       "give Kubernetes objects, a Compose file or llm-d's Helm values");
    }
  }
}

std::vector<std::string> argv_of(const Container& container) {
  std::vector<std::string> words = container.command;
  const std::string first = container.args.empty() ? "-" : container.args.front();
  // These images start vLLM by themselves, and the others run their arguments.
  const bool starts_vllm = has_part(container.image, "vllm-openai") ||
                           has_part(container.image, "llm-d-cuda") ||
                           (has_part(container.image, "vllm") && first.starts_with('-'));
  if (words.empty() && starts_vllm && !container.args.empty() && !first.starts_with("vllm") &&
      !first.starts_with("python") && !first.ends_with("sh")) {
    words = {"vllm", "serve"};
    if (first == "serve") words.pop_back();
  } else if (words.empty() && container.args.size() == 1 && has_part(first, " ")) {
    words = {"sh", "-c"};
  }
  words.insert(words.end(), container.args.begin(), container.args.end());
  return words;
}

ShellScript script_of(const Container& container) {
  const std::vector<std::string> argv = argv_of(container);
  const auto is_shell = [](const std::string& word) {
    const std::string name = Path(word).filename();
    return name == "sh" || name == "bash" || name == "dash" || name == "zsh";
  };
  const auto takes_script = [](const std::string& word) {
    return word.starts_with('-') && !word.starts_with("--") && has_part(word, "c");
  };
  const auto flag = std::find_if(std::ranges::find_if(argv, is_shell), argv.end(), takes_script);
  ShellScript script;
  if (argv.end() - flag >= 2) {
    std::string arguments;  // after the script comes its own name
    for (auto word = flag + std::min<std::ptrdiff_t>(3, argv.end() - flag); word != argv.end();
         ++word)
      arguments += shell_word(*word) + " ";
    std::string text = flag[1];
    ShellMemory().count(std::ranges::count(text, '@') * arguments.size(), container.where);
    for (const char* all : {"\"$@\"", "\"${@}\"", "$@"}) boost::replace_all(text, all, arguments);
    script = read_shell(text, container.where, container.env);
  } else if (!argv.empty()) {
    std::vector<std::string>& words = script.commands.emplace_back().words;
    for (std::string word : argv) {
      // Charts that join the arguments for a shell let a flag and its value be one item.
      if (const std::size_t gap = word.find_first_of(" =");
          word.starts_with("--") && gap != word.npos)
        word[gap] = '=';
      words.push_back(std::move(word));
    }
  }
  ShellCommand variables{{"export"}};
  for (const auto& [name, value] : container.env) {
    if (name != "VLLM_ADDITIONAL_ARGS")
      variables.words.push_back(std::string(name).append("=").append(value));
  }
  script.commands.insert(script.commands.begin(), variables);
  for (ShellCommand& command : script.commands) command.where = container.where;
  return script;
}

void add_container(Processes& all, const PodSet& set, const Container& container,
                   Manifests& found) {
  ShellScript script = script_of(container);
  script.files.insert(set.files.begin(), set.files.end());
  const std::size_t servers = all.servers.size();
  const std::size_t others = all.other_commands.size();
  const bool had_router = all.router.has_value();
  add_processes(all, script);
  if (const std::string mode = fact(container.env, "DYN_ROUTER_MODE");
      all.router && !had_router && !mode.empty()) {
    all.router->facts.merge(
        read_flags(dynamo_frontend().flags, {{"--router-mode", {mode}}}, container.where).facts);
  }
  if (all.servers.size() == servers && had_router == all.router.has_value()) {
    all.other_commands.resize(others);
    if (container.gpus == 0) return;
    found.not_modelled.push_back(
        fmt::format("a container of {} that has GPUs, and starts no server that is known",
                    in_quotes(set.name)));
  }
  for (Process& server : std::span(all.servers).subspan(servers)) {
    server.pods = static_cast<const Pods&>(set);
    server.pods->gpus = container.gpus;
    server.pods->is_counted = &server == &all.servers[servers];
    if (!set.role.empty() && !server.facts.contains("role")) server.pods->labelled_role = set.role;
    if (server.facts.at("model").starts_with("/mnt/models") &&
        container.env.contains("KSERVE_MODEL"))
      server.facts["model"] = container.env.at("KSERVE_MODEL");
  }
}

/// llm-d calls its servers decode even where nothing prefills for them.
void settle_labelled_roles(Processes& all) {
  const bool has_prefill = std::ranges::any_of(all.servers, [](const Process& each) {
    return fact(each.facts, "role") == "prefill" ||
           (each.pods && each.pods->labelled_role == "prefill");
  });
  for (Process& server : all.servers) {
    if (!server.pods || server.pods->labelled_role.empty()) continue;
    server.facts["role"] = has_prefill ? server.pods->labelled_role : "colocated";
    if (!has_prefill && server.facts.contains("connector"))
      all.assumptions.emplace_back("the decode servers prefill too, since no prefill one is given");
  }
}

void add_scaler(Processes& all, const Node& object, Manifests& found) {
  const std::string& target = text_at(object, "spec.scaleTargetRef.name");
  const auto is_target = [&](const Process& each) {
    return each.pods && each.pods->name == target;
  };
  auto server = std::ranges::find_if(all.servers, is_target);
  if (server == all.servers.end()) {
    if (std::ranges::count(found.sets, target, &PodSet::name) > 0) return;  // it starts no server
    if (all.servers.size() != 1 || !all.servers.front().pods) {
      return found.not_modelled.push_back(
          fmt::format("{}, whose target {} is not given", title_of(object), in_quotes(target)));
    }
    server = all.servers.begin();
    found.assumptions.push_back(fmt::format("{} scales {}, though it names {}", title_of(object),
                                            in_quotes(server->pods->name), in_quotes(target)));
  }
  // KEDA's own HorizontalPodAutoscaler may be listed beside its ScaledObject.
  if (!has_listed_owner(object, found)) server->pods->scaler = object;
}

}  // namespace

const Node* Manifests::find(std::string_view kind, const std::string& name) const {
  if (name.empty()) return nullptr;
  const auto found = std::ranges::find_if(objects, [&](const Node& object) {
    return text_at(object, "kind") == kind && text_at(object, "metadata.name") == name;
  });
  return found != objects.end() ? &*found : nullptr;
}

bool is_manifest(std::string text) {
  std::erase_if(text, [](unsigned char c) { return c == 0 || c >= 0x80; });  // as in UTF-16
  std::ranges::replace(text, '\r', '\n');
  text.insert(0, "\n");
  return has_part(text, "apiVersion:") || has_part(text, "\"apiVersion\"") ||
         has_part(text, "\nservices:") || has_part(text, "\nmodelArtifacts:");
}

void add_manifests(Processes& all, std::span<const LaunchFile> files) {
  Manifests found;
  for (const LaunchFile& file : files) {
    read_file_of_objects(file, found);
    for (const std::string& line : split(file.text, '\n')) {
      if (line.starts_with("# ")) add_hints(all.hints, trimmed(line.substr(2)), file.origin);
    }
  }
  read_objects(found);
  for (const PodSet& set : found.sets) {
    if (set.replicas == 0 && std::ranges::none_of(found.objects, [&](const Node& object) {
          return text_at(object, "spec.scaleTargetRef.name") == set.name;
        })) {
      found.no_bearing.push_back(in_quotes(set.name) + " (no replicas)");
      continue;
    }
    for (const Container& container : set.containers) add_container(all, set, container, found);
  }
  settle_labelled_roles(all);
  for (const Node& object : found.objects) {
    if (object.find("spec.scaleTargetRef") != nullptr) add_scaler(all, object, found);
  }
  if (!all.router && !all.servers.empty()) {
    all.router = found.picker.value_or(Process{{}, all.servers.front().where});
    std::tie(all.default_balancer, all.assumed_router) = found.assumed_balancer;
  }
  all.not_modelled = std::move(found.not_modelled);
  all.no_bearing = std::move(found.no_bearing);
  all.assumptions.insert(all.assumptions.end(), found.assumptions.begin(), found.assumptions.end());
}

}  // namespace epsim::launch
