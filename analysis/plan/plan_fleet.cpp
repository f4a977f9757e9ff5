// Finds the cheapest fleet that meets the SLO. Each mode and GPU is a Contender. Its options are
// first estimated from the step model (a *survey*), and fleets of them are then simulated
// (*trials*), on the busiest minutes (the *excerpt*) if the traffic is long. The stages are listed
// in `FleetPlanner::plan`, and defined below in the same order.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/plan/contest.hpp"
#include "analysis/plan/needs.hpp"
#include "analysis/plan/progress_log.hpp"
#include "analysis/plan/variants.hpp"
#include "analysis/sweep/frontier.hpp"
#include "core/log.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

constexpr std::size_t most_exhaustive_fleets = 20'000;
constexpr std::uint64_t very_many_requests = 30'000'000;

// Effort is counted in trials and in Trial::work, never in time, so that every machine gives the
// same answer. Both limits are for each pool. A million of work takes one to two seconds.
constexpr Patience in_first_round{6, 2.5e6};
constexpr Patience in_final_round{20, 8e6};
constexpr Patience after_excerpt{3, 2e6};
constexpr Patience for_a_side_question{4, 0.6e6};
/// A contender that costs at most this many times the cheapest gets a final round.
constexpr double within_reach = 1.15;
/// A trial of this much work may be made only to complete a figure in the answer.
constexpr double little_work = 0.3e6;

Patience for_pools(Patience each, const Contender& contender) {
  const std::size_t pools = contender.space().pools.size();
  return {each.trials * static_cast<int>(pools), each.work * static_cast<double>(pools)};
}

class FleetPlanner {
 public:
  FleetPlanner(const Scenario& scenario, const PlanRequest& request)
      : request_(request),
        jobs_(request.cores, request.time_limit),
        contest_{scenario},
        demand_(measure_demand(scenario)) {
    if (demand_.samples.empty()) {
      throw InputError(scenario.source.locate("workload"), "no request arrives",
                       "check the workload's rate and window, and the duration");
    }
    enter_contenders();
    if (demand_.requests > very_many_requests) {
      log_info(fmt::format(
          "each of a dozen trials or more has {} requests; for a quicker answer, plan the "
          "busiest hour with --set workload.window=FROM..TO",
          abbreviated(static_cast<double>(demand_.requests))));
    }
  }

  Plan plan() {
    using Stage = Task (FleetPlanner::*)();
    for (const Stage stage :
         {&FleetPlanner::first_round, &FleetPlanner::confirm_first_round, &FleetPlanner::mix_gpus,
          &FleetPlanner::final_round, &FleetPlanner::find_runner_up, &FleetPlanner::try_all_cheaper,
          &FleetPlanner::settle_winner, &FleetPlanner::answer_what_ifs}) {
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
          if (!repeats_a_contender(variant)) enter(std::move(variant));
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
    const SearchGoal goal{.patience = for_pools(patience, contender),
                          .settles = !contender.on_excerpt,
                          .least_saving = contender.on_excerpt ? 0.005 : 0.001};
    return contender.search(screen(contender), goal, is_alone ? 2 : 1, true);
  }

  /// Sizes the fleet on the whole traffic, with the excerpt's results as priors.
  static Task size_on_whole(Contender& contender, SearchGoal goal) {
    if (!contender.on_excerpt) return in_turn({});
    return later([&contender, goal]() mutable {
      if (const TrialLog::Entry* best = contender.on_excerpt->best()) goal.favourite = best->fleet;
      contender.whole.priors.clear();
      for (std::size_t pool = 0; pool < contender.space().pools.size(); ++pool)
        contender.whole.priors.push_back(priors_from(*contender.on_excerpt, pool));
      return contender.search(contender.whole, goal, 1);
    });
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

  /// Compares the layouts of every contender. Disaggregated fleets usually have fewer instances and
  /// simulate faster, so their best is confirmed on the whole traffic while the colocated ones are
  /// still being compared. A plan that is stopped early then has an answer.
  Task first_round() {
    const bool is_alone = contest_.contenders.size() == 1;
    std::vector<Task> modes;
    for (const bool is_colocated : {false, true}) {
      std::vector<Contender*> entered;
      std::vector<Task> tasks;
      for (const auto& contender : contest_.contenders) {
        if (contender->scenario().is_colocated() != is_colocated) continue;
        const Task task =
            compare_layouts(*contender, is_alone ? in_final_round : in_first_round, is_alone);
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
    std::vector<Contender*> all;
    all.reserve(contest_.contenders.size());
    for (const auto& contender : contest_.contenders) all.push_back(contender.get());
    const std::vector<std::pair<double, Contender*>> order = by_price(all);
    if (order.size() == 1)
      return size_on_whole(*order[0].second, {for_pools(after_excerpt, *order[0].second)});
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
    Contender& mixed = enter(on_gpus(in_mode(contest_.scenario, Mode::disaggregated),
                                     prefill.contender->scenario().platform,
                                     decode.contender->scenario().platform));
    mixed.adopt(0, *prefill.contender);
    mixed.adopt(1, *decode.contender);
    return in_turn(
        {mixed.try_in_order(mixed.whole, {{prefill.entry().fleet[0], decode.entry().fleet[1]}}),
         mixed.search(mixed.whole, {.settles = false, .least_saving = 0.01}, 1)});
  }

  Task final_round() {
    if (contest_.contenders.size() == 1) return in_turn({});
    std::vector<Finding> finalists = contest_.ranking();
    const auto limit =
        finalists.empty() ? 0 : within_reach * static_cast<double>(finalists.front().price());
    std::erase_if(finalists,
                  [&](const Finding& each) { return static_cast<double>(each.price()) > limit; });
    std::vector<Task> tasks;
    tasks.reserve(finalists.size());
    for (const Finding& each : finalists) {
      Contender& contender = *each.contender;
      tasks.push_back(in_turn({compare_layouts(contender, in_final_round, finalists.size() == 1),
                               size_on_whole(contender, {for_pools(after_excerpt, contender)})}));
    }
    return side_by_side(tasks);
  }

  /// If no other layout has passed, looks for one by changing the instance size in one pool.
  Task find_runner_up() {
    const std::vector<Finding> ranking = contest_.ranking();
    if (ranking.empty()) return in_turn({});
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
      if (request_.exhaustive) surveys.push_back(contender->survey_below(limit));
    }
    const auto try_them = [=, this] {
      std::size_t room = request_.exhaustive ? most_exhaustive_fleets : affordable;
      std::vector<Task> tasks;
      for (const auto& contender : contest_.contenders) {
        const auto fleets = contender->has_surveyed_below(limit)
                                ? all_cheaper(contender->whole, limit, room)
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
    return winner.search(winner.whole, {}, 1);
  }

  Task answer_what_ifs() {
    const std::vector<Finding> ranking = contest_.ranking();
    if (ranking.empty()) return in_turn({});
    const Finding winner = ranking.front();
    const Json& figures = *winner.entry().trial.figures;
    Purchase purchase{what_if_slowdowns.back() - 1};
    if (figures[tpot_error_field].is_number())
      purchase = {figures[tpot_error_field], figures[ttft_error_field], true};
    // Slower steps lengthen TTFT too, so only the rest of its error comes off the limit.
    const double slowdown =
        purchase.is_measured ? 1 + purchase.tpot_error : what_if_slowdowns.back();
    const double ttft_factor = std::min(1.0, slowdown / (1 + purchase.ttft_error));
    std::vector<Task> tasks = {
        what_if(winner, slowdown, ttft_factor, [=, this](const Series& series) mutable {
          if (const TrialLog::Entry* best = series.best()) {
            purchase.answer = winner.contender->candidate(*best);
            purchase.scenario = winner.contender->with_fleet(best->fleet);
          }
          contest_.purchase = purchase;
        })};
    tasks.push_back(finish_smaller(winner));
    for (const double each : what_if_slowdowns)
      tasks.push_back(what_if(
          winner, each, 1, [this](const Series& series) { contest_.what_ifs.push_back(series); }));
    return side_by_side(tasks);
  }

  /// Reruns the smaller fleets that the answer quotes, if their trials were stopped early: the
  /// nearest miss and, if trials are cheap, the next smaller size of each pool.
  Task finish_smaller(const Finding& winner) const {
    std::vector<Task> tasks;
    if (const std::optional<Finding> smaller = contest_.nearest_miss(winner.price()))
      tasks.push_back(smaller->contender->finish_trial(smaller->index));
    const Series& trials = winner.contender->whole;
    const auto& [fleet, trial] = winner.entry();
    for (std::size_t pool = 0; pool < fleet.size() && trial.work < little_work; ++pool) {
      if (const TrialLog::Entry* smaller = best_smaller_pool(trials, fleet, pool))
        tasks.push_back(winner.contender->finish_trial(smaller - trials.entries.data()));
    }
    return side_by_side(tasks);
  }

  /// Plans the winner's mode and GPUs again. The planned fleet is tried first, so slower steps
  /// never get a cheaper fleet, nor faster ones a dearer.
  static Task what_if(const Finding& planned, double slowdown, double ttft_factor,
                      const std::function<void(const Series&)>& take) {
    Contender& contender = *planned.contender;
    const auto series = std::make_shared<Series>(contender.what_if(slowdown, ttft_factor));
    const SearchGoal goal{.patience = for_pools(for_a_side_question, contender),
                          .least_price = slowdown > 1 ? planned.price() : 1};
    return in_turn({contender.try_in_order(*series, {planned.entry().fleet}),
                    contender.search(*series, goal, 1), [=] {
                      take(*series);
                      return true;
                    }});
  }

  const PlanRequest& request_;
  Jobs jobs_;
  Contest contest_;
  Demand demand_;
  ProgressLog progress_;
};

}  // namespace

Plan plan_fleet(const Scenario& scenario, const PlanRequest& request) {
  return FleetPlanner(scenario, request).plan();
}

}  // namespace epsim
