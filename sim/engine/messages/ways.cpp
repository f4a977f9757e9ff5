#include "engine/messages/ways.hpp"

#include <map>
#include <unordered_map>
#include <utility>

#include "engine/simgrid/platform.hpp"
#include "engine/simgrid/simgrid.hpp"

namespace epsim {
namespace {

// SimGrid has one platform for each process, and so does this.
struct KnownWays {
  std::map<std::pair<int, int>, Way> by_nvlink;  // these two by GPUs
  std::map<std::pair<int, int>, Way> by_nics;
  std::map<int, Way> nic_loops;
  std::unordered_map<PlatformLink, Way> across;
  int link_end_pairs = 0;  // in use
} known_ways;

Way way_between(s4u::Host* from, s4u::Host* to) {
  Way way{from, to};
  from->route_to(to, way.links, &way.latency.value);
  return way;
}

s4u::Host* host_of_gpu(int gpu) { return s4u::Host::by_name(gpu_host_name(gpu)); }
s4u::Host* host_of_nic(int nic) { return s4u::Host::by_name(nic_host_name(nic)); }

/// Makes `links` the route between two hosts of one cluster.
Way lay_way(s4u::Host* from, s4u::Host* to, const std::vector<PlatformLink>& links) {
  from->get_englobing_zone()->add_bypass_route(
      from->get_netpoint(), to->get_netpoint(), nullptr, nullptr,
      std::vector<s4u::LinkInRoute>(links.begin(), links.end()));
  return way_between(from, to);
}

/// For what begins, ends or turns round at a switch, where SimGrid has no host. Each ordered pair
/// of the link ends carries one route, and they are taken as 1-0, 0-1, 2-0, 0-2, 2-1 and so on.
Way lay_way_between_link_ends(const std::vector<PlatformLink>& links) {
  const int pair = known_ways.link_end_pairs++;
  int side = 1;
  while ((side + 1) * side <= pair) ++side;
  const int other = (pair - side * (side - 1)) / 2;
  s4u::Host* const newer = s4u::Host::by_name(link_end_name(side));
  s4u::Host* const older = s4u::Host::by_name(link_end_name(other));
  return pair % 2 == 0 ? lay_way(newer, older, links) : lay_way(older, newer, links);
}

template <class Map, class Make>
const Way& remembered(Map& ways, const typename Map::key_type& key, const Make& make) {
  const auto [entry, is_new] = ways.try_emplace(key);
  if (is_new) entry->second = make();
  return entry->second;
}

const Way& way_out_and_in(int nic) {
  return remembered(known_ways.nic_loops, nic, [&] {
    s4u::Host* const self = host_of_nic(nic);
    s4u::Host* const other = host_of_nic(nic == 0 ? 1 : 0);
    return lay_way_between_link_ends(
        {way_between(self, other).links.front(), way_between(other, self).links.back()});
  });
}

}  // namespace

GpuPort::GpuPort(const Platform& platform, int number)
    : gpu(number), nic(platform.nic_of(number)), domain(platform.domain_of(number)) {}

const Way& way_by_nvlink(GpuPort from, GpuPort to) {
  return remembered(known_ways.by_nvlink, {from.gpu, to.gpu}, [&] {
    const Way direct = way_between(host_of_gpu(from.gpu), host_of_gpu(to.gpu));
    const std::vector<PlatformLink> links = links_within_domain(from.gpu, to.gpu);
    return links.size() > 2 ? lay_way(direct.from, direct.to, links) : direct;
  });
}

const Way& way_by_nics(GpuPort from, GpuPort to) {
  if (from.nic == to.nic) return way_out_and_in(from.nic);
  return remembered(known_ways.by_nics, {from.gpu, to.gpu}, [&] {
    Way between_nics = way_between(host_of_nic(from.nic), host_of_nic(to.nic));
    s4u::Host* const sender = host_of_gpu(from.gpu);
    s4u::Host* const receiver = host_of_gpu(to.gpu);
    // No route can be added between two clusters, which pools of different GPUs are.
    if (from.domain == to.domain || sender->get_englobing_zone() != receiver->get_englobing_zone())
      return between_nics;
    return lay_way(sender, receiver, between_nics.links);
  });
}

const Way& way_across(PlatformLink link) {
  return remembered(known_ways.across, link, [&] { return lay_way_between_link_ends({link}); });
}

}  // namespace epsim
