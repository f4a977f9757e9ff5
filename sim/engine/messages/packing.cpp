#include "engine/messages/packing.hpp"

#include <algorithm>
#include <numeric>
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

Packing::Packing(const InstanceFabric& fabric, const Wiring& wiring, FlowMode mode,
                 const Collective& collective, GpuRange group)
    : fabric_(fabric),
      wiring_(wiring),
      collective_(collective),
      group_(group),
      list_(fabric, collective, group) {
  for (const Message& message : list_.messages())
    longest_route_ = std::max(longest_route_, message.route->latency);
  mode == FlowMode::pairwise ? pack_pairwise() : pack_bundles();
  for (int gpu = group.first; gpu <= group.end(); ++gpu) {
    first_shares_.push_back(static_cast<int>(
        std::ranges::lower_bound(shares_, gpu, {}, &Share::sender) - shares_.begin()));
  }
}

Parcel& Packing::add_parcel(const Route& route, const Way& way) {
  return parcels_.emplace_back(
      Parcel{route, &way, route.latency, collective_.efficiency(fabric_, route)});
}

void Packing::pack_pairwise() {
  for (const Message& message : list_.messages()) {
    const auto index = static_cast<int>(parcels_.size());
    shares_.push_back({index, message.from});
    members_.push_back(index);
    member_ends_.push_back(index + 1);
    const GpuPort& from = wiring_.port(message.from);
    const GpuPort& to = wiring_.port(message.to);
    const bool is_nvlink = fabric_.links[message.route->hops[0]].kind == FabricLink::Kind::nvlink;
    Parcel& parcel =
        add_parcel(*message.route, is_nvlink ? way_by_nvlink(from, to) : way_by_nics(from, to));
    for_each_waiter(message, collective_, [&](int gpu) { parcel.awaited_by.push_back(gpu); });
  }
}

void Packing::pack_bundles() {
  std::vector<int> on_link(fabric_.links.size(), -1);
  std::vector<int> last_share;              // by parcel
  std::vector<std::uint8_t> awaits;         // [parcel * gpus + gpu]
  std::vector<std::pair<int, int>> placed;  // a share, and a message in it
  for (int number = 0; const Message& message : list_.messages()) {
    for (const std::uint16_t link : message.route->links()) {
      int& index = on_link[link];
      const auto is_own = [&] {
        return last_share[index] >= 0 && shares_[last_share[index]].sender == message.from;
      };
      // GPUs that share a NIC each have their own bundle out of it, as each starts at its own time.
      if (index < 0 || (link == message.route->hops[0] && !is_own())) {
        index = static_cast<int>(parcels_.size());
        add_parcel({{link}, 1}, way_across(wiring_.link(link)));
        last_share.push_back(-1);
        awaits.resize(awaits.size() + fabric_.gpus);
      }
      if (!is_own()) {
        last_share[index] = static_cast<int>(shares_.size());
        shares_.push_back({index, message.from});
      }
      placed.emplace_back(last_share[index], number);
      Parcel& parcel = parcels_[index];
      parcel.weight += second / message.route->latency;
      parcel.latency = std::max(parcel.latency, message.route->latency);
      for_each_waiter(message, collective_, [&](int gpu) {
        if (std::exchange(awaits[index * fabric_.gpus + gpu], 1) == 0)
          parcel.awaited_by.push_back(gpu);
      });
    }
    ++number;
  }
  // A counting sort by share, after which each share's cursor stands at its end.
  member_ends_.resize(shares_.size());
  for (const auto& [share, message] : placed) ++member_ends_[share];
  std::exclusive_scan(member_ends_.begin(), member_ends_.end(), member_ends_.begin(), 0);
  members_.resize(placed.size());
  for (const auto& [share, message] : placed) members_[member_ends_[share]++] = message;
}

std::vector<Bytes> Packing::share_sizes(std::span<const Bytes> of_messages) const {
  std::vector<Bytes> sizes(shares_.size());
  for (int share = 0, member = 0; share < std::ssize(sizes); ++share) {
    Bytes sum;
    for (; member < member_ends_[share]; ++member) sum += of_messages[members_[member]];
    sizes[share] = sum;
  }
  return sizes;
}

}  // namespace epsim
