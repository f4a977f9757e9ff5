#include "instance/rank_limits.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/yaml.hpp"
#include "core/text.hpp"
#include "instance/static_fraction.hpp"
#include "policy/batch_policy.hpp"
#include "step/cache_layout.hpp"

namespace epsim {
namespace {

class LimitChooser {
 public:
  LimitChooser(const Model& model, const Gpu& gpu, const Software& software,
               const InstanceSettings& settings, const Layout& layout)
      : model_(model),
        gpu_(gpu),
        software_(software),
        rules_(software.rules),
        usual_(rules_.limits_on(gpu)),
        settings_(settings),
        layout_(layout),
        sharers_(ranks_sharing_limits(software, layout)) {}

  RankLimits choose() {
    limits_.lanes = layout_.pp > 1 ? layout_.pp + rules_.pp.extra_batches : 1;
    choose_context();
    if (prefills(settings_.role)) choose_token_budget();
    if (!chunks_prompts(settings_, software_)) hold_whole_prompts();
    choose_batch();
    choose_memory();
    choose_own_pool();
    return limits_;
  }

 private:
  /// A rank's share of a limit that is stated as the engine takes it.
  int share_of(const char* key, int limit) const {
    if (limit >= sharers_) return limit / sharers_;
    throw SettingError(
        key,
        fmt::format("{} divides it among the {} attention ranks, which leaves each none",
                    software_.name, sharers_),
        fmt::format("give at least {}", sharers_));
  }

  bool states_budget() const { return settings_.token_budget || settings_.tokens_per_gpu; }

  void choose_context() {
    limits_.max_model_len = settings_.max_model_len.value_or(model_.context_limit);
    if (limits_.max_model_len > model_.context_limit) {
      throw SettingError(
          "max_model_len",
          fmt::format("{} tokens are over the context of {}, which is {}",
                      with_commas(limits_.max_model_len), model_.name,
                      with_commas(model_.context_limit)),
          "lower it; or if you stretch the context, as with YaRN, raise context_limit in a model "
          "file");
    }
    limits_.longest_prompt = limits_.max_model_len;
  }

  void choose_token_budget() {
    if (settings_.token_budget && settings_.tokens_per_gpu) {
      throw SettingError("token_budget", "tokens_per_gpu sets the same limit",
                         "set one of the two to auto");
    }
    const std::optional<int> per_gpu = settings_.role == Role::prefill && !states_budget()
                                           ? rules_.prefill_tokens_per_gpu
                                           : settings_.tokens_per_gpu;
    limits_.token_budget =
        per_gpu ? *per_gpu * layout_.rank_gpus()
                : share_of("token_budget", settings_.token_budget.value_or(usual_.token_budget));
  }

  void hold_whole_prompts() {
    int& budget = limits_.token_budget;
    int& context = limits_.max_model_len;
    if (rules_.refuses(Refusal::context_over_budget) && context > budget) {
      if (states_budget() && settings_.max_model_len) {
        throw SettingError(
            "max_model_len",
            fmt::format("without chunked prefill, {} needs a token budget that holds {} tokens, "
                        "and it is {}",
                        rules_.name, with_commas(context), with_commas(budget)),
            "lower max_model_len, raise token_budget, or turn batching.chunked on");
      }
      budget = context = states_budget() ? budget : context;
      limits_.longest_prompt = context;
    }
    if (rules_.refuses(Refusal::prompt_over_budget))
      limits_.longest_prompt = std::min(context, budget);
  }

  std::optional<int> stated_batch() const {
    if (settings_.role != Role::decode) {
      if (!settings_.max_batch) return {};
      return share_of("max_batch", *settings_.max_batch);
    }
    if (settings_.max_batch && settings_.batch_limit) {
      throw SettingError("batch_limit", "max_batch sets the same limit",
                         "set one of the two to none");
    }
    if (settings_.batch_limit) return share_of("batch_limit", *settings_.batch_limit);
    if (!settings_.max_batch) return {};
    return *settings_.max_batch * layout_.rank_gpus() * layout_.pp;
  }

  int usual_batch() const {
    if (settings_.role != Role::colocated && !rules_.can_be_launched()) return RankLimits::none;
    const int batch = layout_.mtp.draft_tokens > 0
                          ? rules_.max_batch_with_drafts.value_or(usual_.max_batch)
                          : usual_.max_batch;
    return std::clamp(batch / sharers_, 1, rules_.rank_max_batch.value_or(RankLimits::none));
  }

  void choose_batch() {
    const std::optional<int> stated = stated_batch();
    int batch = stated.value_or(usual_batch());
    if (prefills(settings_.role) && rules_.refuses(Refusal::batch_over_budget)) {
      limits_.highest_max_batch = limits_.token_budget;
      if (stated > limits_.token_budget) {
        throw SettingError("max_batch",
                           fmt::format("{} refuses a batch limit of {} over a token budget of {}",
                                       rules_.name, batch, limits_.token_budget),
                           fmt::format("lower max_batch, or raise token_budget to {}", batch));
      }
    }
    const std::optional<LowLatencyTokens>& tokens = rules_.low_latency_tokens;
    limits_.has_low_latency_buffer =
        tokens && layout_.all_to_all && !layout_.nvlink_all_to_all &&
        (settings_.role == Role::colocated ? tokens->when_colocated : decodes(settings_.role));
    if (limits_.has_low_latency_buffer) {
      limits_.highest_max_batch =
          std::min(limits_.highest_max_batch, tokens->batch_for(tokens->most, layout_));
      if (!stated) batch = std::min(batch, tokens->batch_for(tokens->usual, layout_));
    }
    limits_.max_batch = std::min(batch, limits_.highest_max_batch);
    limits_.is_batch_capped = stated > limits_.max_batch;
  }

  void choose_memory() {
    limits_.kv_block = kv_block_for(model_, gpu_, software_.memory, layout_,
                                    settings_.kv_block.value_or(rules_.kv_block));
    const std::optional<double> stated =
        settings_.memory_fraction ? settings_.memory_fraction : rules_.memory_fraction;
    limits_.memory_fraction =
        stated ? *stated
               : static_fraction(model_, gpu_, rules_.graphs, settings_.role, layout_, limits_);
    limits_.caches_prefixes = settings_.caches_prefixes;
  }

  void choose_own_pool() {
    const EngineMemory& usual = software_.memory;
    if (usual.hybrid_layout != HybridLayout::fixed_pools) return;
    limits_.window_ratio = settings_.window_ratio.value_or(
        model_.has_attention("compressed")
            ? usual.compressed_window_ratio.value_or(usual.window_ratio)
            : usual.window_ratio);
    limits_.state_ratio = settings_.state_ratio.value_or(usual.state_ratio);
    // Published: a decode server has no prefix cache. Without one, a batch limit, which drafts
    // always bring, is also the number of slots.
    limits_.caches_prefixes &= prefills(settings_.role);
    if (settings_.state_slots) {
      limits_.state_slots = *settings_.state_slots / sharers_;
    } else if (!limits_.caches_prefixes && (stated_batch() || layout_.mtp.draft_tokens > 0)) {
      limits_.state_slots = limits_.max_batch;
    }
  }

  const Model& model_;
  const Gpu& gpu_;
  const Software& software_;
  const EngineRules& rules_;
  StepLimits usual_;
  const InstanceSettings& settings_;
  const Layout& layout_;
  int sharers_;
  RankLimits limits_;
};

}  // namespace

RankLimits rank_limits(const Model& model, const Gpu& gpu, const Software& software,
                       const InstanceSettings& settings, const Layout& layout) {
  return LimitChooser(model, gpu, software, settings, layout).choose();
}

void fit_batch_to_memory(InstanceDesign& design, const InstanceSettings& settings) {
  RankLimits& limits = design.limits;
  // Slots that follow the batch limit do not cap it.
  if (design.memory.snapshots.has_states && limits.state_slots && !settings.state_slots) return;
  const int most =
      static_cast<int>(std::min<double>(design.memory.most_requests, RankLimits::none));
  limits.is_batch_capped |= limits.max_batch > most && (settings.max_batch || settings.batch_limit);
  limits.highest_max_batch = std::min(limits.highest_max_batch, most);
  limits.max_batch = std::min(limits.max_batch, most);
}

const char* own_pool_key(const InstanceDesign& design, const InstanceSettings& settings) {
  if (!design.memory.snapshots.has_states) return "window_ratio";
  if (settings.state_slots) return "state_slots";
  if (!design.limits.state_slots) return "state_ratio";
  return settings.batch_limit ? "batch_limit" : "max_batch";
}

void fit_context_to_memory(InstanceDesign& design, const InstanceSettings& settings) {
  const EngineRules& rules = design.software.rules;
  RankLimits& limits = design.limits;
  const double room = design.memory.longest_context();
  if (!rules.refuses(Refusal::context_over_memory) || limits.max_model_len <= room) return;
  if (settings.max_model_len) {
    throw SettingError(
        "max_model_len",
        fmt::format(
            "{} starts only if a request of {} tokens fits, and a rank's KV memory holds {}",
            rules.name, with_commas(limits.max_model_len), with_commas(room)),
        "lower it or set it to auto, or give the KV cache more memory");
  }
  limits.max_model_len = static_cast<int>(room);
  limits.longest_prompt = std::min(limits.longest_prompt, limits.max_model_len);
}

bool chunks_prompts(const InstanceSettings& settings, const Software& software) {
  // The budget can depend on the answer, so a usual one stands in where none is stated.
  const RankState idle{.token_budget = settings.token_budget.value_or(8192)};
  return settings.role != Role::colocated ||
         settings.batch_policy_on(software)->allow(idle).cuts_prompts;
}

std::string chunked_prefill_setting(const InstanceSettings& settings) {
  return fmt::format("{}.{}batching.chunked=true", settings.key(),
                     settings.batching ? "" : "software.scheduler.");
}

PolicyChoice with_chunked_prefill(const InstanceSettings& settings, const Software& software) {
  PolicyChoice choice = settings.batching_on(software);
  if (chunks_prompts(settings, software)) return choice;
  Node keys = batching_value().show(choice);
  set_value(keys, "chunked", values::boolean().show(true));
  batching_value().read(keys, "batching", choice);
  return choice;
}

}  // namespace epsim
