#pragma once

#include <optional>

#include <utility>
#include "hardware/software.hpp"
#include "metrics/pool_role.hpp"
#include "model/layout.hpp"
#include "policy/batch_policy.hpp"

namespace epsim {

/// A pool's instance as the scenario describes it. What is empty is `auto`.
struct InstanceSettings : LayoutOptions {
  Role role = Role::colocated;
  std::string given_name;  // under `pools`; any other pool is named by its role
  std::optional<int> gpus;
  std::optional<int> attention_tp;
  std::optional<int> ep;
  int pp = 1;
  int cp = 1;
  int dcp = 1;
  std::optional<int> redundant_experts;
  std::optional<bool> all_to_all;
  std::optional<int> tokens_per_gpu;
  std::optional<int> token_budget;
  std::optional<int> max_batch;
  std::optional<int> batch_limit;  // decode only
  std::optional<double> memory_fraction;
  std::optional<int> kv_block;
  std::optional<double> window_ratio;
  std::optional<double> state_ratio;
  std::optional<int> state_slots;
  std::optional<int> max_model_len;
  std::optional<PolicyChoice> batching;  // colocated only
  bool caches_prefixes = true;           // not a key: the scenario's `cache.enabled`

  /// States all of `layout`.
  void use(const Parallelism& layout) {
    gpus = layout.gpus;
    attention_tp = layout.attention_tp;
    ep = layout.ep;
    if (std::exchange(pp, layout.pp) != layout.pp) pp_layers.reset();
    cp = layout.cp;
    dcp = layout.dcp;
  }

  bool is_named() const { return !given_name.empty(); }
  std::string name() const { return is_named() ? given_name : role_name(role); }
  /// Where a scenario has the pool, as "pools.chat" or "decode", or has one of its settings.
  std::string key() const { return is_named() ? "pools." + given_name : name(); }
  std::string key(const std::string& setting) const { return key() + "." + setting; }

  /// The pool's own batch policy, or else its engine's.
  const PolicyChoice& batching_on(const Software& software) const {
    return batching ? *batching : software.rules.batching;
  }
  std::unique_ptr<BatchPolicy> batch_policy_on(const Software& software) const {
    return make_policy<BatchPolicy>(batching_on(software));
  }
};

/// Prefill's and decode's are those of DeepSeek's service.
InstanceSettings default_instance(Role role);

void declare(Settings& settings, MtpSettings& mtp);
void declare(Settings& settings, InstanceSettings& instance);

/// The ranks among which an engine divides its token budget and batch limit: all of an instance's
/// if it states them for the instance, and else 1. A rank's limit times this is the engine's flag.
inline int ranks_sharing_limits(const Software& software, const Parallelism& layout) {
  return software.rules.limits_per == SchedulerDefaults::Scope::instance ? layout.ranks() : 1;
}

}  // namespace epsim
