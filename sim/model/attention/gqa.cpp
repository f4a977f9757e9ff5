#include "model/attention/gqa.hpp"

#include <fmt/format.h>

#include "config/values.hpp"

namespace epsim {
namespace {

const RegisteredAttention<GroupedQueryAttention> grouped_query_attention("gqa");

}  // namespace

AttentionCore grouped_prefill_core(double heads, double kv_heads, double key_size,
                                   double value_size, Precision kv) {
  return {.family = KernelFamily::gqa_prefill,
          .per_pair = Flops{2 * heads * (key_size + value_size)},
          .scores_per_pair = heads,
          .per_entry = kv_heads * (key_size + value_size) * bf16_size,
          .tiles_per_query = heads / prefill_tile_rows,
          .is_quantised = kv != Precision::bf16};
}

AttentionCore grouped_decode_core(double heads, double kv_heads, int queries, double key_size,
                                  double value_size, Precision kv) {
  // The queries that share a KV head are the rows of a tile. They are few, so the kernels use the
  // smallest instruction.
  constexpr double tile = 16;
  const double rows = kv_heads * in_whole_tiles(queries * heads / kv_heads, tile);
  return {.family = KernelFamily::gqa_decode,
          .per_pair = Flops{2 * rows * (key_size + value_size)},
          .scores_per_pair = rows,
          .per_entry = kv_heads * (key_size + value_size) * cached_size(kv),
          .tiles_per_query = rows / tile,
          .is_quantised = kv != Precision::bf16};
}

void GroupedQueryAttention::declare_shapes(Settings& settings) {
  settings.require("heads", heads_, shape_value(), "Query heads.");
  settings.require("head_size", head_size_, shape_value(), "Size of a query or key head.");
  settings.require("value_size", value_size_, shape_value(), "Size of a value head.");
  settings.add("kv_heads", kv_heads_, shape_value(0), "Key and value heads.");
  settings.add("qk_norm", qk_norm_, values::boolean(), "Whether queries and keys are normalised.");
  settings.add("norm_spans_heads", norm_spans_heads_, values::boolean(),
               "Whether that norm is over all heads at once, so that the GPUs that split them must "
               "add up their parts.");
  settings.add("output_gate", output_gate_, values::boolean(),
               "Whether a gate as wide as the queries scales the output.");
}

void GroupedQueryAttention::check() const {
  if (norm_spans_heads_ && !qk_norm_)
    throw SettingError("norm_spans_heads", "it needs a query and key norm, and qk_norm is false",
                       "give qk_norm: true");
  if (kv_heads_ > 0 && heads_ % kv_heads_ == 0) return;
  throw SettingError("kv_heads",
                     fmt::format("{} KV heads do not divide {} query heads", kv_heads_, heads_),
                     "give a divisor, or a kv_rank for latent attention");
}

double GroupedQueryAttention::norm_parameters() const {
  if (!qk_norm_) return 0;
  return (norm_spans_heads_ ? heads_ + kv_heads_ : 2.0) * head_size_;
}

LayerCache GroupedQueryAttention::cache(const AttentionSite& site) const {
  return {.per_token = local_cache_heads(site) * (head_size_ + value_size_) * cached_size(site.kv)};
}

ContextTraffic GroupedQueryAttention::context_traffic(const AttentionSite& site) const {
  const double heads = local_heads(site);
  return {1, local_cache_heads(site) * (head_size_ + value_size_) * bf16_size,
          heads * head_size_ * bf16_size, heads * value_size_ * bf16_size, heads};
}

void GroupedQueryAttention::before_core(KernelList& kernels, const AttentionSite& site,
                                        const AttentionBatch& batch) const {
  const double queries = local_heads(site) * head_size_;
  const double keys_and_values = local_cache_heads(site) * (head_size_ + value_size_);
  kernels.projection("qkv projection", batch.tokens,
                     (output_gate_ ? 2 : 1) * queries + keys_and_values, site.hidden,
                     WeightPart::attention);
  const Bytes normed = batch.tokens * (queries + keys_and_values / 2) * bf16_size;
  if (norm_spans_heads_ && site.tp > 1) {
    kernels.small("q and k variance", normed);
    kernels.sum_over_heads("all-reduce of the variance");
  }
  if (qk_norm_) kernels.norm("q and k norm", 2 * normed);
  kernels.small("rope and KV write", batch.tokens * (queries + keys_and_values) * 2 * bf16_size);
}

void GroupedQueryAttention::after_core(KernelList& kernels, const AttentionSite& site,
                                       const AttentionBatch& batch) const {
  const double width = local_heads(site) * value_size_;
  if (output_gate_) kernels.small("output gate", batch.tokens * width * 3 * bf16_size);
  kernels.cast(batch.tokens * width, WeightPart::attention_output);
  kernels.projection("output projection", batch.tokens, site.hidden, width,
                     WeightPart::attention_output);
}

std::vector<AttentionCore> GroupedQueryAttention::prefill_cores(const AttentionSite& site) const {
  return {limited(grouped_prefill_core(local_heads(site), local_cache_heads(site), head_size_,
                                       value_size_, site.kv))};
}

std::vector<AttentionCore> GroupedQueryAttention::decode_cores(const AttentionSite& site,
                                                               int queries) const {
  return {limited(grouped_decode_core(local_heads(site), local_cache_heads(site), queries,
                                      head_size_, value_size_, site.kv))};
}

}  // namespace epsim
