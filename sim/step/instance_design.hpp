#pragma once

#include <limits>
#include <optional>

#include "hardware/gpu.hpp"
#include "hardware/software.hpp"
#include "model/sizes.hpp"

namespace epsim {

/// What the scheduler keeps each attention rank within.
struct RankLimits {
  static constexpr int none = std::numeric_limits<int>::max();

  int token_budget = 0;  // in a step; 0 where it takes no prompts
  int max_batch = 0;     // requests
  int lanes = 1;         // the batches that a pipeline has in flight, each with requests of its own
  int kv_block = 1;      // tokens, as the engine has settled it
  double memory_fraction = 1;
  int max_model_len = none;   // a request's prompt and output
  int longest_prompt = none;  // less, where a prompt must fit one step
  int highest_max_batch =
      none;  // that the engine could be given, with the other limits as they are
  bool is_fraction_assumed = false;  // the engine's own would not let it start
  bool is_batch_capped = false;      // the pool states a higher one
  /// Whether the engine sets DeepEP's low-latency buffer aside at its start, for `max_batch`.
  bool has_low_latency_buffer = false;

  // These size the memory for windows and states.
  bool caches_prefixes = true;  // on the GPUs, as the engine is launched
  double window_ratio = 1;
  double state_ratio = 1;
  std::optional<int> state_slots;  // in place of `state_ratio`
};

/// What the prefix cache must store, beside the KV of every token, for a model with windows or
/// states. Sizes are in tokens of `cache_on_gpu.per_token`.
struct SnapshotMemory {
  double tokens = 0;  // of one set of windows and states; 0 if the model on this engine needs none
  double window_per_token = 0;  // the window layers' KV for one token
  bool has_states = false;      // some layer is recurrent
  double own_pool = 0;     // of a rank, where they have a fixed pool; 0 where they share the KV's
  double per_request = 0;  // what a running request holds of `own_pool`
};

/// What a request whose context is shorter than the window has yet to take of `state_tokens`.
struct UnfilledWindow {
  double window = 0;
  double per_token = 0;  // 0 if windows are not in the KV's memory
  int knee = 0;          // the model's that is at `window`

  double at(double context) const {
    return std::floor(per_token * std::max(0.0, window - context));
  }
};

/// How one GPU's HBM is divided; in a pipeline, in the stage that has room for the fewest tokens.
struct MemoryBudget {
  Bytes total;          // that the engine sees
  Bytes fraction_base;  // the part of it that a `memory_fraction` for weights and KV is a share of
  Bytes weights;        // as loaded
  Bytes buffers;
  Bytes activations;        // the part of `buffers` that grows with the token budget
  Bytes kv_capacity;        // with any pool of windows or states
  CacheSize cache;          // a request's whole cache, as it moves between instances
  CacheSize cache_on_gpu;   // what each GPU of its rank holds, the drafting layer's included
  double state_tokens = 0;  // the KV blocks that a request's windows and states take, in tokens
  UnfilledWindow unfilled;
  double kv_tokens_per_rank = 0;  // in whole blocks; below 1 if the weights do not fit
  SnapshotMemory snapshots;
  double most_requests = RankLimits::none;  // that `snapshots.own_pool` lets a rank run

  /// The all-to-all's buffer for each request that the GPU's rank decodes. It is taken to be no
  /// larger than the batch needs, and so comes out of `kv_capacity`.
  Bytes exchange_per_request;

  /// The bytes of host memory that the engine's host cache takes for each byte of `cache`.
  double host_copies = 1;

  /// The KV tokens that `exchange_per_request` displaces.
  double exchange_tokens() const { return exchange_per_request / cache_on_gpu.per_token; }
  double longest_context() const { return kv_tokens_per_rank - state_tokens; }
  /// What the windows and states of a request take of the KV's memory.
  double state_tokens_at(double context) const { return state_tokens - unfilled.at(context); }
  Bytes own_pool_size() const { return snapshots.own_pool * cache_on_gpu.per_token; }
  /// What `snapshots.own_pool` holds, as a message names it.
  const char* own_pool_name() const { return snapshots.has_states ? "states" : "windows"; }
  /// What `memory_fraction` leaves idle.
  Bytes unused() const { return total - weights - buffers - kv_capacity; }
};

/// All that decides an instance's step time, except its links and its experts' load.
struct InstanceDesign {
  Model model;
  Gpu gpu;
  Software software;
  Layout layout;
  RankLimits limits;
  MemoryBudget memory;

  /// Whether the pool of windows or states is what limits the batch.
  bool own_pool_limits_batch() const {
    return memory.snapshots.own_pool > 0 && limits.highest_max_batch == memory.most_requests &&
           limits.max_batch == limits.highest_max_batch;
  }
};

}  // namespace epsim
