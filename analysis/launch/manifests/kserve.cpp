// KServe's two kinds, whose controller writes the command (config/llmisvcconfig in its source).

#include <fmt/format.h>

#include "analysis/launch/manifests/manifests.hpp"
#include "core/text.hpp"

namespace epsim::launch {
namespace {

/// Kubernetes's strategic merge: maps by key, and lists of named things by name.
void merge_into(Node& base, const Node& top) {
  const bool is_named_list = top.kind == Node::Kind::list && top.find("0.name") != nullptr;
  if (base.kind != top.kind || (top.kind != Node::Kind::map && !is_named_list)) {
    if (is_given(top)) base = top;
    return;
  }
  const auto name_of = [](const Node& each) -> const std::string& {
    return each.key.empty() ? text_at(each, "name") : each.key;
  };
  std::map<std::string, std::size_t> places;
  for (const Node& child : base.children)
    places.emplace(name_of(child), &child - &base.children[0]);
  for (const Node& child : top.children) {
    if (const auto own = places.find(name_of(child)); own != places.end()) {
      merge_into(base.children[own->second], child);
    } else {
      base.children.push_back(child);
    }
  }
}

Node with_bases(const Node& object, const Manifests& found) {
  Node spec{.kind = Node::Kind::map, .where = object.where};
  for (const Node& reference : items_at(object, "spec.baseRefs")) {
    const std::string& name = text_at(reference, "name");
    const Node* base = found.find("LLMInferenceServiceConfig", name);
    if (base == nullptr) {
      throw InputError(
          reference.where,
          fmt::format("the LLMInferenceServiceConfig {} is not given", in_quotes(name)),
          "add its file to --launch");
    }
    merge_into(spec, node_at(*base, "spec"));
  }
  merge_into(spec, node_at(object, "spec"));
  return spec;
}

void add_kserve_workload(const Node& object, const Node& workload, const std::string& model,
                         const std::string& role, Manifests& found) {
  const Node& parallelism = node_at(workload, "parallelism");
  const auto size = [&](const char* key) { return count_at(parallelism, key, 1).value_or(1); };
  PodSet set{{text_at(object, "metadata.name"), workload.where, count_at(workload, "replicas")},
             role};
  if (workload.find("worker") != nullptr)
    set.nodes = size("data") > 1 ? std::max(1, size("data") / size("dataLocal")) : size("pipeline");
  if (workload.find("scaling") != nullptr) found.not_modelled.emplace_back("KServe's scaling");
  const Node& pod = node_at(workload, "template");
  read_placement(pod, set, found);
  const std::span<const Node> given = items_at(pod, "containers");
  const auto is_main = [](const Node& each) { return text_at(each, "name") == "main"; };
  const auto stated = std::ranges::find_if(given, is_main);
  Container& main = set.containers.emplace_back(
      read_container(stated != given.end() ? *stated : Node{.where = workload.where},
                     leader_variables(set.nodes), found));
  if (main.command.empty()) {
    // The controller's script evaluates the variable, so quotes in it hold.
    std::string script;
    for (const std::string& word : vllm_command(model, parallelism))
      script += shell_word(word) + " ";
    script += fact(main.env, "VLLM_ADDITIONAL_ARGS") + " \"$@\"";
    std::ranges::replace(script, '\n', ' ');
    main.command = {"bash", "-c", script, "--"};
  }
  main.env["KSERVE_MODEL"] = model;
  found.sets.push_back(std::move(set));
}

}  // namespace

void read_llm_inference_service(const Node& object, Manifests& found) {
  const Node spec = with_bases(object, found);
  const std::string& uri = text_at(spec, "model.uri");
  const std::string& name = text_at(spec, "model.name");
  const std::string model = uri.starts_with("hf://") || name.empty() ? model_in_uri(uri) : name;
  const Node& prefill = node_at(spec, "prefill");
  if (is_given(prefill)) add_kserve_workload(object, prefill, model, "prefill", found);
  add_kserve_workload(object, spec, model, is_given(prefill) ? "decode" : "", found);
  if (spec.find("router.scheduler") != nullptr) found.assume_llm_d();
  if (!items_at(spec, "router.scheduler").empty())
    found.not_modelled.emplace_back("the settings of KServe's scheduler");
  if (spec.find("model.lora") != nullptr) found.not_modelled.emplace_back("model.lora");
}

void read_inference_service(const Node& object, Manifests& found) {
  const Node& predictor = node_at(object, "spec.predictor");
  PodSet set{{text_at(object, "metadata.name") + "-predictor", object.where,
              std::max(1, count_at(predictor, "minReplicas").value_or(1))}};
  if (count_at(predictor, "maxReplicas") != set.replicas) {
    found.assumptions.push_back(
        fmt::format("{} has {}, since KServe's autoscaler is not modelled; set `units`",
                    title_of(object), counted(*set.replicas, "replica")));
  }
  read_pod(predictor, {}, set, found);
  const Node& model = node_at(predictor, "model");
  const std::string format = lower_case(text_at(model, "modelFormat.name"));
  if (format == "huggingface" || format == "vllm") {
    Container& main = set.containers.emplace_back(read_container(model, {}, found));
    const std::string& uri = text_at(model, "storageUri");
    if (main.command.empty()) main.command = {"vllm", "serve"};
    if (!uri.empty()) main.env["KSERVE_MODEL"] = model_in_uri(uri);
    if (!uri.empty() && main.command.back() == "serve") main.command.push_back(model_in_uri(uri));
    for (const auto& [key, flag] : {std::pair{"workerSpec.tensorParallelSize", "-tp"},
                                    {"workerSpec.pipelineParallelSize", "-pp"}}) {
      if (const std::optional<int> size = count_at(predictor, key, 1))
        main.args.push_back(fmt::format("{}={}", flag, *size));
    }
    if (predictor.find("workerSpec") != nullptr) main.gpus = 0;  // the controller divides them
    if (format != "vllm") found.assumptions.emplace_back("KServe's huggingface runtime runs vLLM");
  }
  found.sets.push_back(std::move(set));
}

}  // namespace epsim::launch
