// The values of llm-d's chart, llm-d-modelservice.

#include "analysis/launch/manifests/manifests.hpp"

namespace epsim::launch {

void read_helm_values(const Node& values, Manifests& found) {
  const std::string& uri = text_at(values, "modelArtifacts.uri");
  const std::string& name = text_at(values, "modelArtifacts.name");
  const std::string model = uri.starts_with("hf://") || name.empty() ? model_in_uri(uri) : name;
  found.assume_llm_d();
  for (const char* role : {"prefill", "decode"}) {
    const Node& part = node_at(values, role);
    const Node* is_created = part.find("create");
    if (items_at(part, "containers").empty() || (is_created != nullptr && !is_true(*is_created)))
      continue;
    const Node& parallelism = node_at(part, "parallelism");
    const bool is_multinode = is_true(node_at(values, "multinode"));
    const int tensor = count_at(parallelism, "tensor", 1).value_or(1);
    const int data = count_at(parallelism, "data", 1).value_or(1);
    const std::optional<int> workers = count_at(parallelism, "workers", 1);
    const int local =
        count_at(parallelism, "dataLocal", 1).value_or(std::max(1, data / workers.value_or(1)));
    PodSet set{{role, part.where, count_at(part, "replicas"),
                is_multinode ? workers.value_or(std::max(1, data / local)) : 1},
               role};
    ShellVariables env = leader_variables(set.nodes);
    env.insert({{"TP_SIZE", std::to_string(tensor)},
                {"DP_SIZE", std::to_string(data)},
                {"DP_SIZE_LOCAL", std::to_string(local)}});
    read_pod(part, env, set, found);
    read_placement(node_at(part, "extraConfig"), set, found);
    for (const Node& value : items_at(part, "acceleratorTypes.labelValues"))
      read_gpu_label(text_at(part, "acceleratorTypes.labelKey"), value, set);
    for (std::size_t index = 0; index < set.containers.size(); ++index) {
      const std::string& kind = text_at(items_at(part, "containers")[index], "modelCommand");
      Container& container = set.containers[index];
      if (kind != "vllmServe" && kind != "imageDefault") continue;
      container.command = vllm_command(model, parallelism);
      if (container.gpus == 0) container.gpus = std::min(tensor, 1024) * std::min(local, 1024);
    }
    found.sets.push_back(std::move(set));
  }
}

}  // namespace epsim::launch
