#include "model/attention/gqa.hpp"
#include "model/attention/indexer.hpp"

namespace epsim {
namespace {

/// MiniMax-M3's attention: grouped-query attention over the blocks of keys that an indexer picks.
/// The indexer's heads are split over GPUs as the KV heads are, and share one key for each token.
class BlockSparseAttention final : public GroupedQueryAttention {
 public:
  void declare_shapes(Settings& settings) override {
    GroupedQueryAttention::declare_shapes(settings);
    indexer_.declare_shapes(settings, 1);
  }

  void check() const override {
    GroupedQueryAttention::check();
    indexer_.check(true);
  }

  LayerCache cache(const AttentionSite& site) const override {
    return {.per_token = GroupedQueryAttention::cache(site).per_token +
                         indexer_.head_size * cached_size(site.kv)};
  }

  void before_core(KernelList& kernels, const AttentionSite& site,
                   const AttentionBatch& batch) const override {
    GroupedQueryAttention::before_core(kernels, site, batch);
    kernels.projection("index queries and keys", batch.tokens,
                       (index_heads(site) + 1) * indexer_.head_size, site.hidden,
                       WeightPart::attention);
  }

  std::vector<AttentionCore> prefill_cores(const AttentionSite& site) const override {
    return picking(grouped_prefill_core(index_heads(site), 1, indexer_.head_size, 0, site.kv),
                   GroupedQueryAttention::prefill_cores(site).front(), 1);
  }

  std::vector<AttentionCore> decode_cores(const AttentionSite& site, int queries) const override {
    return picking(
        grouped_decode_core(index_heads(site), 1, queries, indexer_.head_size, 0, site.kv),
        GroupedQueryAttention::decode_cores(site, 1).front(), queries);
  }

 private:
  double index_heads(const AttentionSite& site) const {
    return std::ceil(1.0 * indexer_.heads / site.tp);
  }

  /// Each query picks blocks of its own, so drafts share only the index.
  std::vector<AttentionCore> picking(AttentionCore index, AttentionCore core, int queries) const {
    index.name = "index scores and top-k";
    core.reach = {{1.0 * indexer_.top_k, 1.0 * queries}};
    core.tiles_per_query *= queries;
    return {index, core};
  }

  Indexer indexer_;
};

const RegisteredAttention<BlockSparseAttention> block_sparse_attention("block_sparse");

}  // namespace
}  // namespace epsim
