#include "analysis/plan/named_fleet.hpp"

#include "analysis/plan/division.hpp"

namespace epsim {
namespace {

/// Adds fleets that serve a part on two types of GPU. Each does its share of the work.
void add_mixtures(std::vector<NamedFleet>& fleets) {
  constexpr int most_shares = 24;
  const std::vector<NamedFleet> alone = fleets;
  for (auto one = alone.begin(); one != alone.end(); ++one) {
    for (auto other = one + 1; other != alone.end(); ++other) {
      if (one->pools.size() + other->pools.size() > 2) continue;
      const int all = one->pools[0].units.fixed;
      for (int units = 1; units < all; units += (all + most_shares - 1) / most_shares) {
        NamedFleet& mixed = fleets.emplace_back(*one);
        mixed.add(other->shown.pools[0], other->pools[0]);
        mixed.take_margin(other->margin);
        mixed.set_units(0, units);
        mixed.set_units(1, (other->pools[0].units.fixed * (all - units) + all - 1) / all);
        if (mixed.pools[0].name() != mixed.pools[1].name()) continue;
        for (const std::size_t pool : {0, 1})
          mixed.pools[pool].given_name = mixed.shown.pools[pool].name +=
              "-" + mixed.shown.pools[pool].gpu;
      }
    }
  }
}

/// A decode pool that several parts share gets the GPUs of all, in the instances of the largest.
NamedFleet joined(const std::vector<const NamedFleet*>& parts) {
  NamedFleet all;
  for (const bool takes_prompts : {true, false}) {
    for (const NamedFleet* part : parts) {
      all.take_margin(part->margin);
      for (std::size_t at = 0; at < part->pools.size(); ++at) {
        if (prefills(part->pools[at].role) != takes_prompts) continue;
        const std::size_t known =
            std::ranges::find(all.pools, part->pools[at].given_name, &PoolSettings::given_name) -
            all.pools.begin();
        if (known == all.pools.size()) {
          all.add(part->shown.pools[at], part->pools[at]);
          continue;
        }
        const int gpus = all.gpus_of(known) + part->gpus_of(at);
        if (part->gpus_of(at) > all.gpus_of(known)) {
          all.shown.pools[known] = part->shown.pools[at];
          all.pools[known] = part->pools[at];
        }
        const int each = all.shown.pools[known].unit.gpus;
        all.set_units(known, (gpus + each - 1) / each);
      }
    }
  }
  return all;
}

}  // namespace

std::optional<NamedFleet> cheapest_of(Choices choices, const FleetSettings& limits) {
  for (const bool mixes : {false, true}) {
    std::vector<std::vector<Candidate>> lists;
    for (std::vector<NamedFleet>& fleets : choices) {
      if (mixes) add_mixtures(fleets);
      std::vector<Candidate>& list = lists.emplace_back();
      for (const NamedFleet& fleet : fleets) list.push_back(fleet.shown);
    }
    const std::optional<std::vector<std::size_t>> places = divide(lists, limits);
    if (!places) continue;
    std::vector<const NamedFleet*> chosen;
    chosen.reserve(choices.size());
    for (const std::vector<NamedFleet>& fleets : choices)
      chosen.push_back(&fleets[(*places)[chosen.size()]]);
    return joined(chosen);
  }
  return {};
}

}  // namespace epsim
