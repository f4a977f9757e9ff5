#pragma once

#include <vector>

#include "metrics/minute_row.hpp"
#include "metrics/prices.hpp"

namespace epsim {

/// The nodes billed from `time` until the next entry.
struct NodeCount {
  Seconds time;
  int prefill = 0;
  int decode = 0;
};

/// What one node of each pool costs per hour.
struct NodePrices {
  Dollars prefill;
  Dollars decode;
  bool are_interchangeable = true;  // the pools have one GPU type, and so can share owned nodes
};

/// Nodes and cost from the start of a run to its horizon.
struct Bill {
  Seconds horizon;
  int peak_nodes = 0;
  int peak_prefill_nodes = 0;
  int peak_decode_nodes = 0;
  Seconds prefill_node_time;
  Seconds decode_node_time;
  Dollars prefill_cost;
  Dollars decode_cost;
  Dollars idle_cost;  // of an owned fleet's nodes while they are released
  Dollars storage_cost;

  Seconds node_time() const { return prefill_node_time + decode_node_time; }
  /// What the peak fleet has left for other work.
  Seconds released_node_time() const { return peak_nodes * horizon - node_time(); }
  Dollars cost() const { return prefill_cost + decode_cost + idle_cost + storage_cost; }
};

/// Prices `ledger`, which starts at time 0, and fills in the nodes and cost of `minutes`.
Bill settle_bill(const std::vector<NodeCount>& ledger, Seconds horizon, NodePrices node_hour,
                 const Prices& prices, std::vector<MinuteRow>& minutes);

}  // namespace epsim
