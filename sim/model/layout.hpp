#pragma once

#include <array>
#include <optional>
#include <string>

#include <algorithm>
#include <vector>
#include "model/drafting.hpp"

namespace epsim {

inline constexpr int max_instance_gpus = 2048;

/// How one copy of the model is spread over an instance's GPUs.
struct Parallelism {
  int gpus = 1;
  int attention_tp = 1;  // GPUs that split the heads of the same requests
  int ep = 1;            // groups of a pipeline stage's GPUs that hold different experts
  int pp = 1;            // pipeline stages, each with some of the layers on GPUs of its own
  int cp = 1;            // groups of `attention_tp` GPUs that split the tokens of the same prompts
  int dcp = 1;           // GPUs among those `attention_tp` that split the same requests' KV

  int stage_gpus() const { return gpus / pp; }
  /// The GPUs of a pipeline stage that serve the same requests.
  int rank_gpus() const { return attention_tp * cp; }
  /// Attention DP: the groups of GPUs that each have requests of their own.
  int ranks() const { return gpus / (pp * rank_gpus()); }
  /// The GPUs that split each expert.
  int expert_tp() const { return gpus / (pp * ep); }
};

/// "TP8", "EP32" (which implies DP attention), "TP2 DP4 EP8" or "PP4 TP8 DCP8".
std::string parallelism_text(const Parallelism& parallelism);

/// What runs while tokens travel to and from the experts. `fastest` picks among the others.
enum class Overlap { none, shared_expert, two_microbatches, fastest };

/// As a scenario's `overlap` key spells it.
constexpr const char* overlap_name(Overlap overlap) {
  return std::array{"false", "shared_expert", "true", "auto"}[static_cast<int>(overlap)];
}

enum class EplbPolicy { automatic, hierarchical, global };

/// The pipeline stages that get one layer more, where their number does not divide the layers.
enum class SpareLayers { first, before_last, last };

/// The choices of a layout that a scenario states outright.
struct LayoutOptions {
  EplbPolicy eplb_policy = EplbPolicy::automatic;
  Overlap overlap = Overlap::two_microbatches;
  Precision dispatch = Precision::fp8;
  Precision combine = Precision::bf16;
  Precision kv = Precision::bf16;
  MtpSettings mtp;
  std::optional<std::vector<int>> pp_layers;     // of each pipeline stage
  SpareLayers spare_layers = SpareLayers::last;  // not a key: the engine's
};

/// How an instance runs a model, checked against the model and a node, with every `auto` decided.
struct Layout : Parallelism, LayoutOptions {
  /// Whether tokens travel only to their experts. Otherwise every GPU gets every token.
  bool all_to_all = false;
  /// Every step uses TensorRT-LLM's NVLink all-to-all, instead of DeepEP's two modes.
  bool nvlink_all_to_all = false;
  // With `dcp`, these each save a collective in every layer.
  bool repeats_queries = false;  // a GPU projects the queries of all that share its contexts
  bool merges_outputs = false;   // the softmax's sums travel with the outputs
  int nodes = 0;                 // the instance's GPUs in nodes, rounded up
  int domains = 0;  // the NVLink domains that it spans, with the same number of GPUs in each
  int redundant_experts = 0;
  int slots_per_gpu = 0;

  int gpus_per_domain() const { return gpus / domains; }
  /// The NVLink domains that one pipeline stage spans.
  int stage_domains() const { return std::max(1, domains / pp); }
  /// The GPUs that split the projections before core attention.
  int query_tp() const { return repeats_queries ? attention_tp / dcp : attention_tp; }
  /// The GPUs that split a dense FFN or a shared expert. With an all-to-all each GPU has tokens of
  /// its own, and so holds these weights whole.
  int dense_tp() const { return all_to_all ? 1 : attention_tp; }
};

/// The layers of one pipeline stage, which without a pipeline are all.
struct StageLayers {
  int first = 0;
  int count = 0;
  // Those that come before the model's main layers: in earlier stages, and in this one.
  int leading_before = 0;
  int leading = 0;
  bool is_last = true;

  bool is_first() const { return first == 0; }
  int main() const { return count - leading; }
  /// How many of them have that entry of the model's `attentions`.
  int with_attention(const Model& model, int attention) const;
};

StageLayers stage_layers(const Model& model, const Layout& layout, int pipeline_stage);

/// The layers of each of `pp` stages, as an engine cuts them.
std::vector<int> cut_layers(int layers, int pp, SpareLayers spare);

/// The fewest redundant experts, `at_least` or more, that give every GPU the same number of slots.
int fitting_redundancy(int experts, int ep, int at_least);
/// What `redundant_experts: auto` means.
int automatic_redundancy(int experts, int ep);

/// How many of an instance's `gpus` stand in each NVLink domain of `domain` GPUs, when it is spread
/// evenly over as few as possible.
int gpus_per_domain(int gpus, int domain);

/// Throws a SettingError, with a key such as "ep", for a layout that cannot exist. Without
/// `nvlink_domain`, NVLink joins only the GPUs of a node.
Layout lay_out(const Model& model, Parallelism parallelism, bool all_to_all,
               std::optional<int> redundant_experts, const LayoutOptions& options,
               int gpus_per_node, std::optional<int> nvlink_domain = {});

}  // namespace epsim
