#include "step/collective.hpp"

#include <algorithm>

#include "model/sizes.hpp"

namespace epsim {
namespace {

/// Gives `collective` the rates and latencies of a fit. A GPU's token makes the message that the
/// fit's ramp is measured on grow by `per_token`.
Collective with_fit(Collective collective, const CollectiveFit& fit, const Software& software,
                    const Gpu& gpu, Bytes per_token) {
  const double stretch = software.slowdown * software.costs.in_service.collective_latency;
  const int gpus = collective.group;
  collective.nic_efficiency = fit.nic / software.slowdown;
  collective.nvlink_efficiency = fit.nvlink / software.slowdown;
  collective.latency = stretch * (fit.latency + (gpus - 1) * fit.per_gpu) +
                       software.slowdown * (gpus > gpu.nvlink_domain ? fit.network : Seconds{});
  collective.added_latency.per_token += software.slowdown * fit.per_token;
  collective.added_latency.per_root_token =
      software.slowdown * fit.ramp * std::sqrt(per_token / megabyte);
  return collective;
}

}  // namespace

Collective collective_of(const InstanceDesign& design, TokenMovement movement, StageKind kind) {
  const Layout& layout = design.layout;
  if (!Stage{kind}.is_exchange()) {
    const bool is_in_rank = kind == StageKind::all_reduce;
    return reduction(design.software, design.gpu, is_in_rank ? layout.attention_tp : layout.gpus,
                     kind, is_in_rank ? design.model.hidden : design.model.expert_hidden());
  }
  const ExchangeKind deep_ep =
      movement == TokenMovement::normal ? ExchangeKind::normal : ExchangeKind::low_latency;
  return all_to_all(design.software, design.gpu, layout.gpus,
                    layout.nvlink_all_to_all ? ExchangeKind::nvlink : deep_ep, kind,
                    design.model.expert_hidden(),
                    kind == StageKind::dispatch ? layout.dispatch : layout.combine);
}

Collective reduction(const Software& software, const Gpu& gpu, int gpus, StageKind kind,
                     int hidden) {
  const KernelFits& fits = software.collectives_on(gpu);
  const Bytes copy = hidden_state_size(hidden, Precision::bf16);
  CollectiveFit fit = kind == StageKind::all_reduce ? fits.all_reduce : fits.all_gather;
  if (gpus > gpu.nvlink_domain) fit.ramp += software.costs.in_service.network_ramp;
  return with_fit({.forwards = true,
                   .goes_out = kind != StageKind::reduce_scatter,
                   .comes_back = kind != StageKind::all_gather,
                   .group = gpus,
                   .copy_size = copy},
                  fit, software, gpu, (gpus - 1) * copy);
}

Collective all_to_all(const Software& software, const Gpu& gpu, int gpus, ExchangeKind exchange,
                      StageKind kind, int hidden, Precision precision) {
  constexpr Bytes low_latency_header{16};  // names the token that a copy belongs to
  const bool forwards = exchange != ExchangeKind::low_latency;
  const bool dispatch = kind == StageKind::dispatch;
  const ExchangeFit fit = software.collectives_on(gpu).exchange(exchange, dispatch);
  const Bytes payload = hidden_state_size(hidden, precision);
  Collective collective{
      .forwards = forwards,
      .nvlink_within_node = forwards || software.fits.low_latency.uses_nvlink || gpu.has_racks(),
      .goes_out = dispatch,
      .comes_back = !dispatch,
      .group = gpus,
      .copy_size = payload + (dispatch && !forwards ? low_latency_header : Bytes{})};
  if (exchange == ExchangeKind::normal) {
    collective.added_latency.per_token = software.fits.normal.notify_per_token * software.slowdown;
    // The kernel that forwards copies also handles those for its own node, which use no NIC.
    if (const int nodes = gpus / gpus_per_domain(gpus, gpu.nvlink_domain); nodes > 1) {
      collective.nic_limit = fit.forwarding * (nodes - 1) / nodes * gpu.gpus_per_node /
                             gpu.nics_per_node / software.slowdown;
    }
  }
  return with_fit(collective, fit, software, gpu, payload);
}

}  // namespace epsim
