#include "analysis/plan/contest.hpp"

namespace epsim {
namespace {

std::vector<Finding> all_findings(const Contest& contest) {
  std::vector<Finding> findings;
  for (const auto& contender : contest.contenders) {
    for (std::size_t index = 0; index < contender->whole.entries.size(); ++index)
      findings.push_back({contender.get(), index});
  }
  return findings;
}

bool has_same_layouts(const Finding& one, const Finding& other) {
  if (one.contender != other.contender) return false;
  const FleetSpace& space = one.contender->space();
  for (std::size_t pool = 0; pool < space.pools.size(); ++pool) {
    if (parallelism_text(space.unit(one.entry().fleet, pool)) !=
        parallelism_text(space.unit(other.entry().fleet, pool)))
      return false;
  }
  return true;
}

}  // namespace

bool Contest::is_allowed(const Finding& fleet) const {
  return !fleet.candidate().limit_exceeded(scenario.fleet);
}

std::vector<Finding> Contest::ranking() const {
  std::vector<Finding> bests;
  for (const auto& contender : contenders) {
    if (const TrialLog::Entry* best = contender->whole.best())
      bests.push_back(
          {contender.get(), static_cast<std::size_t>(best - contender->whole.entries.data())});
  }
  std::stable_sort(bests.begin(), bests.end(), [&](const Finding& a, const Finding& b) {
    return std::pair(!is_allowed(a), a.price()) < std::pair(!is_allowed(b), b.price());
  });
  return bests;
}

std::vector<Finding> Contest::runners_up(const Finding& winner) const {
  std::vector<Finding> passing = all_findings(*this);
  std::erase_if(passing, [&](const Finding& each) {
    return !each.entry().trial.meets_slo || !is_allowed(each);
  });
  std::stable_sort(passing.begin(), passing.end(),
                   [](const Finding& a, const Finding& b) { return a.price() < b.price(); });
  std::vector<Finding> listed = {winner};
  for (const Finding& fleet : passing) {
    const auto covers = [&](const Finding& other) { return has_same_layouts(other, fleet); };
    if (std::none_of(listed.begin(), listed.end(), covers)) listed.push_back(fleet);
  }
  listed.erase(listed.begin());
  return listed;
}

std::optional<Finding> Contest::nearest_miss(Price limit) const {
  std::optional<Finding> nearest;
  const auto rank = [](const Finding& each) {
    return std::pair(each.entry().trial.nearness(), each.price());
  };
  for (const Finding& each : all_findings(*this)) {
    if (each.entry().trial.meets_slo || each.price() >= limit) continue;
    if (!nearest || rank(each) > rank(*nearest)) nearest = each;
  }
  return nearest;
}

std::size_t Contest::trials() const {
  std::size_t count = 0;
  for (const auto& contender : contenders)
    count += contender->whole.entries.size() +
             (contender->on_excerpt ? contender->on_excerpt->entries.size() : 0);
  return count;
}

}  // namespace epsim
