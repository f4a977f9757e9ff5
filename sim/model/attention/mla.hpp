#pragma once

#include "model/attention/attention.hpp"

namespace epsim {

/// Core attention in which all heads share one KV entry for each token, and the value is a slice of
/// the key. Each head of each of a request's `queries` takes one row of a tile.
AttentionCore latent_decode_core(double heads, int queries, double key_size, double value_size,
                                 Precision kv);

/// Multi-head latent attention. Prompts expand the cached vector to keys and values for each head.
/// Decoding absorbs that expansion into the queries and the output, and attends to the vector.
class LatentAttention : public Attention {
 public:
  void declare_shapes(Settings& settings) override;
  int heads() const override { return heads_; }
  int cache_heads() const override { return 1; }
  double norm_parameters() const override { return q_rank_ + kv_rank_; }
  LayerCache cache(const AttentionSite& site) const override;
  ContextTraffic context_traffic(const AttentionSite& site) const override;
  void before_core(KernelList& kernels, const AttentionSite& site,
                   const AttentionBatch& batch) const override;
  void after_core(KernelList& kernels, const AttentionSite& site,
                  const AttentionBatch& batch) const override;
  void expand_cache(KernelList& kernels, const AttentionSite& site,
                    double kv_tokens) const override;
  std::vector<AttentionCore> prefill_cores(const AttentionSite& site) const override;
  std::vector<AttentionCore> decode_cores(const AttentionSite& site, int queries) const override;

 protected:
  int kv_rank() const { return kv_rank_; }
  int rope_size() const { return rope_size_; }
  /// The width of what the queries are projected from.
  int query_input(const AttentionSite& site) const { return q_rank_ > 0 ? q_rank_ : site.hidden; }

 private:
  int heads_ = 0;
  int head_size_ = 0;
  int value_size_ = 0;
  int q_rank_ = 0;
  int kv_rank_ = 0;
  int rope_size_ = 0;
  bool output_gate_ = false;
};

}  // namespace epsim
