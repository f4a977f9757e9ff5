#pragma once

#include <tsl/robin_map.h>

#include <boost/container/small_vector.hpp>
#include <vector>

#include "prefix/prefix.hpp"

namespace epsim {

/// Which caches have any of a branch, so that a router need not ask them all. Caches keep it up to
/// date themselves, each under the number of its holder, which several may share.
class PrefixDirectory {
 public:
  void add(std::uint64_t branch, std::uint32_t holder) {
    auto& holders = holders_[branch];
    holders.push_back(holder);
    if (holders.size() < popular) return;
    std::vector<std::uint16_t>& counts = counts_[branch];
    for (const std::uint32_t each :
         std::span(holders.data(), holders.size()).last(counts.empty() ? popular : 1)) {
      counts.resize(std::max<std::size_t>(counts.size(), each + 1));
      ++counts[each];
    }
  }
  void remove(std::uint64_t branch, std::uint32_t holder) {
    const auto entry = holders_.find(branch);
    auto& holders = entry.value();
    if (holders.size() > popular) --counts_[branch][holder];
    if (holders.size() == popular) counts_.erase(branch);
    holders.erase(std::ranges::find(holders, holder));
    if (holders.empty()) holders_.erase(entry);
  }
  /// Makes a holder, if it is one, the latest.
  void promote(std::uint64_t branch, std::uint32_t holder) {
    const auto entry = holders_.find(branch);
    if (entry == holders_.end()) return;
    auto& holders = entry.value();
    const auto found = std::find(holders.rbegin(), holders.rend(), holder);
    if (found != holders.rend()) std::rotate(holders.rbegin(), found, found + 1);
  }
  /// The latest comes last. They are valid until the next change.
  std::span<const std::uint32_t> holders(std::uint64_t branch) const {
    const auto entry = holders_.find(branch);
    if (entry == holders_.end()) return {};
    return {entry->second.data(), entry->second.size()};
  }
  /// For a branch that is `popular`: how many caches of each holder have it, up to the last with
  /// any.
  std::span<const std::uint16_t> counts(std::uint64_t branch) const { return counts_.at(branch); }

  static constexpr std::size_t popular = 64;  // caches

 private:
  tsl::robin_map<std::uint64_t, std::vector<std::uint16_t>, BranchHash> counts_;
  tsl::robin_map<std::uint64_t, boost::container::small_vector<std::uint32_t, 2>, BranchHash>
      holders_;
};

/// Where a cache is listed, if anywhere.
struct Listing {
  PrefixDirectory* directory = nullptr;
  std::uint32_t holder = 0;
};

}  // namespace epsim
