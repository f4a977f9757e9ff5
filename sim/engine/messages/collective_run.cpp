#include "engine/messages/collective_run.hpp"

#include <algorithm>
#include <utility>

namespace epsim {

CollectiveRun::CollectiveRun(const Packing& packing, std::span<Alarm> alarms,
                             std::span<const double> copies, double most_tokens)
    : packing_(packing),
      alarms_(alarms),
      notify_(packing.collective().latency + packing.collective().added_latency.at(most_tokens)),
      loads_(packing.parcels().size()),
      receivers_(packing.fabric().gpus),
      carried_(packing.fabric().links.size()) {
  const std::vector<Bytes> sizes = packing.list().sizes(copies);
  for (int number = 0; number < std::ssize(sizes);) {
    const std::vector<Message>& messages = packing.list().messages();
    const int from = messages[number].from;
    Bytes sent;  // here, since a sum in memory would make each message wait for the one before
    for (; number < std::ssize(sizes) && messages[number].from == from; ++number) {
      sent += sizes[number];
      receivers_[messages[number].to].received += sizes[number];
    }
    receivers_[from].sent = sent;
  }
  shares_ = packing.share_sizes(sizes);
  for (auto size = shares_.begin(); const Share& share : packing.shares()) {
    Load& load = loads_[share.parcel];
    load.bytes += *size;
    load.largest_sender = *size > load.largest_share ? share.sender : load.largest_sender;
    load.largest_share = std::max(load.largest_share, *size++);
  }
  for (auto load = loads_.begin(); const Parcel& parcel : packing.parcels()) {
    for (const int link : parcel.route.links()) carried_[link] += load->bytes;
    load->needs_flow = load->bytes > Bytes{};
    ++load;
  }
}

void CollectiveRun::leave_out_slack() {
  const InstanceFabric& fabric = packing_.fabric();
  const auto busy = [&](int link) {
    return carried_[link] / packing_.collective().rate(fabric.links[link]);
  };
  std::vector<bool> matters(fabric.links.size());
  std::vector<Seconds> of_nics;
  for (int gpu = 0; gpu < fabric.gpus; ++gpu) {
    const int out = fabric.rdma(gpu, gpu).hops[0];
    matters[out] = true;
    of_nics.push_back(busy(out));
  }
  const auto median = of_nics.begin() + std::ssize(of_nics) / 2;
  std::nth_element(of_nics.begin(), median, of_nics.end());
  for (int link = 0; link < std::ssize(matters); ++link) {
    if (busy(link) > *median || has_unbundled_flow(packing_.wiring().link(link)))
      matters[link] = true;
  }
  for (auto load = loads_.begin(); const Parcel& parcel : packing_.parcels()) {
    load++->needs_flow &=
        std::ranges::any_of(parcel.route.links(), [&](int link) { return matters[link]; });
  }
}

Delivery CollectiveRun::take_part(int gpu) {
  const GpuRange group = packing_.group();
  const bool forwards = packing_.collective().forwards;
  for (std::size_t parcel = 0; joined_ == 0 && parcel < loads_.size(); ++parcel) {
    if (!loads_[parcel].needs_flow) continue;
    for (const int waiter : packing_.parcels()[parcel].awaited_by) ++receivers_[waiter].missing;
  }
  const bool is_last = ++joined_ == group.count;
  if (!forwards) {
    send(gpu, gpu + 1);
  } else if (is_last) {
    sleep_until(now() + notify_);
    flowing_ = now();
    send(group.first, group.end());
  }
  // Every sender tells every receiver its count, so even one with nothing to send is waited for.
  if (is_last) {
    const Seconds told = now() + packing_.longest_route();
    for (int other = group.first; other < group.end(); ++other) arrive(other, told, gpu);
  }
  Receiver& self = receivers_[gpu];
  while (self.missing > 0) alarms_[gpu].wait_until();
  self.flowing = flowing_;
  if (!forwards) self.end += notify_;
  ++left_;
  return self;
}

void CollectiveRun::send(int first_gpu, int end_gpu) {
  std::vector<Flow> flows;
  const int end = packing_.first_share(end_gpu);
  for (int share = packing_.first_share(first_gpu); share < end; ++share) {
    const int parcel = packing_.shares()[share].parcel;
    Load& load = loads_[parcel];
    if (!load.needs_flow || 2 * (load.ready += shares_[share]) <= load.bytes) continue;
    load.needs_flow = false;
    flows.push_back(flow_of(parcel));
  }
  start_flows(std::move(flows));
}

// Copies get only a share of the line rate, which to the links is the same as more bytes. The
// share is such that a flow alone gets the least rate along its route.
Flow CollectiveRun::flow_of(int parcel) {
  const auto on_end = [this, parcel] {
    const Parcel& own = packing_.parcels()[parcel];
    const Seconds arrival = now() + std::max(Seconds{}, own.latency - own.way->latency);
    for (const int gpu : own.awaited_by) arrive(gpu, arrival, loads_[parcel].largest_sender);
  };
  const Parcel& own = packing_.parcels()[parcel];
  return {own.way, loads_[parcel].bytes / own.efficiency, on_end, own.weight};
}

void CollectiveRun::arrive(int gpu, Seconds time, int sender) {
  Receiver& receiver = receivers_[gpu];
  if (time >= receiver.end) {
    receiver.end = time;
    receiver.last_sender = sender;
  }
  if (--receiver.missing == 0) alarms_[gpu].ring();
}

}  // namespace epsim
