// Finds the cheapest fleet that meets the SLO. Each mode and GPU is a Contender. Its options are
// first estimated from the step model (a *survey*), and fleets of them are then simulated
// (*trials*), on the busiest minutes (the *excerpt*) if the traffic is long. The stages are listed
// in `FleetPlanner::plan`, and defined below in the same order.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/plan/contest.hpp"
#include "analysis/plan/planners.hpp"
#include "analysis/plan/progress_log.hpp"
#include "analysis/plan/variants.hpp"
#include "analysis/sweep/frontier.hpp"
#include "core/log.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

constexpr std::size_t most_exhaustive_fleets = 20'000;
constexpr std::uint64_t very_many_requests = 30'000'000;

/// A contender that costs at most this many times the cheapest gets a final round.
constexpr double within_reach = 1.15;
class FleetPlanner {
 public:
  FleetPlanner(const Scenario& scenario, const PlanRequest& request, const Demand& demand,
               Jobs& jobs)
      : request_(request), jobs_(jobs), contest_{scenario}, demand_(demand) {
    if (demand_.samples.empty()) {
      throw InputError(scenario.source.locate("workload"), "no request arrives",
                       "check the workload's rate and window, and the duration");
    }
    enter_contenders();
    if (demand_.requests > very_many_requests) {
      log_info(fmt::format(
          "each of a dozen trials or more has {} requests; for a quicker answer, which also "
          "sizes each hour, add --schedule",
          abbreviated(static_cast<double>(demand_.requests))));
    }
  }

  Plan plan() {
    using Stage = Task (FleetPlanner::*)();
    for (const Stage stage :
         {&FleetPlanner::try_lone_prompts, &FleetPlanner::first_round,
          &FleetPlanner::confirm_first_round, &FleetPlanner::mix_gpus, &FleetPlanner::final_round,
          &FleetPlanner::size_caches, &FleetPlanner::find_runner_up, &FleetPlanner::try_all_cheaper,
          &FleetPlanner::settle_winner, &FleetPlanner::test_winner}) {
      const auto report = [&] {
        progress_.update(jobs_.elapsed(), contest_.trials(), [&] { return best_so_far(); });
      };
      if (!jobs_.run((this->*stage)(), report)) break;
    }
    return plan_of(contest_, jobs_.stop());
  }

 private:
  void enter_contenders() {
    const Scenario& given = contest_.scenario;
    std::exception_ptr first_error;
    for (const Path& gpu : request_.gpus.empty() ? std::vector{given.platform} : request_.gpus) {
      for (const Mode mode :
           request_.modes.empty()
               ? std::vector{given.is_colocated() ? Mode::colocated : Mode::disaggregated}
               : request_.modes) {
        try {
          Scenario variant = on_gpus(in_mode(given, mode), gpu, gpu);
          if (!repeats_a_contender(variant)) enter(with_largest_caches(std::move(variant)));
        } catch (const InputError& error) {
          if (!first_error) first_error = std::current_exception();
          contest_.unbuildable.push_back(
              {mode_name(mode == Mode::colocated), gpu.stem(), {}, error.what()});
        }
      }
    }
    if (contest_.contenders.empty()) std::rethrow_exception(first_error);
    for (std::string& note : left_behind(given, request_.modes))
      contest_.warnings.push_back(std::move(note));
  }

  Scenario with_largest_caches(Scenario scenario) const {
    for (const Tier tier : {Tier::host, Tier::disk}) {
      const std::vector<Bytes> sizes = capacities_of(scenario, demand_, tier);
      if (!sizes.empty()) scenario = with_capacity(std::move(scenario), tier, sizes.front());
    }
    return scenario;
  }

  /// A colocated pool that names its GPU is the same on every platform.
  bool repeats_a_contender(const Scenario& variant) const {
    return variant.is_colocated() && variant.pools.front().gpu &&
           std::any_of(contest_.contenders.begin(), contest_.contenders.end(),
                       [](const auto& other) { return other->scenario().is_colocated(); });
  }

  Contender& enter(Scenario scenario) {
    accept_long_prompts(scenario, demand_.longest_prompt, contest_.warnings);
    return *contest_.contenders.emplace_back(std::make_unique<Contender>(
        std::move(scenario), request_, demand_, jobs_, contest_.warnings));
  }

  std::string best_so_far() const {
    const std::vector<Finding> ranking = contest_.ranking();
    if (ranking.empty()) return "";
    const Candidate best = ranking.front().candidate();
    return fmt::format("{}, ${:.2f} an hour", best.text(), best.cost_per_hour().value);
  }

  /// Where layouts are compared: on the excerpt, if there is one.
  static Series& screen(Contender& contender) {
    return contender.on_excerpt ? *contender.on_excerpt : contender.whole;
  }

  static Task compare_layouts(Contender& contender, Patience patience, bool is_alone) {
    // Sizes found on an excerpt are only a start, so they need not be exact.
    const SearchGoal goal{.patience = for_pools(patience, contender.space()),
                          .settles = !contender.on_excerpt,
                          .least_saving = contender.on_excerpt ? 0.005 : 0.001};
    return contender.search(screen(contender), goal, is_alone ? 2 : 1, true);
  }

  /// Sizes the fleet on the whole traffic, with the excerpt's results as priors.
  static Task size_on_whole(Contender& contender, const SearchGoal& goal) {
    if (!contender.on_excerpt) return in_turn({});
    return contender.confirm(contender.whole, *contender.on_excerpt, goal);
  }

  /// Confirms some fleet on all the traffic early, so that a plan which is stopped has an answer.
  static Task with_early_answer(Contender& contender, const Task& comparison) {
    if (!contender.on_excerpt) return comparison;
    const SearchGoal any_that_passes{.settles = false, .least_saving = 1};
    return in_turn({contender.search(*contender.on_excerpt, any_that_passes, 1, true),
                    side_by_side({size_on_whole(contender, any_that_passes), comparison})});
  }

  /// Each with the price of its best fleet where layouts are compared, the cheapest first.
  static std::vector<std::pair<double, Contender*>> by_price(const std::vector<Contender*>& some) {
    std::vector<std::pair<double, Contender*>> order;
    for (Contender* contender : some) {
      const TrialLog::Entry* best = screen(*contender).best();
      order.emplace_back(
          static_cast<double>(best != nullptr ? contender->space().price(best->fleet) : any_price),
          contender);
    }
    std::stable_sort(order.begin(), order.end(),
                     [](const auto& a, const auto& b) { return a.first < b.first; });
    return order;
  }

  Task try_lone_prompts() {
    std::vector<Task> tasks;
    tasks.reserve(contest_.contenders.size());
    for (const auto& contender : contest_.contenders) tasks.push_back(contender->try_lone_prompt());
    return side_by_side(tasks);
  }

  bool is_sparing() const { return contest_.contenders.front()->is_sparing(); }

  std::vector<Contender*> all_contenders() const {
    std::vector<Contender*> all;
    all.reserve(contest_.contenders.size());
    for (const auto& contender : contest_.contenders) all.push_back(contender.get());
    return all;
  }

  /// Sizes every contender roughly on the excerpt, and compares the layouts of those in front.
  Task compare_sparingly() {
    constexpr double roughly_within_reach = 1.4;
    std::vector<Task> rough;
    for (const auto& contender : contest_.contenders) {
      if (contest_.contenders.size() == 1) break;
      rough.push_back(contender->search(*contender->on_excerpt,
                                        {.settles = false, .least_saving = 0.15}, 1, true));
    }
    const auto compare_leaders = [this] {
      const auto order = by_price(all_contenders());
      std::vector<Task> tasks;
      for (const auto& [price, contender] : order) {
        if (price <= roughly_within_reach * order[0].first)
          tasks.push_back(compare_layouts(*contender, in_final_round, order.size() == 1));
      }
      return side_by_side(tasks);
    };
    return in_turn({side_by_side(rough), later(compare_leaders)});
  }

  /// Only the leader, or failing that the next, is sized on all the traffic.
  Task confirm_sparingly() {
    std::vector<Task> tasks;
    for (const auto& each : by_price(all_contenders())) {
      tasks.push_back(later([this, contender = each.second] {
        const std::vector<Finding> ranking = contest_.ranking();
        if (!ranking.empty() && contest_.is_allowed(ranking.front())) return in_turn({});
        return size_on_whole(*contender, {.least_saving = 0.02});
      }));
    }
    return in_turn(tasks);
  }

  /// Compares the layouts of every contender. Disaggregated fleets usually have fewer instances and
  /// simulate faster, so their best is confirmed on the whole traffic while the colocated ones are
  /// still being compared. A plan that is stopped early then has an answer.
  Task first_round() {
    if (is_sparing()) return compare_sparingly();
    const bool is_alone = contest_.contenders.size() == 1;
    std::vector<Task> modes;
    for (const bool is_colocated : {false, true}) {
      std::vector<Contender*> entered;
      std::vector<Task> tasks;
      for (const auto& contender : contest_.contenders) {
        if (contender->scenario().is_colocated() != is_colocated) continue;
        const Task task = compare_layouts(
            *contender, is_alone && !request_.is_for_a_part ? in_final_round : in_first_round,
            is_alone);
        tasks.push_back(modes.empty() && tasks.empty() ? with_early_answer(*contender, task)
                                                       : task);
        entered.push_back(contender.get());
      }
      if (entered.empty()) continue;
      const auto confirm_leader = [=, this] {
        if (is_colocated || entered.size() == contest_.contenders.size()) return in_turn({});
        return size_on_whole(*by_price(entered).front().second,
                             {.settles = false, .least_saving = 0.1});
      };
      modes.push_back(in_turn({side_by_side(tasks), later(confirm_leader)}));
    }
    return side_by_side(modes);
  }

  /// The further a contender is behind the best two on the excerpt, the more roughly it is sized.
  Task confirm_first_round() {
    if (is_sparing()) return confirm_sparingly();
    const std::vector<std::pair<double, Contender*>> order = by_price(all_contenders());
    if (order.size() == 1)
      return size_on_whole(*order[0].second, {for_pools(after_excerpt, order[0].second->space())});
    std::vector<Task> tasks;
    for (const auto& [price, contender] : order) {
      const bool is_near = tasks.size() < 2 || price < within_reach * order[0].first;
      tasks.push_back(size_on_whole(
          *contender,
          {.settles = false, .least_saving = is_near ? 0.01 : 0.025 * price / order[0].first}));
    }
    return side_by_side(tasks);
  }

  /// If the cheapest prefill pool and the cheapest decode pool are on different GPUs, enters a
  /// contender that combines them.
  Task mix_gpus() {
    std::vector<Finding> fleets = contest_.ranking();
    std::erase_if(fleets,
                  [](const Finding& each) { return each.contender->scenario().is_colocated(); });
    if (fleets.empty()) return in_turn({});
    const auto cheapest = [&](std::size_t pool) {
      const auto price = [&](const Finding& each) {
        return each.contender->space().pools[pool].price(each.entry().fleet[pool]);
      };
      return *std::min_element(fleets.begin(), fleets.end(),
                               [&](const auto& a, const auto& b) { return price(a) < price(b); });
    };
    const Finding prefill = cheapest(0);
    const Finding decode = cheapest(1);
    const std::vector<PoolSettings>& given = prefill.contender->scenario().pools;
    if (prefill == decode || given.front().gpu || given.back().gpu) return in_turn({});
    Contender& mixed = enter(with_largest_caches(
        on_gpus(in_mode(contest_.scenario, Mode::disaggregated),
                prefill.contender->scenario().platform, decode.contender->scenario().platform)));
    mixed.adopt(0, *prefill.contender);
    mixed.adopt(1, *decode.contender);
    return in_turn(
        {mixed.try_in_order(mixed.whole, {{prefill.entry().fleet[0], decode.entry().fleet[1]}}),
         mixed.search(mixed.whole, {.settles = false, .least_saving = 0.01}, 1)});
  }

  Task final_round() {
    if (contest_.contenders.size() == 1 || is_sparing()) return in_turn({});
    std::vector<Finding> finalists = contest_.ranking();
    const auto limit =
        finalists.empty() ? 0 : within_reach * static_cast<double>(finalists.front().price());
    std::erase_if(finalists,
                  [&](const Finding& each) { return static_cast<double>(each.price()) > limit; });
    std::vector<Task> tasks;
    tasks.reserve(finalists.size());
    for (const Finding& each : finalists) {
      Contender& contender = *each.contender;
      tasks.push_back(
          in_turn({compare_layouts(contender, in_final_round, finalists.size() == 1),
                   size_on_whole(contender, {for_pools(after_excerpt, contender.space())})}));
    }
    return side_by_side(tasks);
  }

  /// Enters the winner again with ever smaller caches, one tier after the other.
  Task size_caches() {
    std::vector<Task> tasks;
    for (const Tier tier : {Tier::disk, Tier::host}) {
      const std::size_t sizes = capacities_of(contest_.scenario, demand_, tier).size();
      for (std::size_t size = 1; size < sizes; ++size)
        tasks.push_back(later([=, this] { return try_smaller_cache(tier, size); }));
    }
    return in_turn(tasks);
  }

  Task try_smaller_cache(Tier tier, std::size_t size) {
    const std::vector<Finding> ranking = contest_.ranking();
    if (ranking.empty()) return in_turn({});
    const Finding best = ranking.front();
    const Scenario& scenario = best.contender->scenario();
    Contender& smaller =
        enter(with_capacity(scenario, tier, capacities_of(scenario, demand_, tier)[size]));
    for (std::size_t pool = 0; pool < scenario.pools.size(); ++pool)
      smaller.adopt(pool, *best.contender);
    // Only a fleet that would win is worth a trial.
    const Price limit = best.price() - smaller.storage_price();
    FleetChoice most = best.entry().fleet;
    while (smaller.space().price(with_pool(most, 0, {most[0].option, most[0].units + 1})) < limit)
      ++most[0].units;
    return in_turn(
        {smaller.try_in_order(smaller.whole, {best.entry().fleet, most}), later([&smaller] {
           if (smaller.whole.best() == nullptr) return in_turn({});
           return smaller.search(smaller.whole, {for_pools(for_a_side_question, smaller.space())},
                                 1);
         })});
  }

  /// If no other layout has passed, looks for one by changing the instance size in one pool.
  Task find_runner_up() {
    const std::vector<Finding> ranking = contest_.ranking();
    if (ranking.empty() || request_.is_for_a_part ||
        ranking.front().entry().trial.work > heavy_work)
      return in_turn({});
    const Finding winner = ranking.front();
    Contender& contender = *winner.contender;
    const FleetChoice best = winner.entry().fleet;
    std::vector<Task> tasks;
    for (std::size_t changed = best.size(); changed-- > 0;) {
      const auto allows = [&space = contender.space(), best, changed](std::size_t pool,
                                                                      int option) {
        return pool == changed
                   ? space.pools[pool].options[option].gpus != space.unit(best, pool).gpus
                   : option == best[pool].option;
      };
      tasks.push_back(later([=, this, &contender] {
        if (!contest_.runners_up(winner).empty()) return in_turn({});
        return contender.search(
            contender.whole, {.patience = for_a_side_question, .settles = false, .allows = allows},
            1);
      }));
    }
    return in_turn(tasks);
  }

  /// Simulates every fleet that is cheaper than the best, if those are few or --exhaustive is
  /// given.
  Task try_all_cheaper() {
    const std::vector<Finding> ranking = contest_.ranking();
    if (ranking.empty()) return in_turn({});
    const Price limit = ranking.front().price();
    const auto affordable = static_cast<std::size_t>(
        std::min(40.0, in_first_round.work / ranking.front().entry().trial.work));
    std::vector<Task> surveys;
    for (const auto& contender : contest_.contenders) {
      if (request_.exhaustive)
        surveys.push_back(contender->survey_below(limit - contender->storage_price()));
    }
    const auto try_them = [=, this] {
      std::size_t room = request_.exhaustive ? most_exhaustive_fleets : affordable;
      std::vector<Task> tasks;
      for (const auto& contender : contest_.contenders) {
        if (contender->lone_miss) continue;
        const Price own_limit = limit - contender->storage_price();
        const auto fleets = contender->has_surveyed_below(own_limit)
                                ? all_cheaper(contender->whole, own_limit, room)
                                : std::nullopt;
        if (!fleets) {
          if (request_.exhaustive) {
            contest_.warnings.push_back(
                fmt::format("the search was not exhaustive: over {} fleets are cheaper; narrow it "
                            "by stating more in the scenario, or with --prefill-ep and --decode-ep",
                            with_commas(most_exhaustive_fleets)));
          }
          return in_turn({});
        }
        room -= fleets->size();
        tasks.push_back(contender->try_in_order(contender->whole, *fleets));
      }
      return in_turn({side_by_side(tasks), [this] { return contest_.is_exhaustive = true; }});
    };
    return in_turn({side_by_side(surveys), later(try_them)});
  }

  /// The last two stages may have found a new best fleet, whose neighbours are still to be tried.
  Task settle_winner() {
    const std::vector<Finding> ranking = contest_.ranking();
    if (ranking.empty()) return in_turn({});
    Contender& winner = *ranking.front().contender;
    return winner.search(winner.whole, {.least_saving = is_sparing() ? 0.02 : 0.001}, 1);
  }

  Task try_other_draws() {
    if (request_.is_for_a_part) return in_turn({});  // the whole fleet is tried on them
    return hold_on_other_draws(
        contest_, request_.exhaustive ? 1000 : 12, [this](Contender& contender) {
          const Patience patience =
              for_pools(contender.on_excerpt ? after_excerpt : in_final_round, contender.space());
          return in_turn({contender.search(contender.whole, {patience}, 1),
                          later([this] { return try_all_cheaper(); }),
                          later([this] { return settle_winner(); })});
        });
  }

  Task what_ifs() {
    contest_.purchase.reset();
    return answer_what_ifs(contest_, !request_.is_for_a_part && !demand_.is_heavy());
  }

  /// Heavy traffic seldom fails on another draw, so the fleet to buy is sought meanwhile, and again
  /// if it does fail.
  Task test_winner() {
    const Task afterwards = later([this] { return what_ifs(); });
    if (!demand_.is_heavy()) return in_turn({try_other_draws(), afterwards});
    const auto again = [this, afterwards, before = contest_.ranking(), trials = contest_.trials()] {
      return contest_.ranking() == before && contest_.trials() == trials ? in_turn({}) : afterwards;
    };
    return in_turn({side_by_side({try_other_draws(), what_ifs()}), later(again)});
  }

  const PlanRequest& request_;
  Jobs& jobs_;
  Contest contest_;
  const Demand& demand_;
  ProgressLog progress_;
};

}  // namespace

Plan search_fleets(const Scenario& scenario, const PlanRequest& request, const Demand& demand,
                   Jobs& jobs) {
  return FleetPlanner(scenario, request, demand, jobs).plan();
}

}  // namespace epsim
