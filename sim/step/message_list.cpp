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

MessageList::MessageList(const InstanceFabric& fabric, const Collective& collective, GpuRange group)
    : copy_size_(collective.copy_size) {
  std::vector<std::optional<Hop>> pairs(static_cast<std::size_t>(group.count) * group.count);
  std::uint32_t index = 0;
  for (int token_gpu = group.first; token_gpu < group.end(); ++token_gpu) {
    for (int target = 0; target < collective.targets(fabric); ++target, ++index) {
      for_each_hop(fabric, collective, token_gpu, target, [&](const Hop& hop) {
        const std::uint32_t pair = (hop.from - group.first) * group.count + hop.to - group.first;
        pairs[pair] = hop;
        terms_.push_back({index, pair});
      });
    }
  }
  const int per_node = std::min(fabric.gpus_per_domain, group.count);
  std::vector<std::uint32_t> message_of_pair;
  for (const std::optional<Hop>& hop : pairs) {
    message_of_pair.push_back(static_cast<std::uint32_t>(messages_.size()));
    if (!hop) continue;
    messages_.push_back(
        {hop->from, hop->to, &hop->route(fabric), waiters_of(collective, group, per_node, *hop)});
  }
  for (Term& term : terms_) term.message = message_of_pair[term.message];
}

std::vector<Bytes> MessageList::sizes(std::span<const double> copies) const {
  std::vector<Bytes> sizes(messages_.size());
  for (const Term& term : terms_) sizes[term.message] += copies[term.copies] * copy_size_;
  return sizes;
}

}  // namespace epsim
