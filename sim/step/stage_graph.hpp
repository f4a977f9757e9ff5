#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "step/execution.hpp"

namespace epsim {

enum class StageKind : std::uint8_t {
  input,         // the scheduler's gap and the embedding
  attention_in,  // all that precedes core attention
  attention_core,
  attention_out,
  dense_ffn,
  gate,
  shared_expert,
  dispatch_send,  // send and receive kernels exist only in low-latency mode
  dispatch_receive,
  experts,
  combine_send,
  combine_receive,
  head,         // the LM head and sampling
  draft_input,  // MTP's projection of the last hidden state and token
  // The collectives. These are kernels that block the compute stream:
  all_reduce,  // within each attention rank
  all_gather,
  reduce_scatter,
  input_gather,    // within a rank, of the slices that the pipeline's last stage has sent
  kv_gather,       // with cp, of the new tokens' entries; with dcp, of those that a prompt expands
  query_gather,    // with dcp, these three around core attention
  softmax_gather,  // the sums by which the parts of a context are weighed
  output_scatter,
  // And the all-to-all's two exchanges run beside it:
  dispatch,
  combine,
};

inline constexpr int compute_kinds = static_cast<int>(StageKind::all_reduce);
inline constexpr int stage_kinds = static_cast<int>(StageKind::combine) + 1;
const char* stage_name(StageKind kind);

enum class Stream : std::uint8_t { compute, network };

inline constexpr int whole_batch = -1;
inline constexpr int mean_attention = -1;  // in place of one kind: all, each by its share of layers
inline constexpr int step_start = -1;      // in place of a stage's index

/// Something that every GPU of the instance, or of a pipeline stage, does once in a step.
///
/// A GPU starts a stage when it has finished those in `after`. A collective ends on a GPU when
/// every message for that GPU has arrived.
struct Stage {
  StageKind kind = StageKind::input;
  int layer = 0;  // in the model, from 0; the input's is -1, and MTP's after the last
  int microbatch = whole_batch;  // or 0 or 1
  int draft = 0;                 // 0 in the model's own pass, then 1, 2, 3 for MTP's
  std::array<int, 2> after{step_start, step_start};  // earlier stages, its own stream's first
  int attention = mean_attention;                    // an index into the model's kinds

  bool is_collective() const { return kind >= StageKind::all_reduce; }
  bool is_exchange() const { return kind >= StageKind::dispatch; }
  /// Such a collective is left out of a step that has no token for it.
  bool joins_contexts() const { return kind >= StageKind::kv_gather && !is_exchange(); }
  Stream stream() const { return is_exchange() ? Stream::network : Stream::compute; }
  /// The exchange that a stage of the compute stream waits for, if any.
  std::optional<int> awaited() const {
    return is_exchange() || after[1] == step_start ? std::nullopt : std::optional(after[1]);
  }
};

/// Layers that are alike, of which a graph may hold only some. From the end of the stage `from` to
/// the end of `to`, `spanned` of them pass, which gives the pace of those that are left out.
struct LayerRun {
  int kept = 0;
  int left_out = 0;
  int from = step_start;
  int to = step_start;
  int spanned = 1;
};

/// A step's stages, each after those it waits for. The last is on the compute stream and ends it.
struct StageGraph {
  std::vector<Stage> stages;
  std::vector<LayerRun> runs;   // the main layers first, if there are any
  std::vector<double> repeats;  // by stage: how many of the whole step it stands for
};

/// Which layers a graph holds, of those of its pipeline stage. Left empty, all of them.
struct LayerSample {
  std::optional<int> main;     // at least 2, evenly spaced through the model
  std::optional<int> leading;  // of the layers that come before those
  double offset = 0;           // from 0 to below 1: shifts the main layers within their spacing
  /// Whether a graph that holds every layer gives each its own attention, and not the mean.
  bool tells_layers_apart = false;
};

StageGraph build_stage_graph(const Model& model, const Layout& layout, const Execution& execution,
                             const LayerSample& sample = {});

inline bool is_main_layer(const Model& model, const Stage& stage) {
  return stage.layer >= model.first_main_layer() && stage.layer < model.layers;
}

/// The row of ExpertRouting::layers that a stage of an MoE layer uses; MTP's borrows the last.
inline int routing_layer(const Model& model, const Stage& stage) {
  return std::min(stage.layer, model.layers - 1) - model.dense_layers;
}

/// The one walk of a graph, for both engines. They differ in what a time is, and in how it passes:
///
///   walker.takes(stage)          whether this walk runs the stage, or another one does
///   walker.finish(index)         when a stage ended, or the step began; it may block until known
///   walker.later(a, b)           of two such times
///   walker.run(index, start)     runs the stage, and so settles its finish
template <class Walker>
[[gnu::always_inline]] inline void walk_stages(const StageGraph& graph, Walker& walker) {
  const int count = static_cast<int>(graph.stages.size());
  for (int index = 0; index < count; ++index) {
    const Stage& stage = graph.stages[index];
    if (!walker.takes(stage)) continue;
    if (stage.after[1] == step_start) {
      walker.run(index, walker.finish(stage.after[0]));
    } else {
      walker.run(index, walker.later(walker.finish(stage.after[0]), walker.finish(stage.after[1])));
    }
  }
}

}  // namespace epsim
