#include "step/memory_budget.hpp"

#include <algorithm>
#include <cmath>

#include <limits>
#include <optional>
#include "model/sizes.hpp"
#include "step/cache_layout.hpp"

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
  const int hidden = model.expert_hidden();
  return rows * (hidden_state_size(hidden, format.activations) +
                 (up_matrices(model.gated_ffn) * width + hidden) * element_size(Precision::bf16));
}

Bytes exchange_per_request(const Model& model, const Layout& layout) {
  if (!layout.all_to_all || layout.nvlink_all_to_all) return {};
  const double microbatches = layout.overlap == Overlap::two_microbatches ? 2 : 1;
  return low_latency_buffer(model, layout,
                            (1 + layout.mtp.draft_tokens) / microbatches / layout.rank_gpus());
}

double host_copies(const Model& model, const Layout& layout, EngineRules::HostCopies rule) {
  using HostCopies = EngineRules::HostCopies;
  const bool is_shared = layout.nodes == 1 && layout.ranks() == 1 && model.attentions.size() == 1 &&
                         model.attentions.front().kind == "mla";
  if (rule == HostCopies::one || (rule == HostCopies::one_within_a_node && is_shared)) return 1;
  return layout.rank_gpus() * cache_size(model, layout.kv, layout.attention_tp).per_token /
         layout.dcp / cache_size(model, layout.kv).per_token;
}

/// What the engine's loader adds to the MXFP4 experts of one GPU.
Bytes mxfp4_overhead(const InstanceDesign& design, const StageLayers& layers) {
  const Model& model = design.model;
  const Layout& layout = design.layout;
  const EngineMemory& engine = design.software.memory;
  const MatrixFormat format = model.formats.of(WeightPart::experts);
  if (model.is_dense() || format.weights != Precision::mxfp4) return {};
  const auto padded = [&](double outputs, double inputs) {
    return in_whole_tiles(outputs, engine.mxfp4_tile.outputs) *
           in_whole_tiles(inputs, engine.mxfp4_tile.inputs);
  };
  const double width = 1.0 * model.experts.width / layout.expert_tp();
  const int hidden = model.expert_hidden();
  const int ups = up_matrices(model.gated_ffn);
  const double values = padded(ups * width, hidden) + padded(hidden, width);
  Bytes each = (values - (ups + 1) * width * hidden) * format.weight_size;
  if (!design.gpu.fp4 && model.formats.of(WeightPart::attention).weights == Precision::fp8)
    each += values * format_of(Precision::mxfp4).weight_scales * engine.mxfp4_scale_copy;
  const bool drafts = layers.is_last && layout.mtp.runs_layers() && !model.drafts_densely();
  return (layers.main() + (drafts ? 1 : 0)) * each * layout.slots_per_gpu;
}

Bytes loaded_weights(const InstanceDesign& design, int pipeline_stage) {
  const Model& model = design.model;
  const Layout& layout = design.layout;
  const Bytes vision = model.vision.parameters() * bf16_size / layout.attention_tp;
  return weights_per_gpu(model, layout, pipeline_stage) + (pipeline_stage == 0 ? vision : Bytes{}) +
         mxfp4_overhead(design, stage_layers(model, layout, pipeline_stage));
}

Bytes outside_tensors(const InstanceDesign& design) {
  const EngineMemory& engine = design.software.memory;
  return engine.runtime + (design.layout.gpus > 1 ? engine.collectives : Bytes{});
}

/// The peak of the trial run with which an engine measures itself: a full step, then the sampler
/// on a full batch.
Bytes activation_peak(const InstanceDesign& design, const StageLayers& layers) {
  const Model& model = design.model;
  const Layout& layout = design.layout;
  const Software& software = design.software;
  double tokens = design.limits.token_budget;
  if (tokens == 0) {  // a decode pool, whose engine has a budget all the same
    const double usual = software.rules.limits_on(design.gpu).token_budget;
    const bool is_shared = software.rules.limits_per == SchedulerDefaults::Scope::instance;
    tokens = is_shared ? usual / layout.ranks() : usual;
  }
  const Bytes hidden_states = tokens * (1 + model.residual_streams) * model.hidden * bf16_size;
  const double rows = layers.is_last ? std::min<double>(design.limits.max_batch, tokens) : 0;
  const Bytes sampler = rows * model.vocabulary * software.memory.per_logit;
  const Bytes ffn = ffn_activations(model, layout, tokens);
  const bool both = software.memory.keeps_expert_workspace && !model.is_dense();
  return hidden_states + (both ? ffn + sampler : std::max(ffn, sampler));
}

Bytes graph_memory(const InstanceDesign& design, const StageLayers& layers) {
  const Graphs& graphs = design.software.rules.graphs;
  // Published: by itself vLLM captures up to twice a full batch's tokens, and at most 512.
  const double tokens = design.limits.max_batch * (1.0 + design.layout.mtp.draft_tokens);
  const double largest = std::min<double>(graphs.max_batch.value_or(512), 2 * tokens);
  return std::ceil(largest / graphs.padding) * layers.count * design.software.memory.graph_layer;
}

/// Sets `total`, `buffers` and `fraction_base`.
void take_overheads(const InstanceDesign& design, const StageLayers& layers, MemoryBudget& memory) {
  if (const std::optional<Bytes> reserved = design.software.costs.reserved_memory) {
    memory.total = memory.fraction_base = design.gpu.memory;
    memory.buffers = *reserved + memory.activations;
    return;
  }
  memory.total = memory.fraction_base = design.gpu.memory - design.gpu.driver_memory;
  memory.buffers =
      outside_tensors(design) + activation_peak(design, layers) + graph_memory(design, layers);
  // SGLang's fraction is of what is free just before it loads the weights.
  if (design.software.rules.memory_fraction_of == SchedulerDefaults::MemoryFraction::weights_and_kv)
    memory.fraction_base -= outside_tensors(design);
}

Bytes kv_capacity(const MemoryBudget& memory, double fraction,
                  SchedulerDefaults::MemoryFraction meaning) {
  const Bytes left = memory.total - memory.weights - memory.buffers;
  switch (meaning) {
    case SchedulerDefaults::MemoryFraction::everything:
      return left - (1 - fraction) * memory.total;
    case SchedulerDefaults::MemoryFraction::weights_and_kv:
      return std::min(left, fraction * memory.fraction_base - memory.weights);
    case SchedulerDefaults::MemoryFraction::free_memory:
      break;
  }
  return fraction * left;
}

MemoryBudget budget_of_stage(const InstanceDesign& design, int pipeline_stage) {
  const Model& model = design.model;
  const Layout& layout = design.layout;
  const EngineRules& rules = design.software.rules;
  MemoryBudget memory{
      .weights = loaded_weights(design, pipeline_stage),
      .activations = ffn_activations(model, layout, design.limits.token_budget),
      .cache = cache_size(model, layout.kv),
      .cache_on_gpu = cache_on_gpu(model, layout, pipeline_stage, rules.frees_windows),
      .exchange_per_request = exchange_per_request(model, layout),
      .host_copies = host_copies(model, layout, rules.host_copies)};
  take_overheads(design, stage_layers(model, layout, pipeline_stage), memory);
  memory.kv_capacity = kv_capacity(memory, design.limits.memory_fraction, rules.memory_fraction_of);
  if (memory.cache_on_gpu.per_token > Bytes{}) {
    lay_out_cache(design, memory);
  } else if (memory.kv_capacity > memory.cache_on_gpu.per_request) {
    // A stage with only windows or states limits the requests, and not their length.
    memory.kv_tokens_per_rank = std::numeric_limits<double>::infinity();
    memory.most_requests = std::floor(memory.kv_capacity / memory.cache_on_gpu.per_request);
  }
  return memory;
}

}  // namespace

// Published: a send and a receive buffer, both doubled, in each of which every token has room for a
// BF16 copy and a header for every expert slot.
Bytes low_latency_buffer(const Model& model, const Layout& layout, double tokens) {
  const Bytes copy = hidden_state_size(model.expert_hidden(), Precision::bf16) + Bytes{16};
  return 4 * tokens * layout.ep * layout.slots_per_gpu * copy;
}

// Every stage holds each request, so the tightest sets the room for all.
MemoryBudget memory_budget(const InstanceDesign& design) {
  std::optional<MemoryBudget> tightest;
  double most_requests = RankLimits::none;
  for (int stage = 0; stage < design.layout.pp; ++stage) {
    const MemoryBudget own = budget_of_stage(design, stage);
    if (!tightest || own.longest_context() < tightest->longest_context()) tightest = own;
    most_requests = std::min(most_requests, own.most_requests);
  }
  MemoryBudget memory = tightest.value_or(MemoryBudget{});
  memory.most_requests = most_requests;
  return memory;
}

}  // namespace epsim
