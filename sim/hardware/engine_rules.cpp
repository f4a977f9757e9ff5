#include "hardware/engine_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace epsim {
namespace {

void check_fp8_blocks(const Model& model, const Layout& layout, const std::string& engine) {
  constexpr int block = 128;
  const auto check = [&](WeightPart part, const char* what, int width, int gpus, const char* key) {
    const MatrixFormat format = model.formats.of(part);
    if (format.weights != Precision::fp8 || format.has_tensor_scales || gpus == 1 ||
        width % (gpus * block) == 0)
      return;
    throw SettingError(
        key,
        fmt::format("{} GPUs cannot split {} of {} into whole FP8 blocks of {}, which {} needs",
                    gpus, what, width, block, engine),
        "split it over fewer GPUs");
  };
  const Experts& experts = model.experts;
  check(WeightPart::experts, "an expert's width", experts.width, layout.expert_tp(), "ep");
  check(WeightPart::shared_experts, "the shared experts' width", experts.all_shared_width(),
        layout.dense_tp(), "attention_tp");
  check(WeightPart::dense_ffn, "a dense FFN's width",
        model.dense_layers > model.bare_layers ? model.dense_width : 0, layout.dense_tp(),
        "attention_tp");
}

Value<Refusal> refusal_value() {
  return values::choice<Refusal>(
      {{"amd_gpus", Refusal::amd_gpus},
       {"split_fp8_blocks", Refusal::split_fp8_blocks},
       {"split_fp8_blocks_on_nvidia", Refusal::split_fp8_blocks_on_nvidia},
       {"tp_within_dp", Refusal::tp_within_dp},
       {"partial_ep", Refusal::partial_ep},
       {"all_to_all_without_dp", Refusal::all_to_all_without_dp},
       {"batch_over_budget", Refusal::batch_over_budget},
       {"prompt_over_budget", Refusal::prompt_over_budget},
       {"context_over_budget", Refusal::context_over_budget},
       {"context_over_memory", Refusal::context_over_memory},
       {"pp_with_drafts", Refusal::pp_with_drafts},
       {"pp_with_mtp", Refusal::pp_with_mtp},
       {"pp_in_decode_pool", Refusal::pp_in_decode_pool},
       {"pp_with_hybrid_handoff", Refusal::pp_with_hybrid_handoff},
       {"other_pp_in_decode_pool", Refusal::other_pp_in_decode_pool},
       {"cp_with_pp", Refusal::cp_with_pp},
       {"cp_with_drafts", Refusal::cp_with_drafts},
       {"dcp_with_drafts_on_nvidia", Refusal::dcp_with_drafts_on_nvidia},
       {"dcp_outside_blackwell_decode", Refusal::dcp_outside_blackwell_decode}});
}

}  // namespace

bool has_attention_among(const Model& model, const std::vector<std::string>& kinds) {
  return std::any_of(model.attentions.begin(), model.attentions.end(), [&](const auto& layer) {
    return std::find(kinds.begin(), kinds.end(), layer.kind) != kinds.end();
  });
}

int LowLatencyTokens::batch_for(int tokens, const Layout& layout) const {
  const int gpus = divided_by_tp ? layout.rank_gpus() : 1;
  return std::max(1, tokens * gpus / (1 + layout.mtp.draft_tokens));
}

int LowLatencyTokens::tokens_for(int batch, const Layout& layout) const {
  constexpr int unit = 4;  // published: DeepEP needs that of the tokens of all GPUs together
  const int gpus = divided_by_tp ? layout.rank_gpus() : 1;
  return (batch * (1 + layout.mtp.draft_tokens) + unit * gpus - 1) / (unit * gpus) * unit;
}

double Graphs::padded(double requests) const {
  if (padding == 1 || requests <= 1 || (max_batch && requests > *max_batch)) return requests;
  const double size = requests < padding ? std::exp2(std::ceil(std::log2(requests)))
                                         : padding * std::ceil(requests / padding);
  return max_batch ? std::min<double>(size, *max_batch) : size;
}

bool EngineRules::refuses(Refusal refusal) const {
  return std::find(refusals.begin(), refusals.end(), refusal) != refusals.end();
}

bool EngineRules::has_eplb_for(const Model& model) const {
  return std::find(no_eplb.begin(), no_eplb.end(), model.model_type) == no_eplb.end();
}

Precision EngineRules::kv_format(const Model& model, const Gpu& gpu) const {
  if (has_attention_among(model, fp8_kv) ||
      (gpu.is_blackwell() && has_attention_among(model, fp8_kv_on_blackwell)))
    return Precision::fp8;
  return follows_checkpoint_kv ? model.formats.kv_cache() : Precision::bf16;
}

Overlap EngineRules::overlap_for(Overlap wanted, bool only_prefills) const {
  if (overlapping == Overlapping::never) return Overlap::none;
  if (overlapping == Overlapping::each_step || wanted != Overlap::fastest) return wanted;
  // Two microbatches pay for large steps, which prefill's nearly always are.
  return only_prefills ? Overlap::two_microbatches : Overlap::none;
}

void EngineRules::give_way_to(const Model& model, const Layout& layout) {
  if (layout.pp > 1 && pp.own_schedulers) {
    overlaps_scheduling = false;
    graphs.max_tokens = 0;
  }
  if (layout.cp == 1) return;
  const bool keeps_pieces = cp.graphs == PromptSplitRules::Graphs::pieces;
  if (keeps_pieces) graphs.max_batch = 0;
  if (!keeps_pieces || model.has_attention("sparse")) graphs.max_tokens = 0;
}

void EngineRules::check_gpu(const Gpu& gpu, const std::string& key) const {
  if (gpu.vendor != Vendor::amd || !refuses(Refusal::amd_gpus)) return;
  throw SettingError(key, fmt::format("{} does not run on AMD's {}", name, gpu.name),
                     "use `software: vllm` or `sglang`, or a GPU of NVIDIA's");
}

void EngineRules::check_eplb(const Model& model, const Layout& layout, bool eplb) const {
  if (!eplb || layout.ep == 1 || has_eplb_for(model)) return;
  throw SettingError("experts.eplb", fmt::format("{} has no EPLB for {}", name, model.name),
                     "set it to false, or use another engine");
}

void EngineRules::check_layout(const Model& model, const Gpu& gpu, const Layout& layout) const {
  const std::string engine = title();
  if (refuses(Refusal::tp_within_dp) && layout.attention_tp > 1 && layout.ranks() > 1) {
    throw SettingError("attention_tp",
                       fmt::format("{} has TP or DP attention, and {} mixes them", engine,
                                   parallelism_text(layout)),
                       fmt::format("set attention_tp to 1 or {}", layout.stage_gpus()));
  }
  if (refuses(Refusal::partial_ep) && layout.ep > 1 && layout.expert_tp() > 1) {
    throw SettingError("ep",
                       fmt::format("{} spreads experts over all {} GPUs or none, and not over {}",
                                   engine, layout.stage_gpus(), layout.ep),
                       fmt::format("set ep to 1 or {}", layout.stage_gpus()));
  }
  if (refuses(Refusal::all_to_all_without_dp) && layout.all_to_all && layout.ranks() == 1) {
    throw SettingError("all_to_all",
                       fmt::format("{} has an all-to-all only with DP attention", engine),
                       "set all_to_all to auto, or attention_tp to 1");
  }
  if (layout.redundant_experts > 0 && !has_eplb_for(model)) {
    throw SettingError(
        "redundant_experts",
        fmt::format("they need EPLB, which {} lacks for {}", engine, model.name),
        fmt::format("set it to 0, with an ep that divides {}", model.experts.routed));
  }
  if (refuses(Refusal::split_fp8_blocks) ||
      (refuses(Refusal::split_fp8_blocks_on_nvidia) && gpu.vendor == Vendor::nvidia))
    check_fp8_blocks(model, layout, engine);
}

void declare(Settings& settings, LowLatencyTokens& tokens) {
  const auto count = values::integer(1, 1 << 16);
  settings.add("usual", tokens.usual, count, "Those that it has room for, unless it is told.");
  settings.add("most", tokens.most, count, "The most that it can be given room for.");
  settings.add("when_colocated", tokens.when_colocated, values::boolean(),
               "Whether an instance that also prefills uses that buffer.");
  settings.add(
      "divided_by_tp", tokens.divided_by_tp, values::boolean(),
      "Whether a rank's tokens are divided among its GPUs, and not counted whole on each.");
}

void declare(Settings& settings, Graphs& graphs) {
  settings.add("max_batch", graphs.max_batch, values::or_word("all", values::integer(0, 1 << 20)),
               "The most requests on a rank for which decoding has a graph.");
  settings.add("max_tokens", graphs.max_tokens, values::integer(0, 1 << 24),
               "The most tokens on a rank for which any step has graphs of all but attention.");
  settings.add("plain_tp_only", graphs.plain_tp_only, values::boolean(),
               "Those graphs are left out with DP attention or speculation.");
  settings.add("padding", graphs.padding, values::integer(1, 1024),
               "Graphs exist for multiples of this, and for the powers of two below it.");
}

void declare(Settings& settings, EngineRules& rules) {
  using Overlapping = EngineRules::Overlapping;
  using HostCopies = EngineRules::HostCopies;
  const auto kinds = values::list_of(values::one_of(attention_kinds()));
  settings.add("name", rules.name, values::text(), "The engine that `export` writes commands for.");
  settings.add("refuses", rules.refusals, values::list_of(refusal_value()),
               "What it does not start with, or does not serve.");
  settings.add("follows_checkpoint_kv", rules.follows_checkpoint_kv, values::boolean(),
               "Whether `kv_cache: auto` is the format that the checkpoint has scales for.");
  settings.add("fp8_kv", rules.fp8_kv, kinds,
               "The kinds of attention for which `kv_cache: auto` is FP8.");
  settings.add("fp8_kv_on_blackwell", rules.fp8_kv_on_blackwell, kinds,
               "Those for which it is FP8 only on NVIDIA's GPUs with FP4 units.");
  settings.add("no_eplb", rules.no_eplb, values::list_of(values::text()),
               "The model types whose experts it cannot balance or replicate.");
  settings.add("overlap", rules.overlapping,
               values::choice<Overlapping>({{"each_step", Overlapping::each_step},
                                            {"at_launch", Overlapping::at_launch},
                                            {"never", Overlapping::never}}),
               "When it chooses a pool's `overlap`. With at_launch, auto is true in a prefill pool "
               "and false in any other.");
  settings.add(
      "snapshots", rules.snapshots, values::record<SnapshotRules>(),
      "Where its prefix cache keeps windows and recurrent states, besides a prompt's end.");
  settings.add("host_copies", rules.host_copies,
               values::choice<HostCopies>({{"one", HostCopies::one},
                                           {"one_within_a_node", HostCopies::one_within_a_node},
                                           {"each_gpu", HostCopies::each_gpu}}),
               "How often its host cache stores KV that several GPUs hold alike. "
               "one_within_a_node is once for plain latent attention at TP in one node, and else "
               "once for each GPU.");
  settings.add("low_latency_tokens", rules.low_latency_tokens,
               values::or_word("any", values::record<LowLatencyTokens>()),
               "The tokens of a GPU in a step that the buffer of DeepEP's low-latency mode holds.");
}

}  // namespace epsim
