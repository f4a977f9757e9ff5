#pragma once

#include <optional>

#include "policy/balancer.hpp"
#include "policy/balancers/minimum_finder.hpp"

namespace epsim {

/// Finds the open target whose cost, less what it gains from a prompt's cached prefix, is least,
/// and asks only a few targets what they have.
///
/// It goes from the prompt's last branch to its first. The directory names the targets that
/// have each, and it stops once no gain could beat the best so far.
///
/// `gain(target)` is the gain there, and `most(tokens)` is no less than that of any target that has
/// at most so many of the prompt's tokens.
template <class Gain, class Most>
class CheapestTarget {
 public:
  /// With `tie_breaker`, a random number, ties go at random. Otherwise they go to any target.
  CheapestTarget(const MinimumFinder& costs, Gain gain, Most most,
                 std::optional<std::uint64_t> tie_breaker = {})
      : costs_(costs), gain_(gain), most_(most), tie_breaker_(tie_breaker) {}

  /// Considers the targets that `directory` lists for the prompt, or all if it is null.
  CheapestTarget& among(const PrefixDirectory* directory, Prefix prompt) {
    for (std::size_t branch = prompt.depth(); branch-- > 0;) {
      const float most = most_(prompt.end_of(branch));
      if (!may_win(costs_[costs_.least()] - most)) break;
      if (directory == nullptr) return from_the_cheapest(most);
      among_holders(*directory, prompt.branches[branch].id, most);
    }
    return *this;
  }

  /// After `among`, for every directory in which a target that gains may be.
  std::size_t best() { return from_the_cheapest(0).best_; }

 private:
  // Asking a target is slow, since its cache is seldom in the processor's. So the cheapest holder
  // is asked first, after which few others can still win.
  void among_holders(const PrefixDirectory& directory, std::uint64_t branch, float most) {
    const std::span<const std::uint32_t> holders = directory.holders(branch);
    // Of n targets, about n / h are cheaper than the cheapest of h holders.
    const bool is_common = holders.size() >= PrefixDirectory::popular &&
                           holders.size() * holders.size() > 16 * costs_.size();
    const auto each_holder = [&](const auto& wanted, const auto& visit) {
      if (is_common) {
        const std::span<const std::uint16_t> counts = directory.counts(branch);
        return costs_.visit_least(wanted, [&](std::size_t target) {
          if (target < counts.size() && counts[target] > 0 && wanted(costs_[target])) visit(target);
        });
      }
      for (const std::uint32_t target : holders) {
        if (target < costs_.size() && wanted(costs_[target])) visit(target);
      }
    };
    std::size_t cheapest = 0;
    float its_cost = closed_target.size;
    each_holder([&](float cost) { return cost < its_cost; },
                [&](std::size_t target) { its_cost = costs_[cheapest = target]; });
    if (its_cost == closed_target.size) return;
    consider(cheapest, most);
    each_holder([&](float cost) { return may_win(cost - most); },
                [&](std::size_t target) {
                  if (target != cheapest) consider(target, most);
                });
  }

  bool may_win(float cost) const { return tie_breaker_ ? cost <= least_ : cost < least_; }

  CheapestTarget& from_the_cheapest(float most) {
    costs_.visit_least([&](float cost) { return may_win(cost - most); },
                       [&](std::size_t target) { consider(target, most); });
    return *this;
  }

  void consider(std::size_t target, float most) {
    if (!may_win(costs_[target] - most)) return;
    const float cost = costs_[target] - (most > 0 ? gain_(target) : 0);
    const auto lot = [&](std::size_t each) { return mix_bits(*tie_breaker_ + each); };
    if (cost > least_ || (cost == least_ && (!tie_breaker_ || lot(target) >= lot(best_)))) return;
    least_ = cost;
    best_ = target;
  }

  const MinimumFinder& costs_;
  Gain gain_;
  Most most_;
  std::optional<std::uint64_t> tie_breaker_;
  float least_ = closed_target.size / 2;
  std::size_t best_ = 0;
};

}  // namespace epsim
