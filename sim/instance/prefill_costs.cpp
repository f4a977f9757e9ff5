#include "instance/prefill_costs.hpp"

#include <algorithm>
#include <cmath>

namespace epsim {

PrefillCosts::PrefillCosts(StepModel& model, std::optional<Seconds> cap)
    : knees_(model.design().model.knees) {
  const InstanceDesign& design = model.design();
  const Layout& layout = design.layout;
  const double layers =
      std::ranges::max(layout.pp_layers.value_or(std::vector{design.model.layers}));
  const double layers_per_rank = layers / layout.ranks();
  const MarginalRates rates = marginal_rates(design);
  per_own_token_ = rates.per_token.value * layers_per_rank;
  per_pair_ = rates.per_pair.value * layers_per_rank;
  per_kv_token_ = rates.per_kv_token.value * layers_per_rank;
  per_decode_kv_token_ = rates.per_decode_kv_token.value * layers_per_rank;
  tokens_per_decode_ = 1 + layout.mtp.draft_tokens;

  const double tokens = design.limits.token_budget;
  // Attention that stops growing at a knee counts as a cost of each token.
  const PrefillWork full{
      .chunks = 2, .tokens = tokens, .near_pairs = {tokens * knees_.at[0], tokens * knees_.at[1]}};
  per_token_ =
      model.round(even_load({full})).value / (tokens * layout.ranks() * design.limits.lanes);

  // Assumed: twice the published trace's prompts, which on an H800 is near 10 ms a layer.
  constexpr double long_prompt = 8192;
  // With knees or states attention is so cheap that this alone would cut long prompts into steps
  // that are nearly empty.
  const double least_share =
      knees_.count > 0 || design.memory.cache.per_request > Bytes{} ? 0.2 : 0;
  usual_budget_ =
      cap ? cap->value * layers_per_rank
          : tokens * std::max(attention(0, long_prompt) / long_prompt, least_share * per_token_);
  largest_budget_ = cap ? usual_budget_ : 4 * usual_budget_;
  full_rank_ = per_token_ * tokens;
  full_step_ = full_rank_ * layout.ranks();
}

// With more than a step queued, throughput is what shortens waits, and a cap that binds long before
// the token budget wastes it. So the cap rises to what the queued prompts need to fill that budget.
double PrefillCosts::attention_budget(Work backlog) const {
  if (backlog.size < full_step_) return usual_budget_;
  return std::clamp(full_rank_ * backlog.attention / backlog.size, usual_budget_, largest_budget_);
}

double PrefillCosts::even_chunk(double done, double first) const {
  const double at_start = per_token_ + per_kv_token_;
  const double time = first * (at_start + per_pair_ * first / 2);
  const double slope = at_start + per_pair_ * done;
  return 2 * time / (slope + std::sqrt(slope * slope + 2 * per_pair_ * time));
}

std::uint32_t PrefillCosts::tokens_within(double done, double budget, bool is_alone) const {
  const double rereading = per_kv_token_ * done;
  const double spare = std::max(budget - rereading, is_alone ? rereading : 0);
  const double linear = per_pair_ * (done + 0.5) + per_kv_token_;
  const double tokens = (std::sqrt(linear * linear + 2 * per_pair_ * spare) - linear) / per_pair_;
  // With a least chunk, a prompt's steps grow no faster than its length.
  constexpr double least_chunk = 128;
  return static_cast<std::uint32_t>(std::clamp(tokens, is_alone ? least_chunk : 0.0, 1e9));
}

}  // namespace epsim
