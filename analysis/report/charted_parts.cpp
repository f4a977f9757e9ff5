#include "analysis/report/charted_parts.hpp"

#include <algorithm>

namespace epsim {
namespace {

template <class NameOf>
std::vector<ChartedPart> most_telling(const std::vector<Account>& accounts, NameOf name_of) {
  std::vector<ChartedPart> parts;
  parts.reserve(accounts.size());
  for (const Account& account : accounts)
    parts.push_back({parts.size(), name_of(parts.size()), &account});
  const auto weight = [](const ChartedPart& part) {
    const RequestTotals& totals = part.account->measured.all;
    return std::pair(totals.arrived - totals.met_slo, part.account->bill.cost().value);
  };
  std::ranges::stable_sort(parts, std::greater{}, weight);
  parts.resize(std::min(parts.size(), max_charted_parts));
  std::ranges::sort(parts, {}, &ChartedPart::index);
  return parts;
}

}  // namespace

std::vector<ChartedPart> charted_pools(const RunResult& result) {
  return most_telling(result.fleet.of_pools,
                      [&](std::size_t pool) { return result.designs[pool].name; });
}

std::vector<ChartedPart> charted_models(const RunResult& result) {
  return most_telling(result.fleet.of_models,
                      [&](std::size_t model) { return result.routes.models()[model]; });
}

}  // namespace epsim
