#include "step/host_time.hpp"

#include <algorithm>

namespace epsim {
namespace {

/// A plain kernel is launched by compiled code. Others go through their library's Python, which
/// picks a tactic, lays out scales and allocates workspace at every call.
Seconds launch_time(const HostCosts& host, const Operator& kernel) {
  if (kernel.category == Category::experts && kernel.gemm.n == 0 &&
      kernel.kind == Operator::Kind::other)
    return host.launch + host.experts_call;
  const KernelFamily family = gemm_family(kernel.gemm.format);
  const bool has_block_scales =
      kernel.gemm.n > 0 && (family == KernelFamily::gemm_fp4 || family == KernelFamily::gemm);
  return host.launch + (has_block_scales ? host.library_call : Seconds{});
}

}  // namespace

HostTime::HostTime(const StageCosts& costs, const StageGraph& graph)
    : overlaps_(costs.design().software.rules.overlaps_scheduling),
      only_decodes_(costs.execution().replays_graph),
      exposed_(costs.design().software.costs.host.exposed),
      queries_(1 + costs.execution().drafts),
      graphs_(costs.design().software.rules.graphs) {
  const Software& software = costs.design().software;
  const HostCosts& host = software.costs.host;
  const Layout& layout = costs.design().layout;
  if (graphs_.plain_tp_only && (layout.ranks() > 1 || layout.mtp.draft_tokens > 0))
    graphs_.max_tokens = 0;
  const double chunks =
      std::min(1.0, layout.mtp.tokens_per_step() / software.rules.stream_interval);
  if (costs.execution().pipeline_stage == 0 || software.rules.pp.own_schedulers) {
    per_step_ = host.step * software.slowdown;
    per_request_ = (host.request + chunks * host.chunk) * software.slowdown;
  }
  for (std::size_t index = 0; index < graph.stages.size(); ++index) {
    const Stage& stage = graph.stages[index];
    const double times = graph.repeats[index] * software.slowdown;
    Seconds launches = stage.is_collective() ? host.launch + host.library_call : Seconds{};
    for (const Operator& kernel : costs.operators(stage, {}))
      launches += kernel.calls * launch_time(host, kernel);
    all_launches_ += times * launches;
    // Between one attention and the next, the host also launches a piece of graph.
    if (stage.kind == StageKind::attention_core)
      attention_launches_ +=
          times * (launches + software.costs.in_service.piece_launches * host.launch);
  }
}

Seconds HostTime::step(Seconds on_gpus, const RankBatch& rank) const {
  // Assumed: neither side's time is the same at every step, so each sometimes waits for the other.
  constexpr double jitter = 0.1;
  const double requests = rank.decode.requests;
  Seconds launches;
  if (!only_decodes_ || (graphs_.max_batch && requests > *graphs_.max_batch)) {
    const bool has_pieces = rank.prefill.tokens + requests * queries_ <= graphs_.max_tokens;
    launches = has_pieces ? attention_launches_ : all_launches_;
  }
  on_gpus += exposed_ * launches;
  const Seconds scheduling = per_step_ + rank.requests() * per_request_;
  return overlaps_ ? smooth_max(on_gpus, scheduling + launches, jitter)
                   : scheduling + smooth_max(on_gpus, launches, jitter);
}

}  // namespace epsim
