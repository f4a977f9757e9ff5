#include "model/sizes.hpp"

#include <algorithm>

namespace epsim {
namespace {

double ffn_parameters(bool is_gated, double hidden, double width) {
  return (up_matrices(is_gated) + 1) * hidden * width;
}

double expert_parameters(const Model& model) {
  return ffn_parameters(model.gated_ffn, model.expert_hidden(), model.experts.width);
}

/// Adds up the weights on one GPU. It counts attention's from the kernels that use them.
class WeightCounter final : public KernelList {
 public:
  WeightCounter(const Model& model, const Layout& layout)
      : model_(model), layout_(layout), formats_(&model.formats), hidden_(model.hidden) {}

  const ModelSize& total() const { return total_; }

  void add_stage(const StageLayers& layers) {
    const bool has_own_embedding = layers.is_first() && !(model_.tied_embeddings && layers.is_last);
    if (has_own_embedding) add_vocabulary(model_.vocabulary, WeightPart::unquantised);
    if (layers.is_last) {
      add_vocabulary(model_.vocabulary, WeightPart::head);
      add(hidden_, WeightPart::unquantised);
    }
    for (int index = 0; index < std::ssize(model_.attentions); ++index)
      add_attention(index, layers.with_attention(model_, index));
    const int leading_ffns = model_.bare_layers > 0 ? 0 : layers.leading;
    add_dense_ffn(model_.is_dense() ? layers.main() : leading_ffns, model_.dense_width,
                  model_.gated_ffn);
    add_experts(model_.is_dense() ? 0 : layers.main());
  }

  void add_drafting_layers() {
    const std::optional<Drafter>& drafter = model_.drafter;
    if (drafter) {
      formats_ = &drafter->formats;
      hidden_ = drafter->hidden;
      add_dense_ffn(drafter->layers, drafter->width, drafter->gated_ffn);
      add_vocabulary(drafter->vocabulary, WeightPart::head);
      if (drafter->has_embedding) add_vocabulary(drafter->vocabulary, WeightPart::unquantised);
    } else if (model_.is_dense()) {
      add_dense_ffn(1, model_.dense_width, model_.gated_ffn);
    } else {
      add_experts(1);
    }
    add_attention(model_.layer_attention.back(), drafter ? drafter->layers : 1);
    add(1.0 * draft_inputs(model_) * hidden_ * hidden_, WeightPart::unquantised);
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
    total_.weights += parameters * formats_->of(part).weight_size;
  }

  void add_vocabulary(double tokens, WeightPart part) {
    add(tokens * hidden_ / layout_.attention_tp, part);
  }

  void add_attention(int index, int layers) {
    const AttentionLayer& attention = model_.attentions[index];
    layers_ = layers;
    attention->before_core(*this, {hidden_, layout_.query_tp()}, {1, 1});
    attention->after_core(*this, {hidden_, layout_.attention_tp}, {1, 1});
    // With n residual streams (mHC), each layer mixes them twice: around attention and around the
    // FFN. A mix has n + n + n x n coefficients, each a linear function of all n streams.
    const double streams = model_.residual_streams;
    const double mixing = streams > 1 ? 2 * (2 + streams) * streams * streams * hidden_ : 0;
    add(layers * (2.0 * hidden_ + attention->norm_parameters() + mixing), WeightPart::unquantised);
  }

  void add_dense_ffn(int layers, int width, bool is_gated) {
    add(layers * ffn_parameters(is_gated, hidden_, width) / layout_.dense_tp(),
        WeightPart::dense_ffn);
  }

  void add_experts(double layers) {
    const Experts& experts = model_.experts;
    add(layers * expert_parameters(model_) * layout_.slots_per_gpu / layout_.expert_tp(),
        WeightPart::experts);
    const double shared = ffn_parameters(model_.gated_ffn, hidden_, experts.all_shared_width());
    add(layers * (shared / layout_.dense_tp() + 2.0 * hidden_ * experts.latent),
        WeightPart::shared_experts);
    add(layers * hidden_ * experts.routed, WeightPart::unquantised);
  }

  const Model& model_;
  const Layout& layout_;
  ModelSize total_;
  // Of the layers being counted
  const WeightFormats* formats_;
  int hidden_;
  double layers_ = 0;
};

CacheSize cache_of(const Model& model, const StageLayers& layers, const AttentionSite& site,
                   bool with_drafting_layer, bool frees_windows) {
  CacheSize size;
  frees_windows &= !has_only_windows(model);
  const int drafting = !with_drafting_layer ? 0 : model.drafter ? model.drafter->layers : 1;
  for (int layer = layers.first; layer < layers.first + layers.count + drafting; ++layer) {
    const AttentionLayer& attention =
        model.attentions[model.layer_attention[std::min(layer, model.layers)]];
    const LayerCache cache = attention->cache(site);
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

}  // namespace

ModelSize size_of(const Model& model) {
  Layout one_gpu;
  one_gpu.slots_per_gpu = model.experts.routed;
  WeightCounter counter(model, one_gpu);
  counter.add_stage(stage_layers(model, one_gpu, 0));
  ModelSize size = counter.total();
  const double idle_experts =
      1.0 * model.moe_layers() * (model.experts.routed - model.experts.per_token);
  size.active_parameters = size.parameters - idle_experts * expert_parameters(model) -
                           (model.tied_embeddings ? 0 : 1.0 * model.hidden * model.vocabulary);
  return size;
}

Bytes expert_weights(const Model& model) {
  return expert_parameters(model) * model.formats.of(WeightPart::experts).weight_size;
}

Bytes weights_per_gpu(const Model& model, const Layout& layout, int pipeline_stage) {
  const StageLayers layers = stage_layers(model, layout, pipeline_stage);
  WeightCounter counter(model, layout);
  counter.add_stage(layers);
  if (layers.is_last && layout.mtp.runs_layers()) counter.add_drafting_layers();
  return counter.total().weights;
}

bool has_only_windows(const Model& model) {
  return std::none_of(
      model.layer_attention.begin(), model.layer_attention.end() - 1,
      [&](int kind) { return model.attentions[kind]->cache({model.hidden}).per_token > Bytes{}; });
}

CacheSize cache_size(const Model& model, Precision kv, int attention_tp, bool with_drafting_layer,
                     bool frees_windows) {
  return cache_of(model, {.count = model.layers}, model.site(attention_tp, kv), with_drafting_layer,
                  frees_windows);
}

CacheSize cache_on_gpu(const Model& model, const Layout& layout, int pipeline_stage,
                       bool frees_windows) {
  const StageLayers layers = stage_layers(model, layout, pipeline_stage);
  CacheSize size = cache_of(model, layers, model.site(layout.attention_tp, layout.kv),
                            layers.is_last && layout.mtp.runs_layers(), frees_windows);
  size.per_token = size.per_token / layout.dcp;
  return size;
}

ContextTraffic mean_context_traffic(const Model& model, const Layout& layout) {
  ContextTraffic mean;
  for (int index = 0; index < std::ssize(model.attentions); ++index) {
    const ContextTraffic own =
        model.attentions[index]->context_traffic(model.site(layout.attention_tp, layout.kv));
    const double share = 1.0 * model.layers_with(index) / model.layers;
    mean = {mean.layers + share * own.layers, mean.entry + share * own.entry,
            mean.query + share * own.query,   mean.output + share * own.output,
            mean.heads + share * own.heads,   mean.gathers_prefix || own.gathers_prefix};
  }
  return mean;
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
