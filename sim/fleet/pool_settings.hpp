#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "instance/instance_settings.hpp"
#include "policy/autoscaler.hpp"
#include "policy/schedule.hpp"
#include "step/instance_design.hpp"

namespace epsim {

/// How many instances a pool has: `fixed`, unless it has a schedule or an autoscaler.
struct InstanceCount {
  int fixed = 1;
  std::vector<ScheduleEntry> schedule;
  std::optional<AutoscalerSettings> autoscaler;

  bool is_fixed() const { return schedule.empty() && !autoscaler; }
  int most() const;
};

struct PoolSettings : InstanceSettings {
  InstanceCount units;
  std::optional<Path> gpu;
  std::optional<SoftwareChoice> software;
  PolicyChoice balancer{"least_loaded"};
  std::optional<Seconds> attention_cap;  // of a pool that prefills

  /// The attention cap to give PrefillCosts: infinite for no cap, and unset for the automatic one.
  /// `auto` means no cap in a colocated pool, and with vLLM, SGLang or TensorRT-LLM.
  std::optional<Seconds> attention_limit(const SchedulerDefaults& scheduler) const {
    const bool has_auto_cap = role != Role::colocated && scheduler.caps_attention;
    return has_auto_cap ? attention_cap : attention_cap.value_or(Seconds::infinite());
  }
};

void declare(Settings& settings, PoolSettings& pool);

struct PoolDesign : InstanceDesign {
  Role role = Role::colocated;
};

/// The entry of `role` in a list with one for each pool, or null.
template <class List>
auto* find_pool(List& pools, Role role) {
  const auto found =
      std::find_if(pools.begin(), pools.end(), [&](const auto& pool) { return pool.role == role; });
  return found == pools.end() ? nullptr : &*found;
}

}  // namespace epsim
