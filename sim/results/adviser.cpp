// A greedy search. Each round simulates the likely remedies of the fleet as it then stands, and
// keeps the best, until the SLO is met or nothing helps.

#include "results/adviser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/process.hpp"
#include "core/progress.hpp"
#include "core/text.hpp"
#include "instance/decode_capacity.hpp"
#include "results/excerpt.hpp"
#include "results/remedies.hpp"

namespace epsim {
namespace {

using Assignments = std::vector<std::string>;

/// The part of a run's result that the search compares. It passes between processes as JSON.
struct Standing {
  bool meets_slo = false;
  bool is_overloaded = false;
  double attainment = 0;
  double lateness = 0;
  double cost = 0;  // only compared
  int peak_gpus = 0;
  std::uint64_t too_long = 0;         // requests rejected for their length
  std::vector<double> longest;        // the tokens of the longest request that each pool can hold
  std::vector<Objective> objectives;  // the same in every trial; each text names its class
  std::vector<Remedy> remedies;
  Remedy last_resort;
  std::vector<Remedy> changes;  // those that led here, which only the search knows

  /// What the search minimises: how far the objectives are from their targets. Exceeding one earns
  /// nothing.
  double shortfall() const {
    double sum = objectives.empty() ? 1 - attainment : 0;
    for (const Objective& each : objectives) sum += std::max(0.0, each.target - each.reached);
    return sum;
  }
};

/// The sum of log(latency / limit) over the limits that are missed, plus a term for the requests
/// that were not served. It shows progress in an overload so deep that the attainment stays at zero
/// after any single change.
double lateness_of(const RequestTotals& totals, const Histogram& gaps, const Slo& slo) {
  const auto over = [&](const Histogram& times, std::optional<Seconds> limit) {
    return limit ? std::fmax(0, std::log(times.quantile(slo.attainment) / *limit)) : 0;
  };
  return over(totals.ttft, slo.ttft) + over(totals.tpot, slo.tpot) + over(totals.e2e, slo.e2e) +
         over(gaps, slo.itl) +
         std::log(static_cast<double>(totals.arrived + 1) /
                  static_cast<double>(totals.count(Outcome::completed) + 1));
}

double lateness_of(const RunResult& result) {
  const Measurements& measured = result.fleet.measured;
  const std::vector<Slo> slos =
      result.scenario.classes.slos_of(result.classes, result.scenario.slo);
  double sum = slos.empty() ? lateness_of(measured.all, measured.itl, result.scenario.slo) : 0;
  for (std::size_t index = 0; index < slos.size(); ++index) {
    sum += lateness_of(measured.classes.empty() ? measured.all : measured.classes[index],
                       measured.itl, slos[index]);
  }
  for (const Account& model : result.fleet.of_models) {
    sum += lateness_of(model.measured.all, model.measured.itl,
                       result.scenario.classes.loosest(result.scenario.slo));
  }
  if (const std::optional<Overload>& overload = result.fleet.overload)
    sum -= std::log(std::max(1 - overload->unserved_share, 1e-3));
  return sum;
}

Json standing_json(const RunResult& result) {
  std::vector<Remedy> remedies = likely_remedies(result);
  remedies.push_back(looser_slo(result));
  Json json = {
      {"meets_slo", result.meets_slo()},
      {"overloaded", result.fleet.overload.has_value()},
      {"attainment", std::fmax(0, result.totals().attainment())},
      {"lateness", lateness_of(result)},
      {"cost", std::fmax(0, result.fleet.bill.cost().value / result.fleet.bill.horizon.value)},
      {"peak_gpus", result.fleet.bill.peak_gpus},
      {"too_long", result.totals().count(Outcome::too_long)},
      {"objectives", Json::array()}};
  for (const PoolDesign& design : result.designs)
    json["longest"].push_back(longest_request(design));
  for (const Objective& each : result.fleet.measured.objectives) {
    const std::string owner = each.owner().empty() ? "" : " for " + in_quotes(each.owner());
    json["objectives"].push_back(
        Json::array({"'" + each.text + "'" + owner, each.reached, each.target}));
  }
  for (const auto& [action, set, too_few, stock] : remedies) {
    json["remedies"].push_back(
        Json::array({action, set, too_few, stock.gpu, stock.stated, stock.for_others, stock.each}));
  }
  return json;
}

Standing standing_from(const Json& json) {
  Standing standing{json["meets_slo"],  json["overloaded"],
                    json["attainment"], json["lateness"],
                    json["cost"],       json["peak_gpus"],
                    json["too_long"],   json["longest"].get<std::vector<double>>()};
  for (const Json& each : json["objectives"])
    standing.objectives.push_back({{}, each[0], each[1], each[2]});
  for (const Json& each : json["remedies"]) {
    standing.remedies.push_back(
        {each[0], each[1].get<Assignments>(), each[2], {each[3], each[4], each[5], each[6]}});
  }
  standing.last_resort = standing.remedies.back();
  standing.remedies.pop_back();
  return standing;
}

std::string key_of(const std::string& assignment) {
  return assignment.substr(0, assignment.find('='));
}

/// Each key once, with its last value.
Assignments assignments_of(const std::vector<Remedy>& changes) {
  Assignments all;
  for (const Remedy& change : changes) {
    for (const std::string& assignment : change.set) {
      std::erase_if(all, [&](const std::string& old) { return key_of(old) == key_of(assignment); });
      all.push_back(assignment);
    }
  }
  return all;
}

/// Whether `after` misses an objective that was met, or one that was missed by clearly more.
bool does_harm(const Standing& before, const Standing& after) {
  constexpr double luck = 0.01;
  return !std::equal(before.objectives.begin(), before.objectives.end(), after.objectives.begin(),
                     after.objectives.end(), [](const Objective& old, const Objective& now) {
                       return now.is_met() || (!old.is_met() && now.reached > old.reached - luck);
                     });
}

/// Whether `after` rejects requests that `before` could hold. That frees the others of a long
/// prompt, and may pass an SLO that allows a few misses, but it is no remedy. The count alone does
/// not tell, since a quicker fleet gets more requests of every length from a closed loop.
bool sheds_long_requests(const Standing& before, const Standing& after) {
  return after.too_long > before.too_long &&
         !std::ranges::equal(before.longest, after.longest, std::less_equal{});
}

/// Whether `after` has cured enough of the misses for that not to be luck, at no objective's cost.
bool is_real_gain(const Standing& before, const Standing& after) {
  return after.meets_slo ||
         (after.shortfall() < 0.95 * before.shortfall() && !does_harm(before, after));
}

class RemedySearch {
 public:
  RemedySearch(const Node& source, Excerpt excerpt)
      : source_(source), excerpt_(std::move(excerpt)) {}

  /// The scenario with `changes`; nothing if that is refused, or the trials are used up.
  std::optional<Standing> simulate(std::vector<Remedy> changes) {
    if (is_used_up()) return std::nullopt;
    bar_.update(static_cast<double>(trials_++) / excerpt_.trials, "trying remedies");
    const Json json = answer_from_fork([&]() -> Json {
      try {
        Node source = source_;
        for (const Assignments& part : {excerpt_.set, assignments_of(changes)}) {
          for (const std::string& assignment : part) apply_override(source, assignment);
        }
        const RunResult result = run_slice(read_scenario(source), excerpt_.units);
        Json standing = standing_json(result);
        if (excerpt_.units > 0) standing["cost"] = result.fleet.bill.peak_gpus;  // all are alike
        return standing;
      } catch (const InputError&) {
        return nullptr;
      }
    });
    if (json.is_null()) return std::nullopt;
    Standing standing = standing_from(json);
    standing.changes = std::move(changes);
    return standing;
  }

  /// The best that was found, which is `start` if nothing helps.
  Standing improve(const Standing& start) {
    Standing best = start;
    std::optional<Standing> reached = start;
    while (!best.meets_slo && (reached = best_step(*reached))) {
      if (is_real_gain(best, *reached)) best = *reached;
    }
    if (best.meets_slo) return trimmed_changes(best);
    if (!best.changes.empty() || start.last_resort.set.empty()) return best;
    --trials_;  // this one is always affordable
    const std::optional<Standing> looser = simulate({start.last_resort});
    return looser && is_real_gain(start, *looser) ? *looser : start;
  }

 private:
  bool is_used_up() const { return trials_ >= excerpt_.trials; }

  /// A trial of `changes` in place of `from`'s; nothing if it sheds long requests.
  std::optional<Standing> try_instead(const Standing& from, std::vector<Remedy> changes) {
    std::optional<Standing> tried = simulate(std::move(changes));
    if (tried && sheds_long_requests(from, *tried)) return std::nullopt;
    return tried;
  }

  std::optional<Standing> best_step(const Standing& from) {
    // First the cheapest that meets the SLO, then the least shortfall, then the least lateness.
    const auto merit = [&](const Standing& each) {
      return std::tuple(each.meets_slo,
                        each.meets_slo ? -std::round(1e3 * each.cost / from.cost) : 0,
                        -(is_real_gain(from, each) ? each : from).shortfall(), -each.lateness);
    };
    constexpr double least_progress = 0.15;
    std::optional<Standing> best;
    for (const Remedy& remedy : from.remedies) {
      const bool adds_more_than_enough =
          best && best->meets_slo && best->changes.back().action == remedy.action;
      if (adds_more_than_enough) continue;
      std::vector<Remedy> changes = from.changes;
      changes.push_back(remedy);
      std::optional<Standing> tried = try_instead(from, std::move(changes));
      if (!tried ||
          (!is_real_gain(from, *tried) && tried->lateness > from.lateness - least_progress))
        continue;
      if (!best || merit(*tried) > merit(*best)) best = std::move(tried);
    }
    return best;
  }

  /// Undoes what the SLO does not need: an early change that a later one made needless, and
  /// instances beyond the fewest that pass. The count is trimmed only on a whole run, because an
  /// excerpt is an easier test.
  Standing trimmed_changes(Standing best) {
    const auto accept = [&](std::vector<Remedy> changes) {
      const std::optional<Standing> tried = try_instead(best, std::move(changes));
      if (tried && tried->meets_slo) best = *tried;
      return tried && tried->meets_slo;
    };
    for (std::size_t index = 0; index + 1 < best.changes.size();) {
      std::vector<Remedy> fewer = best.changes;
      fewer.erase(fewer.begin() + index);
      const bool is_replaced = assignments_of(fewer) == assignments_of(best.changes);
      if (is_replaced) best.changes = fewer;
      if (!is_replaced && !accept(fewer)) ++index;
    }
    for (std::size_t index = 0; index < best.changes.size() && excerpt_.is_whole(); ++index) {
      const std::string stated = best.changes[index].set.front();
      int too_few = best.changes[index].too_few;
      if (too_few == 0) continue;
      int enough = std::stoi(stated.substr(stated.find('=') + 1));
      while (enough - too_few > 1) {
        const int middle = (too_few + enough) / 2;
        std::vector<Remedy> changes = best.changes;
        changes[index].set_count(middle);
        (accept(changes) ? enough : too_few) = middle;
      }
    }
    return best;
  }

  const Node& source_;
  Excerpt excerpt_;
  int trials_ = 0;
  ProgressBar bar_;
};

std::string as_flags(const Assignments& assignments) {
  return fmt::format("--set {}", fmt::join(assignments, " --set "));
}

/// The attainment, or else each objective that was missed.
std::string gains_text(const Standing& before, const Standing& after) {
  const auto change = [](const std::string& what, double from, double to) {
    return fmt::format("{} from {:.1f}% to {:.1f}%", what, 100 * from, 100 * to);
  };
  std::vector<std::string> gains;
  if (before.objectives.empty() && before.attainment < 1)
    gains.push_back(change("the attainment", before.attainment, after.attainment));
  for (std::size_t index = 0; index < before.objectives.size(); ++index) {
    const Objective& old = before.objectives[index];
    const Objective& now = after.objectives.at(index);
    if (!old.is_met())
      gains.push_back(change(old.text, old.reached, now.reached) +
                      (now.is_met() ? "" : " (still missed)"));
  }
  if (gains.empty())
    return before.is_overloaded ? "the fleet out of overload" : "it within the SLO";
  return fmt::to_string(fmt::join(gains, " and "));
}

std::string advice_text(const Standing& before, const Standing& after) {
  std::vector<std::string> actions;
  for (const Remedy& change : after.changes) {
    if (std::count(actions.begin(), actions.end(), change.action) == 0)
      actions.push_back(change.action);
  }
  return fmt::format("{}: {} takes {}{}", fmt::join(actions, " and "),
                     as_flags(assignments_of(after.changes)), gains_text(before, after),
                     after.peak_gpus == before.peak_gpus
                         ? ""
                         : fmt::format(", on {} GPUs in place of {}", with_commas(after.peak_gpus),
                                       with_commas(before.peak_gpus)));
}

/// Runs in the standby process. `question` has the excerpt and, if the trials use the same traffic
/// and engine as the run did, the run's own standing, which saves a trial.
Json find_advice(const Scenario& scenario, const Json& question) {
  const Excerpt excerpt{question["excerpt"].get<Assignments>(), question["trials"],
                        question["units"]};
  RemedySearch search(scenario.source, excerpt);
  const std::optional<Standing> before =
      question.contains("standing") ? standing_from(question["standing"]) : search.simulate({});
  std::string tried_on;
  if (excerpt.units > 0)
    tried_on = fmt::format(" on {} instances with their share of the traffic", excerpt.units);
  if (!excerpt.set.empty())
    tried_on +=
        (tried_on.empty() ? " on the excerpt " : ", in the excerpt ") + as_flags(excerpt.set);
  if (!before || before->meets_slo) {
    return {{"text", "no change was tried, since a trial" +
                         (tried_on.empty() ? " on the fast engine" : tried_on) +
                         " does not show the miss"}};
  }
  const Standing after = search.improve(*before);
  if (after.changes.empty()) return {{"text", "none of the likely changes helped" + tried_on}};
  return {{"text", advice_text(*before, after) + (tried_on.empty() ? "" : "," + tried_on)},
          {"set", assignments_of(after.changes)},
          {"before", before->attainment},
          {"after", after.attainment},
          {"peak_gpus", after.peak_gpus}};
}

}  // namespace

Adviser::Adviser(const Scenario& scenario)
    : standby_([&](const Json& question) { return find_advice(scenario, question); }) {}

void Adviser::advise(RunResult& result) const {
  if (result.meets_slo()) return;
  const Excerpt excerpt = choose_excerpt(result);
  if (excerpt.trials < 2) {
    result.limit.explanation +=
        "; the run is too large to try remedies on, so use less traffic to get advice";
    return;
  }
  Json question = {{"excerpt", excerpt.set}, {"trials", excerpt.trials}, {"units", excerpt.units}};
  if (excerpt.is_whole() && result.engine == RunOptions{}.engine)
    question["standing"] = standing_json(result);
  const Json answer = standby_.ask(question);
  if (answer.is_null()) {  // the run's own results are still good
    result.warnings.emplace_back("there is no advice, because a trial of a change failed");
    return;
  }
  result.limit.explanation += "; " + answer["text"].get<std::string>();
  if (!answer.contains("set")) return;
  result.limit.advice = Advice{answer["set"].get<Assignments>(),
                               excerpt.set,
                               answer["before"],
                               answer["after"],
                               answer["peak_gpus"],
                               excerpt.units};
}

}  // namespace epsim
