#include "step/stage_costs.hpp"

#include "model/sizes.hpp"
#include "step/collective.hpp"

namespace epsim {
namespace {

/// DeepEP's normal mode runs on SMs, which what overlaps it must leave free.
Processor processor_for(const InstanceDesign& design, const Execution& execution, double sustained,
                        const Stage& stage) {
  const InService& service = design.software.costs.in_service;
  if (execution.replays_graph) return {design.gpu, 0, service.compute, service.bandwidth};
  const bool beside_exchange =
      stage.microbatch != whole_batch ||
      (execution.overlap == Overlap::shared_expert && stage.kind == StageKind::shared_expert);
  const double share =
      design.gpu.is_power_limited ? service.compute * sustained * service.prefill : service.compute;
  return {design.gpu, beside_exchange ? design.software.fits.normal.sms : 0, share,
          service.bandwidth};
}

}  // namespace

/// Lists the kernels of one stage on one GPU.
class StageCosts::StageKernels : public OperatorList {
 public:
  StageKernels(const StageCosts& costs, const Stage& stage, const RankBatch& rank)
      : OperatorList(costs.design_, costs.fits_,
                     processor_for(costs.design_, costs.execution_, costs.fits_.sustained, stage)),
        costs_(costs),
        stage_(stage),
        rank_(rank),
        model_(costs.design_.model),
        layout_(costs.design_.layout),
        software_(costs.design_.software),
        drafter_(stage.draft > 0 && model_.drafter ? &*model_.drafter : nullptr),
        site_{drafter_ != nullptr ? drafter_->hidden : model_.hidden, layout_.attention_tp,
              layout_.kv, model_.state_cache},
        hidden_(site_.hidden),
        layers_(drafter_ != nullptr ? drafter_->layers : 1) {
    RankBatch padded = rank;
    if (costs.execution_.replays_graph)
      padded.decode.requests = software_.rules.graphs.padded(rank.decode.requests);
    const double all_tokens = costs.pass_tokens(stage, padded) * batch_share(stage);
    decode_tokens_ = padded.decode.requests * costs.queries_per_request(stage) * batch_share(stage);
    // The GPUs that split prompts each repeat all that decodes.
    tokens_ =
        layout_.cp > 1 ? decode_tokens_ + (all_tokens - decode_tokens_) / layout_.cp : all_tokens;
    ffn_tokens_ = layout_.all_to_all ? all_tokens / layout_.rank_gpus() : tokens_;
    if (drafter_ != nullptr) formats = &drafter_->formats;
  }

  void input() {
    const Seconds fixed = costs_.execution_.replays_graph ? software_.costs.decode_overhead
                                                          : software_.costs.prefill_overhead;
    add("scheduler", Category::overhead,
        {fixed + rank_.requests() * software_.costs.request_overhead});
    if (costs_.execution_.pipeline_stage > 0) return;
    small("embedding", tokens_ * hidden_ * 2 * bf16_size);
    // Assumed: looking n-grams up keeps the GPUs waiting as long as preparing a drafting pass does.
    if (costs_.execution_.drafts > costs_.execution_.draft_passes) drafting_gap();
  }

  void attention_in() {
    calls = layers_;
    add_and_norm(tokens_, layout_.dense_tp() > 1);
    for_each_kind([&](const Attention& kind) {
      kind.before_core(*this, site_of(layout_.query_tp()), batch());
    });
  }

  void expand_cache() {
    for_each_kind([&](const Attention& kind) {
      kind.expand_cache(*this, site_, rank_.prefill.kv_tokens * batch_share(stage_));
    });
  }

  std::vector<CoreKernel> cores(bool of_prompts) {
    std::vector<CoreKernel> kernels;
    for_each_kind([&](const Attention& kind) {
      for (const AttentionCore& core : of_prompts ? kind.prefill_cores(site_) : decode_cores(kind))
        kernels.push_back({{fit(core.family), processor(), core, model_.knees}, calls});
    });
    return kernels;
  }

  void attention_core() {
    if (costs_.runs_prefill_attention(stage_, rank_)) {
      expand_cache();
      for (const CoreKernel& core : cores(true))
        add_core(core, core.kernel.work(costs_.own_prompts(rank_.prefill)));
    }
    if (costs_.runs_decode_attention(stage_, rank_)) {
      for (const CoreKernel& core : cores(false)) add_core(core, core.kernel.work(rank_.decode));
    }
  }

  void attention_out() {
    for_each_kind([&](const Attention& kind) { kind.after_core(*this, site_, batch()); });
    if (layout_.attention_tp > 1) draft_model_all_reduce();
  }

  void dense_ffn() {
    calls = layers_;
    add_and_norm(ffn_tokens_, layout_.attention_tp > 1);
    ffn("dense up and gate", "dense down",
        drafter_ != nullptr ? drafter_->width : model_.dense_width, WeightPart::dense_ffn);
    if (layout_.dense_tp() > 1) draft_model_all_reduce();
  }

  void gate() {
    const double experts = model_.experts.routed;
    add_and_norm(ffn_tokens_, layout_.attention_tp > 1);
    projection("gate", ffn_tokens_, experts, hidden_, WeightPart::unquantised);
    last().category = Category::small_kernels;
    if (const int latent = model_.experts.latent; latent > 0)
      projection("latent down", ffn_tokens_, latent, hidden_, WeightPart::shared_experts);
    if (costs_.fused_experts_) {
      // Fused kernels pick the experts themselves, unless the tokens must first be sent to them.
      cast(ffn_tokens_ * model_.expert_hidden(), WeightPart::experts);
      if (costs_.execution_.movement == TokenMovement::none) return;
    } else {
      small("scores", ffn_tokens_ * experts * 2 * fp32_size);
    }
    small("top-k", ffn_tokens_ * experts * 2 * fp32_size);
  }

  void shared_expert() {
    if (costs_.execution_.replays_graph) launch_share = 1 - software_.costs.in_service.side_stream;
    cast(ffn_tokens_ * hidden_, WeightPart::shared_experts);
    ffn("shared up and gate", "shared down", model_.experts.all_shared_width(),
        WeightPart::shared_experts);
  }

  void experts(const ExpertWork& work) {
    const double width = static_cast<double>(model_.experts.width) / layout_.expert_tp();
    if (costs_.fused_experts_) return fused_experts(*costs_.fused_experts_, work, width);
    const bool is_masked = costs_.execution_.experts == ExpertKernel::masked;
    KernelFit products = fit(is_masked ? KernelFamily::masked_gemm : KernelFamily::grouped_gemm);
    if (is_masked) products.compute /= software_.costs.masked_gemm_stretch;
    // Low-latency mode delivers the rows in the experts' order, and sums them on their way back.
    const bool permutes = costs_.execution_.movement != TokenMovement::low_latency;
    const MatrixFormat operands = format(WeightPart::experts);
    const auto product = [&](const char* name, double n, double k) {
      gemm(name, Category::experts, products,
           {work.rows, work.padded, work.active, n, k, operands});
    };
    const int hidden = model_.expert_hidden();
    if (permutes) {
      small("permute", work.rows * (hidden_state_size(hidden, layout_.dispatch) +
                                    hidden_state_size(hidden, operands.activations)));
    }
    product("routed up and gate", ups() * width, hidden);
    activation(work.rows * width, WeightPart::experts);
    last().category = Category::experts;
    product("routed down", hidden, width);
    if (permutes) small("local reduction", work.rows * hidden * 1.5 * bf16_size);
  }

  void message_kernel(const char* name, StageKind exchange, double copies) {
    const InstanceDesign& design = costs_.design_;
    if (costs_.execution_.movement != TokenMovement::low_latency) return;
    const Bytes bytes =
        copies * collective_of(design, TokenMovement::low_latency, exchange).copy_size;
    add(name, Category::communication, {message_kernel_time(software_, design.gpu, bytes)}).bytes =
        bytes;
  }

  double own_copies() const { return ffn_tokens_ * model_.experts.per_token; }

  void combine_receive() {
    message_kernel("combine receive", StageKind::combine, own_copies());
    if (const int latent = model_.experts.latent; latent > 0)
      projection("latent up", ffn_tokens_, hidden_, latent, WeightPart::shared_experts);
    if (model_.experts.shared > 0)
      small("add shared and routed", ffn_tokens_ * hidden_ * 3 * bf16_size);
  }

  /// Logits are needed for every token that is checked, but only for the last of a chunk or draft.
  void head() {
    const double rows =
        stage_.draft > 0 ? rank_.decode.requests : rank_.prefill.chunks + decode_tokens_;
    const double vocabulary = drafter_ != nullptr ? drafter_->vocabulary : model_.vocabulary;
    const double columns = std::ceil(vocabulary / layout_.attention_tp);
    projection("LM head", rows, columns, hidden_, WeightPart::head);
    last().category = Category::head;
    // Scaling, softmax and the draw each pass over the logits.
    small("sampling", rows * columns * 5 * fp32_size);
    last().category = Category::head;
  }

  void draft_input() {
    const double inputs = draft_inputs(model_) * hidden_;
    drafting_gap();
    if (inputs == 0) return small("embedding", tokens_ * hidden_ * 2 * bf16_size);
    norm("embedding and norms", tokens_ * inputs * 2 * bf16_size);
    projection("draft projection", tokens_, hidden_, inputs, WeightPart::unquantised);
  }

 private:
  void drafting_gap() {
    const InService& service = software_.costs.in_service;
    const Seconds gap = service.draft_gap + rank_.decode.requests * service.draft_request_gap;
    if (gap > Seconds{}) add("scheduler", Category::overhead, {gap});
  }

  void draft_model_all_reduce() {
    if (drafter_ == nullptr || !model_.has_draft_model()) return;
    calls = layers_;
    all_reduce("all-reduce", tokens_, site_.hidden);
  }

  /// The stage's own attention, or else each kind in the share of the layers that have it.
  template <class Visit>
  void for_each_kind(const Visit& visit) {
    const int own = stage_.draft > 0 ? model_.layer_attention.back() : stage_.attention;
    for (int kind = 0; kind < std::ssize(model_.attentions); ++kind) {
      calls = own == mean_attention ? costs_.attention_shares_[kind] : kind == own ? layers_ : 0;
      if (calls > 0) visit(*model_.attentions[kind].shapes);
    }
    calls = 1;
  }

  AttentionSite site_of(int tp) const {
    AttentionSite site = site_;
    site.tp = tp;
    return site;
  }

  /// With `dcp`, a GPU has the heads of all that split a context with it, and a part of the keys.
  std::vector<AttentionCore> decode_cores(const Attention& kind) const {
    const int parts = layout_.dcp > 1 && kind.context_traffic(site_).layers > 0 ? layout_.dcp : 1;
    std::vector<AttentionCore> cores =
        kind.decode_cores(site_of(site_.tp / parts), costs_.queries_per_request(stage_));
    for (AttentionCore& core : cores) {
      for (Reach& reach : core.reach) reach.share /= parts;
    }
    return cores;
  }

  AttentionBatch batch() const {
    if (!costs_.runs_decode_attention(stage_, rank_)) return {tokens_};
    return {tokens_, decode_tokens_};
  }

  void add_core(const CoreKernel& core, const AttentionKernel::Work& work) {
    const double share = batch_share(stage_);
    calls = core.calls;
    Operator& added = add(core.kernel.name(), Category::attention, core.kernel.time(work, share));
    added.flops = calls * share * core.kernel.flops(work);
    added.bytes = calls * share * core.kernel.bytes(work);
    calls = 1;
  }

  void fused_experts(KernelFit kernels, const ExpertWork& work, double width) {
    const InService& service = software_.costs.in_service;
    const FusedExpertsShape shape{.rows = work.rows,
                                  .active = work.active,
                                  .held = 1.0 * layout_.slots_per_gpu,
                                  .rows_seen = work.rows * (layout_.all_to_all ? 1 : layout_.ep),
                                  .hidden = 1.0 * model_.expert_hidden(),
                                  .width = width,
                                  .format = format(WeightPart::experts),
                                  .ups = ups()};
    kernels.launch = kernels.launch * service.launch;
    KernelTime time = fused_experts_time(kernels, processor(), shape);
    time.total = time.total * service.experts;
    Operator& added = add("fused experts", Category::experts, time);
    added.flops = shape.flops();
    added.bytes = shape.weights();
  }

  void add_and_norm(double rows, bool follows_all_reduce) {
    if (model_.residual_streams > 1 && drafter_ == nullptr) {
      const Bytes traffic = residual_mix_traffic(rows, model_.hidden, model_.residual_streams);
      add("residual mixing", Category::small_kernels,
          residual_mix_time(fit(KernelFamily::residual_mix), processor(), traffic))
          .bytes = traffic;
      return;
    }
    if (model_.residual_block > 0 && drafter_ == nullptr) {
      // A layer also reads the sums of the blocks before it, which are half of all on average.
      const double blocks = (1 + 1.0 * model_.layers / model_.residual_block) / 2;
      return norm("attention over residuals", rows * hidden_ * (3 + blocks) * bf16_size);
    }
    // Engines fuse only the all-reduces that are small enough to be bound by latency.
    constexpr double most_fused_rows = 2048;
    if (follows_all_reduce && software_.rules.fused_all_reduce && rows <= most_fused_rows) return;
    norm("add and norm", rows * hidden_ * 3 * bf16_size);
  }

  int ups() const {
    return up_matrices(drafter_ != nullptr ? drafter_->gated_ffn : model_.gated_ffn);
  }

  void activation(double values, WeightPart part) {
    small(ups() > 1 ? "SwiGLU" : "activation",
          values * (ups() * bf16_size + element_size(format(part).activations)));
    last().kind = Operator::Kind::activation;
  }

  void ffn(const char* up, const char* down, double whole_width, WeightPart part) {
    const double width = whole_width / layout_.dense_tp();
    projection(up, ffn_tokens_, ups() * width, hidden_, part);
    activation(ffn_tokens_ * width, part);
    projection(down, ffn_tokens_, hidden_, width, part);
  }

  const StageCosts& costs_;
  const Stage& stage_;
  const RankBatch& rank_;
  const Model& model_;
  const Layout& layout_;
  const Software& software_;
  const Drafter* drafter_;  // if the stage is of one
  AttentionSite site_;
  double hidden_;
  double layers_;  // that a stage of one layer stands for
  double tokens_;  // that attention sees: the rank's, or with `cp` a part of its prompts'
  double decode_tokens_;
  double ffn_tokens_;  // beside an all-to-all, only this GPU's part of them
};

ExpertWork expert_work(std::span<const double> copies_per_slot, double tile_rows) {
  ExpertWork work;
  for (const double copies : copies_per_slot) {
    work.rows += copies;
    work.padded += in_whole_tiles(copies, tile_rows);
    work.active += copies > 0 ? 1 : 0;
  }
  return work;
}

StageCosts::StageCosts(InstanceDesign design, Execution execution)
    : design_(std::move(design)),
      execution_(execution),
      fits_(design_.software.kernels_on(design_.gpu)),
      fused_experts_(design_.software.fused_experts_on(
          design_.gpu, design_.model.formats.of(WeightPart::experts).weights,
          design_.layout.ranks() > 1)) {
  const Model& model = design_.model;
  const StageLayers layers = stage_layers(model, design_.layout, execution.pipeline_stage);
  for (int kind = 0; kind < std::ssize(model.attentions); ++kind)
    attention_shares_.push_back(1.0 * layers.with_attention(model, kind) / layers.count);
}

std::vector<Operator> StageCosts::operators(const Stage& stage, const RankBatch& rank,
                                            const ExpertWork& experts) const {
  StageKernels list(*this, stage, rank);
  switch (stage.kind) {
    case StageKind::input:
      list.input();
      break;
    case StageKind::attention_in:
      list.attention_in();
      break;
    case StageKind::attention_core:
      list.attention_core();
      break;
    case StageKind::attention_out:
      list.attention_out();
      break;
    case StageKind::dense_ffn:
      list.dense_ffn();
      break;
    case StageKind::gate:
      list.gate();
      break;
    case StageKind::shared_expert:
      list.shared_expert();
      break;
    case StageKind::dispatch_send:
      list.message_kernel("dispatch send", StageKind::dispatch, list.own_copies());
      break;
    case StageKind::dispatch_receive:
      list.message_kernel("dispatch receive", StageKind::dispatch, experts.rows);
      break;
    case StageKind::experts:
      list.experts(experts);
      break;
    case StageKind::combine_send:
      list.message_kernel("combine send", StageKind::combine, experts.rows);
      break;
    case StageKind::combine_receive:
      list.combine_receive();
      break;
    case StageKind::head:
      list.head();
      break;
    case StageKind::draft_input:
      list.draft_input();
      break;
    default:  // a collective
      break;
  }
  return list.take();
}

Seconds StageCosts::time(const Stage& stage, const RankBatch& rank,
                         const ExpertWork& experts) const {
  Seconds total;
  for (const Operator& kernel : operators(stage, rank, experts)) total += kernel.time;
  return total;
}

double StageCosts::routed_tokens(const Stage& stage, const RankBatch& rank) const {
  return pass_tokens(stage, rank) * batch_share(stage) / design_.layout.rank_gpus();
}

SentTokens StageCosts::sent_tokens(const Stage& collective) const {
  const Layout& layout = design_.layout;
  const double prompts = sees_prompts(collective) ? batch_share(collective) : 0;
  const double queries = queries_per_request(collective) * batch_share(collective);
  const StageKind kind = collective.kind;
  if (kind == StageKind::kv_gather)
    return layout.cp > 1 ? SentTokens{prompts / layout.cp} : SentTokens{0, 0, prompts / layout.dcp};
  if (collective.joins_contexts())
    return {mean_context_traffic(design_.model, layout).gathers_prefix ? 0 : prompts, queries};
  const bool repeats_decodes = kind == StageKind::all_reduce || kind == StageKind::input_gather;
  return {prompts / layout.rank_gpus(),
          queries / (repeats_decodes ? layout.attention_tp : layout.rank_gpus())};
}

std::vector<CoreKernel> StageCosts::prefill_cores(const Stage& stage) const {
  return StageKernels(*this, stage, {}).cores(true);
}

std::vector<CoreKernel> StageCosts::decode_cores(const Stage& stage) const {
  return StageKernels(*this, stage, {}).cores(false);
}

Seconds StageCosts::expansion_time(const Stage& stage, double kv_tokens) const {
  const RankBatch rank{.prefill = {.kv_tokens = kv_tokens}};
  StageKernels list(*this, stage, rank);
  list.expand_cache();
  Seconds total;
  for (const Operator& kernel : list.take()) total += kernel.time;
  return total;
}

}  // namespace epsim
