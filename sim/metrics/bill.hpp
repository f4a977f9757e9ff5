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

/// What one GPU of a type costs and draws.
struct GpuTerms {
  GpuTerms(const Gpu& sheet, const Prices& prices, std::optional<int> stock)
      : gpu(sheet.name),
        inventory(stock),
        idle_hour(prices.idle_hour_of(sheet)),
        ownership(prices.ownership_of(sheet)),
        power(sheet.power_or_nan()) {}

  std::string gpu;
  std::optional<int> inventory;
  Dollars idle_hour;
  std::optional<Ownership> ownership;
  Watts power;
};

/// What one pool's GPUs are and cost.
struct PoolTerms {
  Role role = Role::colocated;
  GpuTerms type;
  Dollars gpu_hour;  // with its share of the host cache
  int gpus_per_node = 1;

  /// Instances that share a node are each billed their part of it.
  double nodes(int gpus) const { return static_cast<double>(gpus) / gpus_per_node; }
};

/// GPUs, nodes and cost from the start of a run to its horizon.
struct Bill {
  /// The GPUs of one type that the pools had between them.
  struct OfType : GpuTerms {
    int peak = 0;
    Seconds time;
  };

  Seconds horizon;
  int peak_gpus = 0;
  double peak_nodes = 0;
  PerRole<double> role_peak_nodes;
  Seconds gpu_time;
  Watts peak_power;  // NaN if that of some GPU is not known
  PerRole<Seconds> node_time;
  PerRole<Dollars> role_cost;
  std::vector<OfType> types;
  Dollars idle_cost;  // of an owned fleet's GPUs while no pool has them
  Dollars storage_cost;

  /// The node time that a fleet of the peak size would have free for other work.
  Seconds released_node_time() const { return peak_nodes * horizon - node_time.sum(); }
  Watts mean_power() const;
  Dollars cost() const { return role_cost.sum() + idle_cost + storage_cost; }
};

/// What belongs to no pool: storage, and an owned fleet's idle GPUs.
struct Overheads {
  Dollars storage_hour;
  std::vector<GpuTerms> unused;  // the types in the inventory that no pool has
};

/// Prices what `ledger`, which starts at time 0, has of `pools`, and fills in the nodes and cost of
/// `minutes`. A whole fleet's bill has the `overheads` too.
Bill settle_bill(std::span<const GpuCount> ledger, Seconds horizon,
                 std::span<const PoolTerms> terms, PoolSet pools,
                 const std::optional<Overheads>& overheads, std::span<MinuteRow> minutes);

}  // namespace epsim
