#include "hardware/engine_rules.hpp"

#include <algorithm>

#include "policy/batch_policy.hpp"

namespace epsim {
namespace {

bool has_attention_among(const Model& model, const std::vector<std::string>& kinds) {
  return std::any_of(model.attentions.begin(), model.attentions.end(), [&](const auto& layer) {
    return std::find(kinds.begin(), kinds.end(), layer.kind) != kinds.end();
  });
}

}  // namespace

Precision EngineRules::kv_format(const Model& model, const Gpu& gpu) const {
  if (has_attention_among(model, fp8_kv) ||
      (gpu.is_blackwell() && has_attention_among(model, fp8_kv_on_blackwell)))
    return Precision::fp8;
  return follows_checkpoint_kv ? model.formats.kv_cache() : Precision::bf16;
}

Value<PolicyChoice> batching_value() { return policy_value(policies_of<BatchPolicy>()); }
Value<int> token_budget_value() { return values::integer(1, 1 << 24); }
Value<int> max_batch_value() { return values::integer(1, 1 << 20); }
Value<double> memory_fraction_value() { return values::fraction(0.01, 1); }
Value<int> kv_block_value() { return values::integer(1, 4096); }

void declare(Settings& settings, SchedulerDefaults& scheduler) {
  using Scope = SchedulerDefaults::Scope;
  using Fraction = SchedulerDefaults::MemoryFraction;
  using AllToAll = SchedulerDefaults::AllToAll;
  settings.add("batching", scheduler.batching, batching_value(), "The batch policy.");
  settings.add("token_budget", scheduler.token_budget, token_budget_value(),
               "The most tokens in a colocated step.");
  settings.add("large_gpu_token_budget", scheduler.large_gpu_token_budget,
               values::or_word("same", token_budget_value()), "The same on a large GPU.");
  settings.add("large_gpu", scheduler.large_gpu, values::quantity(gigabyte, 100 * terabyte),
               "The HBM from which a GPU counts as large.");
  settings.add("max_batch", scheduler.max_batch, max_batch_value(),
               "The most requests in a colocated batch.");
  settings.add("limits_per", scheduler.limits_per,
               values::choice<Scope>({{"rank", Scope::rank}, {"instance", Scope::instance}}),
               "Whether those limits are each attention rank's, or are divided among the ranks.");
  settings.add("memory_fraction", scheduler.memory_fraction, memory_fraction_value(),
               "The share of the memory that is used.");
  settings.add("memory_fraction_of", scheduler.memory_fraction_of,
               values::choice<Fraction>({{"everything", Fraction::everything},
                                         {"weights_and_kv", Fraction::weights_and_kv},
                                         {"free_memory", Fraction::free_memory}}),
               "What must fit in that share of the HBM; with free_memory it is the KV cache's "
               "share of what all else leaves.");
  settings.add("kv_block", scheduler.kv_block, kv_block_value(), "Tokens in a block of KV memory.");
  settings.add("frees_windows", scheduler.frees_windows, values::boolean(),
               "Whether the KV that has left a sliding window is freed.");
  settings.add("caps_attention", scheduler.caps_attention, values::boolean(),
               "Whether a prefill pool's `attention_cap: auto` is a limit.");
  settings.add("all_to_all", scheduler.all_to_all,
               values::choice<AllToAll>(
                   {{"always", AllToAll::always}, {"across_nodes", AllToAll::across_nodes}}),
               "When whole experts get their tokens by an all-to-all. across_nodes also needs DP "
               "attention.");
}

void declare(Settings& settings, EngineRules& rules) {
  const auto kinds = values::list_of(values::one_of(attention_kinds()));
  settings.add("name", rules.name, values::text(), "The engine that `export` writes commands for.");
  settings.add("follows_checkpoint_kv", rules.follows_checkpoint_kv, values::boolean(),
               "Whether `kv_cache: auto` is the format that the checkpoint has scales for.");
  settings.add("fp8_kv", rules.fp8_kv, kinds,
               "The kinds of attention for which `kv_cache: auto` is FP8.");
  settings.add("fp8_kv_on_blackwell", rules.fp8_kv_on_blackwell, kinds,
               "Those for which it is FP8 only on NVIDIA's GPUs with FP4 units.");
}

}  // namespace epsim
