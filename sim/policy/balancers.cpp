#include <algorithm>
#include <array>
#include <stdexcept>

#include "policy/balancer.hpp"
#include "policy/cache_aware.hpp"
#include "policy/least_loaded.hpp"
#include "policy/round_robin.hpp"

namespace epsim {
namespace {

struct BalancerRow {
  const char* name;
  std::unique_ptr<Balancer> (*make)();
};

template <class Policy>
std::unique_ptr<Balancer> new_balancer() {
  return std::make_unique<Policy>();
}

constexpr std::array balancer_table = {
    BalancerRow{"least_loaded", new_balancer<LeastLoaded>},
    BalancerRow{"round_robin", new_balancer<RoundRobin>},
    BalancerRow{"cache_aware", new_balancer<CacheAware>},
};

}  // namespace

std::vector<std::string> balancer_names() {
  std::vector<std::string> names;
  names.reserve(balancer_table.size());
  for (const BalancerRow& row : balancer_table) names.emplace_back(row.name);
  return names;
}

std::unique_ptr<Balancer> make_balancer(const std::string& name) {
  for (const BalancerRow& row : balancer_table) {
    if (name == row.name) return row.make();
  }
  throw std::invalid_argument("no balancer is named " + name);
}

}  // namespace epsim
