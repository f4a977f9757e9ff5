#pragma once

#include <span>
#include <vector>

#include "engine/messages/wiring.hpp"
#include "step/message_list.hpp"

namespace epsim {

enum class FlowMode : std::uint8_t { pairwise, bundled };

constexpr const char* flow_mode_name(FlowMode mode) {
  return mode == FlowMode::pairwise ? "pairwise" : "bundled";
}

/// What travels as one flow.
struct Parcel {
  Route route;
  const Way* way = nullptr;
  Seconds latency;        // of its messages' longest route
  double efficiency = 1;  // the share of the line rate that its copies get
  double weight = 0;      // of a bundle
  std::vector<int> awaited_by;
};

/// A sender's messages in one parcel.
struct Share {
  int parcel = 0;
  int sender = 0;
};

/// How the messages of one collective among one group of GPUs are packed into flows, in any layer.
///
/// Pairwise, every message is a flow from its sender to its receiver. Bundled, all that crosses a
/// link is one flow on that link alone, with the weight of its messages together, and a message has
/// arrived when every bundle that holds it has ended.
class Packing {
 public:
  Packing(const InstanceFabric& fabric, const Wiring& wiring, FlowMode mode,
          const Collective& collective, GpuRange group);

  const InstanceFabric& fabric() const { return fabric_; }
  const Wiring& wiring() const { return wiring_; }
  const Collective& collective() const { return collective_; }
  GpuRange group() const { return group_; }
  const MessageList& list() const { return list_; }
  const std::vector<Parcel>& parcels() const { return parcels_; }
  /// In order of sender.
  const std::vector<Share>& shares() const { return shares_; }
  /// The first share of that GPU, or of a later one.
  int first_share(int gpu) const { return first_shares_[gpu - group_.first]; }
  /// Of each share, from those of the messages.
  std::vector<Bytes> share_sizes(std::span<const Bytes> of_messages) const;
  Seconds longest_route() const { return longest_route_; }

 private:
  void pack_pairwise();
  void pack_bundles();
  Parcel& add_parcel(const Route& route, const Way& way);

  const InstanceFabric& fabric_;
  const Wiring& wiring_;
  Collective collective_;
  GpuRange group_;
  MessageList list_;
  std::vector<Parcel> parcels_;
  std::vector<Share> shares_;
  std::vector<int> first_shares_;
  // Each share's messages, one share after the other, and where each share's end.
  std::vector<int> members_;
  std::vector<int> member_ends_;
  Seconds longest_route_;
};

}  // namespace epsim
