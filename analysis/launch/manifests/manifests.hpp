#pragma once

// What Kubernetes's resources, llm-d's Helm values and Compose files have in common: sets of equal
// pods, whose containers' commands are then read like a launch script's.

#include "analysis/launch/manifests/fields.hpp"
#include "analysis/launch/processes.hpp"

namespace epsim::launch {

struct Container {
  Location where;
  std::string image;
  std::vector<std::string> command;  // in place of the image's entry point
  std::vector<std::string> args;
  ShellVariables env;  // without secrets
  int gpus = 0;        // 0 if they are not stated
};

/// `containers` are those of a replica's first pod.
struct PodSet : Pods {
  std::string role;  // as its labels or its place give it
  std::vector<Container> containers;
  std::map<std::string, std::string> files;  // that it mounts, by name
};

struct Manifests {
  std::vector<Node> objects;  // of all the files
  std::vector<PodSet> sets;
  /// The balancer in front of the servers if no router is given, and what it is part of.
  std::pair<std::string, std::string> assumed_balancer{"random", "a Service"};
  std::optional<Process> picker;  // llm-d's, as far as it is configured
  std::vector<std::string> not_modelled;
  std::vector<std::string> no_bearing;
  std::vector<std::string> assumptions;

  const Node* find(std::string_view kind, const std::string& name) const;
  void assume_llm_d() { assumed_balancer = {"llm_d", "llm-d's endpoint picker with its defaults"}; }
};

bool is_manifest(std::string text);
/// Adds what the files start to `all`.
void add_manifests(Processes& all, std::span<const LaunchFile> files);

// Each reader adds to `found`.
void read_kubernetes(const Node& object, Manifests& found);
void read_llm_inference_service(const Node& object, Manifests& found);
void read_inference_service(const Node& object, Manifests& found);
void read_helm_values(const Node& values, Manifests& found);
void read_compose(const Node& file, Manifests& found);

/// "the Deployment 'chat'".
std::string title_of(const Node& object);
/// By its name. Such a variable is never read, so that no message can show it.
bool is_secret(const std::string& variable);

// In containers.cpp

/// `env` has the variables that its controller sets.
Container read_container(const Node& container, ShellVariables env, Manifests& found);
/// Adds the GPU type and the files of a pod's `spec`.
void read_placement(const Node& spec, PodSet& set, const Manifests& found);
/// The same, and its containers.
void read_pod(const Node& spec, const ShellVariables& env, PodSet& set, Manifests& found);
/// The variables of the first pod in a LeaderWorkerSet's group.
ShellVariables leader_variables(int size);
/// `vllm serve`, with the sizes under a `parallelism` key of KServe or llm-d.
std::vector<std::string> vllm_command(const std::string& model, const Node& parallelism);
/// The model that a storage URI stands for.
std::string model_in_uri(std::string uri);

// In gpu_labels.cpp

/// Notes the GPU that a node's label names, if it is one that does.
void read_gpu_label(const std::string& key, const Node& value, Pods& pods);

// In scalers.cpp

/// A HorizontalPodAutoscaler or a ScaledObject as the keys of an `autoscaler`, unless it follows
/// nothing that is simulated. A replica has so many `instances`.
std::optional<Node> read_scaler(const Node& object, int instances, Manifests& found);

}  // namespace epsim::launch
