#pragma once

#include "model/attention/attention.hpp"

namespace epsim {

/// Core attention with `kv_heads` keys and values for `heads` queries, over a prompt.
AttentionCore grouped_prefill_core(double heads, double kv_heads, double key_size,
                                   double value_size, Precision kv);
AttentionCore grouped_decode_core(double heads, double kv_heads, int queries, double key_size,
                                  double value_size, Precision kv);

/// Grouped-query attention: a key and a value for each KV head and token.
class GroupedQueryAttention : public Attention {
 public:
  void declare_shapes(Settings& settings) override;
  void check() const override;
  int heads() const override { return heads_; }
  int cache_heads() const override { return kv_heads_; }
  double norm_parameters() const override;
  LayerCache cache(const AttentionSite& site) const override;
  ContextTraffic context_traffic(const AttentionSite& site) const override;
  void before_core(KernelList& kernels, const AttentionSite& site,
                   const AttentionBatch& batch) const override;
  void after_core(KernelList& kernels, const AttentionSite& site,
                  const AttentionBatch& batch) const override;
  std::vector<AttentionCore> prefill_cores(const AttentionSite& site) const override;
  std::vector<AttentionCore> decode_cores(const AttentionSite& site, int queries) const override;

 private:
  /// For a kind whose queries see only a part of the context.
  virtual AttentionCore limited(AttentionCore core) const { return core; }

  int heads_ = 0;
  int head_size_ = 0;
  int value_size_ = 0;
  int kv_heads_ = 0;
  bool qk_norm_ = true;
  bool norm_spans_heads_ = false;
  bool output_gate_ = false;
};

}  // namespace epsim
