#include "experts/gate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace epsim {
namespace {

constexpr int max_groups = 32;
constexpr int shuffled_orders = 32;

/// The sum, over every set of `size` weights, of their product.
double set_total(std::span<const double> weights, int size) {
  std::array<double, max_groups + 1> totals{1};
  for (const double weight : weights) {
    for (int taken = size; taken > 0; --taken) totals[taken] += weight * totals[taken - 1];
  }
  return totals[size];
}

/// Chances in proportion to `shares` that sum to `chosen`, none above 1.
std::vector<double> inclusion_chances(const std::vector<double>& shares, int chosen) {
  std::vector<double> sorted = shares;
  std::sort(sorted.begin(), sorted.end(), std::greater<>());
  const auto scale_after = [&](int certain) {
    return (chosen - certain) / std::accumulate(sorted.begin() + certain, sorted.end(), 0.0);
  };
  int certain = 0;
  while (certain + 1 < chosen && sorted[certain] * scale_after(certain) > 1) ++certain;
  const double scale = scale_after(certain);
  std::vector<double> chances = shares;
  for (double& chance : chances) chance = std::min(1.0, chance * scale);
  return chances;
}

/// The weights under which each group is in the chosen set with its given chance.
std::vector<double> weights_for(const std::vector<double>& chances, int chosen) {
  std::vector<double> odds = chances;
  for (double& each : odds) each = std::clamp(each / (1 + 1e-9 - each), 1e-6, 1e6);
  std::vector<double> weights = odds;
  if (chosen == std::ssize(chances)) return weights;
  for (int round = 0; round < 4; ++round) {
    for (std::size_t group = 0; group < weights.size(); ++group) {
      weights[group] = 0;
      weights[group] = odds[group] * set_total(weights, chosen) / set_total(weights, chosen - 1);
    }
  }
  return weights;
}

}  // namespace

Gate::Gate(const ExpertRouting& routing, int layer)
    : experts_(routing.experts), layer_(routing.layers[layer]), group_shares_(experts_.groups) {
  const int group_size = experts_.routed / experts_.groups;
  for (std::size_t slot = 0; slot < layer_.slot_shares.size(); ++slot) {
    group_shares_[layer_.slot_experts[slot] / group_size] += layer_.slot_shares[slot];
  }
  const auto in_use = std::count_if(group_shares_.begin(), group_shares_.end(),
                                    [](double share) { return share > 0; });
  chosen_groups_ =
      std::min({experts_.groups_per_token, experts_.per_token, static_cast<int>(in_use)});
  const std::vector<double> chances = inclusion_chances(group_shares_, chosen_groups_);
  group_weights_ = weights_for(chances, chosen_groups_);
  for (int group = 0; group < experts_.groups; ++group) {
    const bool used = group_shares_[group] > 0;
    group_picks_.push_back(used ? experts_.per_token * group_shares_[group] / chances[group] : 0);
    if (!used) group_weights_[group] = 0;
  }
}

std::vector<double> Gate::reach(int slots) const {
  const int group_size = experts_.routed / experts_.groups;
  const double all_sets = set_total(group_weights_, chosen_groups_);
  std::vector<double> chances;
  std::vector<double> inside(experts_.groups);
  std::vector<double> missing(experts_.groups);
  for (int first = 0; first < std::ssize(layer_.slot_shares); first += slots) {
    std::fill(inside.begin(), inside.end(), 0);
    for (int slot = first; slot < first + slots; ++slot) {
      inside[layer_.slot_experts[slot] / group_size] += layer_.slot_shares[slot];
    }
    for (int group = 0; group < experts_.groups; ++group) {
      missing[group] = group_weights_[group];
      if (inside[group] <= 0) continue;
      // Picks are without replacement: each leaves one expert fewer to miss with.
      const double share = inside[group] / group_shares_[group];
      for (int pick = 0; pick < group_picks_[group]; ++pick) {
        const double hit = share * group_size / std::max(1, group_size - pick);
        missing[group] *= 1 - std::min(1.0, group_picks_[group] - pick) * std::min(1.0, hit);
      }
    }
    chances.push_back(1 - set_total(missing, chosen_groups_) / all_sets);
  }
  return chances;
}

TokenSampler::TokenSampler(const ExpertRouting& routing, int layer) : gate_(routing, layer) {
  const Experts& experts = gate_.experts_;
  const std::span<const double> weights = gate_.group_weights_;
  for (int group = 0; group < experts.groups; ++group) {
    for (int left = 0; left <= gate_.chosen_groups_; ++left) {
      const double sets = set_total(weights.subspan(group), left);
      const double without = set_total(weights.subspan(group + 1), left);
      chances_.push_back(sets > 0 ? 1 - without / sets : 0);
    }
  }

  std::vector<std::vector<int>> slots_of(experts.routed);
  for (int slot = 0; slot < std::ssize(gate_.layer_.slot_experts); ++slot) {
    slots_of[gate_.layer_.slot_experts[slot]].push_back(slot);
  }
  Random random(0, "expert orders", layer);
  const int group_size = experts.routed / experts.groups;
  for (int order = 0; order < shuffled_orders * experts.groups; ++order) {
    const int group = order % experts.groups;
    const auto members = std::span(slots_of).subspan(group * group_size, group_size);
    std::vector<Interval>& intervals = orders_.emplace_back();
    double end = 0;
    for (int i = 0; i < group_size; ++i) {
      std::swap(members[i], members[i + random.below(group_size - i)]);
      for (const int slot : members[i]) {
        if (gate_.layer_.slot_shares[slot] <= 0) continue;
        end += gate_.layer_.slot_shares[slot] / gate_.group_shares_[group];
        intervals.push_back({static_cast<float>(end), slot});
      }
    }
  }
}

// Systematic sampling: a group's picks are evenly spaced over its shuffled experts from a random
// start, which gives each exactly its share without picking one twice.
void TokenSampler::sample(Random& random, std::span<int> slots) const {
  const int groups = gate_.experts_.groups;
  const int wanted = static_cast<int>(slots.size());
  double due = random.uniform();
  int picked = 0;
  for (int group = 0, left = gate_.chosen_groups_; left > 0; ++group) {
    if (random.uniform() >= chances_[group * (gate_.chosen_groups_ + 1) + left]) continue;
    due += gate_.group_picks_[group];
    const int picks = (--left == 0 ? wanted : std::min(wanted, static_cast<int>(due))) - picked;
    const std::vector<Interval>& intervals =
        orders_[random.below(shuffled_orders) * groups + group];
    const double start = random.uniform();
    for (int pick = 0; pick < picks; ++pick) {
      const double point = (start + pick) / picks;
      // A binary search with no branch, since the processor could predict none.
      std::size_t first = 0;
      for (std::size_t count = intervals.size(); count > 1; count -= count / 2)
        first +=
            count / 2 * static_cast<std::size_t>(intervals[first + count / 2 - 1].end <= point);
      slots[picked++] = intervals[first].slot;
    }
  }
}

}  // namespace epsim
