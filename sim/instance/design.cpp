#include "instance/design.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "instance/rank_limits.hpp"
#include "instance/static_fraction.hpp"
#include "step/memory_budget.hpp"

namespace epsim {
namespace {

/// Designs instances of one model, GPU and software. Its errors have keys without the pool's name.
class Designer {
 public:
  Designer(const Model& model, const Gpu& gpu, const Software& software)
      : model_(model), gpu_(gpu), software_(software), rules_(software.rules) {}

  InstanceDesign design(const InstanceSettings& settings) const {
    const Parallelism parallelism = parallelism_of(settings);
    Layout layout = lay_out(
        model_, parallelism, settings.all_to_all.value_or(uses_all_to_all(settings, parallelism)),
        settings.redundant_experts, settings, gpu_.gpus_per_node, gpu_.nvlink_domain);
    if (layout.all_to_all && layout.domains == 1 && software_.rules.nvlink_all_to_all) {
      layout.nvlink_all_to_all = true;
      if (layout.overlap == Overlap::fastest) layout.overlap = Overlap::none;
    }
    layout.overlap = rules_.overlap_for(layout.overlap, settings.role == Role::prefill);
    rules_.check_layout(model_, gpu_, layout);
    InstanceDesign design{model_, gpu_, software_, layout,
                          rank_limits(model_, gpu_, software_, settings, layout)};
    design.memory = memory_budget(design);
    const auto can_start = [&] {
      return design.memory.longest_context() >= 1 && design.memory.most_requests >= 1;
    };
    if (!can_start() && !settings.memory_fraction && !rules_.memory_fraction &&
        design.limits.memory_fraction < usual_static_fraction) {
      design.limits.memory_fraction = usual_static_fraction;
      design.limits.is_fraction_assumed = true;
      design.memory = memory_budget(design);
    }
    if (!can_start()) {
      refuse_stated_split(design, settings);
      refuse_for_memory(layout, design.limits, design.memory);
    }
    fit_batch_to_memory(design, settings);
    fit_context_to_memory(design, settings);
    return design;
  }

  /// What to add to a refusal's remedy: the nearest settings that can be built.
  std::string working_layout(InstanceSettings settings) const {
    const Parallelism given = parallelism_of(settings);
    const bool sized_by_ep = !settings.gpus && settings.role != Role::colocated;
    if (settings.redundant_experts > 0) settings.redundant_experts.reset();
    settings.eplb_policy = EplbPolicy::automatic;
    settings.all_to_all.reset();
    for (int gpus = given.gpus; gpus <= max_instance_gpus; ++gpus) {
      for (const Parallelism& layout : layouts_near(given, gpus)) {
        settings.gpus = layout.gpus;
        settings.attention_tp = layout.attention_tp;
        settings.ep = layout.ep;
        if (!can_build(settings)) continue;
        if (sized_by_ep && layout.ep == gpus && gpus > given.gpus &&
            layout.attention_tp == given.attention_tp)
          return fmt::format("raise ep to {}{}", gpus,
                             settings.redundant_experts ? "" : " with redundant_experts: auto");
        return fmt::format(
            "use {{gpus: {}, attention_tp: {}, ep: {}{}}}, which works", gpus, layout.attention_tp,
            layout.ep,
            settings.redundant_experts || model_.is_dense() ? "" : ", redundant_experts: auto");
      }
    }
    return "";
  }

 private:
  Parallelism parallelism_of(const InstanceSettings& settings) const {
    const int least = settings.role == Role::colocated ? gpu_.gpus_per_node : 1;
    const int gpus = settings.gpus.value_or(
        std::max({least, settings.ep.value_or(1), settings.attention_tp.value_or(1)}));
    return {gpus, settings.attention_tp.value_or(gpus),
            settings.ep.value_or(model_.is_dense() ? 1 : gpus)};
  }

  bool uses_all_to_all(const InstanceSettings& settings, const Parallelism& parallelism) const {
    if (parallelism.ep == 1 || parallelism.ep != parallelism.gpus) return false;
    // Published: DeepEP and TensorRT-LLM's own all-to-all both need NVLink.
    if (!gpu_.nvlink_bandwidth) return false;
    const bool has_dp = parallelism.attention_tp < parallelism.gpus;
    if (rules_.all_to_all == SchedulerDefaults::AllToAll::across_nodes)
      return has_dp && (parallelism.gpus > gpu_.gpus_per_node || software_.rules.nvlink_all_to_all);
    return has_dp || settings.role != Role::colocated;
  }

  /// Throws if there is cache memory, and the pool's settings divide it so that no request runs.
  static void refuse_stated_split(const InstanceDesign& design, const InstanceSettings& settings) {
    const MemoryBudget& memory = design.memory;
    const bool is_stated = memory.snapshots.has_states
                               ? design.limits.state_slots || settings.state_ratio
                               : settings.window_ratio.has_value();
    if (!is_stated || memory.most_requests == RankLimits::none || memory.kv_capacity <= Bytes{})
      return;
    const bool is_too_small = memory.most_requests < 1;
    throw SettingError(
        own_pool_key(design, settings),
        fmt::format("the pool of {} would take {} of the {} of cache memory, which {}",
                    memory.own_pool_name(), rounded_text(memory.own_pool_size()),
                    rounded_text(memory.kv_capacity),
                    is_too_small ? "is too little for one request" : "leaves none for the KV"),
        is_too_small ? "raise it" : "lower it");
  }

  [[noreturn]] void refuse_for_memory(const Layout& layout, const RankLimits& limits,
                                      const MemoryBudget& memory) const {
    const bool fraction_matters = memory.total > memory.weights + memory.buffers;
    std::string remedy = "use a GPU with more memory";
    const Precision weights = model_.formats.weights;
    if (!is_four_bit(weights)) {
      remedy += fmt::format(", or `weights: {}` in place of {}",
                            weights == Precision::bf16 ? "fp8"
                            : gpu_.fp4                 ? "nvfp4"
                                                       : "int4",
                            format_of(weights).name);
    }
    if (layout.redundant_experts > 0) remedy += ", or fewer redundant_experts";
    if (memory.kv_capacity + memory.activations > Bytes{}) remedy += ", or fewer tokens in a step";
    if (fraction_matters) remedy += ", or a higher memory_fraction";
    throw SettingError(
        "gpus",
        fmt::format("the weights of {} do not fit at {}: each {} would hold {:.1f} GB of weights "
                    "and {:.1f} GB of buffers in {:.1f} GB{}",
                    model_.name, parallelism_text(layout), gpu_.name, memory.weights / gigabyte,
                    memory.buffers / gigabyte, memory.total / gigabyte,
                    fraction_matters
                        ? fmt::format(", with a memory_fraction of {}", limits.memory_fraction)
                        : ""),
        remedy);
  }

  /// Those on `gpus` that keep most of `given` come first.
  std::vector<Parallelism> layouts_near(const Parallelism& given, int gpus) const {
    std::vector<Parallelism> layouts;
    const int per_node = gpu_.gpus_per_node;
    if (gpus % per_node != 0 && per_node % gpus != 0) return layouts;
    const int same_tp =
        given.attention_tp == given.gpus && given.gpus > 1 ? gpus : given.attention_tp;
    const int same_ep = given.ep == given.gpus && given.gpus > 1 ? gpus : given.ep;
    for (const int tp : {given.gpus == 1 ? gpus : same_tp, gpus, per_node, 1}) {
      for (const int ep : {same_ep, 1, gpus}) layouts.push_back({gpus, tp, ep});
    }
    // Whoever asks for wide EP wants more of it, and not another kind of layout.
    if (given.ep == given.gpus && given.attention_tp == 1 && !model_.is_dense() && given.gpus > 1)
      layouts.resize(1);
    return layouts;
  }

  bool can_build(const InstanceSettings& settings) const {
    try {
      design(settings);
      return true;
    } catch (const SettingError&) {
      return false;
    }
  }

  const Model& model_;
  const Gpu& gpu_;
  const Software& software_;
  const EngineRules& rules_;
};

}  // namespace

InstanceDesign design_instance(const Model& model, const Gpu& gpu, const Software& software,
                               const InstanceSettings& settings) {
  Model served;
  const Designer designer(served, gpu, software);
  InstanceDesign design;
  try {
    served = with_drafter(model, settings.mtp);
    design = designer.design(settings);
  } catch (const SettingError& error) {
    const bool is_about_layout = error.key == "gpus" || error.key == "attention_tp" ||
                                 error.key == "ep" || error.key == "redundant_experts";
    const std::string working = is_about_layout ? designer.working_layout(settings) : "";
    // Where `ep` gives the size, that is the line to point at.
    const bool blames_ep =
        error.key == "gpus" && !settings.gpus && settings.role != Role::colocated;
    throw SettingError(settings.key(blames_ep ? "ep" : error.key), error.problem,
                       error.remedy + (working.empty() ? "" : "; or " + working));
  }
  if (design.layout.all_to_all && prefills(settings.role) && software.fits.normal.sms >= gpu.sms) {
    throw SettingError("software",
                       fmt::format("{} gives {} SMs to communication, and {} has only {}",
                                   software.name, software.fits.normal.sms, gpu.name, gpu.sms),
                       "lower normal.sms in the profile");
  }
  return design;
}

}  // namespace epsim
