#include "hardware/scheduler.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "policy/batch_policy.hpp"

namespace epsim {

Value<PolicyChoice> batching_value() { return policy_value(policies_of<BatchPolicy>()); }
Value<int> token_budget_value() { return values::integer(1, 1 << 24); }
Value<int> max_batch_value() { return values::integer(1, 1 << 20); }
Value<double> memory_fraction_value() { return values::fraction(0.01, 1); }
Value<int> kv_block_value() { return values::integer(1, max_kv_block); }

StepLimits SchedulerDefaults::limits_on(const Gpu& gpu) const {
  StepLimits limits{
      gpu.memory >= large_gpu ? large_gpu_token_budget.value_or(token_budget) : token_budget,
      max_batch};
  for (const SmallGpuLimits& small : small_gpus) {
    const bool is_named =
        !small.or_named.empty() &&
        lower_case(gpu.name).find(lower_case(small.or_named)) != std::string::npos;
    if (gpu.memory >= small.under && !is_named) continue;
    limits.token_budget = std::min(limits.token_budget, small.token_budget);
    limits.max_batch = std::min(limits.max_batch, small.max_batch.value_or(max_batch));
  }
  return limits;
}

void declare(Settings& settings, SmallGpuLimits& limits) {
  settings.require("under", limits.under, values::quantity(gigabyte, 100 * terabyte),
                   "The HBM below which they hold.");
  settings.add("or_named", limits.or_named, values::text(),
               "They also hold for a GPU that has this in its name.");
  settings.require("token_budget", limits.token_budget, token_budget_value(),
                   "The most tokens in a step.");
  settings.add("max_batch", limits.max_batch, values::or_word("same", max_batch_value()),
               "The most requests in a batch.");
}

void declare(Settings& settings, SchedulerDefaults& scheduler) {
  using Scope = SchedulerDefaults::Scope;
  using Fraction = SchedulerDefaults::MemoryFraction;
  using AllToAll = SchedulerDefaults::AllToAll;
  settings.add("batching", scheduler.batching, batching_value(), "The batch policy.");
  settings.add("token_budget", scheduler.token_budget, token_budget_value(),
               "The most tokens in a step.");
  settings.add("large_gpu_token_budget", scheduler.large_gpu_token_budget,
               values::or_word("same", token_budget_value()), "The same on a large GPU.");
  settings.add("large_gpu", scheduler.large_gpu, values::quantity(gigabyte, 100 * terabyte),
               "The HBM from which a GPU counts as large.");
  settings.add("small_gpus", scheduler.small_gpus,
               values::list_of(values::record<SmallGpuLimits>()), "Lower limits for small GPUs.");
  settings.add("prefill_tokens_per_gpu", scheduler.prefill_tokens_per_gpu,
               values::or_word("same", values::integer(1, 1 << 20)),
               "A prefill pool's tokens for each GPU, in place of the token budget.");
  settings.add("max_batch", scheduler.max_batch, max_batch_value(),
               "The most requests in a batch. A stack without `engine.name` limits only a "
               "colocated one.");
  settings.add("max_batch_with_drafts", scheduler.max_batch_with_drafts,
               values::or_word("same", max_batch_value()), "The same with speculative decoding.");
  settings.add("rank_max_batch", scheduler.rank_max_batch,
               values::or_word("none", max_batch_value()),
               "The most of those that one rank takes.");
  settings.add("limits_per", scheduler.limits_per,
               values::choice<Scope>({{"rank", Scope::rank}, {"instance", Scope::instance}}),
               "Whether those limits are each attention rank's, or are divided among the ranks.");
  settings.add("memory_fraction", scheduler.memory_fraction,
               values::or_word("auto", memory_fraction_value()),
               "The share of the memory that is used. auto is SGLang's rule, which leaves room for "
               "the token budget and the graphs.");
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

}  // namespace epsim
