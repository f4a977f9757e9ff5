#include "analysis/calibrate/exchange_benchmark.hpp"

#include <algorithm>
#include <numeric>

#include "step/flat_fabric.hpp"
#include "step/kernels.hpp"
#include "step/link_loads.hpp"

namespace epsim {
namespace {

ExpertRouting benchmark_routing(const ExchangeShape& shape, int nodes) {
  constexpr int least_experts = 256;
  constexpr int node_limit = 4;
  const int per_gpu = (least_experts + shape.ep - 1) / shape.ep;
  const int experts = per_gpu * shape.ep;
  const bool limited = shape.mode == ExchangeKind::normal && nodes > node_limit;
  LayerRouting layer{std::vector<int>(experts), std::vector<double>(experts, 1.0 / experts)};
  std::iota(layer.slot_experts.begin(), layer.slot_experts.end(), 0);
  return {.experts = {.routed = experts,
                      .per_token = shape.top_k,
                      .groups = limited ? nodes : 1,
                      .groups_per_token = limited ? node_limit : 1},
          .gpus = shape.ep,
          .slots_per_gpu = per_gpu,
          .layers = {layer}};
}

BusiestLinks busiest_links(const InstanceFabric& fabric, const LinkLoads& loads,
                           const std::vector<double>& per_target) {
  BusiestLinks links{loads.route_latency()};
  const std::vector<double> copies = loads.copies(per_target);
  for (int link = 0; link < std::ssize(copies); ++link) {
    Seconds& busiest = fabric.links[link].kind == FabricLink::Kind::nvlink ? links.nvlink_per_byte
                                                                           : links.nic_per_byte;
    busiest = std::max(busiest, copies[link] * loads.time_per_copy(link));
  }
  return links;
}

}  // namespace

Seconds BusiestLinks::time(const Collective& collective, const Gpu& gpu, double tokens) const {
  const double nic_share =
      collective.rate({FabricLink::Kind::nic, gpu.nic_bandwidth}) / gpu.nic_bandwidth;
  return collective.latency + route_latency + collective.added_latency.at(tokens) +
         tokens * collective.copy_size.value *
             std::max(nic_per_byte / nic_share, nvlink_per_byte / collective.nvlink_efficiency);
}

ExchangeBenchmark::ExchangeBenchmark(const Gpu& gpu, const ExchangeShape& shape)
    : gpu_(gpu), shape_(shape) {
  const bool normal = shape.mode != ExchangeKind::low_latency;
  const InstanceFabric fabric = flat_fabric(gpu, shape.ep);
  const bool dispatch = shape.direction == StageKind::dispatch;
  const LinkLoads loads(fabric,
                        {.forwards = normal,
                         .nvlink_within_node = normal || shape.uses_nvlink || gpu.has_racks(),
                         .goes_out = dispatch,
                         .comes_back = !dispatch,
                         .group = shape.ep,
                         .copy_size = {1}});
  links_ =
      busiest_links(fabric, loads,
                    copies_per_token(benchmark_routing(shape, shape.ep / fabric.gpus_per_domain), 0,
                                     normal, fabric.gpus_per_domain));
}

Seconds ExchangeBenchmark::time(const Software& software, double tokens, int hidden,
                                Precision precision) const {
  Collective cost =
      all_to_all(software, gpu_, shape_.ep, shape_.mode, shape_.direction, hidden, precision);
  if (shape_.mode == ExchangeKind::normal)
    cost.added_latency.per_token -= software.fits.normal.notify_per_token * software.slowdown;
  const Seconds transfer = links_.time(cost, gpu_, tokens);
  if (cost.forwards) return transfer;
  // The send and receive kernels stand around the transfer as they do in the stage graph.
  const Seconds kernel =
      message_kernel_time(software, gpu_, tokens * shape_.top_k * cost.copy_size);
  return shape_.direction == StageKind::dispatch ? std::max(transfer, 2 * kernel)
                                                 : std::max(transfer, kernel) + kernel;
}

ReductionBenchmark::ReductionBenchmark(const Gpu& gpu, int gpus, StageKind kind)
    : gpu_(gpu), gpus_(gpus), kind_(kind) {
  const InstanceFabric fabric = flat_fabric(gpu, gpus);
  Collective bytewise = reduction({}, gpu, gpus, kind, 1);
  bytewise.copy_size = {1};
  links_ = busiest_links(fabric, LinkLoads(fabric, bytewise),
                         std::vector<double>(bytewise.targets(fabric), 1));
}

Seconds ReductionBenchmark::time(const Software& software, Bytes size) const {
  const Collective cost = reduction(software, gpu_, gpus_, kind_, 1);
  return links_.time(cost, gpu_, size / cost.copy_size / gpus_);
}

}  // namespace epsim
