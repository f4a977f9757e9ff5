#include "step/stage_graph.hpp"

#include <algorithm>
#include <array>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/topological_sort.hpp>
#include <iterator>
#include <utility>
#include "model/sizes.hpp"

namespace epsim {
namespace {

using Kind = StageKind;

/// Collects stages in the order that each stream runs them, with the edges between streams.
class ScheduleBuilder {
 public:
  ScheduleBuilder(const Model& model, const Layout& layout, const Execution& execution)
      : execution_(execution),
        low_latency_(execution.movement == TokenMovement::low_latency),
        has_shared_(model.experts.shared > 0),
        has_tp_(layout.attention_tp > 1),
        splits_ffn_(layout.dense_tp() > 1),
        has_draft_model_(model.has_draft_model()) {
    const bool has_prompts = !execution.replays_graph;
    const bool splits_kv = layout.dcp > 1;
    if (has_prompts &&
        (layout.cp > 1 || (splits_kv && mean_context_traffic(model, layout).gathers_prefix)))
      before_core_.push_back(Kind::kv_gather);
    if (!splits_kv) return;
    if (!layout.repeats_queries) before_core_.push_back(Kind::query_gather);
    if (!layout.merges_outputs) after_core_.push_back(Kind::softmax_gather);
    after_core_.push_back(Kind::output_scatter);
  }

  /// One microbatch's pass through one layer.
  struct Pass {
    int layer = 0;
    int microbatch = whole_batch;
    int draft = 0;
  };

  void compute(Kind kind, const Pass& pass) {
    if (kind == Kind::shared_expert && !has_shared_) return;
    const int stage = add(kind, pass, last_compute_);
    if (awaited_ >= 0) boost::add_edge(std::exchange(awaited_, -1), stage, graph_);
  }

  void attention(const Pass& pass) {
    compute(Kind::attention_in, pass);
    finish_attention(pass);
  }

  /// Beside an all-to-all, the all-reduce stands for a reduce-scatter here, which leaves each GPU
  /// tokens of its own, and an all-gather after the FFN.
  void finish_attention(const Pass& pass) {
    for (const Kind kind : before_core_) compute(kind, pass);
    compute(Kind::attention_core, pass);
    for (const Kind kind : after_core_) compute(kind, pass);
    compute(Kind::attention_out, pass);
    if (has_tp_) all_reduce(pass);
  }

  void dense_layer(const Pass& pass) {
    attention(pass);
    compute(Kind::dense_ffn, pass);
    if (splits_ffn_) all_reduce(pass);
  }

  /// An MoE layer that runs the whole batch at once.
  void moe_layer(const Pass& pass, bool overlap_shared) {
    attention(pass);
    compute(Kind::gate, pass);
    if (!overlap_shared) compute(Kind::shared_expert, pass);
    if (execution_.is_all_to_all()) {
      send(Kind::dispatch, pass);
      if (overlap_shared) compute(Kind::shared_expert, pass);
      run_experts(pass);
      return receive(Kind::combine, pass);
    }
    const bool gathers = execution_.movement == TokenMovement::all_gather;
    if (gathers) compute(Kind::all_gather, pass);
    compute(Kind::experts, pass);
    if (gathers) compute(Kind::reduce_scatter, pass);
    compute(Kind::combine_receive, pass);
    if (splits_ffn_) compute(Kind::all_reduce, pass);
  }

  /// Starts an exchange of what the compute stream has just produced. Low-latency copies leave
  /// while their send kernel still runs, so the two start together.
  void send(Kind exchange, const Pass& pass) {
    const int stage = add(exchange, pass, last_network_);
    boost::add_edge(last_compute_, stage, graph_);
    in_flight_[pass.microbatch == 1 ? 1 : 0] = stage;
    if (low_latency_)
      compute(exchange == Kind::dispatch ? Kind::dispatch_send : Kind::combine_send, pass);
  }

  /// Makes the compute stream wait for the microbatch's exchange. Dispatched copies are unpacked as
  /// they come, but combined ones can be summed only when all are there.
  void receive(Kind exchange, const Pass& pass) {
    if (exchange == Kind::dispatch && low_latency_) compute(Kind::dispatch_receive, pass);
    awaited_ = in_flight_[pass.microbatch == 1 ? 1 : 0];
    if (exchange == Kind::combine) compute(Kind::combine_receive, pass);
  }

  void run_experts(const Pass& pass) {
    receive(Kind::dispatch, pass);
    compute(Kind::experts, pass);
    send(Kind::combine, pass);
  }

  std::vector<Stage> ordered() const {
    std::vector<std::size_t> order;
    boost::topological_sort(graph_, std::back_inserter(order));
    std::reverse(order.begin(), order.end());
    std::vector<Stage> stages;
    std::vector<int> position(order.size());
    for (const std::size_t vertex : order) {
      position[vertex] = static_cast<int>(stages.size());
      Stage& stage = stages.emplace_back(graph_[vertex]);
      std::size_t waits = 0;
      for (const auto edge : boost::make_iterator_range(boost::in_edges(vertex, graph_)))
        stage.after.at(waits++) = position[boost::source(edge, graph_)];
    }
    return stages;
  }

 private:
  /// A draft model's stages each stand for all its layers, and count their all-reduces as kernels.
  void all_reduce(const Pass& pass) {
    if (pass.draft == 0 || !has_draft_model_) compute(Kind::all_reduce, pass);
  }

  int add(Kind kind, const Pass& pass, int& last_on_stream) {
    const int stage = static_cast<int>(
        boost::add_vertex(Stage{kind, pass.layer, pass.microbatch, pass.draft}, graph_));
    if (last_on_stream >= 0) boost::add_edge(last_on_stream, stage, graph_);
    return last_on_stream = stage;
  }

  boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS, Stage> graph_;
  Execution execution_;
  bool low_latency_;
  bool has_shared_;
  bool has_tp_;
  bool splits_ffn_;
  bool has_draft_model_;
  std::vector<Kind> before_core_;  // the collectives of split prompts or contexts
  std::vector<Kind> after_core_;
  int last_compute_ = -1;
  int last_network_ = -1;
  int awaited_ = -1;
  std::array<int, 2> in_flight_{};
};

using Pass = ScheduleBuilder::Pass;

//  compute | ATTN a, SHARED b | ATTN b     | MLP a      | MLP b, SHARED a
//  network | COMBINE b        | DISPATCH a | DISPATCH b | COMBINE a
void add_normal_microbatches(ScheduleBuilder& step, int first, int end) {
  const auto finish = [&](const Pass& pass) {
    step.compute(Kind::shared_expert, pass);
    step.receive(Kind::combine, pass);
  };
  for (int layer = first; layer < end; ++layer) {
    for (const int microbatch : {0, 1}) {
      if (layer > first) finish({layer - 1, microbatch});
      step.attention({layer, microbatch});
      step.compute(Kind::gate, {layer, microbatch});
      step.send(Kind::dispatch, {layer, microbatch});
    }
    for (const int microbatch : {0, 1}) step.run_experts({layer, microbatch});
  }
  for (const int microbatch : {0, 1}) finish({end - 1, microbatch});
}

//  compute | SHARED a, ATTN-0 b | MLP a | ATTN-1 b  | and again with a and b swapped
//  network | DISPATCH a         |       | COMBINE a |
void add_low_latency_microbatches(ScheduleBuilder& step, int first, int end) {
  step.attention({first, 0});
  step.compute(Kind::gate, {first, 0});
  for (int half = 2 * first; half < 2 * end; ++half) {
    const Pass a{half / 2, half % 2};
    const Pass b{(half + 1) / 2, (half + 1) % 2};
    step.send(Kind::dispatch, a);
    step.compute(Kind::shared_expert, a);
    if (b.layer < end) step.compute(Kind::attention_in, b);
    step.run_experts(a);
    if (b.layer < end) {
      step.finish_attention(b);
      step.compute(Kind::gate, b);
    }
    step.receive(Kind::combine, a);
  }
}

/// The stages of `layers`, were there just `leading` of them and then `main` ones.
std::vector<Stage> stages_of(const Model& model, const Layout& layout, const Execution& execution,
                             const StageLayers& layers, int leading, int main) {
  ScheduleBuilder step(model, layout, execution);
  const int end = leading + main;
  const auto whole_layer = [&](const Pass& pass, bool overlap_shared) {
    const bool is_dense = pass.draft > 0 ? model.drafts_densely() : model.is_dense();
    is_dense ? step.dense_layer(pass) : step.moe_layer(pass, overlap_shared);
  };
  step.compute(Kind::input, {.layer = -1});
  if (!layers.is_first() && layout.attention_tp > 1)
    step.compute(Kind::input_gather, {.layer = -1});
  for (int layer = 0; layer < leading; ++layer)
    model.bare_layers > 0 ? step.attention({layer}) : step.dense_layer({layer});
  if (execution.overlap != Overlap::two_microbatches || main == 0) {
    for (int layer = leading; layer < end; ++layer)
      whole_layer({layer}, execution.overlap == Overlap::shared_expert);
  } else if (execution.movement == TokenMovement::normal) {
    add_normal_microbatches(step, leading, end);
  } else {
    add_low_latency_microbatches(step, leading, end);
  }
  if (!layers.is_last) return step.ordered();
  step.compute(Kind::head, {end});
  for (int draft = 1; draft <= execution.draft_passes; ++draft) {
    const Pass pass{end, whole_batch, draft};
    step.compute(Kind::draft_input, pass);
    whole_layer(pass, execution.overlap != Overlap::none);
    step.compute(Kind::head, pass);
  }
  return step.ordered();
}

/// The stage by which a layer's pace is measured. Microbatches run into the next layer, so with an
/// all-to-all it is the first one's combine, at which all GPUs meet. Otherwise it is the last.
int mark_of(const std::vector<Stage>& stages, int layer) {
  int mark = step_start;
  for (int index = 0; index < std::ssize(stages); ++index) {
    if (stages[index].layer != layer) continue;
    mark = index;
    if (stages[index].kind == Kind::combine) break;
  }
  return mark;
}

LayerRun run_of(const std::vector<Stage>& stages, int first, int kept, int all) {
  LayerRun run{.kept = kept, .left_out = all - kept, .spanned = std::max(1, kept - 1)};
  if (kept > 1) {
    run.from = mark_of(stages, first);
    run.to = mark_of(stages, first + kept - 1);
    return run;
  }
  const auto in_layer = [&](const Stage& stage) { return stage.layer == first; };
  const auto begin = std::find_if(stages.begin(), stages.end(), in_layer);
  run.from = static_cast<int>(begin - stages.begin()) - 1;
  run.to = static_cast<int>(std::find_if_not(begin, stages.end(), in_layer) - stages.begin()) - 1;
  return run;
}

}  // namespace

const char* stage_name(StageKind kind) {
  constexpr std::array<const char*, stage_kinds> names{
      "input",          "attention input", "core attention", "attention output", "dense FFN",
      "gate",           "shared expert",   "dispatch send",  "dispatch receive", "routed experts",
      "combine send",   "combine receive", "LM head",        "draft input",      "all-reduce",
      "all-gather",     "reduce-scatter",  "input gather",   "KV gather",        "query gather",
      "softmax gather", "output scatter",  "dispatch",       "combine"};
  return names[static_cast<int>(kind)];
}

StageGraph build_stage_graph(const Model& model, const Layout& layout, const Execution& execution,
                             const LayerSample& sample) {
  const StageLayers layers = stage_layers(model, layout, execution.pipeline_stage);
  const int leading = std::min(sample.leading.value_or(layers.leading), layers.leading);
  const int main = std::min(sample.main.value_or(layers.main()), layers.main());

  StageGraph graph{stages_of(model, layout, execution, layers, leading, main)};
  if (main > 0) graph.runs.push_back(run_of(graph.stages, leading, main, layers.main()));
  if (leading > 0) graph.runs.push_back(run_of(graph.stages, 0, leading, layers.leading));

  // The stages get the numbers of the model's layers that they stand for.
  const int first_main = model.first_main_layer() + layers.first - layers.leading_before;
  const auto shift = static_cast<int>(sample.offset * layers.main());
  for (Stage& stage : graph.stages) {
    if (sample.tells_layers_apart && leading + main == layers.count && stage.layer >= 0)
      stage.attention = model.layer_attention[layers.first + stage.layer];
    const int position = stage.layer - leading;
    double repeats = 1;
    if (position >= main) {
      stage.layer = model.layers;
    } else if (position >= 0) {
      stage.layer = first_main + (shift + position * layers.main()) / main;
      repeats = static_cast<double>(layers.main()) / main;
    } else if (stage.layer >= 0) {
      stage.layer += layers.leading_before;
      repeats = static_cast<double>(layers.leading) / leading;
    }
    graph.repeats.push_back(repeats);
  }
  return graph;
}

}  // namespace epsim
