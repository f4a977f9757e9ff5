#include "model/layout.hpp"

#include <fmt/format.h>
#include <numeric>
#include "core/text.hpp"

namespace epsim {
namespace {

/// Within a rack an instance may have any size, since NVLink does not end at a node's edge.
void check_size(int gpus, int gpus_per_node, int domain) {
  if (domain == gpus_per_node) {
    if (gpus % gpus_per_node == 0 || gpus_per_node % gpus == 0) return;
    throw SettingError("gpus",
                       fmt::format("{} GPUs neither fill whole nodes of {} nor share one evenly",
                                   gpus, gpus_per_node),
                       fmt::format("use a divisor or a multiple of {}", gpus_per_node));
  }
  if (gpus <= domain || 2 * gpus_per_domain(gpus, domain) > domain) return;
  throw SettingError(
      "gpus",
      fmt::format(
          "{} GPUs cannot be spread evenly over racks of {} and fill more than half of each", gpus,
          domain),
      fmt::format("use at most {}, or a multiple of a number from {} to {}", domain, domain / 2 + 1,
                  domain));
}

std::string gpus_text(const Layout& layout) {
  return fmt::format("{} {} GPUs", layout.pp > 1 ? "a stage's" : "the instance's",
                     layout.stage_gpus());
}

void check_stages(const Model& model, const Layout& layout) {
  const int pp = layout.pp;
  if (pp > model.layers) {
    throw SettingError("pp", fmt::format("{} has only {} layers", model.name, model.layers),
                       "use fewer stages");
  }
  if (layout.gpus % pp != 0) {
    throw SettingError("pp", fmt::format("{} stages cannot share {} GPUs evenly", pp, layout.gpus),
                       "`gpus` is of the whole instance, so use a divisor of it");
  }
  const int together = layout.gpus_per_domain();
  if (const int each = layout.stage_gpus(); together % each != 0 && each % together != 0) {
    throw SettingError("pp",
                       fmt::format("stages of {} GPUs straddle the instance's NVLink domains of {}",
                                   each, together),
                       fmt::format("give each stage a divisor or a multiple of {}", together));
  }
  const std::optional<std::vector<int>>& cut = layout.pp_layers;
  if (cut && (std::ssize(*cut) != pp || std::reduce(cut->begin(), cut->end()) != model.layers)) {
    throw SettingError(
        "pp_layers",
        fmt::format("[{}] does not cut {} layers into {}", fmt::join(*cut, ", "), model.layers,
                    counted(pp, "stage")),
        fmt::format("give a count for each stage, such as [{}], or auto",
                    fmt::join(cut_layers(model.layers, pp, layout.spare_layers), ", ")));
  }
}

void check_prompt_split(const Model& model, const Layout& layout) {
  if (layout.cp == 1) return;
  const int rank = layout.rank_gpus();
  const int together = layout.gpus_per_domain();
  if (layout.stage_gpus() % rank != 0 || (together % rank != 0 && rank % together != 0)) {
    throw SettingError("cp",
                       fmt::format("{} groups of attention_tp {} do not divide {} evenly",
                                   layout.cp, layout.attention_tp, gpus_text(layout)),
                       "make cp times attention_tp a divisor of those");
  }
  if (layout.dcp > 1)
    throw SettingError("cp", "cp together with dcp is not modelled", "set one of the two to 1");
  for (const AttentionLayer& layer : model.attentions) {
    if (!layer->cache({model.hidden}).is_recurrent()) continue;
    throw SettingError(
        "cp", fmt::format("the recurrent layers of {} need a prompt's tokens in order", model.name),
        "set cp to 1, and split long prompts with pp");
  }
}

/// The GPUs that split a context would otherwise each hold a copy of it. Recurrent states stay
/// split by head.
void check_kv_split(const Model& model, const Layout& layout) {
  if (layout.dcp == 1) return;
  for (int index = 0; index < std::ssize(model.attentions); ++index) {
    const AttentionLayer& layer = model.attentions[index];
    const std::string owner = model.name + (model.layers_with(index) > 0 ? "" : "'s drafter");
    const LayerCache cache = layer->cache({model.hidden});
    if (cache.window > 0) {
      throw SettingError(
          "dcp", fmt::format("no engine splits the KV of sliding windows, which {} has", owner),
          "set dcp to 1");
    }
    const int copies = std::max(1, layout.attention_tp / layer->cache_heads());
    if (cache.is_recurrent() || copies % layout.dcp == 0) continue;
    throw SettingError("dcp",
                       fmt::format("{} does not divide the {} that would hold the same KV of {} at "
                                   "attention_tp {}",
                                   layout.dcp, counted(copies, "GPU"), owner, layout.attention_tp),
                       fmt::format("use a divisor of {}, or raise attention_tp", copies));
  }
}

void check_attention(const Attention& attention, const Layout& layout, int domain) {
  const int tp = layout.attention_tp;
  if (layout.stage_gpus() % tp != 0 || attention.heads() % tp != 0) {
    throw SettingError("attention_tp",
                       fmt::format("{} does not divide both {} and the model's {} heads", tp,
                                   gpus_text(layout), attention.heads()),
                       "use a divisor of both");
  }
  if (const int together = layout.gpus_per_domain(); together % tp != 0 && tp % domain != 0) {
    throw SettingError(
        "attention_tp",
        fmt::format("groups of {} GPUs straddle the instance's NVLink domains of {}", tp, together),
        fmt::format("use a divisor of {}{}", together,
                    together == domain ? ", or a multiple" : ""));
  }
  // With an all-to-all the KV heads are rounded up instead, because version 1 scenarios rely on
  // that.
  const int kv_heads = attention.cache_heads();
  if (!layout.all_to_all && kv_heads % tp != 0 && tp % kv_heads != 0) {
    throw SettingError(
        "attention_tp",
        fmt::format("{} GPUs can neither split nor share {} KV heads evenly", tp, kv_heads),
        "use a divisor or a multiple of the number of KV heads");
  }
}

void check_ffn(const Model& model, const Layout& layout) {
  if (model.is_dense() && layout.ep > 1) {
    throw SettingError("ep",
                       fmt::format("{} has no experts to spread over EP{}", model.name, layout.ep),
                       "give the instance's size as gpus");
  }
  if (layout.stage_gpus() % layout.ep != 0) {
    throw SettingError("ep", fmt::format("EP{} does not divide {}", layout.ep, gpus_text(layout)),
                       "use 1 to split every expert, or as many as the GPUs for whole experts");
  }
  if (model.experts.width % layout.expert_tp() != 0) {
    throw SettingError("ep",
                       fmt::format("{} GPUs cannot split an expert's width of {} evenly",
                                   layout.expert_tp(), model.experts.width),
                       "raise ep, or change gpus");
  }
  if (model.dense_width % layout.dense_tp() != 0) {
    throw SettingError("attention_tp",
                       fmt::format("{} GPUs cannot split a dense FFN's width of {} evenly",
                                   layout.dense_tp(), model.dense_width),
                       "use a divisor of that width");
  }
  if (layout.all_to_all && (layout.expert_tp() > 1 || layout.stage_gpus() == 1)) {
    throw SettingError("all_to_all", "an all-to-all needs whole experts on several GPUs",
                       fmt::format("set ep to {}, or all_to_all to auto", gpus_text(layout)));
  }
}

void check_options(const Model& model, const Layout& layout) {
  if (layout.overlap == Overlap::shared_expert && model.experts.shared == 0) {
    throw SettingError("overlap", model.name + " has no shared expert to overlap",
                       "use true, false or auto");
  }
}

int redundancy_of(const Model& model, int ep, std::optional<int> stated) {
  const int experts = model.experts.routed;
  if (!stated) return automatic_redundancy(experts, ep);
  if (ep == 1 && *stated > 0) {
    throw SettingError("redundant_experts",
                       "with ep 1 there is no other GPU to take a replica of an expert",
                       "set redundant_experts to 0 or auto, or raise ep");
  }
  const int above = fitting_redundancy(experts, ep, *stated);
  if (above == *stated) return above;
  const std::string below = above >= ep ? fmt::format("{}, ", above - ep) : "";
  throw SettingError(
      "redundant_experts",
      fmt::format("{} experts and {} redundant ones make {} slots, which EP{} does not divide",
                  experts, *stated, experts + *stated, ep),
      fmt::format("set redundant_experts to {}{} or auto", below, above));
}

EplbPolicy eplb_policy_of(const Model& model, const Layout& layout) {
  const int domains = layout.stage_domains();
  const bool whole_groups = model.experts.groups % domains == 0 && layout.ep % domains == 0;
  if (layout.eplb_policy == EplbPolicy::automatic)
    return whole_groups ? EplbPolicy::hierarchical : EplbPolicy::global;
  if (layout.eplb_policy == EplbPolicy::hierarchical && !whole_groups) {
    throw SettingError(
        "eplb_policy",
        fmt::format("hierarchical placement gives each NVLink domain whole groups, but {} "
                    "of them do not divide both EP{} and the {} groups of {}",
                    domains, layout.ep, model.experts.groups, model.name),
        "use global or auto");
  }
  return layout.eplb_policy;
}

}  // namespace

std::string parallelism_text(const Parallelism& parallelism) {
  const int gpus = parallelism.stage_gpus();
  const bool is_wide_ep = parallelism.rank_gpus() == 1 && parallelism.ep == gpus;
  std::vector<std::string> parts;
  if (parallelism.pp > 1) parts.push_back(fmt::format("PP{}", parallelism.pp));
  if (parallelism.attention_tp > 1 || gpus == 1)
    parts.push_back(fmt::format("TP{}", parallelism.attention_tp));
  if (parallelism.cp > 1) parts.push_back(fmt::format("CP{}", parallelism.cp));
  if (parallelism.dcp > 1) parts.push_back(fmt::format("DCP{}", parallelism.dcp));
  if (parallelism.ranks() > 1 && !is_wide_ep)
    parts.push_back(fmt::format("DP{}", parallelism.ranks()));
  if (parallelism.ep > 1) parts.push_back(fmt::format("EP{}", parallelism.ep));
  return fmt::to_string(fmt::join(parts, " "));
}

int StageLayers::with_attention(const Model& model, int attention) const {
  const auto begin = model.layer_attention.begin() + first;
  return static_cast<int>(std::count(begin, begin + count, attention));
}

StageLayers stage_layers(const Model& model, const Layout& layout, int pipeline_stage) {
  if (!layout.pp_layers) return {.count = model.layers, .leading = model.first_main_layer()};
  const std::vector<int>& cut = *layout.pp_layers;
  const int first = std::reduce(cut.begin(), cut.begin() + pipeline_stage);
  const int count = cut[pipeline_stage];
  // A model's description has them first even where the checkpoint has them all along.
  const auto leading_among = [&](int layers) {
    return model.is_interleaved || model.bare_layers > 0
               ? layers * model.first_main_layer() / model.layers
               : std::min(layers, model.first_main_layer());
  };
  return {first, count, leading_among(first), leading_among(first + count) - leading_among(first),
          first + count == model.layers};
}

std::vector<int> cut_layers(int layers, int pp, SpareLayers spare) {
  std::vector<int> cut(pp, layers / pp);
  const int spares = layers % pp;
  const int first =
      spare == SpareLayers::first ? 0 : pp - spares - (spare == SpareLayers::before_last ? 1 : 0);
  for (int stage = first; stage < first + spares; ++stage) ++cut[stage];
  return cut;
}

int fitting_redundancy(int experts, int ep, int at_least) {
  return (experts + at_least + ep - 1) / ep * ep - experts;
}

int automatic_redundancy(int experts, int ep) {
  return ep == 1 ? 0 : fitting_redundancy(experts, ep, (experts + 7) / 8);
}

int gpus_per_domain(int gpus, int domain) {
  int together = std::min(gpus, domain);
  while (gpus % together != 0) --together;
  return together;
}

Layout lay_out(const Model& model, Parallelism parallelism, bool all_to_all,
               std::optional<int> redundant_experts, const LayoutOptions& options,
               int gpus_per_node, std::optional<int> nvlink_domain) {
  Layout layout{parallelism, options, all_to_all};
  const int domain = nvlink_domain.value_or(gpus_per_node);
  check_size(layout.gpus, gpus_per_node, domain);
  layout.nodes = (layout.gpus + gpus_per_node - 1) / gpus_per_node;
  layout.domains = layout.gpus / gpus_per_domain(layout.gpus, domain);
  check_stages(model, layout);
  if (!layout.pp_layers)
    layout.pp_layers = cut_layers(model.layers, layout.pp, layout.spare_layers);
  check_prompt_split(model, layout);
  for (const AttentionLayer& attention : model.attentions)
    check_attention(*attention.shapes, layout, domain);
  check_kv_split(model, layout);
  check_ffn(model, layout);
  check_options(model, layout);
  layout.redundant_experts = redundancy_of(model, layout.ep, redundant_experts);
  layout.slots_per_gpu = (model.experts.routed + layout.redundant_experts) / layout.ep;
  layout.eplb_policy = eplb_policy_of(model, layout);
  if (!all_to_all) layout.overlap = Overlap::none;  // only an all-to-all runs beside computation
  return layout;
}

}  // namespace epsim
