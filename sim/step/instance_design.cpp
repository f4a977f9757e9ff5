#include "step/instance_design.hpp"

#include <algorithm>
#include <cmath>

#include "model/sizes.hpp"

namespace epsim {
namespace {

/// The largest live tensors of a full step: the FFN's input, inner activations and output.
Bytes ffn_activations(const Model& model, const Layout& layout, double token_budget) {
  const bool is_dense = model.is_dense();
  const double rows =
      is_dense ? token_budget : token_budget * layout.ranks() * model.experts.per_token / layout.ep;
  const int width =
      is_dense ? model.dense_width / layout.dense_tp() : model.experts.width / layout.expert_tp();
  const MatrixFormat format =
      model.formats.of(is_dense ? WeightPart::dense_ffn : WeightPart::experts);
  return rows * (hidden_state_size(model.hidden, format.activations) +
                 (2 * width + model.hidden) * element_size(Precision::bf16));
}

Bytes exchange_per_request(const Model& model, const Layout& layout) {
  if (!layout.all_to_all || layout.nvlink_all_to_all) return {};
  const double microbatches = layout.overlap == Overlap::two_microbatches ? 2 : 1;
  return low_latency_buffer(model, layout,
                            (1 + layout.mtp.draft_tokens) / microbatches / layout.attention_tp);
}

double host_copies(const Model& model, const Layout& layout, EngineRules::HostCopies rule) {
  using HostCopies = EngineRules::HostCopies;
  const bool is_shared = layout.nodes == 1 && layout.ranks() == 1 && model.attentions.size() == 1 &&
                         model.attentions.front().kind == "mla";
  if (rule == HostCopies::one || (rule == HostCopies::one_within_a_node && is_shared)) return 1;
  return layout.attention_tp * cache_size(model, layout.kv, layout.attention_tp).per_token /
         cache_size(model, layout.kv).per_token;
}

Bytes kv_capacity(const MemoryBudget& memory, double fraction,
                  SchedulerDefaults::MemoryFraction meaning) {
  const Bytes left = memory.total - memory.weights - memory.buffers;
  switch (meaning) {
    case SchedulerDefaults::MemoryFraction::everything:
      return left - (1 - fraction) * memory.total;
    case SchedulerDefaults::MemoryFraction::weights_and_kv:
      return std::min(left, fraction * memory.total - memory.weights);
    case SchedulerDefaults::MemoryFraction::free_memory:
      break;
  }
  return fraction * left;
}

}  // namespace

// Published: a send and a receive buffer, both doubled, in each of which every token has room for a
// BF16 copy and a header for every expert slot.
Bytes low_latency_buffer(const Model& model, const Layout& layout, double tokens) {
  const Bytes copy = hidden_state_size(model.hidden, Precision::bf16) + Bytes{16};
  return 4 * tokens * layout.ep * layout.slots_per_gpu * copy;
}

MemoryBudget memory_budget(const Model& model, const Gpu& gpu, const Software& software,
                           const Layout& layout, const RankLimits& limits) {
  const Bytes activations = ffn_activations(model, layout, limits.token_budget);
  MemoryBudget memory{
      .total = gpu.memory,
      .weights = weights_per_gpu(model, layout),
      .buffers = software.costs.reserved_memory + activations,
      .activations = activations,
      .cache = cache_size(model, layout.kv),
      .cache_on_gpu = cache_size(model, layout.kv, layout.attention_tp, layout.mtp.draft_tokens > 0,
                                 software.rules.frees_windows)};
  const Bytes per_token = memory.cache_on_gpu.per_token;
  memory.state_tokens =
      in_whole_tiles(memory.cache_on_gpu.per_request / per_token, limits.kv_block);
  memory.snapshots = {.tokens = memory.cache_on_gpu.per_request / per_token,
                      .window_per_token = memory.cache_on_gpu.per_window_token / per_token,
                      .has_states = memory.cache_on_gpu.has_states};
  memory.exchange_per_request = exchange_per_request(model, layout);
  memory.host_copies = host_copies(model, layout, software.rules.host_copies);
  memory.kv_capacity =
      kv_capacity(memory, limits.memory_fraction, software.rules.memory_fraction_of);
  memory.kv_tokens_per_rank =
      limits.kv_block * std::floor(memory.kv_capacity / per_token / limits.kv_block);
  return memory;
}

}  // namespace epsim
