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
  const int peers = gpus / collective.stride - 1;
  collective.nic_efficiency = fit.nic / software.slowdown;
  collective.nvlink_efficiency = fit.nvlink / software.slowdown;
  collective.latency = stretch * (fit.latency + peers * fit.per_gpu) +
                       software.slowdown * (gpus > gpu.nvlink_domain ? fit.network : Seconds{});
  collective.added_latency.per_token += software.slowdown * fit.per_token;
  collective.added_latency.per_root_token =
      software.slowdown * fit.ramp * std::sqrt(per_token / megabyte);
  return collective;
}

/// Gives an all-reduce, an all-gather or a reduce-scatter its fit.
Collective fitted_reduction(Collective collective, StageKind kind, const Software& software,
                            const Gpu& gpu) {
  const KernelFits& fits = software.collectives_on(gpu);
  CollectiveFit fit = kind == StageKind::all_reduce ? fits.all_reduce : fits.all_gather;
  if (collective.group > gpu.nvlink_domain) fit.ramp += software.costs.in_service.network_ramp;
  collective.forwards = true;
  collective.goes_out = kind != StageKind::reduce_scatter;
  collective.comes_back = kind != StageKind::all_gather;
  const int others = collective.group / collective.stride - 1;
  return with_fit(collective, fit, software, gpu, others * collective.copy_size);
}

/// Those of split prompts or contexts. A layer with a recurrent state has none, so each stands for
/// the mean layer's.
Collective context_collective(const InstanceDesign& design, StageKind kind) {
  const Layout& layout = design.layout;
  const ContextTraffic traffic = mean_context_traffic(design.model, layout);
  const Bytes sums = traffic.heads * fp32_size;
  Collective own{.group = layout.dcp, .is_within_rank = true, .copy_size = traffic.entry};
  if (layout.cp > 1) {
    own.group = layout.rank_gpus();
    own.stride = layout.attention_tp;
  }
  if (kind == StageKind::query_gather) own.copy_size = traffic.query;
  if (kind == StageKind::softmax_gather) own.copy_size = layout.dcp * sums;
  const bool scatters = kind == StageKind::output_scatter;
  if (scatters) own.copy_size = traffic.output + (layout.merges_outputs ? sums : Bytes{});
  own = fitted_reduction(own, scatters ? StageKind::reduce_scatter : StageKind::all_gather,
                         design.software, design.gpu);
  own.latency = own.latency * traffic.layers;
  return own;
}

}  // namespace

double Collective::efficiency(const InstanceFabric& fabric, const Route& route) const {
  Bandwidth least = Bandwidth::infinite();
  Bandwidth line_rate = Bandwidth::infinite();
  for (const int number : route.links()) {
    least = std::min(least, rate(fabric.links[number]));
    line_rate = std::min(line_rate, fabric.links[number].bandwidth);
  }
  return least / line_rate;
}

Collective collective_of(const InstanceDesign& design, TokenMovement movement, StageKind kind) {
  const Layout& layout = design.layout;
  if (Stage{kind}.joins_contexts()) return context_collective(design, kind);
  if (kind == StageKind::input_gather) {
    return fitted_reduction({.group = layout.attention_tp,
                             .is_within_rank = true,
                             .copy_size = activation_between_stages(design.model)},
                            StageKind::all_gather, design.software, design.gpu);
  }
  if (!Stage{kind}.is_exchange()) {
    const bool is_in_rank = kind == StageKind::all_reduce;
    return reduction(design.software, design.gpu,
                     is_in_rank ? layout.attention_tp : layout.stage_gpus(), kind,
                     is_in_rank ? design.model.hidden : design.model.expert_hidden());
  }
  const ExchangeKind deep_ep =
      movement == TokenMovement::normal ? ExchangeKind::normal : ExchangeKind::low_latency;
  return all_to_all(design.software, design.gpu, layout.stage_gpus(),
                    layout.nvlink_all_to_all ? ExchangeKind::nvlink : deep_ep, kind,
                    design.model.expert_hidden(),
                    kind == StageKind::dispatch ? layout.dispatch : layout.combine);
}

Collective reduction(const Software& software, const Gpu& gpu, int gpus, StageKind kind,
                     int hidden) {
  return fitted_reduction({.group = gpus,
                           .is_within_rank = kind == StageKind::all_reduce,
                           .copy_size = hidden_state_size(hidden, Precision::bf16)},
                          kind, software, gpu);
}

// Assumed: it does as well as an all-gather of two, which is the same library sending the same.
Collective pipeline_send(const Software& software, const Gpu& gpu, Bytes per_token) {
  return fitted_reduction({.group = 2, .copy_size = per_token}, StageKind::all_gather, software,
                          gpu);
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
