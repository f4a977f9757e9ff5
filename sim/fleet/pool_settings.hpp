#pragma once

#include <optional>
#include <vector>

#include "experts/popularity.hpp"
#include "instance/instance_settings.hpp"
#include "policy/autoscaler.hpp"
#include "policy/schedule.hpp"
#include "router/routes.hpp"
#include "step/instance_design.hpp"

namespace epsim {

inline constexpr int max_units = 4096;

/// How many instances a pool has: `fixed`, unless it has a schedule or an autoscaler.
struct InstanceCount {
  int fixed = 1;
  std::vector<ScheduleEntry> schedule;
  std::optional<AutoscalerSettings> autoscaler;

  bool is_fixed() const { return schedule.empty() && !autoscaler; }
  int most() const;
};

/// A pool's size in nodes: `fixed`, unless it has a schedule.
struct NodeCount {
  struct Entry {
    Moment from;
    double nodes = 1;
  };

  double fixed = 1;
  std::vector<Entry> schedule;

  bool is_fixed() const { return schedule.empty(); }
};

void declare(Settings& settings, NodeCount::Entry& entry);
/// A number or a map.
Value<NodeCount> node_count_value();

struct PoolSettings : InstanceSettings {
  InstanceCount units;
  std::optional<NodeCount> nodes;  // reading a scenario turns it into `units`
  std::optional<Path> gpu;
  std::optional<SoftwareChoice> software;
  PolicyChoice balancer{"least_loaded"};
  std::optional<Seconds> attention_cap;  // of a pool that prefills

  // Only an entry of `pools` has these. What it leaves empty is the scenario's.
  std::optional<Path> model;
  std::optional<std::string> served_name;
  std::optional<Precision> weights;
  std::optional<Precision> activations;
  std::optional<Precision> kv_cache;
  std::optional<ExpertSettings> experts;
  std::optional<Seconds> node_mtbf;
  Serves serves;
  std::vector<std::string> decode_in;

  /// The key that gives it its GPU.
  std::string gpu_key() const { return gpu ? key("gpu") : "platform"; }
  /// The attention cap to give PrefillCosts: infinite for no cap, and unset for the automatic one.
  /// `auto` means no cap in a colocated pool, and with vLLM, SGLang or TensorRT-LLM.
  std::optional<Seconds> attention_limit(const SchedulerDefaults& scheduler) const {
    const bool has_auto_cap = role != Role::colocated && scheduler.caps_attention;
    return has_auto_cap ? attention_cap : attention_cap.value_or(Seconds::infinite());
  }
};

Value<Role> role_value();
/// Its keys depend on its role, and on whether it is named.
void declare(Settings& settings, PoolSettings& pool);

/// A pool with every `auto` decided.
struct PoolDesign : InstanceDesign {
  Role role = Role::colocated;
  PoolId id = 0;  // its place among the scenario's pools
  std::string name;
  std::string key;         // see InstanceSettings
  std::string model_name;  // by which requests ask for it
  ExpertSettings experts;
  int most_units = 1;
};

}  // namespace epsim
