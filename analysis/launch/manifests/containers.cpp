// A Kubernetes pod's containers, as the kubelet would start them.

#include <fmt/format.h>

#include "analysis/launch/manifests/manifests.hpp"
#include "core/text.hpp"

namespace epsim::launch {
namespace {

/// $(NAME) stays if it is not set, and $$ is a dollar sign that starts no reference.
std::string with_references(const Node& node, const ShellVariables& env) {
  const std::string_view text = node.text;
  std::string expanded;
  std::size_t end = 0;  // of the next closing bracket
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at, 2) == "$(") {
      if (end <= at) end = text.find(')', at);
      const auto known =
          end - at < 256 ? env.find(std::string(text.substr(at + 2, end - at - 2))) : env.end();
      if (known != env.end()) {
        expanded += known->second;
        ShellMemory().count(expanded.size(), node.where);
        at = end;
        continue;
      }
    }
    expanded += text[at];
    if (text.substr(at, 2) == "$$") ++at;
  }
  return expanded;
}

const Node& config_map(const Node& reference, Manifests& found) {
  const std::string& name = text_at(reference, "name");
  if (const Node* map = found.find("ConfigMap", name)) return node_at(*map, "data");
  found.not_modelled.push_back(
      fmt::format("the ConfigMap {}, which is not given", in_quotes(name)));
  return node_at({}, "");
}

void read_environment(const Node& container, ShellVariables& env, ShellMemory& size,
                      Manifests& found) {
  const auto assign = [&](const std::string& name, const std::string& value) {
    size.count(name.size() + value.size(), container.where);
    if (!is_secret(name)) env[name] = value;
  };
  for (const Node& source : items_at(container, "envFrom")) {
    if (const Node* reference = source.find("configMapRef")) {
      for (const Node& entry : config_map(*reference, found).children)
        assign(text_at(source, "prefix") + entry.key, entry.text);
    } else if (const Node* secret = source.find("secretRef")) {
      found.assumptions.push_back(
          fmt::format("the Secret {}, which is never read, sets nothing of the engine's",
                      in_quotes(text_at(*secret, "name"))));
    }
  }
  for (const Node& variable : items_at(container, "env")) {
    const std::string& name = text_at(variable, "name");
    if (const Node* reference = variable.find("valueFrom.configMapKeyRef")) {
      const Node& value = entry_of(config_map(*reference, found), text_at(*reference, "key"));
      if (is_given(value)) assign(name, value.text);
    } else if (text_at(variable, "valueFrom.fieldRef.fieldPath").find("-index") != name.npos) {
      assign(name, "0");  // the first pod stands for all
    } else if (variable.find("valueFrom") != nullptr) {
      env.erase(name);
    } else {
      assign(name, with_references(node_at(variable, "value"), env));
    }
  }
}

int gpus_among(const Node& resources) {
  for (const char* kind : {"limits", "requests"}) {
    for (const Node& resource : items_at(resources, kind)) {
      if (resource.key == "gpu" || resource.key.ends_with("/gpu"))
        return count_in(resource).value_or(0);
    }
  }
  return 0;
}

}  // namespace

bool is_secret(const std::string& variable) {
  for (const std::string& part : split(lower_case(variable), '_')) {
    for (const char* word : {"token", "key", "secret", "password", "passwd", "credentials"}) {
      if (part.ends_with(word)) return true;
    }
  }
  return false;
}

Container read_container(const Node& container, ShellVariables env, Manifests& found) {
  ShellMemory size;
  read_environment(container, env, size, found);
  const auto words_at = [&](const char* key) {
    const Node& list = node_at(container, key);
    if (is_given(list) && list.kind != Node::Kind::list)
      throw InputError(list.where, list.key + " must be a list", "start each item with '- '");
    std::vector<std::string> words;
    for (const Node& word : list.children)
      size.count(words.emplace_back(with_references(word, env)).size(), word.where);
    return words;
  };
  for (const Node& resource : items_at(container, "resources.limits")) {
    if (resource.key.starts_with("nvidia.com/mig"))
      found.not_modelled.push_back("a part of a GPU, " + in_quotes(resource.key));
  }
  return {container.where,
          text_at(container, "image"),
          words_at("command"),
          words_at("args"),
          env,
          gpus_among(node_at(container, "resources"))};
}

void read_placement(const Node& spec, PodSet& set, const Manifests& found) {
  for (const Node& label : items_at(spec, "nodeSelector")) read_gpu_label(label.key, label, set);
  for (const Node& term :
       items_at(spec,
                "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution."
                "nodeSelectorTerms")) {
    for (const Node& rule : items_at(term, "matchExpressions")) {
      if (text_at(rule, "operator") != "In") continue;
      for (const Node& value : items_at(rule, "values"))
        read_gpu_label(text_at(rule, "key"), value, set);
    }
  }
  for (const Node& volume : items_at(spec, "volumes")) {
    const Node* map = found.find("ConfigMap", text_at(volume, "configMap.name"));
    if (map == nullptr) continue;
    for (const Node& file : items_at(*map, "data")) set.files[file.key] = file.text;
    for (const Node& item : items_at(volume, "configMap.items")) {
      set.files[Path(text_at(item, "path")).filename()] =
          entry_of(node_at(*map, "data"), text_at(item, "key")).text;
    }
  }
}

void read_pod(const Node& spec, const ShellVariables& env, PodSet& set, Manifests& found) {
  read_placement(spec, set, found);
  for (const Node& container : items_at(spec, "containers"))
    set.containers.push_back(read_container(container, env, found));
}

ShellVariables leader_variables(int size) {
  return {{"LWS_GROUP_SIZE", std::to_string(size)},
          {"LWS_WORKER_INDEX", "0"},
          {"LWS_LEADER_ADDRESS", "leader"}};
}

std::vector<std::string> vllm_command(const std::string& model, const Node& parallelism) {
  std::vector<std::string> words = {"vllm", "serve", model};
  for (const char* kind : {"tensor", "data", "pipeline"}) {
    if (const int size = count_at(parallelism, kind, 1).value_or(1); size > 1)
      words.push_back(fmt::format("--{}-parallel-size={}", kind, size));
  }
  if (is_true(node_at(parallelism, "expert"))) words.emplace_back("--enable-expert-parallel");
  return words;
}

std::string model_in_uri(std::string uri) {
  constexpr std::string_view hub = "hf://";
  uri.resize(std::min(uri.find('?'), uri.size()));  // a signature may follow
  if (uri.starts_with(hub)) return uri.substr(hub.size(), uri.find(':', hub.size()) - hub.size());
  while (uri.ends_with('/')) uri.pop_back();
  const std::string last = uri.substr(uri.find_last_of("/@") + 1);
  return "/mnt/" + last.substr(0, last.find(':'));  // an image has a tag
}

}  // namespace epsim::launch
