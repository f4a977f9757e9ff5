#include "engine/messages/host_cost.hpp"

#include <algorithm>

namespace epsim {
namespace {

// Fitted to tests/bench/messages_bench.cpp.
constexpr Seconds host_time_per_token = 0.5 * microsecond;
constexpr Seconds host_time_per_pair = 0.03 * microsecond;
constexpr Seconds host_time_per_flow = 6 * microsecond;
// Whenever a flow starts or ends, SimGrid shares out anew among all that are linked to it.
constexpr Seconds host_time_per_sharing = 0.2 * microsecond;
constexpr double flows_in_cache = 4000;  // with more than these, each sharing takes longer

/// One collective among `group` GPUs.
Seconds collective_host_time(const InstanceDesign& design, FlowMode mode, double group,
                             bool forwards) {
  const double per_node = std::min<double>(group, design.layout.gpus_per_domain());
  const double nodes = group / per_node;
  double flows = (forwards && nodes == 1 ? 2 : 6) * group;
  double sharings = 0;
  if (mode == FlowMode::pairwise) {
    const double rdma = group * (forwards ? nodes - 1 : group - 1);
    const double nvlink = forwards ? group * (per_node - 1) : 0;
    const double rails =
        std::max(1.0, per_node * design.gpu.nics_per_node / design.gpu.gpus_per_node);
    flows = rdma + nvlink;
    sharings = rdma * rdma / (forwards ? rails : 1) + nvlink * nvlink / nodes;
    sharings *= 1 + flows / flows_in_cache;
  }
  return flows * host_time_per_flow + sharings * host_time_per_sharing +
         group * design.layout.stage_gpus() * host_time_per_pair;
}

}  // namespace

Seconds host_time(const InstanceDesign& design, const Execution& execution,
                  const MessageDetail& detail, double tokens) {
  const Layout& layout = design.layout;
  const int all = design.model.main_layers();
  const int layers = std::min(detail.layers.value_or(all) * layout.pp, all) + execution.drafts;
  const int microbatches =
      layout.overlap == Overlap::none || layout.overlap == Overlap::shared_expert ? 1 : 2;
  const double drawn = std::min<double>(tokens * (1 + execution.drafts) / microbatches,
                                        most_drawn_tokens(layout.stage_gpus()));
  Seconds pass = layout.stage_gpus() * (host_time_per_flow + drawn * host_time_per_token);
  if (execution.movement != TokenMovement::none) {
    pass += 2 * collective_host_time(design, detail.flows, layout.stage_gpus(),
                                     execution.movement != TokenMovement::low_latency);
  }
  if (layout.attention_tp > 1) {
    pass += (layout.all_to_all ? 1 : 2) * layout.ranks() *
            collective_host_time(design, detail.flows, layout.attention_tp, true);
  }
  if (const int sharing = std::max(layout.cp, layout.dcp); sharing > 1) {
    pass += (layout.dcp > 1 ? 3 : 1) * (1.0 * layout.stage_gpus() / sharing) *
            collective_host_time(design, detail.flows, sharing, true);
  }
  return layers * microbatches * pass;
}

MessageDetail choose_detail(const InstanceDesign& design, const Execution& execution,
                            const MessageOptions& options, Seconds allowance) {
  const Seconds added = host_time(design, execution, {FlowMode::pairwise, options.layers}, 0) -
                        host_time(design, execution, {FlowMode::bundled, options.layers}, 0);
  return {options.flows.value_or(added <= allowance ? FlowMode::pairwise : FlowMode::bundled),
          options.layers};
}

}  // namespace epsim
