#include "results/run_traits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace epsim {
namespace {

/// Whether a tenth of the requests waited far longer than they would have alone. Near that point a
/// small error in a step's time makes a large one in the queue.
bool is_saturated(const RunResult& result, const RequestTotals& totals) {
  const std::uint64_t completed = result.totals().count(Outcome::completed);
  if (result.fleet.overload || totals.ttft.count() == 0 || completed == 0) return true;
  const auto mean_of = [&](RequestStage stage) {
    return result.fleet.measured.stage_time[static_cast<std::size_t>(stage)] /
           static_cast<double>(completed);
  };
  // Even a lone request may wait out the step that is running, and the one that is planned.
  const Seconds alone = mean_of(RequestStage::cache_load) + mean_of(RequestStage::prefill) +
                        mean_of(RequestStage::transfer) +
                        (totals.tpot.count() > 0 ? 2 * totals.tpot.mean() : Seconds{});
  constexpr double far_longer = 4;  // assumed
  return totals.ttft.quantile(0.9) > far_longer * alone;
}

bool has_untimed_gpu(const RunResult& result) {
  return std::ranges::any_of(result.designs, [](const PoolDesign& design) {
    return !design.software.kernel_donor_of(design.gpu).empty();
  });
}

ErrorRange hull(ErrorRange a, ErrorRange b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

/// About its middle, on a logarithmic scale.
ErrorRange stretched(ErrorRange range, double times) {
  const double middle = std::sqrt(range.low * range.high);
  const double reach = std::pow(range.high / middle, times);
  return {middle / reach, middle * reach};
}

}  // namespace

RunKind RunTraits::kind() const {
  std::size_t last = kinds.size() - 1;
  while (last > 0 && !kinds[last]) --last;
  return static_cast<RunKind>(last);
}

std::vector<std::string> RunTraits::lacking_in(const MeasuredErrors& measured) const {
  std::vector<std::string> lacking;
  for (const Trait& trait : traits) {
    if (std::ranges::count(measured.had, trait.key) == 0) lacking.push_back(trait.words);
  }
  return lacking;
}

std::string shape_key(const Model& model) {
  return fmt::format("{}x{}-v{}{}", model.layers, model.hidden, model.vocabulary,
                     model.is_dense() ? "" : fmt::format("-e{}", model.experts.routed));
}

RunTraits traits_of(const RunResult& result, const RequestTotals& totals) {
  const PoolDesign& design = result.designs.back();
  const std::string weights = format_of(design.model.formats.weights).name;
  RunTraits run{{{shape_key(design.model), "this model"},
                 {lower_case(design.gpu.name), "this GPU"},
                 {weights, weights + " weights"}}};
  const auto add_if = [&](bool has, const char* key, const char* words) {
    if (has) run.traits.push_back({key, words});
  };
  const MtpSettings& mtp = design.layout.mtp;
  const bool drafts = mtp.draft_tokens > 0;
  add_if(drafts && mtp.ngram, "ngram_drafts", "drafts by n-grams");
  add_if(drafts && mtp.model, "draft_model", "drafts by a small model");
  add_if(drafts && !mtp.ngram && !mtp.model, "speculation", "speculation");
  add_if(design.layout.ranks() > 1, "dp_attention", "DP attention");
  const auto is_used = [&](int Parallelism::*split) {
    return result.designs.front().layout.*split > 1 || design.layout.*split > 1;
  };
  add_if(is_used(&Parallelism::pp), "pp", "a pipeline");
  add_if(is_used(&Parallelism::cp) || is_used(&Parallelism::dcp), "cp", "context parallelism");
  add_if(!result.is_colocated(), "disaggregated", "a prefill pool");
  const std::uint64_t longest = result.fleet.measured.longest_prompt;
  add_if(longest > 8 << 10, "over_8k", "prompts over 8K tokens");
  add_if(longest > 128 << 10, "over_128k", "prompts over 128K tokens");
  add_if(totals.tokens.cache_hit > 0, "prefix_reuse", "prefix reuse");
  const bool is_open = !result.scenario.workload.is_closed_loop();
  add_if(is_open, "open_loop", "open-loop traffic");

  const auto set = [&](RunKind kind, bool fits) {
    run.kinds[static_cast<std::size_t>(kind)] = fits;
  };
  // The errors of closed loops are those of the steps, which every run has.
  set(RunKind::closed_loop, true);
  set(RunKind::open_loop, is_open);
  set(RunKind::disaggregated, !result.is_colocated());
  set(RunKind::untimed_gpu, has_untimed_gpu(result));
  // A closed loop's clients wait for their answers, so its queue cannot run away.
  set(RunKind::saturated, is_open && is_saturated(result, totals));
  return run;
}

// Each measured error is of a run whose model, GPU or set was left out, and so already allows for
// one thing that is new. The errors of further ones are taken to be independent, and as large.
std::optional<LatencyRanges> ranges_for(const MeasuredErrors& measured, RunKinds kinds,
                                        std::size_t unmeasured) {
  std::optional<LatencyRanges> widest;
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    const std::optional<KindErrors>& own = measured.kinds[kind];
    if (!kinds[kind] || !own) continue;
    const LatencyRanges before = widest.value_or(LatencyRanges{own->tpot_range, own->ttft_range});
    widest = {hull(before.tpot, own->tpot_range), hull(before.ttft, own->ttft_range)};
  }
  if (!widest) return widest;
  const double times = std::sqrt(std::max<double>(1, static_cast<double>(unmeasured)));
  return LatencyRanges{stretched(widest->tpot, times), stretched(widest->ttft, times)};
}

}  // namespace epsim
