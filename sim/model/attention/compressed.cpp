#include "model/attention/indexer.hpp"
#include "model/attention/mla.hpp"

namespace epsim {
namespace {

/// DeepSeek-V4's attention. Each KV entry is one vector, which serves as key and value for all
/// heads. A query attends to a window of the last tokens, and to compressed entries that each stand
/// for `ratio` earlier tokens: either to all of those, or to the ones that an indexer picks.
class CompressedAttention final : public Attention {
 public:
  void declare_shapes(Settings& settings) override {
    settings.require("heads", heads_, shape_value(), "Query heads.");
    settings.require("head_size", head_size_, shape_value(), "Size of a query and of an entry.");
    settings.add("rope_size", rope_size_, shape_value(0), "The rotary part of that size.");
    settings.require("q_rank", q_rank_, shape_value(), "Rank of the query projection.");
    settings.require("output_groups", output_groups_, shape_value(),
                     "Groups of heads, each with an output projection of its own.");
    settings.require("output_rank", output_rank_, shape_value(), "What each group is reduced to.");
    settings.require("window", window_, shape_value(), "Tokens attended to uncompressed.");
    settings.add("ratio", ratio_, shape_value(0), "Tokens in an entry; 0 for a window alone.");
    indexer_.declare_shapes(settings, 0);
  }

  void check() const override {
    indexer_.check(false);
    if (has_indexer() && ratio_ == 0)
      throw SettingError("ratio", "an indexer needs compressed entries", "give a ratio above 0");
    if (rope_size_ > head_size_)
      throw SettingError("rope_size", "it is larger than head_size, of which it is a part",
                         "lower it to head_size or less");
  }

  int heads() const override { return heads_; }
  int cache_heads() const override { return 1; }

  LayerCache cache(const AttentionSite& site) const override {
    LayerCache cache{.per_window_token = entry_size(site), .window = window_};
    if (ratio_ == 0) return cache;
    const Bytes index_key = has_indexer() ? indexer_.key_size(index_format(site)) : Bytes{};
    cache.per_token = (entry_size(site) + index_key) / ratio_;
    // The compressors hold the values and scores of the tokens that they have yet to emit.
    cache.state = overlap() * ratio_ * compressor_width() * fp32_size;
    return cache;
  }

  /// Every GPU compresses every token, from inputs in FP32.
  ContextTraffic context_traffic(const AttentionSite& /*site*/) const override {
    return {1, head_size_ * bf16_size + (ratio_ > 0 ? compressor_width() : 0) * fp32_size};
  }

  void before_core(KernelList& kernels, const AttentionSite& site,
                   const AttentionBatch& batch) const override {
    constexpr WeightPart part = WeightPart::attention;
    const double tokens = batch.tokens;
    const double queries = local_heads(site) * head_size_;
    kernels.projection("q and kv down-projection", tokens, q_rank_ + head_size_, site.hidden, part);
    kernels.norm("latent norm", tokens * (q_rank_ + head_size_) * 2 * bf16_size);
    kernels.cast(tokens * q_rank_, part);
    kernels.up_projection("q up-projection", tokens, queries, q_rank_, part);
    kernels.small("rope and KV write", tokens * (queries + head_size_) * 2 * bf16_size);
    if (ratio_ == 0) return;
    kernels.projection("compressor", tokens, compressor_width(), site.hidden,
                       WeightPart::unquantised);
    kernels.small("compression", tokens * compressor_width() * fp32_size);
    if (has_indexer()) indexer_.project_queries(kernels, site, tokens, q_rank_);
  }

  void after_core(KernelList& kernels, const AttentionSite& site,
                  const AttentionBatch& batch) const override {
    constexpr WeightPart part = WeightPart::attention_output;
    const double width = local_heads(site) * head_size_;
    const double groups = std::ceil(static_cast<double>(output_groups_) / site.tp);
    kernels.small("inverse rope", batch.tokens * local_heads(site) * rope_size_ * 2 * bf16_size);
    kernels.per_group("grouped output projection", groups, batch.tokens, output_rank_,
                      width / groups, part);
    kernels.cast(batch.tokens * groups * output_rank_, part);
    kernels.projection("output projection", batch.tokens, site.hidden, groups * output_rank_, part);
  }

  std::vector<AttentionCore> prefill_cores(const AttentionSite& site) const override {
    return cores(KernelFamily::compressed_prefill, KernelFamily::compressed_prefill_index, site, 1);
  }

  std::vector<AttentionCore> decode_cores(const AttentionSite& site, int queries) const override {
    return cores(KernelFamily::compressed_decode, KernelFamily::compressed_decode_index, site,
                 queries);
  }

 private:
  bool has_indexer() const { return indexer_.heads > 0; }
  /// With an indexer, entries overlap: each also covers the tokens of the entry before it.
  int overlap() const { return has_indexer() ? 2 : 1; }
  /// A value and a score for each element of an entry, and of the indexer's key.
  double compressor_width() const {
    return 2.0 * overlap() * (head_size_ + (has_indexer() ? indexer_.head_size : 0));
  }

  /// A quantised entry keeps its rotary part in BF16, and has a byte of scale for every 64 values.
  Bytes entry_size(const AttentionSite& site) const {
    if (site.kv == Precision::bf16) return head_size_ * bf16_size;
    return (head_size_ - rope_size_) * cached_size(site.kv) + rope_size_ * bf16_size +
           Bytes{head_size_ / 64.0};
  }

  /// Assumed, from the published size of V4's cache: beside quantised entries its keys are MXFP4.
  static Precision index_format(const AttentionSite& site) {
    return site.kv == Precision::bf16 ? Precision::bf16 : Precision::mxfp4;
  }

  std::vector<AttentionCore> cores(KernelFamily family, KernelFamily index_family,
                                   const AttentionSite& site, int queries) const {
    const AttentionCore one =
        latent_decode_core(local_heads(site), 1, head_size_, head_size_, site.kv);
    // The kernel takes a list of entries for each query, so drafts share nothing.
    AttentionCore core{.family = family,
                       .reach = {{static_cast<double>(window_)}},
                       .per_pair = queries * one.per_pair,
                       .scores_per_pair = queries * one.scores_per_pair,
                       .per_entry = queries * entry_size(site),
                       .tiles_per_query = queries * one.tiles_per_query};
    if (ratio_ > 0)
      core.reach.push_back({has_indexer() ? 1.0 * indexer_.top_k * ratio_ : no_knee, 1.0 / ratio_});
    if (!has_indexer()) return {core};
    return {indexer_.core(index_family, queries, ratio_, index_format(site)), core};
  }

  int heads_ = 0;
  int head_size_ = 0;
  int rope_size_ = 0;
  int q_rank_ = 0;
  int output_groups_ = 0;
  int output_rank_ = 0;
  int window_ = 0;
  int ratio_ = 0;
  Indexer indexer_;
};

const RegisteredAttention<CompressedAttention> compressed_attention("compressed");

}  // namespace
}  // namespace epsim
