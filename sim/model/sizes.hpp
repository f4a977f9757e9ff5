#pragma once

#include "model/layout.hpp"

namespace epsim {

/// Of the whole model without its MTP layer, as models are quoted.
struct ModelSize {
  double parameters = 0;
  double active_parameters = 0;  // that one token uses: the LM head, but not the embedding
  Bytes weights;
};
ModelSize size_of(const Model& model);

/// One routed expert of one layer.
Bytes expert_weights(const Model& model);

/// All that one GPU of a pipeline stage holds, with the drafting layer where it is used.
Bytes weights_per_gpu(const Model& model, const Layout& layout, int pipeline_stage = 0);

/// What a request's cache takes.
struct CacheSize {
  Bytes per_token;
  Bytes per_request;        // windows and states
  Bytes states;             // the part of that which is not windows
  Bytes per_window_token;   // of the layers whose windows are freed
  int window = 0;           // the longest of theirs
  bool has_states = false;  // some layer is recurrent; a compressor's state does not count

  Bytes of(double tokens) const { return per_request + tokens * per_token; }
};

/// Whether no layer keeps its whole context. Memory is counted in tokens, so such a model's windows
/// are never taken to be freed.
bool has_only_windows(const Model& model);

/// The size on one of a rank's `attention_tp` GPUs. Without `frees_windows`, a sliding-window layer
/// keeps KV for every token, as some serving engines do.
CacheSize cache_size(const Model& model, Precision kv, int attention_tp = 1,
                     bool with_drafting_layer = false, bool frees_windows = true);

/// The same for one GPU of a pipeline stage, which has only its layers and its part of a context.
CacheSize cache_on_gpu(const Model& model, const Layout& layout, int pipeline_stage,
                       bool frees_windows);

/// The mean layer's, from one GPU.
ContextTraffic mean_context_traffic(const Model& model, const Layout& layout);

/// What a token takes from one pipeline stage to the next: its hidden state and the residual, or
/// all the residual streams.
inline Bytes activation_between_stages(const Model& model) {
  return std::max(2, model.residual_streams) * model.hidden * bf16_size;
}

/// How many distinct shards a rank's GPUs split a request's KV into. An MLA cache is one shard,
/// which every GPU holds.
int kv_shards(const Model& model, int attention_tp);

/// One token's hidden state as it travels to or from an expert, scales included.
inline Bytes hidden_state_size(int hidden, Precision precision) {
  return hidden * activation_size(precision);
}

}  // namespace epsim
