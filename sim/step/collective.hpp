#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "hardware/fabric.hpp"
#include "step/instance_design.hpp"
#include "step/stage_graph.hpp"

namespace epsim {

/// What the tokens of the busiest sender add to a collective's latency.
struct AddedLatency {
  Seconds per_token;
  Seconds per_root_token;

  Seconds at(double tokens) const {
    return tokens * per_token + std::sqrt(tokens) * per_root_token;
  }
};

/// How a collective uses the links.
///
/// All are described by where the copies of one GPU's tokens go. Their *targets* are the GPUs
/// of its group, and then, if the collective forwards, the nodes.
///
/// A collective that forwards begins with a barrier. A token then goes by RDMA once to each other
/// node that needs it, to the GPU on the sender's rail, which passes it by NVLink to each GPU that
/// needs it; both legs run at once. That is DeepEP's normal dispatch, and it is an all-gather if
/// every target needs every token. Low-latency dispatch has no barrier, and sends a copy straight
/// to each expert. Combine and reduce-scatter take the same ways back, and an all-reduce takes
/// them in both directions.
///
/// A node here is an NVLink domain, and so a whole rack where NVLink joins one.
struct Collective {
  bool forwards = false;
  bool nvlink_within_node = true;  // else even a neighbour is reached through the NICs
  bool goes_out = true;            // from a token's GPU to its targets
  bool comes_back = false;
  int group = 0;   // it runs within each set of this many consecutive GPUs
  int stride = 1;  // and there among those that are this far apart
  bool is_within_rank = false;
  Bytes copy_size;
  double nic_efficiency = 1;  // the share of a NIC's or a spine link's line rate that copies get
  double nvlink_efficiency = 1;
  Bandwidth nic_limit = Bandwidth::infinite();  // what the kernels behind one NIC can forward
  Seconds latency;                              // beyond the routes' own
  AddedLatency added_latency;

  /// What copies get of a link: the least of its limits.
  Bandwidth rate(const FabricLink& link) const {
    if (link.kind == FabricLink::Kind::nvlink) return link.bandwidth * nvlink_efficiency;
    const Bandwidth carried = link.bandwidth * nic_efficiency;
    return link.kind == FabricLink::Kind::nic ? std::min(carried, nic_limit) : carried;
  }
  /// The share of a route's line rate that a flow alone gets.
  double efficiency(const InstanceFabric& fabric, const Route& route) const;
  int targets(const InstanceFabric& fabric) const {
    return fabric.gpus + (forwards ? fabric.gpus / fabric.gpus_per_domain : 0);
  }
};

/// Software::slowdown is included.
Collective collective_of(const InstanceDesign& design, TokenMovement movement, StageKind kind);
// The same apart from any model, among `gpus`.
/// An all-reduce, an all-gather or a reduce-scatter.
Collective reduction(const Software& software, const Gpu& gpu, int gpus, StageKind kind,
                     int hidden);
/// From a GPU to its counterpart in the next pipeline stage, in serving or in training. Only its
/// latency, its rates and its size count.
Collective pipeline_send(const Software& software, const Gpu& gpu, Bytes per_token);
/// Dispatch or combine.
Collective all_to_all(const Software& software, const Gpu& gpu, int gpus, ExchangeKind exchange,
                      StageKind kind, int hidden, Precision precision);

/// One copy's way from one GPU to another.
struct Hop {
  int from = 0;
  int to = 0;
  bool is_nvlink = false;

  const Route& route(const InstanceFabric& fabric) const {
    return is_nvlink ? fabric.nvlink(from, to) : fabric.rdma(from, to);
  }
};

/// Calls `visit` with each hop that a token of `token_gpu` makes for the sake of `target`: none if
/// the copy is in place already, and two if it goes out and comes back. Both engines get their
/// traffic from here.
template <class Visit>
void for_each_hop(const InstanceFabric& fabric, const Collective& collective, int token_gpu,
                  int target, const Visit& visit) {
  const int per_node = fabric.gpus_per_domain;
  const int rail = token_gpu % per_node;
  const bool is_node = target >= fabric.gpus;
  const int to = is_node ? (target - fabric.gpus) * per_node + rail : target;
  const int from = collective.forwards && !is_node ? to - to % per_node + rail : token_gpu;
  if (from == to || to / collective.group != token_gpu / collective.group) return;
  if (collective.stride > 1 && to % collective.stride != token_gpu % collective.stride) return;
  const bool is_nvlink = collective.nvlink_within_node && from / per_node == to / per_node;
  if (collective.goes_out) visit(Hop{from, to, is_nvlink});
  if (collective.comes_back) visit(Hop{to, from, is_nvlink});
}

}  // namespace epsim
