#include "results/long_context_remedies.hpp"

#include <fmt/format.h>

#include "instance/rank_limits.hpp"
#include "scenario/pool_parts.hpp"

namespace epsim {
namespace {

/// The changes to one pool.
class SplitRemedies {
 public:
  SplitRemedies(const RunResult& result, const PoolDesign& design)
      : design_(design),
        pool_(result.settings_of(design)),
        parts_(result.scenario, pool_),
        states_size_(result.scenario.source.find(pool_.key("gpus")) != nullptr) {}

  std::vector<Remedy> take() { return std::move(remedies_); }

  void let_others_past() {
    const std::string& policy = pool_.batching_on(design_.software).name;
    if (policy == "running_first" && chunks_prompts(pool_, design_.software)) {
      for (const int parts : {4, 16}) {
        remedies_.push_back({"cap one prompt's tokens in a step",
                             {batching("long_prefill_threshold",
                                       std::max(1, design_.limits.token_budget / parts))}});
      }
    }
    if (policy == "prefill_first" && decodes(design_.role))
      remedies_.push_back(
          {"decode between the chunks of prompts", {batching("decode_interval", 16)}});
  }

  void split_prompts() {
    Parallelism layout = design_.layout;
    layout.cp = layout.ranks() > 1 ? std::min(layout.stage_gpus(), design_.gpu.gpus_per_node)
                                   : layout.rank_gpus();
    layout.attention_tp = layout.dcp = 1;
    const bool has_split =
        layout.cp > design_.layout.cp && offer("split each prompt's tokens over the GPUs", layout);
    for (const int times : {2, 4, 8}) {
      const auto lengthened = [&](Parallelism stage) {
        stage.pp *= times;
        stage.gpus *= times;
        return stage;
      };
      if (!has_split ||
          !offer("split prompts over the GPUs and stages of a pipeline", lengthened(layout)))
        offer("pipeline each prompt's chunks over more GPUs", lengthened(design_.layout));
    }
  }

  void split_kv() {
    Parallelism layout = design_.layout;
    layout.dcp = layout.attention_tp / kv_shards(design_.model, layout.attention_tp);
    if (layout.dcp > design_.layout.dcp) offer("split each request's KV over the GPUs", layout);
  }

 private:
  std::string batching(const char* name, int value) const {
    return fmt::format("{}.{}batching.{}={}", pool_.key(),
                       pool_.batching ? "" : "software.scheduler.", name, value);
  }

  bool can_build(const InstanceSettings& settings) const {
    try {
      parts_.design(settings);
      return true;
    } catch (const SettingError&) {
      return false;
    }
  }

  /// Gives up speculation, or makes the experts whole, if the engine needs that for the layout.
  bool offer(const std::string& action, Parallelism layout) {
    InstanceSettings settings = pool_;
    for (const int ep : {layout.ep, layout.stage_gpus()}) {
      for (const int drafts : {pool_.mtp.draft_tokens, 0}) {
        layout.ep = ep;
        settings.use(layout);
        settings.mtp.draft_tokens = drafts;
        if (!can_build(settings)) continue;
        Remedy& remedy = remedies_.emplace_back(Remedy{action, changes_to(layout)});
        if (drafts != pool_.mtp.draft_tokens) remedy.set.push_back(pool_.key("mtp.draft_tokens=0"));
        return true;
      }
    }
    return false;
  }

  /// Where the scenario leaves the size open, the defaults of the first three depend on each other.
  std::vector<std::string> changes_to(const Parallelism& layout) const {
    std::vector<std::string> set;
    const auto state = [&](const char* key, int value) {
      set.push_back(fmt::format("{}={}", pool_.key(key), value));
    };
    const Layout& now = design_.layout;
    if (!states_size_ || layout.gpus != now.gpus) state("gpus", layout.gpus);
    if (!states_size_ || layout.attention_tp != now.attention_tp)
      state("attention_tp", layout.attention_tp);
    if (!states_size_ || layout.ep != now.ep) state("ep", layout.ep);
    if (layout.pp != pool_.pp) state("pp", layout.pp);
    if (layout.pp != pool_.pp && pool_.pp_layers) set.push_back(pool_.key("pp_layers=auto"));
    if (layout.cp != pool_.cp) state("cp", layout.cp);
    if (layout.dcp != pool_.dcp) state("dcp", layout.dcp);
    return set;
  }

  const PoolDesign& design_;
  const PoolSettings& pool_;
  PoolParts parts_;
  bool states_size_;
  std::vector<Remedy> remedies_;
};

}  // namespace

std::vector<Remedy> long_context_remedies(const RunResult& result, Cause cause) {
  if (cause == Cause::decode_memory || cause == Cause::request_length) {
    SplitRemedies remedies(result, result.designs.back());
    remedies.split_kv();
    return remedies.take();
  }
  // Assumed: a prompt of fewer steps neither fills a pipeline nor holds others up for long.
  constexpr std::uint64_t many_steps = 8;
  const PoolDesign& prefilling = result.designs.front();
  const bool interrupts = result.is_colocated() && lies_in_decode(cause);
  if (result.fleet.measured.longest_prompt < many_steps * prefilling.limits.token_budget ||
      (cause != Cause::prefill_capacity && cause != Cause::prompt_length && !interrupts))
    return {};
  SplitRemedies remedies(result, prefilling);
  remedies.let_others_past();
  remedies.split_prompts();
  return remedies.take();
}

}  // namespace epsim
