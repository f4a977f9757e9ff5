#include "hardware/engine_memory.hpp"

#include "config/values.hpp"
#include "hardware/scheduler.hpp"

namespace epsim {

Value<double> state_ratio_value() { return values::number(0.001, 1000); }
Value<double> window_ratio_value() { return values::fraction(0.001, 1); }

void declare(Settings& settings, WeightTile& tile) {
  settings.add("outputs", tile.outputs, values::integer(1, 4096), "A tile's outputs.");
  settings.add("inputs", tile.inputs, values::integer(1, 4096), "A tile's inputs.");
}

void declare(Settings& settings, EngineMemory& memory) {
  const auto size = values::quantity(Bytes{}, terabyte);
  settings.add("runtime", memory.runtime, size,
               "What the engine finds taken outside its tensors, on a lone GPU.");
  settings.add("collectives", memory.collectives, size,
               "What communication libraries add to that in an instance of several GPUs.");
  settings.add("per_logit", memory.per_logit, size,
               "The sampler's peak, for each request of a full batch and token of the vocabulary.");
  settings.add("graph_layer", memory.graph_layer, size,
               "One layer in the CUDA graphs of one batch size, if the engine counts those.");
  settings.add("keeps_expert_workspace", memory.keeps_expert_workspace, values::boolean(),
               "Whether the experts' activations stay allocated while the sampler runs.");
  settings.add("mxfp4_tile", memory.mxfp4_tile, values::record<WeightTile>(),
               "The tiles to which the matrices of MXFP4 experts are padded.");
  settings.add("mxfp4_scale_copy", memory.mxfp4_scale_copy, size,
               "A second copy of each scale of MXFP4 experts in an FP8 checkpoint, which is kept "
               "on a GPU without FP4 units.");
  settings.add("hybrid_layout", memory.hybrid_layout,
               values::choice<HybridLayout>({{"shared", HybridLayout::shared},
                                             {"equal_pages", HybridLayout::equal_pages},
                                             {"fixed_pools", HybridLayout::fixed_pools}}),
               "Where windows and states are kept: with the KV; the same, in blocks that grow to "
               "hold a layer's state; or in a pool of their own.");
  settings.add("state_ratio", memory.state_ratio, state_ratio_value(),
               "The default of a pool's `state_ratio`.");
  settings.add("window_ratio", memory.window_ratio, window_ratio_value(),
               "The default of a pool's `window_ratio`.");
  settings.add("compressed_window_ratio", memory.compressed_window_ratio,
               values::or_word("same", window_ratio_value()),
               "The same with compressed attention.");
  settings.add("sparse_block", memory.sparse_block, kv_block_value(),
               "The fewest tokens in a KV block, with sparse attention.");
  settings.add("compressed_block", memory.compressed_block, kv_block_value(),
               "The same with compressed attention.");
  settings.add("blackwell_block", memory.blackwell_block, values::or_word("same", kv_block_value()),
               "What a block of one token becomes on Blackwell, whose kernels need pages.");
}

}  // namespace epsim
