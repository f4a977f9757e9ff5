// Plans named pools. Each part of the traffic is planned by itself on each type of GPU, the
// cheapest choice among those that fits the inventory is put together, and that fleet is simulated
// whole.

#include <fmt/format.h>

#include "analysis/plan/draws.hpp"
#include "analysis/plan/fleet_parts.hpp"
#include "analysis/plan/named_fleet.hpp"
#include "analysis/plan/planners.hpp"
#include "analysis/plan/trial.hpp"
#include "analysis/plan/variants.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "scenario/notes.hpp"
#include "scenario/pool_list.hpp"
#include "scenario/pool_parts.hpp"

namespace epsim {
namespace {

class PoolsPlanner {
 public:
  PoolsPlanner(const Scenario& scenario, const PlanRequest& request, Jobs& jobs)
      : given_(scenario),
        request_(request),
        jobs_(jobs),
        parts_(parts_of(scenario, request.gpus)),
        plan_{.scenario = scenario} {
    request_.gpus.clear();
    request_.is_for_a_part = true;
    // A GPU that barely meets the SLO needs thousands, which are slow to simulate and of no use.
    int stock = 0;
    for (const auto& [type, gpus] : scenario.fleet.inventory) stock += gpus;
    if (stock > 0) request_.most_gpus = std::clamp(4 * stock, 256, max_platform_gpus);
  }

  Plan plan() {
    for (const FleetPart& part : parts_) plan_part(part);
    std::optional<NamedFleet> fleet = cheapest_of(planned_, given_.fleet);
    if (fleet && confirm(*fleet)) {
      recommend(*fleet);
    } else if (jobs_.stop()) {
      plan_.limit = "stopped";
      plan_.explanation = {stop_text(*jobs_.stop()) + " before all the pools had passed together."};
    } else if (fleet) {
      const Candidate& last = plan_.candidates.back();
      plan_.limit = cause_name(last.trial.cause);
      plan_.explanation = {
          fmt::format("No fleet was found that serves {}.", slo_text(given_)),
          fmt::format("Each pool passed by itself, but not together, and the fleet's limits or the "
                      "search's effort allowed no more. With {}, {}.",
                      last.text(), miss_text(last.trial))};
    } else {
      explain_unmet();
    }
    plan_.stop = jobs_.stop();
    plan_.trials += plan_.candidates.size();
    return std::move(plan_);
  }

 private:
  void plan_part(const FleetPart& part) {
    planned_.emplace_back();
    to_buy_.emplace_back();
    const Demand demand = measure_demand(part.ways.front().scenario);
    if (demand.samples.empty()) {
      throw InputError(given_.source.locate("pools." + part.name),
                       fmt::format("no request or session begins in {}", part.name),
                       "remove the pool, or give it traffic");
    }
    for (const FleetPart::Way& way : part.ways) {
      PoolOffer& offer = plan_.offers.emplace_back(
          PoolOffer{given_.pools[way.pools.front()].name(), way.gpu, {}, "it was not tried"});
      if (jobs_.stop()) continue;
      log_info(fmt::format("planning {} on {}", offer.pool, offer.gpu));
      try {
        take(search_fleets(way.scenario, request_, demand, jobs_), way, offer);
      } catch (const InputError& error) {
        if (part.ways.size() == 1) throw;
        const std::string problem = error.what();
        offer.reason = problem.substr(0, problem.find("; "));
      }
    }
  }

  void take(const Plan& own, const FleetPart::Way& way, PoolOffer& offer) {
    plan_.trials += own.trials;
    for (const std::string& key : own.held) {
      const PoolId pool = key.starts_with("decode") ? way.pools.back() : way.pools.front();
      note_once(plan_.held, given_.pools[pool].key() + key.substr(key.find('.')));
    }
    for (const std::string& warning : own.warnings)
      note_once(plan_.warnings, offer.pool + ": " + warning);
    offer.reason = own.standings.front().reason;
    if (!own.chosen && !own.stop && !own.candidates.empty() &&
        request_.most_gpus < max_platform_gpus)
      offer.reason += fmt::format(" on up to {} GPUs", with_commas(request_.most_gpus));
    if (!own.chosen) return;
    offer.answer = own.candidates[*own.chosen];
    planned_.back().push_back(named(*offer.answer, way, own.scenario));
    if (!own.purchase || !own.purchase->answer) return;
    to_buy_.back().push_back(named(*own.purchase->answer, way, own.purchase->scenario));
    to_buy_.back().back().take_margin(*own.purchase);
  }

  NamedFleet named(const Candidate& shown, const FleetPart::Way& way,
                   const Scenario& planned) const {
    NamedFleet fleet{{shown.pools}, as_named_pools(given_, way, planned)};
    for (std::size_t pool = 0; pool < fleet.pools.size(); ++pool) {
      fleet.shown.pools[pool].name = fleet.pools[pool].name();
      fleet.shown.pools[pool].model = model_name(given_, fleet.pools[pool]);
    }
    return fleet;
  }

  Scenario with_fleet(const NamedFleet& fleet) const {
    Scenario scenario = given_;
    scenario.pools = fleet.pools;
    std::erase_if(scenario.fleet.inventory, [&](const auto& stock) {
      return std::ranges::none_of(fleet.shown.pools, [&](const PlannedPool& pool) {
        return lower_case(pool.gpu) == stock.first;
      });
    });
    for (Fault& fault : scenario.failures.events) {
      // Its pool may have been renamed for its GPU, or be smaller than it was.
      const auto is_struck = [&](const PoolSettings& pool) {
        return (lower_case(pool.name()) + "-").starts_with(lower_case(fault.pool) + "-");
      };
      const std::size_t pool =
          scenario.find_pool(fault.pool)
              .value_or(std::ranges::find_if(fleet.pools, is_struck) - fleet.pools.begin());
      if (pool == fleet.pools.size()) continue;
      fault.pool = fleet.pools[pool].name();
      keep_within(fault, fleet.gpus_of(pool), gpu_of(scenario, fleet.pools[pool]).gpus_per_node);
    }
    return scenario;
  }

  /// False if the plan was stopped.
  bool simulate(NamedFleet& fleet, const Draws& draws) {
    const Scenario scenario = with_fleet(fleet);
    const auto job = [&](int draw) -> std::pair<std::string, Jobs::Work> {
      return {fmt::format("{} {} {}", name_, fleet.shown.full_text(), draw),
              [&, draw] { return simulate_trial(scenario, {.draw = draw}); }};
    };
    std::optional<Trial> trial;
    if (!jobs_.run([&] { return (trial = judge(jobs_, job, draws)).has_value(); }, [] {}))
      return false;
    fleet.shown.trial = *trial;
    fleet.shown.storage_hour = storage_hour(scenario);
    std::erase_if(plan_.candidates, [&](const Candidate& each) {
      return each.full_text() == fleet.shown.full_text();
    });
    plan_.candidates.push_back(fleet.shown);
    return true;
  }

  static Dollars storage_hour(const Scenario& scenario) {
    Bytes disk;
    for (const std::string& model : model_names(scenario))
      disk +=
          cache_of(
              scenario,
              PoolParts(scenario, scenario.pools[pools_of_model(scenario, model).front()]).software)
              .disk_in_use();
    return scenario.prices.storage_hour_with(disk);
  }

  /// Enlarges the pool that fell short or, if its GPUs are used up, another that does the same.
  bool grow(NamedFleet& fleet) const {
    const Json& figures = *fleet.shown.trial.figures;
    if (!figures.contains("short_pool")) return false;
    const std::size_t short_pool = figures["short_pool"];
    for (std::size_t turn = 0; turn < fleet.pools.size(); ++turn) {
      const std::size_t pool = (short_pool + turn) % fleet.pools.size();
      if (fleet.pools[pool].role != fleet.pools[short_pool].role ||
          !serve_the_same(given_, fleet.pools[pool], fleet.pools[short_pool]))
        continue;
      const int units = fleet.pools[pool].units.fixed;
      fleet.set_units(pool, units + 1 + units / 25);
      if (!fleet.shown.limit_exceeded(given_.fleet)) return true;
      fleet.set_units(pool, units);
    }
    return false;
  }

  /// Simulates the whole fleet, and mends what its parts could not show.
  bool confirm(NamedFleet& fleet) {
    if (!simulate(fleet, {})) return false;
    Draws draws = Draws::for_work(fleet.shown.trial.work);
    draws.spare *= 2;  // each part may have spent one
    for (std::size_t tries = 0; simulate(fleet, draws) && !fleet.shown.trial.meets_slo; ++tries) {
      draws.begin_with(fleet.shown.trial.missed_draws);
      if (tries < 8 * parts_.size() && grow(fleet)) continue;
      draws.spare = draws.order.size();  // its odds then say how little it holds
      return simulate(fleet, draws) && fleet.shown.trial.meets_slo;
    }
    // Only a decode pool that several parts share may have been given too much.
    for (std::size_t pool = 0; pool < fleet.pools.size(); ++pool) {
      while (parts_.size() > 1 && fleet.pools[pool].role == Role::decode &&
             fleet.pools[pool].units.fixed > 1) {
        NamedFleet smaller = fleet;
        smaller.set_units(pool, fleet.pools[pool].units.fixed - 1);
        if (!simulate(smaller, draws) || !smaller.shown.trial.meets_slo) break;
        fleet = smaller;
      }
    }
    return fleet.shown.trial.meets_slo;
  }

  void recommend(const NamedFleet& fleet) {
    std::stable_partition(
        plan_.candidates.begin(), plan_.candidates.end(),
        [&](const Candidate& each) { return each.full_text() == fleet.shown.full_text(); });
    plan_.chosen = 0;
    plan_.scenario = with_fleet(fleet);
    plan_.limit = "none";
    plan_.explanation = {fmt::format("The cheapest pools found for {} have {}.", slo_text(given_),
                                     counted(fleet.shown.gpus(), "GPU"))};
    const std::optional<NamedFleet> free = cheapest_of(planned_, {});
    if (const std::optional<std::string> limit = free->shown.limit_exceeded(given_.fleet)) {
      plan_.limit = *limit;
      plan_.explanation.push_back(
          fmt::format("But for fleet.{}, they would be {}.", *limit, free->shown.text()));
    }
    for (const auto& [type, stock] : given_.fleet.inventory) {
      int used = 0;
      for (std::size_t pool = 0; pool < fleet.pools.size(); ++pool)
        used += lower_case(fleet.shown.pools[pool].gpu) == type ? fleet.gpus_of(pool) : 0;
      plan_.explanation.push_back(fmt::format("They use {} of the {} {}.", used, stock, type));
    }
    for (const PoolSettings& pool : given_.pools) {
      const auto is_kept = [&](const PoolSettings& each) {
        return (each.name() + "-").starts_with(pool.name() + "-");
      };
      if (std::ranges::none_of(fleet.pools, is_kept))
        plan_.explanation.push_back(fmt::format("The pool {} is not needed.", pool.name()));
    }
    if (!jobs_.stop()) add_purchase(fleet);
  }

  void add_purchase(const NamedFleet& planned) {
    std::optional<NamedFleet> fleet = cheapest_of(to_buy_, given_.fleet);
    if (!fleet) fleet = cheapest_of(to_buy_, {});
    Purchase& purchase = plan_.purchase.emplace();
    if (!fleet) {
      purchase.explanation =
          "No pools were found that allow for the model's error, so the SLO itself is at risk.";
      return;
    }
    purchase = fleet->margin;
    purchase.scenario = with_fleet(*fleet);
    fleet->shown.storage_hour = storage_hour(purchase.scenario);
    purchase.answer = fleet->shown;
    explain_purchase(purchase, planned.shown, given_.fleet);
  }

  /// Names each part that has no fleet, or without which the others would fit.
  void explain_unmet() {
    const std::optional<NamedFleet> free = cheapest_of(planned_, {});
    plan_.limit =
        free ? free->shown.limit_exceeded(given_.fleet).value_or("inventory") : "no_fleet";
    plan_.explanation = {
        free ? fmt::format("No division within fleet.{} serves {}.", plan_.limit, slo_text(given_))
             : fmt::format("No fleet serves {}.", slo_text(given_))};
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      const std::string& name = parts_[part].name;
      Choices others = planned_;
      others.erase(others.begin() + static_cast<std::ptrdiff_t>(part));
      std::vector<std::string> needs;
      for (const NamedFleet& fleet : planned_[part])
        needs.push_back(fmt::format("{} {}", fleet.shown.gpus(), fleet.shown.gpu()));
      const std::string unmet = fmt::format("The demand of {} cannot be met", name);
      if (needs.empty()) {
        plan_.explanation.push_back(unmet + " on any of its GPUs.");
      } else if (!cheapest_of({planned_[part]}, given_.fleet)) {
        plan_.explanation.push_back(
            fmt::format("{} even alone: it needs {}.", unmet, fmt::join(needs, " or ")));
      } else if (free && cheapest_of(others, given_.fleet)) {
        plan_.explanation.push_back(
            fmt::format("{} beside the others, which fit without it: it needs {}.", unmet,
                        fmt::join(needs, " or ")));
      }
    }
    if (plan_.explanation.size() == 1)
      plan_.explanation.push_back(fmt::format(
          "More than one demand must give way: the cheapest pools are {}.", free->shown.text()));
  }

  const Scenario& given_;
  PlanRequest request_;
  Jobs& jobs_;
  std::string name_ = jobs_.new_name();
  std::vector<FleetPart> parts_;
  Choices planned_;
  Choices to_buy_;
  Plan plan_;
};

}  // namespace

Plan plan_pools(const Scenario& scenario, const PlanRequest& request, Jobs& jobs) {
  return PoolsPlanner(scenario, request, jobs).plan();
}

}  // namespace epsim
