#include "model/sizes.hpp"

#include <algorithm>

namespace epsim {
namespace {

double ffn_parameters(const Model& model, double width) { return 3.0 * model.hidden * width; }

/// Adds up the weights on one GPU. It counts attention's from the kernels that use them.
class WeightCounter final : public KernelList {
 public:
  WeightCounter(const Model& model, const Layout& layout) : model_(model), layout_(layout) {}

  const ModelSize& total() const { return total_; }

  void add_model() {
    const double hidden = model_.hidden;
    add((model_.tied_embeddings ? 1 : 2) * hidden * model_.vocabulary / layout_.attention_tp +
            hidden,
        WeightPart::unquantised);
    for (int index = 0; index < std::ssize(model_.attentions); ++index)
      add_attention(index, model_.layers_with(index));
    add_dense_ffn(model_.dense_layers, model_.dense_width);
    add_experts(model_.moe_layers());
  }

  void add_drafting_layer() {
    const double hidden = model_.hidden;
    is_unquantised_ = model_.eagle.has_value();
    add_attention(model_.layer_attention.back(), 1);
    if (model_.eagle) {
      add_dense_ffn(1, model_.eagle->width);
      add(hidden * model_.eagle->vocabulary / layout_.attention_tp, WeightPart::unquantised);
    } else if (model_.is_dense()) {
      add_dense_ffn(1, model_.dense_width);
    } else {
      add_experts(1);
    }
    add(draft_inputs(model_) * hidden * hidden, WeightPart::unquantised);
  }

  void projection(const char* /*name*/, double /*rows*/, double n, double k,
                  WeightPart part) override {
    add(layers_ * n * k, part);
  }
  void per_group(const char* name, double groups, double rows, double n, double k,
                 WeightPart part) override {
    projection(name, rows, groups * n, k, part);
  }
  void small(const char* /*name*/, Bytes /*traffic*/) override {}
  void cast(double /*values*/, WeightPart /*part*/) override {}

 private:
  void add(double parameters, WeightPart part) {
    total_.parameters += parameters;
    total_.weights +=
        parameters *
        model_.formats.of(is_unquantised_ ? WeightPart::unquantised : part).weight_size;
  }

  void add_attention(int index, int layers) {
    const AttentionLayer& attention = model_.attentions[index];
    const AttentionSite site{model_.hidden, layout_.attention_tp};
    layers_ = layers;
    attention->before_core(*this, site, {1, 1});
    attention->after_core(*this, site, {1, 1});
    // With n residual streams (mHC), each layer mixes them twice: around attention and around the
    // FFN. A mix has n + n + n x n coefficients, each a linear function of all n streams.
    const double streams = model_.residual_streams;
    const double mixing = streams > 1 ? 2 * (2 + streams) * streams * streams * model_.hidden : 0;
    add(layers * (2.0 * model_.hidden + attention->norm_parameters() + mixing),
        WeightPart::unquantised);
  }

  void add_dense_ffn(int layers, int width) {
    add(layers * ffn_parameters(model_, width) / layout_.dense_tp(), WeightPart::dense_ffn);
  }

  void add_experts(int layers) {
    const double each = layers * ffn_parameters(model_, model_.experts.width);
    add(each * layout_.slots_per_gpu / layout_.expert_tp(), WeightPart::experts);
    add(each * model_.experts.shared / layout_.dense_tp(), WeightPart::shared_experts);
    add(1.0 * layers * model_.hidden * model_.experts.routed, WeightPart::unquantised);
  }

  const Model& model_;
  const Layout& layout_;
  ModelSize total_;
  double layers_ = 0;  // that have the attention being counted
  bool is_unquantised_ = false;
};

}  // namespace

ModelSize size_of(const Model& model) {
  Layout one_gpu;
  one_gpu.slots_per_gpu = model.experts.routed;
  WeightCounter counter(model, one_gpu);
  counter.add_model();
  ModelSize size = counter.total();
  const double idle_experts =
      1.0 * model.moe_layers() * (model.experts.routed - model.experts.per_token);
  size.active_parameters = size.parameters -
                           idle_experts * ffn_parameters(model, model.experts.width) -
                           (model.tied_embeddings ? 0 : 1.0 * model.hidden * model.vocabulary);
  return size;
}

Bytes expert_weights(const Model& model) {
  return ffn_parameters(model, model.experts.width) *
         model.formats.of(WeightPart::experts).weight_size;
}

Bytes weights_per_gpu(const Model& model, const Layout& layout) {
  WeightCounter counter(model, layout);
  counter.add_model();
  if (layout.mtp.draft_tokens > 0) counter.add_drafting_layer();
  return counter.total().weights;
}

CacheSize cache_size(const Model& model, Precision kv, int attention_tp, bool with_drafting_layer,
                     bool frees_windows) {
  CacheSize size;
  for (int layer = 0; layer < model.layers + (with_drafting_layer ? 1 : 0); ++layer) {
    const AttentionLayer& attention = model.attentions[model.layer_attention[layer]];
    const LayerCache cache = attention->cache(model.site(attention_tp, kv));
    size.per_token += cache.per_token;
    size.per_request += cache.state;
    size.states += cache.state;
    size.has_states |= cache.is_recurrent();
    // A window beside a compressed cache is always freed: keeping it would undo the compression.
    if (frees_windows || cache.per_token > Bytes{}) {
      size.per_request += cache.window * cache.per_window_token;
      size.per_window_token += cache.per_window_token;
      size.window = std::max(size.window, cache.window);
    } else {
      size.per_token += cache.per_window_token;
    }
  }
  return size;
}

int kv_shards(const Model& model, int attention_tp) {
  int shards = attention_tp;
  for (int index = 0; index < std::ssize(model.attentions); ++index) {
    if (model.layers_with(index) > 0)
      shards = std::min(shards, model.attentions[index]->cache_heads());
  }
  return shards;
}

}  // namespace epsim
