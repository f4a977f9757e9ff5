#include "step/message_list.hpp"
#include <algorithm>

namespace epsim {
namespace {

GpuSet waiters_of(const Collective& collective, GpuRange group, int per_node, const Hop& hop) {
  if (collective.goes_out && collective.comes_back) return {group.first, 1, group.count};
  if (collective.forwards && collective.goes_out && !hop.is_nvlink)
    return {hop.to - hop.to % per_node, 1, per_node};
  if (collective.forwards && collective.comes_back && hop.is_nvlink)
    return {group.first + hop.to % per_node, per_node, group.count / per_node};
  return {hop.to};
}

}  // namespace

std::vector<Message> list_messages(const InstanceFabric& fabric, const Collective& collective,
                                   GpuRange group,
                                   const std::function<double(int token_gpu, int target)>& copies) {
  struct Pair {
    Hop hop;
    double copies = 0;
  };
  std::vector<Pair> pairs(static_cast<std::size_t>(group.count) * group.count);
  const int targets = collective.targets(fabric);
  for (int token_gpu = group.first; token_gpu < group.end(); ++token_gpu) {
    for (int target = 0; target < targets; ++target) {
      for_each_hop(fabric, collective, token_gpu, target, [&](const Hop& hop) {
        Pair& pair = pairs[(hop.from - group.first) * group.count + hop.to - group.first];
        pair = {hop, pair.copies + copies(token_gpu, target)};
      });
    }
  }
  std::vector<Message> messages;
  for (const auto& [hop, count] : pairs) {
    if (count <= 0) continue;
    messages.push_back(
        {hop.from, hop.to, count * collective.copy_size, &hop.route(fabric),
         waiters_of(collective, group, std::min(fabric.gpus_per_domain, group.count), hop)});
  }
  return messages;
}

}  // namespace epsim
