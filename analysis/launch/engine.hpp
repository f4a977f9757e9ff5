#pragma once

#include "analysis/launch/options.hpp"

namespace epsim::launch {

/// One pool's instances, ready to be written as a command.
struct ServerPlan {
  Role role = Role::colocated;
  std::string pool;  // its name
  std::string checkpoint;
  Parallelism layout;
  int nodes = 1;                // of an instance
  std::vector<Option> options;  // all but those that join its nodes
};

/// In a server's command, begins the one for an instance's other nodes, if that differs.
inline constexpr const char* other_nodes_mark = "# On its others:\n";

inline constexpr int first_router_port = 8000;

/// A router over some pools, ready to be written as a command.
struct RouterPlan {
  bool is_colocated = true;
  std::string name;  // for its file
  int port = first_router_port;
  std::vector<Option> options;
};

/// A program that stands in front of the servers.
struct RouterProgram {
  std::vector<std::string> names;  // the words that start it, each of which may end a path
  /// They state the facts POOL.urls, POOL.units, POOL.balancer, `balancer` for all pools at once,
  /// and BALANCER.KEY for a balancer's own setting.
  FlagTable flags;
  std::string default_balancer;
  /// These turn facts into its own terms before they are written, and back once they are read.
  void (*translate)(Facts& facts) = [](Facts&) {};
  void (*interpret)(Facts& facts) = [](Facts&) {};
};

/// All that is particular to one serving engine.
struct Engine {
  std::string name;  // of its profile
  std::string title;
  std::string version;                       // of the source that its flags were checked against
  std::vector<std::string> server_programs;  // as a router's `names`
  FlagTable flags;
  RouterProgram router;
  int default_port = 0;
  std::string served_name_flag = "--served-model-name";
  std::string image;
  PerHpaMetric<std::string> gauges;  // their names in Prometheus, if it has them
  std::string metrics_flag;          // if it needs one to publish them

  /// For export: derives the engine's own facts, such as `tp` and `dp`, from which flags are
  /// written.
  void (*translate)(Facts& facts, const PoolDesign& design) = nullptr;
  /// For import: derives `gpus`, `attention_tp`, `ep` and others from the engine's own facts, and
  /// `replicas` if one command starts several instances.
  void (*interpret)(Facts& facts, const Model& model) = nullptr;
  /// $HEAD is the address of an instance's first node, and $NODE_RANK counts its nodes from 0.
  std::string (*server_command)(const ServerPlan& plan) = nullptr;
  /// Nothing, if the engine has no router for such a fleet.
  std::string (*router_command)(const RouterPlan& plan) = nullptr;

  Software profile() const { return load_software(find_builtin_or_file(software_folder, name)); }
};

Engine vllm_engine();
Engine sglang_engine();
Engine trtllm_engine();
const std::vector<Engine>& all_engines();

/// Everything about an instance that follows from `stated`, the facts that its flags give.
Facts instance_facts(const Engine& engine, const Facts& stated, const Model& model);

// vLLM and SGLang share these, and vLLM's router is a fork of SGLang's.
Flag quantisation_flag();
Flag dtype_flag();
Flag state_cache_flag(const char* name);
/// DeepEP's queues hold 1,024 entries unless this variable says more, and it needs two a token.
Flag queue_depth_variable();
void add_queue_depth(Facts& facts);
/// The size of LMCache's tier in host memory, for each GPU.
Flag lmcache_variable();
/// Each engine has its own `name` for the flag that picks the MoE kernels.
Flag moe_backend_flag(const char* name);
RouterProgram gateway(const char* name);
std::string gateway_command(const std::string& start, const RouterPlan& plan);

/// NVIDIA Dynamo's, which takes any engine's workers.
const RouterProgram& dynamo_frontend();

}  // namespace epsim::launch
