#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/units.hpp"
#include "hardware/gpu.hpp"
#include "model/model.hpp"
#include "policy/registry.hpp"

namespace epsim {

/// An engine's defaults for what a scenario leaves unstated, and what it means by those settings.
struct SchedulerDefaults {
  /// Whom `token_budget` and `max_batch` are for. An instance's are divided among its ranks.
  enum class Scope { rank, instance };
  /// What `memory_fraction` is a limit on.
  enum class MemoryFraction {
    everything,      // weights, buffers and KV, as a share of the HBM
    weights_and_kv,  // the same without the buffers
    free_memory,     // KV, as a share of what the weights and buffers leave
  };
  /// When whole experts get their tokens by an all-to-all.
  enum class AllToAll { always, across_nodes };

  PolicyChoice batching{"running_first"};
  int token_budget = 8192;
  std::optional<int> large_gpu_token_budget;
  Bytes large_gpu = 160 * gibibyte;
  int max_batch = 256;
  Scope limits_per = Scope::rank;
  double memory_fraction = 1;
  MemoryFraction memory_fraction_of = MemoryFraction::everything;
  int kv_block = 1;
  bool frees_windows = true;
  bool caps_attention = true;
  AllToAll all_to_all = AllToAll::always;

  bool operator==(const SchedulerDefaults&) const = default;
};

/// What a serving engine defaults to, refuses and needs. Every command asks these rules, through
/// the design of an instance. A stack that states none takes anything, and keeps its KV in BF16.
struct EngineRules : SchedulerDefaults {
  std::string name;  // vllm, sglang or trtllm; empty for a stack that nobody can launch
  bool follows_checkpoint_kv = false;
  std::vector<std::string> fp8_kv;  // kinds of attention
  std::vector<std::string> fp8_kv_on_blackwell;

  /// The format of the KV cache, where nothing asks for one.
  Precision kv_format(const Model& model, const Gpu& gpu) const;

  bool operator==(const EngineRules&) const = default;
};

// The kinds of value that a profile's defaults share with a pool's settings.
Value<PolicyChoice> batching_value();
Value<int> token_budget_value();
Value<int> max_batch_value();
Value<double> memory_fraction_value();
Value<int> kv_block_value();

void declare(Settings& settings, SchedulerDefaults& scheduler);
/// The keys beyond the scheduler's.
void declare(Settings& settings, EngineRules& rules);

}  // namespace epsim
