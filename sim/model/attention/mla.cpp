#include "model/attention/mla.hpp"

#include "model/attention/gqa.hpp"

namespace epsim {
namespace {

const RegisteredAttention<LatentAttention> latent_attention("mla");

}  // namespace

AttentionCore latent_decode_core(double heads, int queries, double key_size, double value_size,
                                 Precision kv) {
  const double rows = in_whole_tiles(queries * heads, latent_tile_rows);
  return {.family = KernelFamily::mla_decode,
          .per_pair = Flops{2 * rows * (key_size + value_size)},
          .scores_per_pair = rows,
          .per_entry = key_size * cached_size(kv),
          .tiles_per_query = rows / latent_tile_rows,
          // Heads too few for a whole tile run in tiles of 16, each of which reads the cache.
          .rereads = heads < latent_tile_rows ? std::ceil(heads / 16) - 1 : 0,
          .is_quantised = kv != Precision::bf16};
}

void LatentAttention::declare_shapes(Settings& settings) {
  settings.require("heads", heads_, shape_value(), "Query heads.");
  settings.require("head_size", head_size_, shape_value(),
                   "Size of a query or key head, without the rotary part.");
  settings.require("value_size", value_size_, shape_value(), "Size of a value head.");
  settings.add("q_rank", q_rank_, shape_value(0),
               "Rank of the query projection, or 0 for a direct one.");
  settings.require("kv_rank", kv_rank_, shape_value(), "Size of the cached vector.");
  settings.add("rope_size", rope_size_, shape_value(0), "Size of the rotary part of a key.");
  settings.add("output_gate", output_gate_, values::boolean(),
               "Whether a gate, projected from the layer's input, scales the output.");
}

LayerCache LatentAttention::cache(const AttentionSite& site) const {
  return {.per_token = (kv_rank_ + rope_size_) * cached_size(site.kv)};
}

ContextTraffic LatentAttention::context_traffic(const AttentionSite& site) const {
  const double heads = local_heads(site);
  const Bytes entry = (kv_rank_ + rope_size_) * bf16_size;
  return {1, entry, heads * entry, heads * kv_rank_ * bf16_size, heads, true};
}

void LatentAttention::before_core(KernelList& kernels, const AttentionSite& site,
                                  const AttentionBatch& batch) const {
  constexpr WeightPart part = WeightPart::attention;
  const double tokens = batch.tokens;
  const double heads = local_heads(site);
  const double latent = q_rank_ + kv_rank_ + rope_size_;
  kernels.projection("q and kv down-projection", tokens, latent, site.hidden, part);
  kernels.norm("latent norm", tokens * latent * 2 * bf16_size);
  kernels.cast(tokens * q_rank_, part);
  kernels.up_projection("q up-projection", tokens, heads * (head_size_ + rope_size_),
                        query_input(site), part);
  if (batch.decode_tokens)
    kernels.per_group("key absorption", heads, *batch.decode_tokens, kv_rank_, head_size_, part);
  kernels.small("rope and KV write", tokens * (heads * rope_size_ + kv_rank_) * 2 * bf16_size);
}

void LatentAttention::after_core(KernelList& kernels, const AttentionSite& site,
                                 const AttentionBatch& batch) const {
  const double heads = local_heads(site);
  if (batch.decode_tokens) {
    kernels.per_group("value absorption", heads, *batch.decode_tokens, value_size_, kv_rank_,
                      WeightPart::attention);
  }
  if (output_gate_) {
    kernels.projection("gate projection", batch.tokens, heads * value_size_, site.hidden,
                       WeightPart::attention);
    kernels.small("output gate", batch.tokens * heads * value_size_ * 3 * bf16_size);
  }
  kernels.cast(batch.tokens * heads * value_size_, WeightPart::attention_output);
  kernels.projection("output projection", batch.tokens, site.hidden, heads * value_size_,
                     WeightPart::attention_output);
}

void LatentAttention::expand_cache(KernelList& kernels, const AttentionSite& site,
                                   double kv_tokens) const {
  kernels.up_projection("kv up-projection", kv_tokens,
                        local_heads(site) * (head_size_ + value_size_), kv_rank_,
                        WeightPart::attention);
}

std::vector<AttentionCore> LatentAttention::prefill_cores(const AttentionSite& site) const {
  const double heads = local_heads(site);
  AttentionCore core =
      grouped_prefill_core(heads, heads, head_size_ + rope_size_, value_size_, site.kv);
  core.family = KernelFamily::prefill_attention;
  return {core};
}

std::vector<AttentionCore> LatentAttention::decode_cores(const AttentionSite& site,
                                                         int queries) const {
  return {latent_decode_core(local_heads(site), queries, kv_rank_ + rope_size_, kv_rank_, site.kv)};
}

}  // namespace epsim
