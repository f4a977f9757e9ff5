#include "fleet/books.hpp"

#include <cmath>
#include <numeric>

#include "core/files.hpp"
#include "core/text.hpp"
#include "instance/invariants.hpp"

namespace epsim {
namespace {

/// Revenue must be of the period that the cost is of. Assumed: the billed tokens have the counted
/// requests' tariffs and share of cache hits.
void earn_on_billed_work(Account& account, const Prices& prices) {
  Measurements& measured = account.measured;
  const TokenCounts& counted = measured.all.tokens;
  if (counted.input == 0) return;
  const double of_input = account.work.input_tokens / static_cast<double>(counted.input);
  const double of_output = account.work.output_tokens / static_cast<double>(counted.output);
  const auto listed = [&](TokenCounts tokens) { return prices.revenue(tokens, {}, {}); };
  const double input_share = listed({counted.input, counted.cache_hit, 0}) / listed(counted);
  const double factor =
      std::isnan(input_share) ? of_output : std::lerp(of_output, of_input, input_share);
  measured.revenue = measured.revenue * factor;
  for (Dollars& revenue : measured.class_revenue) revenue = revenue * factor;
  for (MinuteRow& row : measured.minutes) row.revenue = row.revenue * factor;
}

void check_account(const Account& account) {
  const Measurements& measured = account.measured;
  const auto& outcomes = measured.all.outcomes;
  check_invariant(Invariant::requests,
                  measured.all.arrived == std::reduce(outcomes.begin(), outcomes.end()));
  check_invariant(Invariant::tokens, measured.tokens_arrived == measured.tokens_left);
  Dollars cost;
  Dollars revenue;
  for (const MinuteRow& row : measured.minutes) {
    cost += row.cost;
    revenue += row.revenue;
  }
  check_invariant(Invariant::money, cost.value, account.bill.cost().value);
  if (!std::isnan(measured.revenue.value))
    check_invariant(Invariant::money, revenue.value, measured.revenue.value);
}

/// The pools that take prompts have each request once, and all pools have each dollar once.
void check_pools_add_up(const FleetOutcome& fleet, PoolSet prefilling) {
  std::uint64_t arrived = 0;
  for (const PoolId pool : prefilling) arrived += fleet.of_pools[pool].measured.all.arrived;
  check_invariant(Invariant::requests, arrived == fleet.measured.all.arrived);
  Dollars cost;
  for (const Account& pool : fleet.of_pools) cost += pool.bill.cost();
  check_invariant(Invariant::money, cost.value, fleet.bill.role_cost.sum().value);
}

Overheads overheads_of(const ServiceSettings& settings, const std::vector<PoolDesign>& designs,
                       const Routes& routes) {
  Bytes disk;
  for (std::size_t model = 0; model < routes.models().size(); ++model)
    disk += cache_of(settings, designs[routes.pools_of(model).front()].software).disk_in_use();
  Overheads overheads{settings.prices.storage_hour_with(disk)};
  for (const auto& stock : settings.fleet.inventory) {
    const std::string& name = stock.first;
    const auto uses_it = [&](const PoolDesign& pool) { return lower_case(pool.gpu.name) == name; };
    if (std::ranges::any_of(designs, uses_it)) continue;
    const Gpu gpu = std::ranges::count(builtin_names(gpu_folder), name) > 0
                        ? load_gpu(find_builtin_or_file(gpu_folder, name))
                        : Gpu{.name = name, .power = Watts{}};
    overheads.unused.emplace_back(gpu, settings.prices, stock.second);
  }
  return overheads;
}

}  // namespace

Books::Books(const ServiceSettings& settings, const std::vector<PoolDesign>& designs,
             const Routes& routes, const Workload& workload)
    : settings_(settings),
      designs_(designs),
      routes_(routes),
      workload_(workload),
      whole_(recorder_for(0)) {
  for (const PoolDesign& design : designs) {
    const Gpu& gpu = design.gpu;
    terms_.push_back({design.role,
                      {gpu, settings.prices, settings.fleet.inventory_of(gpu.name)},
                      gpu_hour_in(settings, design.role, gpu, design.software),
                      gpu.gpus_per_node});
  }
  if (routes.has_one_way()) return;
  for (const PoolId pool : routes.all()) {
    const PoolSet decoders = routes.decoders_of(pool);
    Recorder& part = add_part(pools_, PoolSet::of(pool), decoders | routes.prefillers_of(pool));
    whole_.copy_requests(pool, part);
    for (const PoolId decoder : decoders) whole_.copy_gaps(decoder, part);
  }
  for (std::size_t model = 0; model < routes.models().size() && routes.models().size() > 1;
       ++model) {
    const PoolSet pools = routes.pools_of(model);
    Recorder& part = add_part(models_, pools, pools);
    for (const PoolId pool : pools& routes.prefilling()) whole_.copy_requests(pool, part);
    for (const PoolId pool : pools& routes.decoding()) whole_.copy_gaps(pool, part);
  }
}

Recorder Books::recorder_for(PoolId pool) const {
  return {settings_.slo,
          prices_of(pool),
          workload_.classes,
          workload_.starts_at,
          settings_.classes.slos_of(workload_.classes, settings_.slo),
          workload_.counted()};
}

Recorder& Books::add_part(std::deque<Part>& parts, PoolSet pools, PoolSet gauged) {
  Recorder& recorder =
      parts.emplace_back(Part{pools, gauged, recorder_for(pools.front())}).recorder;
  recorder.make_part();
  return recorder;
}

bool Books::note_gpus(Seconds time, std::vector<int> gpus) {
  if (!ledger_.empty() && ledger_.back().gpus == gpus) return false;
  ledger_.push_back({time, std::move(gpus)});
  return true;
}

void Books::close_minute(const Gauges& gauges) {
  whole_.close_minute(gauges.of(routes_.all()));
  for (std::deque<Part>* parts : {&pools_, &models_}) {
    for (Part& part : *parts) part.recorder.close_minute(gauges.of(part.gauged));
  }
}

FleetOutcome Books::close(const RunPhases& phases, const Router& router) {
  FleetOutcome fleet{{whole_.take()}};
  fleet.measured.finish = phases.finish(fleet.measured);
  for (Part& model : models_) {
    Measurements& own = fleet.of_models.emplace_back(Account{model.recorder.take()}).measured;
    own.finish = phases.finish(own);
  }
  std::vector<Seconds> horizons(designs_.size());
  std::vector<WorkDone> work(designs_.size());
  for (std::size_t model = 0; model < routes_.models().size(); ++model) {
    const BilledWork billed =
        phases.billed(model, models_.empty() ? fleet.measured : fleet.of_models[model].measured);
    for (const PoolId pool : routes_.pools_of(model)) {
      horizons[pool] = billed.horizon;
      work[pool] = billed.work[pool];
    }
  }
  end_pools(ledger_, horizons);
  // Storage and idle GPUs belong to no pool, and so are only in the whole fleet's bill.
  const auto settle = [&](Account& account, PoolSet pools,
                          const std::optional<Overheads>& overheads) {
    Seconds horizon;
    for (const PoolId pool : pools) horizon = std::max(horizon, horizons[pool]);
    account.hits = router.cache_hits(pools);
    account.bill =
        settle_bill(ledger_, horizon, terms_, pools, overheads, account.measured.minutes);
    account.work = total_of(work, pools);
    account.overload = phases.overload(pools);
  };
  const auto settle_revenue = [&](Account& account, PoolId any_pool) {
    if (phases.settle_tokens(account)) earn_on_billed_work(account, prices_of(any_pool));
  };
  settle(fleet, routes_.all(), overheads_of(settings_, designs_, routes_));
  for (std::size_t model = 0; model < models_.size(); ++model) {
    Account& account = fleet.of_models[model];
    settle(account, models_[model].pools, {});
    settle_revenue(account, models_[model].pools.front());
    check_account(account);
  }
  if (models_.empty()) {
    settle_revenue(fleet, 0);
  } else {
    join_models(fleet);
  }
  for (const PoolId pool : routes_.all()) {
    Account& account = fleet.of_pools.emplace_back(
        Account{pools_.empty() ? Measurements{.all = fleet.measured.all, .itl = fleet.measured.itl}
                               : pools_[pool].recorder.take()});
    settle(account, PoolSet::of(pool), {});
    // One pool does all of the job that it has a part in, so those tokens are the fleet's.
    if (pools_.empty() && routes_.prefilling().has(pool))
      account.work.input_tokens = fleet.work.input_tokens;
    if (pools_.empty() && routes_.decoding().has(pool))
      account.work.output_tokens = fleet.work.output_tokens;
    // A decode pool that has no room holds back those that feed it.
    if (const auto fed = phases.overload(routes_.prefillers_of(pool)); fed && fed->is_after_prefill)
      account.overload = fed;
  }
  check_account(fleet);
  check_pools_add_up(fleet, routes_.prefilling());
  fleet.ledger = std::move(ledger_);
  return fleet;
}

// Each model has its own prices, and must meet the SLO by itself: among the requests of all, those
// of a small model could miss unseen.
void Books::join_models(FleetOutcome& fleet) const {
  Measurements& sum = fleet.measured;
  sum.objectives.clear();
  sum.revenue = {};
  std::ranges::fill(sum.class_revenue, Dollars{});
  for (MinuteRow& row : sum.minutes) row.revenue = {};
  fleet.work.input_tokens = fleet.work.output_tokens = 0;
  for (std::size_t model = 0; model < fleet.of_models.size(); ++model) {
    const Account& account = fleet.of_models[model];
    const Measurements& own = account.measured;
    fleet.work.input_tokens += account.work.input_tokens;
    fleet.work.output_tokens += account.work.output_tokens;
    if (own.all.arrived == 0) continue;
    sum.revenue += own.revenue;
    for (std::size_t index = 0; index < sum.class_revenue.size(); ++index)
      sum.class_revenue[index] += own.class_revenue[index];
    for (std::size_t index = 0; index < sum.minutes.size(); ++index)
      sum.minutes[index].revenue += own.minutes[index].revenue;
    std::vector<Objective> objectives = own.objectives;
    if (objectives.empty())
      objectives.push_back(
          {{}, settings_.slo.limits_text(), own.all.attainment(), settings_.slo.attainment});
    for (Objective& objective : objectives) {
      objective.model = routes_.models()[model];
      if (!objective.is_empty) sum.objectives.push_back(std::move(objective));
    }
  }
}

}  // namespace epsim
