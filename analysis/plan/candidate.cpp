#include "analysis/plan/candidate.hpp"

#include <fmt/format.h>

#include "analysis/sweep/frontier.hpp"
#include "core/quantities.hpp"
#include "core/text.hpp"
#include "scenario/notes.hpp"

namespace epsim {
namespace {

template <class Figure>
auto sum_over(const std::vector<PlannedPool>& pools, Figure InstanceOption::*of_a_unit) {
  Figure sum{};
  for (const PlannedPool& pool : pools) sum += pool.units * (pool.unit.*of_a_unit);
  return sum;
}

}  // namespace

std::optional<int> PlannedPool::token_budget() const {
  if (!prefills(role)) return {};
  return unit.limits.token_budget * unit.ranks_sharing_limits;
}

std::optional<int> PlannedPool::batch_limit() const {
  if (unit.limits.max_batch == std::numeric_limits<int>::max()) return {};
  return unit.limits.max_batch * unit.ranks_sharing_limits;
}

std::optional<std::string> PlannedPool::overlap() const {
  if (!unit.has_all_to_all) return {};
  return overlap_name(unit.overlap);
}

std::string PlannedPool::unit_text() const {
  std::vector<std::string> settings;
  if (unit.redundant_experts > 0)
    settings.push_back(fmt::format("{} redundant experts", unit.redundant_experts));
  if (const auto word = overlap()) settings.push_back("overlap " + *word);
  if (const auto budget = token_budget())
    settings.push_back(fmt::format("token budget {}", *budget));
  if (const auto limit = batch_limit()) settings.push_back(fmt::format("batch limit {}", *limit));
  if (unit.draft_tokens > 0) settings.push_back(fmt::format("draft tokens {}", unit.draft_tokens));
  if (unit.mixes_chunks) settings.emplace_back("mixed chunks");
  if (unit.follows_prefixes) settings.push_back(balancer + " balancer");
  return parallelism_text(unit) +
         (settings.empty() ? "" : fmt::format(" ({})", fmt::join(settings, ", ")));
}

PlannedPool planned_pool(const Scenario& scenario, const PoolSettings& pool, const Gpu& gpu,
                         const Software& engine, const InstanceOption& unit) {
  return {.role = pool.role,
          .gpu = gpu.name,
          .unit = unit,
          .units = pool.units.most(),
          .batching = pool.role == Role::colocated ? pool.batching_on(engine).name : "",
          .balancer = pool.balancer.name,
          .ownership = scenario.prices.ownership_of(gpu)};
}

const char* Candidate::mode() const {
  return pools.front().name.empty() ? mode_name(pools.size() == 1) : "pools";
}
std::string Candidate::gpu() const {
  std::vector<std::string> types;
  for (const PlannedPool& pool : pools) note_once(types, pool.gpu);
  return fmt::to_string(fmt::join(types, "+"));
}
int Candidate::gpus() const { return sum_over<int>(pools, &InstanceOption::gpus); }
double Candidate::nodes() const { return sum_over(pools, &InstanceOption::nodes); }
Dollars Candidate::cost_per_hour() const {
  return sum_over(pools, &InstanceOption::per_hour) + storage_hour;
}

Watts Candidate::power() const { return sum_over(pools, &InstanceOption::power); }

std::optional<Ownership> Candidate::ownership() const {
  Ownership sum;
  for (const PlannedPool& pool : pools) {
    if (!pool.ownership) return {};
    sum.add(*pool.ownership, pool.units * pool.unit.gpus);
  }
  return sum;
}

std::optional<std::string> Candidate::limit_exceeded(const FleetSettings& limits) const {
  if (limits.max_nodes && nodes() > *limits.max_nodes) return "max_nodes";
  if (limits.max_power && !(power() <= *limits.max_power * (1 + 1e-12))) return "max_power";
  std::map<std::string, int> used;
  for (const PlannedPool& pool : pools) {
    if (!limits.inventory.empty() &&
        (used[pool.gpu] += pool.units * pool.unit.gpus) > limits.inventory_of(pool.gpu).value_or(0))
      return "inventory";
  }
  return {};
}

std::string Candidate::text(bool with_settings) const {
  std::vector<std::string> parts;
  parts.reserve(pools.size());
  for (const PlannedPool& pool : pools) {
    const std::string unit = with_settings ? pool.unit_text() : parallelism_text(pool.unit);
    parts.push_back(
        pool.name.empty()
            ? fmt::format("{} x {} {}", pool.units, unit, role_name(pool.role))
            : fmt::format("{} x {} on {} for {}", pool.units, unit, pool.gpu, pool.name));
  }
  if (!pools.front().name.empty()) return fmt::to_string(fmt::join(parts, ", "));
  std::string text = fmt::format("{} on {}", fmt::join(parts, " and "), gpu());
  for (const auto& [size, tier] :
       {std::pair{host_cache, "host cache a node"}, {disk_cache, "disk cache"}}) {
    if (size)
      text += *size > Bytes{} ? fmt::format(", {} of {}", rounded_text(*size), tier)
                              : fmt::format(", no {:.10}", tier);
  }
  return text;
}

std::string Candidate::size_text() const {
  const auto is_integer = [](double count) { return count == std::floor(count); };
  // Only pools on the same GPU can share a node.
  const PlannedPool& first = pools.front();
  const bool is_whole =
      is_integer(nodes()) &&
      (first.gpu == gpu() || (pools.size() == 2 && is_integer(first.units * first.unit.nodes)));
  const double count = is_whole ? nodes() : gpus();
  return fmt::format("{:.0f} {}{}", count, is_whole ? "node" : "GPU", count == 1 ? "" : "s");
}

std::string slo_text(const ServiceSettings& scenario) {
  if (!scenario.classes.rules.empty()) return "every class within its SLO";
  const Slo& slo = scenario.slo;
  std::vector<std::string> limits;
  for (const auto& [name, limit] : slo.per_request().limits())
    limits.push_back(fmt::format("{} {}", name, exact_text(limit)));
  std::string text = fmt::format("{:g}% of requests{}{}", 100 * slo.attainment,
                                 limits.empty() ? "" : " within ", fmt::join(limits, " and "));
  for (const PercentileLimit& each : slo.percentiles)
    text += (&each == slo.percentiles.data() ? " with " : " and ") + each.text();
  return text;
}

std::string miss_text(const Trial& trial) {
  if (trial.blame.empty()) return trial.explanation.substr(0, trial.explanation.find("; "));
  if (trial.stopped_early) return trial.explanation + " (the trial was stopped there)";
  if (trial.attainment >= 1) return trial.explanation;  // it missed only a percentile
  // The cause's requests are not all that missed. Rounding up could make a miss look like a pass.
  return fmt::format("{} ({:g}% met the SLO)", trial.explanation,
                     std::floor(1e4 * trial.attainment + 1e-9) / 100);
}

}  // namespace epsim
