#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/plan/draws.hpp"
#include "analysis/plan/plan.hpp"
#include "analysis/sweep/figures.hpp"
#include "core/text.hpp"
#include "results/wording.hpp"
#include "scenario/notes.hpp"

namespace epsim {
namespace {

using Cells = std::vector<std::string>;

std::string amount_of(Dollars cost) {
  return cost.value < 1000 ? fmt::format("{:.2f}", cost.value) : with_commas(cost.value);
}

std::string pools_table(const Candidate& fleet) {
  std::vector<Cells> rows;
  rows.reserve(fleet.pools.size());
  for (const PlannedPool& pool : fleet.pools)
    rows.push_back(
        {pool.name.empty() ? role_name(pool.role) : fmt::format("{} ({})", pool.name, pool.model),
         fmt::format("{} x {} on {}", pool.units, pool.unit_text(), pool.gpu)});
  return text_table(rows, "ll");
}

/// The plan beside the best of each other mode and GPU or, if there are none, its runners-up.
std::string fleets_table(const Plan& plan) {
  const Candidate& chosen = plan.candidates[*plan.chosen];
  std::vector<Cells> rows = {
      {"", "fleet", "GPUs", "$/hour", "$/M output", "in SLO", "TTFT p99", "TPOT p99"}};
  const auto add = [&](const std::string& label, const Candidate& fleet) {
    const Json& figures = *fleet.trial.figures;
    Cells& row = rows.emplace_back(Cells{
        label, plan.offers.empty() ? fleet.text() : "all pools", std::to_string(fleet.gpus()),
        amount_of(fleet.cost_per_hour()), fmt::format("{:.3f}", figure_of(figures, cost_field)),
        fmt::format("{:.2f}%", 100 * fleet.trial.attainment)});
    for (const char* field : {"ttft_ms.p99", "tpot_ms.p99"})
      row.push_back(
          figures[field].is_null() ? "-" : rounded_text(figure_of(figures, field) * millisecond));
  };
  const auto add_rival = [&](const Candidate& fleet) {
    const double more = fleet.cost_per_hour() / chosen.cost_per_hour() - 1;
    add(more > 1e-9 ? fmt::format("+{:.0f}%", 100 * more) : "equal", fleet);
  };
  add("plan", chosen);
  for (std::size_t index = 1; index < plan.standings.size(); ++index) {
    if (const std::optional<Candidate>& rival = plan.standings[index].answer) add_rival(*rival);
  }
  for (const std::size_t index : plan.runners_up) {
    if (plan.standings.size() == 1) add_rival(plan.candidates[index]);
  }
  return text_table(rows, "llrrrrrr");
}

/// A line for each mode and GPU of a comparison that has no fleet.
std::string without_fleet(const Plan& plan) {
  std::string text;
  for (const Standing& each : plan.standings) {
    if (!each.answer && plan.standings.size() > 1)
      text += fmt::format("  {} on {}: {}\n", each.mode, each.gpu, each.reason);
  }
  return text;
}

std::string what_if_table(const Plan& plan) {
  std::vector<Cells> rows;
  for (const auto& [slowdown, fleet, reason] : plan.sensitivity) {
    if (slowdown == 1) continue;
    const std::string label =
        fmt::format("{:.0f}% {}", 100 * std::abs(slowdown - 1), slowdown > 1 ? "slower" : "faster");
    if (!fleet) {
      rows.push_back({label, reason});
    } else if (plan.is_for_traffic) {
      rows.push_back({label, fmt::format("workload.scale {}", fleet->scale)});
    } else {
      rows.push_back({label, fleet->text(), fleet->size_text(),
                      fmt::format("${} an hour", amount_of(fleet->cost_per_hour()))});
    }
  }
  return rows.empty() ? "" : "\nIf steps are\n" + text_table(rows, "llrr");
}

std::string offers_table(const Plan& plan) {
  if (plan.offers.empty()) return "";
  std::vector<Cells> rows = {{"pool", "GPU", "GPUs", "$/hour", "by itself, it needs"}};
  for (const auto& [pool, gpu, fleet, reason] : plan.offers) {
    rows.push_back(fleet ? Cells{pool, gpu, std::to_string(fleet->gpus()),
                                 amount_of(fleet->cost_per_hour()), fleet->text()}
                         : Cells{pool, gpu, "-", "-", reason});
  }
  return "\n" + text_table(rows, "llrrl");
}

/// Hours with the same instances share a row.
std::string schedule_table(const Plan& plan) {
  if (!plan.schedule) return "";
  std::vector<Cells> rows = {{"from"}};
  for (const PoolSettings& pool : plan.scenario.pools) rows.back().push_back(pool.name());
  const std::vector<std::vector<int>>& hours = plan.schedule->units;
  for (std::size_t at = 0; at < hours.size(); ++at) {
    if (at > 0 && hours[at] == hours[at - 1]) continue;
    const std::string of_day = hours.size() > 24 ? fmt::format("day {} ", at / 24 + 1) : "";
    Cells& row = rows.emplace_back(
        Cells{of_day + clock_text(plan.schedule->starts_at + static_cast<double>(at) * hour)});
    for (const int units : hours[at]) row.push_back(std::to_string(units));
  }
  return "\nInstances by the hour\n" + text_table(rows, "lrr");
}

std::string schedule_note(const HourlyPlan& schedule) {
  return fmt::format(
      "By the hour it costs ${} in place of ${}, which saves {:.0f}%, and {:.2f}% of requests meet "
      "the SLO{}.",
      amount_of(schedule.cost), amount_of(schedule.fixed_cost),
      100 * (1 - schedule.cost / schedule.fixed_cost), 100 * schedule.trial.attainment,
      schedule.trial.meets_slo ? "" : ", which is too few");
}

/// What the search left alone, and how to open it.
std::string held_note(const Plan& plan) {
  std::vector<std::string> flags;
  for (const std::string& key : plan.held)
    note_once(flags, fmt::format("--set '{}={{}}'", key.substr(0, key.find('.'))));
  std::string held =
      fmt::format("Not searched, since the scenario states them: {}.", fmt::join(plan.held, ", "));
  if (plan.scenario.has_named_pools()) return held;
  return fmt::format("{} To search these too, add {}, which clears all of {} settings.", held,
                     fmt::join(flags, " "), flags.size() == 1 ? "the pool's" : "the pools'");
}

std::string trials_note(const Plan& plan) {
  const std::size_t on_part = plan.trials - plan.candidates.size();
  const char* const part = !plan.offers.empty() ? "for single pools" : "on a part of the traffic";
  return fmt::format(
      "{} simulated{}{}.",
      counted(static_cast<double>(plan.candidates.size()), plan.is_for_traffic ? "rate" : "fleet"),
      plan.is_exhaustive ? ", every cheaper one among them" : "",
      on_part > 0 ? fmt::format(", and {} {}", on_part, part) : "");
}

}  // namespace

std::vector<std::string> plan_notes(const Plan& plan) {
  std::vector<std::string> notes;
  if (plan.schedule) notes.push_back(schedule_note(*plan.schedule));
  if (plan.chosen) {
    const Candidate& fleet = plan.candidates[*plan.chosen];
    if (fleet.trial.other_draws > 0)
      notes.push_back(odds_text(fleet.trial, plan.scenario.workload));
    if (const double per_megawatt = figure_of(*fleet.trial.figures, "power.tokens_per_s_per_mw");
        !std::isnan(per_megawatt)) {
      notes.push_back(
          fmt::format("The planned fleet needs {}, and a megawatt of it serves {} tokens/s.",
                      rounded_text(fleet.power()), abbreviated(per_megawatt)));
    }
    if (const std::optional<Ownership> owning = fleet.ownership()) {
      notes.push_back(fmt::format(
          "Its GPUs cost ${} an hour to own and run, and ${} to rent: {}{}.",
          amount_of(owning->in_use()), amount_of(owning->rent),
          break_even_text(owning->break_even()),
          plan.schedule
              ? fmt::format(", and the schedule has {:.0f}%", 100 * plan.schedule->utilisation)
              : ""));
    }
  }
  if (!plan.held.empty()) notes.push_back(held_note(plan));
  notes.push_back(trials_note(plan));
  return notes;
}

std::string plan_text(const Plan& plan, const Json& json) {
  std::string text = plan.explanation.front() + "\n";
  if (plan.chosen && plan.is_for_traffic) {
    const Json& traffic = json["max_traffic"];
    text += fmt::format("That is {} requests, {} input tokens and {} output tokens a second.\n",
                        abbreviated(figure_of(traffic, "requests_per_s")),
                        abbreviated(figure_of(traffic, "input_tokens_per_s")),
                        abbreviated(figure_of(traffic, "output_tokens_per_s")));
  }
  if (plan.chosen) text += pools_table(plan.candidates[*plan.chosen]) + "\n" + fleets_table(plan);
  text += without_fleet(plan) + offers_table(plan);
  text += fmt::format("\nLimit: {}\n", plan.limit);
  for (std::size_t index = 1; index < plan.explanation.size(); ++index)
    text += "  " + plan.explanation[index] + "\n";
  if (plan.purchase) text += "\n" + plan.purchase->explanation + "\n";
  return fmt::format("{}{}{}\n{}\n", text, what_if_table(plan), schedule_table(plan),
                     fmt::join(plan_notes(plan), "\n"));
}

}  // namespace epsim
