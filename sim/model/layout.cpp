#include "model/layout.hpp"

#include <fmt/format.h>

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

void check_attention(const Attention& attention, const Layout& layout, int domain) {
  const int tp = layout.attention_tp;
  if (layout.gpus % tp != 0 || attention.heads() % tp != 0) {
    throw SettingError(
        "attention_tp",
        fmt::format("{} does not divide both the instance's {} GPUs and the model's {} heads", tp,
                    layout.gpus, attention.heads()),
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
  if (layout.gpus % layout.ep != 0) {
    throw SettingError(
        "ep", fmt::format("EP{} does not divide the instance's {} GPUs", layout.ep, layout.gpus),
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
  if (layout.all_to_all && (layout.expert_tp() > 1 || layout.gpus == 1)) {
    throw SettingError("all_to_all", "an all-to-all needs whole experts on several GPUs",
                       "set ep to the instance's GPUs, or all_to_all to auto");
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
  const bool whole_groups =
      model.experts.groups % layout.domains == 0 && layout.ep % layout.domains == 0;
  if (layout.eplb_policy == EplbPolicy::automatic)
    return whole_groups ? EplbPolicy::hierarchical : EplbPolicy::global;
  if (layout.eplb_policy == EplbPolicy::hierarchical && !whole_groups) {
    throw SettingError(
        "eplb_policy",
        fmt::format("hierarchical placement gives each NVLink domain whole groups, but {} "
                    "of them do not divide both EP{} and the {} groups of {}",
                    layout.domains, layout.ep, model.experts.groups, model.name),
        "use global or auto");
  }
  return layout.eplb_policy;
}

}  // namespace

std::string parallelism_text(const Parallelism& parallelism) {
  const bool is_wide_ep = parallelism.attention_tp == 1 && parallelism.ep == parallelism.gpus;
  std::vector<std::string> parts;
  if (parallelism.attention_tp > 1 || parallelism.gpus == 1)
    parts.push_back(fmt::format("TP{}", parallelism.attention_tp));
  if (parallelism.ranks() > 1 && !is_wide_ep)
    parts.push_back(fmt::format("DP{}", parallelism.ranks()));
  if (parallelism.ep > 1) parts.push_back(fmt::format("EP{}", parallelism.ep));
  return fmt::to_string(fmt::join(parts, " "));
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
  for (const AttentionLayer& attention : model.attentions)
    check_attention(*attention.shapes, layout, domain);
  check_ffn(model, layout);
  check_options(model, layout);
  layout.redundant_experts = redundancy_of(model, layout.ep, redundant_experts);
  layout.slots_per_gpu = (model.experts.routed + layout.redundant_experts) / layout.ep;
  layout.eplb_policy = eplb_policy_of(model, layout);
  if (!all_to_all) layout.overlap = Overlap::none;  // only an all-to-all runs beside computation
  return layout;
}

}  // namespace epsim
