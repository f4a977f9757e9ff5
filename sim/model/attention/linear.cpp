#include "config/values.hpp"
#include "model/attention/attention.hpp"

namespace epsim {
namespace {

/// Linear attention by the gated delta rule (Qwen3.5). Each value head keeps a matrix of keys by
/// values, which every token updates, so neither memory nor time grows with the context.
class LinearAttention final : public Attention {
 public:
  void declare_shapes(Settings& settings) override {
    settings.require("heads", heads_, shape_value(), "Value heads.");
    settings.require("key_heads", key_heads_, shape_value(), "Query and key heads.");
    settings.require("head_size", head_size_, shape_value(), "Size of a query or key head.");
    settings.require("value_size", value_size_, shape_value(), "Size of a value head.");
    settings.add("convolution", convolution_, values::integer(1, 64),
                 "Tokens that the convolution before the recurrence spans.");
    settings.add("state", state_, state_format_value(), "The format of the state.");
  }

  int heads() const override { return heads_; }
  int cache_heads() const override { return heads_; }

  LayerCache cache(const AttentionSite& site) const override {
    return {.state = state_size(site) + (convolution_ - 1) * convolved_width(site) * bf16_size};
  }

  void before_core(KernelList& kernels, const AttentionSite& site,
                   const AttentionBatch& batch) const override {
    const double heads = local_heads(site);
    kernels.projection("qkv and gate projection", batch.tokens,
                       convolved_width(site) + heads * value_size_, site.hidden, part);
    kernels.projection("decay projection", batch.tokens, 2 * heads, site.hidden,
                       WeightPart::unquantised);
    kernels.small("convolution", batch.tokens * convolved_width(site) * 2 * bf16_size);
  }

  void after_core(KernelList& kernels, const AttentionSite& site,
                  const AttentionBatch& batch) const override {
    const double width = local_heads(site) * value_size_;
    kernels.norm("gated norm", batch.tokens * width * 3 * bf16_size);
    kernels.cast(batch.tokens * width, part);
    kernels.projection("output projection", batch.tokens, site.hidden, width, part);
  }

  std::vector<AttentionCore> prefill_cores(const AttentionSite& site) const override {
    return {recurrence(KernelFamily::linear_prefill, site, 1)};
  }

  /// The state is read once, and written after each query, since any draft may be the last kept.
  std::vector<AttentionCore> decode_cores(const AttentionSite& site, int queries) const override {
    return {recurrence(KernelFamily::linear_decode, site, queries)};
  }

 private:
  static constexpr WeightPart part = WeightPart::linear_attention;

  double state_values(const AttentionSite& site) const {
    return local_heads(site) * head_size_ * value_size_;
  }
  Bytes state_size(const AttentionSite& site) const {
    const bool is_fp32 = site.state.value_or(state_) == StateFormat::fp32;
    return state_values(site) * (is_fp32 ? fp32_size : bf16_size);
  }
  double convolved_width(const AttentionSite& site) const {
    return 2 * std::ceil(static_cast<double>(key_heads_) / site.tp) * head_size_ +
           local_heads(site) * value_size_;
  }

  AttentionCore recurrence(KernelFamily family, const AttentionSite& site, int queries) const {
    constexpr double flops_per_state_value = 7;  // to decay, read, correct and read it again
    return {.name = "linear attention",
            .family = family,
            .reach = {},
            .per_pair = Flops{queries * flops_per_state_value * state_values(site)},
            .per_entry = (1 + queries) * state_size(site)};
  }

  int heads_ = 0;
  int key_heads_ = 0;
  int head_size_ = 0;
  int value_size_ = 0;
  int convolution_ = 4;
  StateFormat state_ = StateFormat::fp32;
};

const RegisteredAttention<LinearAttention> linear_attention("linear");

}  // namespace
}  // namespace epsim
