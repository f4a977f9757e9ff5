#include "instance/design.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <array>
#include <bit>
#include "core/text.hpp"
#include "instance/rank_limits.hpp"
#include "instance/split_checks.hpp"
#include "instance/static_fraction.hpp"
#include "step/memory_budget.hpp"

namespace epsim {
namespace {

constexpr std::array<std::pair<const char*, int Parallelism::*>, 3> split_keys{
    {{"pp", &Parallelism::pp}, {"cp", &Parallelism::cp}, {"dcp", &Parallelism::dcp}}};

bool is_split_key(const std::string& key) {
  return std::ranges::any_of(split_keys, [&](const auto& split) { return key == split.first; });
}

/// As ", pp: 2", those of `layout`'s splits that are used in `given`.
std::string splits_text(const Parallelism& given, const Parallelism& layout) {
  std::string text;
  for (const auto& [name, size] : split_keys) {
    if (given.*size > 1) text += fmt::format(", {}: {}", name, layout.*size);
  }
  return text;
}

/// Designs instances of one model, GPU and software. Its errors have keys without the pool's name.
class Designer {
 public:
  Designer(const Model& model, const Gpu& gpu, const Software& software)
      : model_(model), gpu_(gpu), software_(software), rules_(software.rules) {}

  InstanceDesign design(const InstanceSettings& settings) const {
    const Layout layout = layout_of(settings);
    check_splits(model_, gpu_, rules_, settings.role, layout);
    rules_.check_layout(model_, gpu_, layout);
    InstanceDesign design{model_, gpu_, software_, layout};
    design.software.rules.give_way_to(model_, layout);
    design.limits = rank_limits(model_, gpu_, design.software, settings, layout);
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

  /// What to add to the remedy of a refusal under `key`: the nearest settings that can be built.
  std::string working_layout(InstanceSettings settings, const std::string& key) const {
    const Parallelism given = parallelism_of(settings);
    const bool sized_by_ep = !settings.gpus && settings.role != Role::colocated;
    if (settings.redundant_experts > 0) settings.redundant_experts.reset();
    settings.eplb_policy = EplbPolicy::automatic;
    settings.all_to_all.reset();
    for (int gpus = given.gpus; gpus <= max_instance_gpus; ++gpus) {
      for (const Parallelism& layout : layouts_near(given, gpus, key)) {
        settings.use(layout);
        if (!can_build(settings)) continue;
        if (sized_by_ep && layout.ep == gpus && gpus > given.gpus &&
            splits_text(given, given).empty() && layout.attention_tp == given.attention_tp)
          return fmt::format("raise ep to {}{}", gpus,
                             settings.redundant_experts ? "" : " with redundant_experts: auto");
        return fmt::format(
            "use {{gpus: {}, attention_tp: {}, ep: {}{}{}}}, which works", gpus,
            layout.attention_tp, layout.ep, splits_text(given, layout),
            settings.redundant_experts || model_.is_dense() ? "" : ", redundant_experts: auto");
      }
    }
    return "";
  }

 private:
  Parallelism parallelism_of(const InstanceSettings& settings) const {
    const int pp = settings.pp;
    const bool fills_node = settings.role == Role::colocated && !(pp > 1 && settings.attention_tp);
    const int gpus = settings.gpus.value_or(
        pp * std::max({fills_node ? gpu_.gpus_per_node : 1, settings.ep.value_or(1),
                       settings.attention_tp.value_or(1) * settings.cp}));
    const int stage = std::max(1, gpus / pp);
    // As in SGLang, `cp` takes its GPUs from a TP that has them all.
    const int tp = settings.attention_tp.value_or(stage);
    return {gpus,
            tp == stage ? std::max(1, stage / settings.cp) : tp,
            settings.ep.value_or(model_.is_dense() ? 1 : stage),
            pp,
            settings.cp,
            settings.dcp};
  }

  Layout layout_of(const InstanceSettings& settings) const {
    const Parallelism parallelism = parallelism_of(settings);
    LayoutOptions options = settings;
    options.spare_layers = rules_.pp.spare_layers;
    Layout layout = lay_out(
        model_, parallelism, settings.all_to_all.value_or(uses_all_to_all(settings, parallelism)),
        settings.redundant_experts, options, gpu_.gpus_per_node, gpu_.nvlink_domain);
    if (layout.all_to_all && layout.stage_domains() == 1 && rules_.nvlink_all_to_all) {
      layout.nvlink_all_to_all = true;
      if (layout.overlap == Overlap::fastest) layout.overlap = Overlap::none;
    }
    layout.overlap = rules_.overlap_for(layout.overlap, settings.role == Role::prefill);
    layout.repeats_queries = rules_.dcp.repeats_queries;
    layout.merges_outputs = rules_.dcp.merges_outputs;
    return layout;
  }

  bool uses_all_to_all(const InstanceSettings& settings, const Parallelism& parallelism) const {
    if (parallelism.ep == 1 || parallelism.ep != parallelism.stage_gpus()) return false;
    // Published: DeepEP and TensorRT-LLM's own all-to-all both need NVLink.
    if (!gpu_.nvlink_bandwidth) return false;
    if (parallelism.cp > 1 && has_attention_among(model_, rules_.cp.with_all_to_all)) return true;
    const bool has_dp = parallelism.rank_gpus() < parallelism.stage_gpus();
    if (rules_.all_to_all == SchedulerDefaults::AllToAll::across_nodes)
      return has_dp && (parallelism.stage_gpus() > gpu_.gpus_per_node || rules_.nvlink_all_to_all);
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

  /// Those on `gpus` that keep most of `given` come first. If `key` is that of a split, the later
  /// ones have less of it.
  std::vector<Parallelism> layouts_near(const Parallelism& given, int gpus,
                                        const std::string& key) const {
    std::vector<Parallelism> layouts;
    const int per_node = gpu_.gpus_per_node;
    if (gpus % per_node != 0 && per_node % gpus != 0) return layouts;
    Parallelism wanted = given;
    wanted.gpus = gpus;
    add_layouts_like(wanted, given, layouts);
    for (const auto& [name, size] : split_keys) {
      while (key == name && wanted.*size > 1) {
        wanted.*size = static_cast<int>(std::bit_floor(wanted.*size - 1U));
        add_layouts_like(wanted, given, layouts);
      }
    }
    // Another split may be refused too.
    if (is_split_key(key)) add_layouts_like({.gpus = gpus}, given, layouts);
    return layouts;
  }

  /// With the size and the splits of `wanted`.
  void add_layouts_like(Parallelism wanted, const Parallelism& given,
                        std::vector<Parallelism>& layouts) const {
    if (wanted.gpus % (wanted.pp * wanted.cp) != 0) return;
    const int stage = wanted.stage_gpus();
    const int all = stage / wanted.cp;
    const int given_stage = given.stage_gpus();
    const bool has_whole_experts = given.ep == given_stage && given_stage > 1;
    const int same_tp = given.rank_gpus() >= given_stage ? all : given.attention_tp;
    for (const int tp : {same_tp, all, gpu_.gpus_per_node, 1}) {
      for (const int ep : {has_whole_experts ? stage : given.ep, 1, stage}) {
        wanted.attention_tp = tp;
        wanted.ep = ep;
        layouts.push_back(wanted);
        // Whoever asks for wide EP wants more of it, and not another kind of layout.
        if (has_whole_experts && given.rank_gpus() == 1 && !model_.is_dense()) return;
      }
    }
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
    constexpr std::array layout_keys{"gpus", "attention_tp", "ep", "redundant_experts"};
    const std::string working =
        std::ranges::count(layout_keys, error.key) > 0 || is_split_key(error.key)
            ? designer.working_layout(settings, error.key)
            : "";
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
