#include "step/attention_kernel.hpp"

namespace epsim {
namespace {

/// A GPU without FP8 units may have borrowed the fit of one that has them.
double fp8_speedup(const KernelFit& fit, const Processor& processor) {
  return processor.fp8 > FlopRate{} ? fit.fp8_speedup : std::min(1.0, fit.fp8_speedup);
}

bool has_causal_tiles(KernelFamily family) {
  return family == KernelFamily::prefill_attention || family == KernelFamily::gqa_prefill;
}

}  // namespace

AttentionKernel::AttentionKernel(const KernelFit& fit, const Processor& processor,
                                 const AttentionCore& core, const Knees& knees)
    : state_(core.reach.empty() ? 1 : 0),
      launch_(fit.launch),
      per_pair_((core.per_pair / (core.is_quantised ? fp8_speedup(fit, processor) : 1) +
                 Flops{core.scores_per_pair * fit.score_flops}) /
                (processor.bf16 * fit.compute)),
      per_entry_(core.per_entry * (1 + core.rereads * fit.thin_tile) /
                 (processor.memory_bandwidth * fit.memory)),
      per_query_(core.tiles_per_query * fit.tile_setup / processor.sms),
      per_serial_pair_(fit.k_step / 128),
      tail_per_key_(core.tiles_per_query > 0 && has_causal_tiles(core.family)
                        ? fit.tail * per_pair_ * processor.sms / core.tiles_per_query
                        : Seconds{}),
      contention_(fit.contention),
      knees_(knees),
      name_(core.name),
      flops_per_pair_(core.per_pair),
      bytes_per_entry_(core.per_entry) {
  for (const Reach& reach : core.reach) {
    const auto* const knee = std::find(knees.at.begin(), knees.at.end(), reach.knee);
    (knee == knees.at.end() ? whole_ : near_[knee - knees.at.begin()]) += reach.share;
  }
}

}  // namespace epsim
