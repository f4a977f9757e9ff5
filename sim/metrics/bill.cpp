#include "metrics/bill.hpp"

#include <algorithm>

namespace epsim {

Bill settle_bill(const std::vector<NodeCount>& ledger, Seconds horizon, NodePrices node_hour,
                 const Prices& prices, std::vector<MinuteRow>& minutes) {
  const auto hourly = [&](const NodeCount& nodes) {
    return nodes.prefill * node_hour.prefill + nodes.decode * node_hour.decode;
  };
  Bill bill{.horizon = horizon};
  Dollars owned_hourly;
  for (const NodeCount& nodes : ledger) {
    if (nodes.time >= horizon && nodes.time > Seconds{}) break;
    bill.peak_nodes = std::max(bill.peak_nodes, nodes.prefill + nodes.decode);
    bill.peak_prefill_nodes = std::max(bill.peak_prefill_nodes, nodes.prefill);
    bill.peak_decode_nodes = std::max(bill.peak_decode_nodes, nodes.decode);
    owned_hourly = std::max(owned_hourly, hourly(nodes));
  }
  if (!node_hour.are_interchangeable)
    owned_hourly = hourly({{}, bill.peak_prefill_nodes, bill.peak_decode_nodes});
  for (std::size_t entry = 0; entry < ledger.size(); ++entry) {
    const NodeCount& nodes = ledger[entry];
    const Seconds end =
        entry + 1 < ledger.size() ? std::min(ledger[entry + 1].time, horizon) : horizon;
    if (end <= nodes.time) continue;
    const Seconds span = end - nodes.time;
    const Dollars idle =
        prices.fleet == Prices::Fleet::owned ? owned_hourly - hourly(nodes) : Dollars{};
    bill.prefill_node_time += nodes.prefill * span;
    bill.decode_node_time += nodes.decode * span;
    bill.idle_cost += idle * (span / hour);
    for (auto index = static_cast<std::size_t>(nodes.time / minute); index < minutes.size();
         ++index) {
      const Seconds opens = static_cast<double>(index) * minute;
      if (opens >= end) break;
      const Seconds part = std::min(end, opens + minute) - std::max(nodes.time, opens);
      const double share = part / std::min(minute, horizon - opens);
      minutes[index].prefill_nodes += nodes.prefill * share;
      minutes[index].decode_nodes += nodes.decode * share;
      minutes[index].cost += (hourly(nodes) + idle + prices.storage_hour) * (part / hour);
    }
  }
  bill.prefill_cost = node_hour.prefill * (bill.prefill_node_time / hour);
  bill.decode_cost = node_hour.decode * (bill.decode_node_time / hour);
  bill.storage_cost = prices.storage_hour * (horizon / hour);
  return bill;
}

}  // namespace epsim
