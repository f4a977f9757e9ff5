#pragma once

#include <optional>
#include <vector>

#include "core/units.hpp"
#include "hardware/gpu.hpp"
#include "policy/registry.hpp"

namespace epsim {

/// As the engine takes them.
struct StepLimits {
  int token_budget = 0;
  int max_batch = 0;
};

/// The limits that an engine lowers on a GPU with less memory.
struct SmallGpuLimits {
  Bytes under;
  std::string or_named;  // they also hold for a GPU with this in its name
  int token_budget = 0;
  std::optional<int> max_batch;

  bool operator==(const SmallGpuLimits&) const = default;
};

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
  std::vector<SmallGpuLimits> small_gpus;
  std::optional<int> prefill_tokens_per_gpu = 16384;  // published: DeepSeek's
  int max_batch = 256;
  std::optional<int> max_batch_with_drafts;
  std::optional<int> rank_max_batch;
  Scope limits_per = Scope::rank;
  std::optional<double> memory_fraction = 1;  // none: by SGLang's rule
  MemoryFraction memory_fraction_of = MemoryFraction::everything;
  int kv_block = 1;
  bool frees_windows = true;
  bool caps_attention = true;
  AllToAll all_to_all = AllToAll::always;

  StepLimits limits_on(const Gpu& gpu) const;

  bool operator==(const SchedulerDefaults&) const = default;
};

inline constexpr int max_kv_block = 1 << 16;

// The kinds of value that a profile's defaults share with a pool's settings.
Value<PolicyChoice> batching_value();
Value<int> token_budget_value();
Value<int> max_batch_value();
Value<double> memory_fraction_value();
Value<int> kv_block_value();

void declare(Settings& settings, SmallGpuLimits& limits);
void declare(Settings& settings, SchedulerDefaults& scheduler);

}  // namespace epsim
