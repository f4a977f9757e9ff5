#include "engine/messages/collective_run.hpp"

#include <algorithm>
#include <utility>

namespace epsim {
namespace {

/// A forwarding kernel also pushes its GPU's own copies through, so it cannot end before they do.
template <class Visit>
void for_each_waiter(const Message& message, const Collective& collective, const Visit& visit) {
  message.awaited_by.for_each(visit);
  if (collective.forwards) visit(message.from);
}

}  // namespace

CollectiveRun::CollectiveRun(const InstanceNetwork& network, const Collective& collective,
                             GpuRange group, std::vector<Message> messages, double most_tokens)
    : network_(network),
      collective_(collective),
      group_(group),
      notify_(collective.latency + collective.added_latency.at(most_tokens)),
      messages_(std::move(messages)),
      contents_(network.fabric.gpus),
      receivers_(network.fabric.gpus),
      carried_(network.fabric.links.size()) {
  for (const Message& message : messages_) {
    receivers_[message.from].sent += message.bytes;
    receivers_[message.to].received += message.bytes;
    longest_route_ = std::max(longest_route_, message.route->latency);
  }
  if (network.mode == FlowMode::pairwise) {
    pack_pairwise();
  } else {
    pack_bundles();
  }
  for (const Parcel& parcel : parcels_) {
    for (const int gpu : parcel.awaited_by) ++receivers_[gpu].missing;
  }
}

void CollectiveRun::pack_pairwise() {
  for (const Message& message : messages_) {
    contents_[message.from].emplace_back(parcels_.size(), message.bytes);
    Parcel& parcel = parcels_.emplace_back(Parcel{.route = *message.route,
                                                  .latency = message.route->latency,
                                                  .bytes = message.bytes,
                                                  .largest = &message});
    for_each_waiter(message, collective_, [&](int gpu) { parcel.awaited_by.push_back(gpu); });
  }
}

void CollectiveRun::pack_bundles() {
  const std::size_t gpus = receivers_.size();
  std::vector<int> on_link(network_.fabric.links.size(), -1);
  std::vector<int> last_sender;  // these two by parcel
  std::vector<std::size_t> content;
  std::vector<std::uint8_t> awaits;  // [parcel * gpus + gpu]
  for (const Message& message : messages_) {
    for (const std::uint16_t link : message.route->links()) {
      int& index = on_link[link];
      // GPUs that share a NIC each have their own bundle out of it, as each starts at its own time.
      if (index < 0 || (link == message.route->hops[0] && last_sender[index] != message.from)) {
        index = static_cast<int>(parcels_.size());
        parcels_.push_back({.route = {{link}, 1}, .largest = &message});
        last_sender.push_back(-1);
        content.push_back(0);
        awaits.resize(awaits.size() + gpus);
      }
      if (std::exchange(last_sender[index], message.from) != message.from) {
        content[index] = contents_[message.from].size();
        contents_[message.from].emplace_back(index, Bytes{});
      }
      contents_[message.from][content[index]].second += message.bytes;
      Parcel& parcel = parcels_[index];
      parcel.bytes += message.bytes;
      parcel.weight += second / message.route->latency;
      parcel.latency = std::max(parcel.latency, message.route->latency);
      if (message.bytes > parcel.largest->bytes) parcel.largest = &message;
      for_each_waiter(message, collective_, [&](int gpu) {
        if (std::exchange(awaits[index * gpus + gpu], 1) == 0) parcel.awaited_by.push_back(gpu);
      });
    }
  }
}

Delivery CollectiveRun::take_part(int gpu) {
  const bool is_last = ++joined_ == group_.count;
  if (!collective_.forwards) {
    send(gpu, gpu + 1);
  } else if (is_last) {
    sleep_until(now() + notify_);
    flowing_ = now();
    send(group_.first, group_.end());
  }
  // Every sender tells every receiver its count, so even one with nothing to send is waited for.
  if (is_last) {
    for (int other = group_.first; other < group_.end(); ++other)
      arrive(other, now() + longest_route_, gpu);
  }
  Receiver& self = receivers_[gpu];
  while (self.missing > 0) network_.alarms[gpu].wait_until();
  self.flowing = flowing_;
  if (!collective_.forwards) self.end += notify_;
  ++left_;
  return self;
}

void CollectiveRun::send(int first_gpu, int end_gpu) {
  std::vector<Flow> flows;
  for (int gpu = first_gpu; gpu < end_gpu; ++gpu) {
    for (const auto& [index, bytes] : contents_[gpu]) {
      Parcel& parcel = parcels_[index];
      parcel.ready += bytes;
      if (2 * parcel.ready > parcel.bytes && !std::exchange(parcel.started, true))
        flows.push_back(flow_of(parcel));
    }
  }
  start_flows(std::move(flows));
}

const Way& CollectiveRun::way_of(const Parcel& parcel) const {
  const int first_link = parcel.route.hops[0];
  if (network_.mode == FlowMode::bundled) return way_across(network_.wiring.link(first_link));
  const GpuPort& from = network_.wiring.port(parcel.largest->from);
  const GpuPort& to = network_.wiring.port(parcel.largest->to);
  const bool is_nvlink = network_.fabric.links[first_link].kind == FabricLink::Kind::nvlink;
  return is_nvlink ? way_by_nvlink(from, to) : way_by_nics(from, to);
}

// Copies get only a share of the line rate, which to the links is the same as more bytes. The
// share is such that a flow alone gets the least rate along its route.
Flow CollectiveRun::flow_of(Parcel& parcel) {
  const double efficiency = collective_.efficiency(network_.fabric, parcel.route);
  Flow flow{&way_of(parcel), parcel.bytes / efficiency, {}, parcel.weight};
  parcel.flow_latency = flow.way->latency;
  flow.on_end = [this, &parcel] {
    for (const int link : parcel.route.links()) carried_[link] += parcel.bytes;
    const Seconds arrival = now() + std::max(Seconds{}, parcel.latency - parcel.flow_latency);
    for (const int gpu : parcel.awaited_by) arrive(gpu, arrival, parcel.largest->from);
  };
  return flow;
}

void CollectiveRun::arrive(int gpu, Seconds time, int sender) {
  Receiver& receiver = receivers_[gpu];
  if (time >= receiver.end) {
    receiver.end = time;
    receiver.last_sender = sender;
  }
  if (--receiver.missing == 0) network_.alarms[gpu].ring();
}

}  // namespace epsim
