#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hardware/all_to_all_support.hpp"
#include "hardware/gpu.hpp"
#include "hardware/scheduler.hpp"
#include "hardware/snapshot_rules.hpp"
#include "hardware/split_rules.hpp"
#include "model/layout.hpp"

namespace epsim {

/// What an engine may refuse to start with, or to serve.
enum class Refusal {
  amd_gpus,
  split_fp8_blocks,            // a TP size that cuts through weights that share a scale
  split_fp8_blocks_on_nvidia,  // the same, where AMD's kernels pad the weights
  tp_within_dp,                // several attention ranks of several GPUs each
  partial_ep,                  // experts that are both spread and split
  all_to_all_without_dp,
  batch_over_budget,    // a batch limit that a step's tokens could not serve
  prompt_over_budget,   // without chunked prefill: each such prompt
  context_over_budget,  // without chunked prefill: such a `max_model_len`
  context_over_memory,  // a `max_model_len` that a rank's KV memory does not hold
  pp_with_drafts,
  pp_with_mtp,
  pp_in_decode_pool,
  pp_with_hybrid_handoff,   // in a prefill pool, of a model with windows or states
  other_pp_in_decode_pool,  // than 1 or that of the pool that prefills for it
  cp_with_pp,
  cp_with_drafts,
  dcp_with_drafts_on_nvidia,
  dcp_outside_blackwell_decode,  // in any other pool than a decode pool on Blackwell
};

bool has_attention_among(const Model& model, const std::vector<std::string>& kinds);

/// DeepEP's low-latency mode has a buffer for a fixed number of tokens from each GPU.
struct LowLatencyTokens {
  int usual = 128;
  int most = 1024;
  bool when_colocated = true;
  bool divided_by_tp = true;  // each of a rank's GPUs counts only its share of the rank's tokens

  /// The requests of a rank that a buffer for `tokens` has room for, and the reverse.
  int batch_for(int tokens, const Layout& layout) const;
  int tokens_for(int batch, const Layout& layout) const;

  bool operator==(const LowLatencyTokens&) const = default;
};

/// Which steps replay a CUDA graph.
struct Graphs {
  std::optional<int> max_batch;
  int max_tokens = 0;
  bool plain_tp_only = false;
  int padding = 1;

  /// The size of the graph that runs a rank's decoding `requests`.
  double padded(double requests) const;

  bool operator==(const Graphs&) const = default;
};

/// What a serving engine defaults to, refuses and needs, and the options that it is launched with.
/// Every command asks these rules, through the design of an instance. A stack that states none
/// takes anything, and keeps its KV in BF16.
struct EngineRules : SchedulerDefaults {
  /// When it is decided whether an all-to-all runs beside computation.
  enum class Overlapping { each_step, at_launch, never };
  /// What a host cache does with KV that several GPUs of a rank hold alike.
  enum class HostCopies { one, one_within_a_node, each_gpu };

  std::string name;  // vllm, sglang or trtllm; empty for a stack that nobody can launch
  std::vector<Refusal> refusals;
  bool follows_checkpoint_kv = false;
  std::vector<std::string> fp8_kv;  // kinds of attention
  std::vector<std::string> fp8_kv_on_blackwell;
  std::vector<std::string> no_eplb;  // model types
  Overlapping overlapping = Overlapping::each_step;
  HostCopies host_copies = HostCopies::one;
  SnapshotRules snapshots;
  std::optional<LowLatencyTokens> low_latency_tokens;
  AllToAllSupport all_to_all_supports;
  PipelineRules pp;
  PromptSplitRules cp;
  KvSplitRules dcp;

  // What its flags choose:
  Graphs graphs;
  std::vector<std::string> first_moe_backends;
  bool nvlink_all_to_all = false;
  bool fused_all_reduce = false;
  bool overlaps_scheduling = false;
  int receive_interval = 1;
  int stream_interval = 1;

  bool can_be_launched() const { return !name.empty(); }
  /// As a message names it.
  std::string title() const { return can_be_launched() ? name : "this software"; }
  bool refuses(Refusal refusal) const;
  bool has_eplb_for(const Model& model) const;

  /// The format of the KV cache, where nothing asks for one.
  Precision kv_format(const Model& model, const Gpu& gpu) const;
  /// What the engine runs when a pool asks for `wanted`.
  Overlap overlap_for(Overlap wanted, bool only_prefills) const;

  /// Turns off what the engine cannot keep beside a pipeline, or beside split prompts.
  void give_way_to(const Model& model, const Layout& layout);
  /// Throws a SettingError under `key` if the engine does not run on the GPU.
  void check_gpu(const Gpu& gpu, const std::string& key) const;
  /// Throws a SettingError if `eplb` is asked for where the engine has none.
  void check_eplb(const Model& model, const Layout& layout, bool eplb) const;
  /// Throws a SettingError, with a key such as "ep", for a layout that the engine does not start.
  void check_layout(const Model& model, const Gpu& gpu, const Layout& layout) const;

  bool operator==(const EngineRules&) const = default;
};

void declare(Settings& settings, LowLatencyTokens& tokens);
void declare(Settings& settings, Graphs& graphs);
/// The keys of a profile's section `engine`.
void declare(Settings& settings, EngineRules& rules);

}  // namespace epsim
