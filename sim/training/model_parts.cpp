#include "training/model_parts.hpp"

#include <algorithm>
#include <string_view>

namespace epsim {
namespace {

/// FlashAttention's backward pass has five products to the forward's two, since it computes the
/// scores again.
constexpr double attention_gradient_work = 2.5;
/// Where the forward kernel reads one tensor and writes one, its gradient reads two.
constexpr double small_gradient_traffic = 1.5;
/// Published (the V3 report): in FP8 training, attention's output is kept in twelve bits.
constexpr Bytes attention_output_size{1.5};

bool is_product(const Operator& kernel) { return kernel.gemm.n > 0; }
bool is_cast(const Operator& kernel) { return kernel.kind == Operator::Kind::cast; }

/// Turns the stages of a prefill step into those of training, at one speed.
class TrainingKernels {
 public:
  TrainingKernels(const InstanceDesign& design, const TrainingSettings& settings,
                  const ExpertWork& experts, bool is_overlapped)
      : design_(design),
        recomputes_(settings.recompute == Recompute::selective),
        experts_(experts),
        is_overlapped_(is_overlapped),
        tokens_(static_cast<double>(settings.microbatch) * settings.sequence),
        batch_(prefill_batch(design.model, (is_overlapped ? 2 : 1) * tokens_, settings.sequence)),
        costs_(design, execution_for(design.layout, true, false, Overlap::none)),
        fits_(design.software.kernels_on(design.gpu)),
        processor_(design.gpu, is_overlapped ? design.software.fits.normal.sms : 0,
                   design.gpu.is_power_limited ? fits_.sustained : 1) {}

  std::vector<Operator> forward(Stage stage) const {
    stage.draft = 0;  // in training, MTP sees the same tokens as the model
    // An overlapped chunk runs as one of prefill's two microbatches does.
    stage.microbatch = is_overlapped_ ? 0 : whole_batch;
    RankBatch batch = batch_;
    // Prefill computes logits once for each chunk, and the loss needs every token's.
    if (stage.kind == StageKind::head) batch.prefill.chunks = tokens_;
    std::vector<Operator> kernels = costs_.operators(stage, batch, experts_);
    std::erase_if(kernels,
                  [](const Operator& each) { return each.category == Category::overhead; });
    return kernels;
  }

  void add_times(const Stage& stage, std::vector<Segment>& segments) const {
    if (segments.empty() || segments.back().exchange) segments.emplace_back();
    Segment& segment = segments.back();
    if (stage.is_exchange()) segment.exchange = stage.kind;
    for (const Operator& kernel : forward(stage)) {
      segment.forward += kernel.time;
      if (is_recomputed(kernel)) segment.input_gradient += kernel.time;
      if (is_product(kernel)) {
        segment.input_gradient += input_gradient(kernel);
        segment.weight_gradient += weight_gradient(kernel);
      } else if (kernel.category == Category::attention) {
        segment.input_gradient += attention_gradient_work * kernel.time;
      } else if (!is_cast(kernel)) {
        segment.input_gradient += small_gradient_traffic * kernel.time;
      }
    }
  }

  /// The stage's weights, and what it keeps for the backward pass.
  void add_sizes(const Stage& stage, ModelPart& part) const {
    const Model& model = design_.model;
    const StageKind kind = stage.kind;
    const Bytes residual = tokens_ * model.hidden * model.residual_streams * bf16_size;
    // A layer's two norms keep their inputs.
    if (kind == StageKind::attention_in || kind == StageKind::head) part.inputs += residual;
    if (kind == StageKind::attention_in || kind == StageKind::gate || kind == StageKind::dense_ffn)
      part.activations += residual;
    std::vector<Operator> kernels = forward(stage);
    std::erase_if(kernels, is_cast);
    for (std::size_t index = 0; index < kernels.size(); ++index) {
      const Operator& kernel = kernels[index];
      if (!is_product(kernel)) continue;
      const GemmShape& shape = kernel.gemm;
      const Bytes operand = activation_size(shape.format.activations);
      // A product's input is kept for its weight gradient. Attention's output is also needed for
      // attention's own gradient, and so is kept at a higher precision.
      if (index == 0 || !is_recomputed(kernels[index - 1])) {
        part.activations +=
            shape.rows * shape.k *
            (kind == StageKind::attention_out ? std::max(operand, attention_output_size) : operand);
      }
      // Its output is kept where it feeds core attention, the loss or SwiGLU.
      if (kind == StageKind::attention_in || kind == StageKind::attention_core ||
          kind == StageKind::head) {
        if (!is_recomputed(kernel)) part.activations += shape.bytes_written();
      } else if (index + 1 < kernels.size() &&
                 kernels[index + 1].kind == Operator::Kind::activation) {
        part.activations += shape.rows * shape.n * operand;
      }
      if (kind == StageKind::head) continue;
      const bool is_routed = kind == StageKind::experts;
      const double count =
          (is_routed ? design_.layout.slots_per_gpu : shape.groups) * shape.n * shape.k;
      (is_routed ? part.experts : part.replicated).add({count, count * shape.format.weight_size});
    }
  }

 private:
  /// Published (the V3 report, sections 3.2.3 and 3.3.3).
  bool is_recomputed(const Operator& kernel) const {
    using enum Operator::Kind;
    return recomputes_ &&
           (kernel.kind == norm || kernel.kind == up_projection || kernel.kind == activation);
  }

  /// The output's gradient times the weights.
  Seconds input_gradient(const Operator& product) const {
    GemmShape shape = product.gemm;
    std::swap(shape.n, shape.k);
    const Bytes operand = element_size(shape.format.activations);
    return time_of(product, shape, shape.rows * shape.k * (bf16_size + operand), 1);
  }

  /// The output's gradient times the input, summed over the tokens. In FP8 both must first be
  /// requantised along the token dimension. The result is added to an FP32 accumulator, which is
  /// read and written.
  Seconds weight_gradient(const Operator& product) const {
    const GemmShape& of = product.gemm;
    const Bytes operand = element_size(of.format.activations);
    return time_of(
        product, even_gemm(processor_, of.groups, of.n, of.k, of.rows / of.groups, of.format),
        of.rows * (of.n * (bf16_size + operand) + of.k * 2 * operand), 2 * fp32_size / bf16_size);
  }

  /// Times a product of another `shape` on the same kernels as `product`. Unless the operands are
  /// BF16, a cast that moves `quantising` bytes runs first. `writing` multiplies the traffic of the
  /// output.
  Seconds time_of(const Operator& product, const GemmShape& shape, Bytes quantising,
                  double writing) const {
    OperatorList list(design_, fits_, processor_);
    if (shape.format.activations != Precision::bf16) list.small("cast", quantising);
    KernelFit fit = list.fit(product.category == Category::experts ? KernelFamily::grouped_gemm
                             : shape.groups > 1                    ? KernelFamily::batched_gemm
                                                                   : gemm_family(shape.format));
    fit.epilogue *= writing;
    list.gemm(product.name, product.category, fit, shape);
    Seconds total;
    for (const Operator& kernel : list.take()) total += kernel.time;
    return total;
  }

  const InstanceDesign& design_;
  bool recomputes_;
  ExpertWork experts_;
  bool is_overlapped_;
  double tokens_;
  RankBatch batch_;
  StageCosts costs_;
  const KernelFits& fits_;
  Processor processor_;
};

}  // namespace

void ModelPart::append(const ModelPart& next) {
  layers += next.layers;
  alone.insert(alone.end(), next.alone.begin(), next.alone.end());
  overlapped.insert(overlapped.end(), next.overlapped.begin(), next.overlapped.end());
  replicated.add(next.replicated);
  experts.add(next.experts);
  inputs += next.inputs;
  activations += next.activations;
  largest_layer = std::max(largest_layer, next.largest_layer);
}

std::vector<ModelPart> layer_parts(const InstanceDesign& design, const TrainingSettings& settings,
                                   const ExpertWork& experts) {
  const Model& model = design.model;
  const TrainingKernels alone(design, settings, experts, false);
  const TrainingKernels overlapped(design, settings, experts, true);
  Execution execution = execution_for(design.layout, true, false, Overlap::none);
  execution.drafts = execution.draft_passes = settings.mtp ? model.mtp_layers : 0;
  const StageGraph graph =
      build_stage_graph(model, design.layout, execution, {.tells_layers_apart = true});
  std::vector<ModelPart> parts(model.layers + 1, {.layers = 1});
  parts.back().layers = 0;
  for (const Stage& stage : graph.stages) {
    ModelPart& part = parts[std::max(stage.layer, 0)];
    alone.add_times(stage, part.alone);
    overlapped.add_times(stage, part.overlapped);
    alone.add_sizes(stage, part);
    part.largest_layer = part.activations;
  }
  return parts;
}

std::vector<int> even_cut(const std::vector<Seconds>& costs, int stages) {
  // best[s][n] is the best cut of the first n parts into s stages. Of two with the same slowest
  // stage, the more even one is better.
  struct Cut {
    std::pair<double, double> slowest_and_squares{INFINITY, INFINITY};
    int last_begins = 0;
  };
  const int count = static_cast<int>(costs.size());
  std::vector best(stages + 1, std::vector<Cut>(count + 1));
  best[0][0].slowest_and_squares = {};
  for (int stage = 1; stage <= stages; ++stage) {
    for (int end = stage; end <= count; ++end) {
      double last = 0;
      for (int begin = end - 1; begin >= stage - 1; --begin) {
        last += costs[begin].value;
        const auto [slowest, squares] = best[stage - 1][begin].slowest_and_squares;
        const std::pair score{std::max(slowest, last), squares + last * last};
        if (score < best[stage][end].slowest_and_squares) best[stage][end] = {score, begin};
      }
    }
  }
  std::vector<int> layers(stages);
  for (int stage = stages, end = count; stage > 0; --stage) {
    layers[stage - 1] = end - best[stage][end].last_begins;
    end -= layers[stage - 1];
  }
  --layers.back();  // the last part is the LM head
  return layers;
}

std::vector<ModelPart> join_into_stages(const std::vector<ModelPart>& parts,
                                        const std::vector<int>& layers) {
  std::vector<ModelPart> stages;
  auto next = parts.begin();
  for (const int count : layers) {
    ModelPart& stage = stages.emplace_back();
    for (int layer = 0; layer < count; ++layer) stage.append(*next++);
  }
  stages.back().append(parts.back());
  return stages;
}

}  // namespace epsim
