#include "config/values.hpp"
#include "model/attention/attention.hpp"

namespace epsim {
namespace {

/// Linear attention. Each value head keeps a matrix of keys by values, which every token updates,
/// so neither memory nor time grows with the context. By default it is the gated delta rule
/// (Qwen3.5). Kimi's delta attention lets each key channel decay by itself. Mamba-2 has no delta
/// rule; its groups are the key heads, and its B and C the keys and queries.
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
    settings.add("delta_rule", has_delta_rule_, values::boolean(),
                 "Whether a token first takes out what the state holds for its key.");
    settings.add(
        "decay_rank", decay_rank_, shape_value(0),
        "Rank of the projection to a decay for each key channel; 0 for one for each head.");
    settings.add("gate_rank", gate_rank_, shape_value(0),
                 "Rank of the output gate's projection; 0 for a direct one.");
  }

  int heads() const override { return heads_; }
  int cache_heads() const override { return heads_; }

  LayerCache cache(const AttentionSite& site) const override {
    return {.state = state_size(site) + (convolution_ - 1) * convolved_width(site) * bf16_size};
  }

  void before_core(KernelList& kernels, const AttentionSite& site,
                   const AttentionBatch& batch) const override {
    const double heads = local_heads(site);
    const double gate = heads * value_size_;
    kernels.projection("qkv and gate projection", batch.tokens,
                       convolved_width(site) + (gate_rank_ > 0 ? gate_rank_ : gate), site.hidden,
                       part);
    if (gate_rank_ > 0)
      kernels.projection("gate up-projection", batch.tokens, gate, gate_rank_, part);
    const double decays = decay_rank_ > 0 ? decay_rank_ : heads;
    kernels.projection("decay projection", batch.tokens, decays + (has_delta_rule_ ? heads : 0),
                       site.hidden, WeightPart::unquantised);
    if (decay_rank_ > 0)
      kernels.projection("decay up-projection", batch.tokens, heads * head_size_, decay_rank_,
                         part);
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
    // To decay it, add to it and read it; the delta rule reads it once more.
    const double flops_per_state_value = has_delta_rule_ ? 7 : 5;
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
  bool has_delta_rule_ = true;
  int decay_rank_ = 0;
  int gate_rank_ = 0;
};

const RegisteredAttention<LinearAttention> linear_attention("linear");

}  // namespace
}  // namespace epsim
