#include "config/values.hpp"
#include "model/attention/indexer.hpp"
#include "model/attention/mla.hpp"

namespace epsim {
namespace {

/// DeepSeek's sparse attention (V3.2, GLM-5): latent attention over only the keys that an indexer
/// picks for each query. Prompts use the absorbed form too, and nothing is evicted.
class SparseAttention final : public LatentAttention {
 public:
  void declare_shapes(Settings& settings) override {
    LatentAttention::declare_shapes(settings);
    indexer_.declare_shapes(settings, 1);
    settings.add("reuses_index", reuses_index_, values::boolean(),
                 "Whether it takes the keys that an earlier layer picked, and has no indexer.");
  }

  void check() const override { indexer_.check(true); }

  LayerCache cache(const AttentionSite& site) const override {
    return {.per_token = entry_size(site) + (reuses_index_ ? Bytes{} : indexer_.key_size(site.kv))};
  }

  ContextTraffic context_traffic(const AttentionSite& site) const override {
    ContextTraffic traffic = LatentAttention::context_traffic(site);
    if (!reuses_index_) traffic.entry += indexer_.head_size * bf16_size;
    traffic.gathers_prefix = false;
    return traffic;
  }

  void before_core(KernelList& kernels, const AttentionSite& site,
                   const AttentionBatch& batch) const override {
    LatentAttention::before_core(kernels, site, {batch.tokens, batch.tokens});
    if (reuses_index_) return;
    indexer_.project_queries(kernels, site, batch.tokens, query_input(site));
    kernels.projection("index keys", batch.tokens, indexer_.head_size, site.hidden,
                       WeightPart::attention);
  }

  void after_core(KernelList& kernels, const AttentionSite& site,
                  const AttentionBatch& batch) const override {
    LatentAttention::after_core(kernels, site, {batch.tokens, batch.tokens});
  }

  void expand_cache(KernelList& /*kernels*/, const AttentionSite& /*site*/,
                    double /*kv_tokens*/) const override {}

  std::vector<AttentionCore> prefill_cores(const AttentionSite& site) const override {
    return cores(KernelFamily::sparse_prefill_index, KernelFamily::sparse_prefill, site, 1);
  }

  std::vector<AttentionCore> decode_cores(const AttentionSite& site, int queries) const override {
    return cores(KernelFamily::sparse_decode_index, KernelFamily::sparse_decode, site, queries);
  }

 private:
  std::vector<AttentionCore> cores(KernelFamily index, KernelFamily picked,
                                   const AttentionSite& site, int queries) const {
    if (reuses_index_) return {picked_core(picked, site, queries)};
    return {indexer_.core(index, queries, 1, site.kv), picked_core(picked, site, queries)};
  }

  /// FlashMLA's format, which keeps the scales, and the rotary part in BF16.
  Bytes entry_size(const AttentionSite& site) const {
    return kv_rank() * activation_size(site.kv) + rope_size() * bf16_size;
  }

  /// Each query gathers keys of its own, so drafts share nothing.
  AttentionCore picked_core(KernelFamily family, const AttentionSite& site, int queries) const {
    const AttentionCore one =
        latent_decode_core(local_heads(site), 1, kv_rank() + rope_size(), kv_rank(), site.kv);
    return {.family = family,
            .reach = {{static_cast<double>(indexer_.top_k)}},
            .per_pair = queries * one.per_pair,
            .scores_per_pair = queries * one.scores_per_pair,
            .per_entry = queries * entry_size(site),
            .tiles_per_query = queries * one.tiles_per_query};
  }

  Indexer indexer_;
  bool reuses_index_ = false;
};

const RegisteredAttention<SparseAttention> sparse_attention("sparse");

}  // namespace
}  // namespace epsim
