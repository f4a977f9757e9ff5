#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "metrics/minute_row.hpp"
#include "metrics/prices.hpp"

namespace epsim {

/// The GPUs that each pool is billed from `time` until the next entry.
struct GpuCount {
  Seconds time;
  std::vector<int> gpus;
};

/// Leaves each pool no GPUs from its entry in `ends` on, unless that is the last of them.
void end_pools(std::vector<GpuCount>& ledger, std::span<const Seconds> ends);

/// What one pool's GPUs are and cost.
struct PoolTerms {
  Role role = Role::colocated;
  std::string gpu;
  Dollars gpu_hour;
  int gpus_per_node = 1;
  std::optional<int> inventory;  // of that type of GPU

  /// Instances that share a node are each billed their part of it.
  double nodes(int gpus) const { return static_cast<double>(gpus) / gpus_per_node; }
};

/// GPUs, nodes and cost from the start of a run to its horizon.
struct Bill {
  /// The GPUs of one type that the pools had between them.
  struct OfType {
    std::string gpu;
    std::optional<int> inventory;
    Dollars gpu_hour;
    int peak = 0;
    Seconds time;
  };

  Seconds horizon;
  int peak_gpus = 0;
  double peak_nodes = 0;
  PerRole<double> role_peak_nodes;
  Seconds gpu_time;
  PerRole<Seconds> node_time;
  PerRole<Dollars> role_cost;
  std::vector<OfType> types;
  Dollars idle_cost;  // of an owned fleet's GPUs while no pool has them
  Dollars storage_cost;

  /// The node time that a fleet of the peak size would have free for other work.
  Seconds released_node_time() const { return peak_nodes * horizon - node_time.sum(); }
  Dollars cost() const { return role_cost.sum() + idle_cost + storage_cost; }
};

/// Prices what `ledger`, which starts at time 0, has of `pools`, and fills in the nodes and cost of
/// `minutes`. Of `prices` it takes only what belongs to no pool: storage, and an owned fleet,
/// which includes the `unused` types of its inventory.
Bill settle_bill(std::span<const GpuCount> ledger, Seconds horizon,
                 std::span<const PoolTerms> terms, PoolSet pools, const Prices& prices,
                 std::span<MinuteRow> minutes, std::span<const Bill::OfType> unused = {});

}  // namespace epsim
