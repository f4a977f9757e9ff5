#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "results/audit_report.hpp"
#include "results/summary.hpp"
#include "results/training_report.hpp"
#include "results/warnings.hpp"
#include "results/wording.hpp"
#include "scenario/notes.hpp"

namespace epsim {
namespace {

using Rows = std::vector<std::vector<std::string>>;

/// Shows the fields of a summary by their JSON pointers, so that both forms say the same.
class Figures {
 public:
  explicit Figures(const Json& json) : json_(json) {}

  double operator()(const std::string& field) const {
    return json_.at(Json::json_pointer("/" + field)).get<double>();
  }

  bool has(const std::string& field) const {
    return json_.contains(Json::json_pointer("/" + field));
  }
  std::string count(const std::string& field) const { return shown(field, with_commas); }
  std::string large(const std::string& field) const { return shown(field, abbreviated); }
  std::string fixed(const std::string& field, int decimals) const {
    return shown(field, [=](double value) { return fmt::format("{:.{}f}", value, decimals); });
  }
  std::string percent(const std::string& field, int decimals = 1) const {
    return shown(field,
                 [=](double value) { return fmt::format("{:.{}f}%", 100 * value, decimals); });
  }
  std::string time(const std::string& field_in_ms) const {
    return shown(field_in_ms, [](double value) { return rounded_text(value * millisecond); });
  }
  std::string money(const std::string& field) const {
    return shown(field, [](double value) {
      return "$" +
             (value >= 100 ? with_commas(value) : fmt::format("{:.{}f}", value, value < 1 ? 3 : 2));
    });
  }

 private:
  template <class Show>
  std::string shown(const std::string& field, Show show) const {
    const double value = (*this)(field);
    return std::isfinite(value) ? show(value) : "-";
  }

  const Json& json_;
};

std::string objectives_text(const RunResult& result) {
  Rows rows;
  for (const Objective& each : result.fleet.measured.objectives) {
    rows.push_back({each.owner().empty() ? "all" : each.owner(), each.text,
                    fmt::format("{:.2f}%", 100 * each.reached),
                    fmt::format("(target {:g}%)", 100 * each.target),
                    each.is_met() ? "met" : "MISSED"});
  }
  return (result.meets_slo() ? "SLO met:\n" : "SLO MISSED:\n") + text_table(rows, "llrll");
}

/// "2 x TP8 h200".
std::string instances_text(const RunResult& result, const PoolDesign& design) {
  const InstanceCount& units = result.settings_of(design).units;
  return fmt::format("{}{} {}", units.is_fixed() ? fmt::format("{} x ", units.fixed) : "",
                     parallelism_text(design.layout), design.gpu.name);
}

std::string named_pools_text(const RunResult& result) {
  Rows rows;
  for (const PoolDesign& design : result.designs) {
    rows.push_back(
        {design.name,
         fmt::format(
             "{} on {}{} with {}", design.model_name, instances_text(result, design),
             design.role == Role::colocated ? "" : fmt::format(" {}", role_name(design.role)),
             design.software.name)});
  }
  return fmt::format("{} in {}\n{}",
                     counted(static_cast<double>(result.routes.models().size()), "model"),
                     counted(static_cast<double>(rows.size()), "pool"), text_table(rows, "ll"));
}

/// "deepseek-r1 on 2 x TP8 h200 with vllm-2026-06".
std::string deployment_text(const RunResult& result) {
  if (result.scenario.has_named_pools()) return named_pools_text(result);
  const bool has_one_profile =
      result.designs.front().software.name == result.designs.back().software.name;
  std::vector<std::string> pools;
  for (const PoolDesign& design : result.designs) {
    std::string text = instances_text(result, design);
    if (design.role != Role::colocated) text += fmt::format(" {}", role_name(design.role));
    if (!has_one_profile || &design == &result.designs.back())
      text += " with " + design.software.name;
    pools.push_back(std::move(text));
  }
  return fmt::format("{} on {}\n", result.model().name, fmt::join(pools, " and "));
}

std::string traffic_text(const RunResult& result) {
  const FleetOutcome& fleet = result.fleet;
  std::string text = result.workload;
  if (!fleet.is_batch) text += ", for " + rounded_text(fleet.arrivals_end);
  if (fleet.warm_up > Seconds{}) text += ", after a warm-up of " + rounded_text(fleet.warm_up);
  return text;
}

/// What comes before the SLO: when a batch was done, or that the fleet cannot keep up.
std::string headline(const RunResult& result) {
  const FleetOutcome& fleet = result.fleet;
  if (fleet.overload)
    return fmt::format("OVERLOADED: {}\n", fmt::join(overload_texts(result), "; "));
  const std::uint64_t completed = result.totals().count(Outcome::completed);
  if (!fleet.is_batch || completed == 0) return "";
  const std::uint64_t all = result.totals().arrived;
  return fmt::format("Finished {}{} in {}\n", completed < all ? count_text(completed) + " of " : "",
                     requests_text(all), rounded_text(fleet.measured.finish));
}

std::string prices_text(const RunResult& result) {
  std::vector<std::string> gpus;
  for (const PoolDesign& design : result.designs) {
    note_once(gpus, fmt::format("{} {}", design.gpu.name,
                                price_text(result.scenario.prices.gpu_hour_of(design.gpu))));
  }
  const std::optional<std::string> tokens = token_prices_text(result.prices());
  return fmt::format("{} an hour; {}", fmt::join(gpus, " and "),
                     tokens ? "a million tokens " + *tokens
                     : std::isnan(result.fleet.measured.revenue.value)
                         ? "no revenue or margin without prices.input_miss and prices.output"
                     : result.scenario.prices.tariffs.empty()
                         ? "tokens at each model's published price"
                         : "tokens by the tariffs");
}

std::string verdict(const RunResult& result, const Figures& figures) {
  if (result.totals().arrived == 0) return "No request arrived.\n";
  const Slo& slo = result.scenario.slo;
  std::string text = fmt::format(
      "SLO {}: {} of requests {} (target {:g}%)\n", result.meets_slo() ? "met" : "MISSED",
      figures.percent("slo/attainment", 2), slo.limits_text(), 100 * slo.attainment);
  if (!result.meets_slo() && result.meets_objectives()) text.insert(text.size() - 1, ", so far");
  if (!result.scenario.has_one_objective()) text = objectives_text(result);
  return result.meets_slo() ? text : text + "Why: " + result.limit.explanation + "\n";
}

std::string request_counts(const Figures& figures) {
  std::string text = figures.count("requests/arrived") + " arrived, " +
                     figures.count("requests/completed") + " completed";
  for (const std::string outcome : {"rejected", "failed", "unfinished"}) {
    if (figures("requests/" + outcome) > 0)
      text += fmt::format(", {} {}", figures.count("requests/" + outcome), outcome);
  }
  return text;
}

/// The billed time, if the fleet had to go on after the arrivals.
std::string billed_text(const RunResult& result) {
  const FleetOutcome& fleet = result.fleet;
  const std::string billed = rounded_text(fleet.bill.horizon);
  return fleet.is_batch || billed == rounded_text(fleet.arrivals_end) ? "" : " for " + billed;
}

/// Names only the tiers that gave hits.
std::string cache_text(const Figures& f) {
  std::string tiers;
  for (const auto& [tier, name] : {std::pair{"gpu", "GPU"}, {"host", "host"}, {"disk", "disk"}}) {
    const std::string field = fmt::format("cache/{}_hit_rate", tier);
    if (f(field) > 0)
      tiers += fmt::format("{}{} {}", tiers.empty() ? "" : ", ", f.percent(field), name);
  }
  std::string text = fmt::format("{} hits ({}{}ideal {})", f.percent("cache/hit_rate"), tiers,
                                 tiers.empty() ? "" : "; ", f.percent("cache/ideal_hit_rate"));
  if (f("cache/storage_write_gb_per_s") > 0) {
    text +=
        fmt::format("; storage reads {} GB/s, writes {}", f.large("cache/storage_read_gb_per_s"),
                    f.large("cache/storage_write_gb_per_s"));
  }
  return text;
}

Rows overview(const RunResult& result, const Figures& f) {
  Rows rows = {
      {"Requests", request_counts(f)},
      {"Tokens", fmt::format("{} in, {} of them cached; {} out", f.large("tokens/input"),
                             f.large("tokens/cache_hit"), f.large("tokens/output"))},
      {"Speed", fmt::format("{} tokens/s per request, at a mean KV length of {}",
                            f.fixed("output_speed", 1), f.count("mean_kv_length"))},
      {"Nodes",
       fmt::format("peak {:g}, mean {}; {} released", f("nodes/peak"), f.fixed("nodes/mean", 2),
                   counted(f("nodes/released_node_hours"), "node-hour"))},
      {"GPUs", fmt::format("peak {}; each serves {} tokens/s, {} of them output",
                           f.count("gpus/peak"), f.count("throughput/tokens_per_s_per_gpu"),
                           f.count("throughput/output_per_s_per_gpu"))},
      {"Cost", fmt::format("{}{}: {} per million tokens, or {} per million output tokens",
                           f.money("money/cost"), billed_text(result),
                           f.money("money/cost_per_million_tokens"),
                           f.money("money/cost_per_million_output_tokens"))},
      {"Split", fmt::format("prefill's part is {} per million in, and decode's {} per million out",
                            f.money("money/prefill_part_per_million_input"),
                            f.money("money/decode_part_per_million_output"))},
      {"Prices", prices_text(result)}};
  if (!std::isnan(f("power/peak_kw"))) {
    rows.push_back(
        {"Power",
         fmt::format("peak {}; a megawatt serves {} tokens/s, {} of them output",
                     rounded_text(f("power/peak_kw") * kilowatt),
                     f.large("power/tokens_per_s_per_mw"), f.large("power/output_per_s_per_mw"))});
  }
  if (f.has("money/ownership")) {
    rows.push_back(
        {"Owning",
         fmt::format("{} against {} to rent, in use {} of the time; {}",
                     f.money("money/ownership/owned_cost"), f.money("money/ownership/rented_cost"),
                     f.percent("money/ownership/utilisation", 0),
                     break_even_text(f("money/ownership/break_even_utilisation")))});
  }
  if (!std::isnan(f("money/revenue"))) {
    rows.push_back(
        {"Revenue", fmt::format("{}; breaks even at {} of these prices", f.money("money/revenue"),
                                f.percent("money/break_even/price_factor"))});
    rows.push_back(
        {"Margin", fmt::format("{} of cost, {} of revenue", f.percent("money/profit_over_cost"),
                               f.percent("money/profit_over_revenue"))});
  }
  if (f("cache/ideal_hit_rate") > 0) rows.push_back({"Cache", cache_text(f)});
  if (f("incidents/unit_losses") > 0) {
    rows.push_back(
        {"Failures", fmt::format("instances lost: {}; requests retried: {}",
                                 f.count("incidents/unit_losses"), f.count("incidents/retries"))});
  }
  return rows;
}

std::string session_counts(const Figures& f) {
  std::string text =
      fmt::format("{} begun, at most {} at once; {} completed", f.count("sessions/begun"),
                  f.count("sessions/most_live"), f.count("sessions/completed"));
  if (f("sessions/completed") > 0)
    text +=
        fmt::format(", {} of their time waiting for answers", f.percent("sessions/waiting_share"));
  if (f("sessions/failed") > 0) text += fmt::format("; {} lost a turn", f.count("sessions/failed"));
  if (f("sessions/cut_short") > 0)
    text += fmt::format("; {} cut short by the end", f.count("sessions/cut_short"));
  return text;
}

Rows latencies(const Figures& f, bool has_sessions) {
  Rows rows = {{"", "mean", "p50", "p90", "p99"}};
  std::vector<std::pair<std::string, std::string>> measures = {{"TTFT", "ttft_ms/"},
                                                               {"TPOT", "tpot_ms/"},
                                                               {"Inter-token", "itl_ms/"},
                                                               {"End to end", "e2e_ms/"}};
  if (has_sessions) measures.emplace_back("Session", "sessions/time_ms/");
  for (const auto& [name, field] : measures) {
    rows.push_back({name, f.time(field + "mean"), f.time(field + "p50"), f.time(field + "p90"),
                    f.time(field + "p99")});
  }
  return rows;
}

std::string first_token_stages(const Figures& f) {
  return fmt::format(
      "  Mean TTFT: cache {} + queue {} + prefill {} + transfer {} + decode wait {}\n",
      f.time("stages_ms/cache_load"), f.time("stages_ms/queue"), f.time("stages_ms/prefill"),
      f.time("stages_ms/transfer"), f.time("stages_ms/decode_wait"));
}

std::string inventory_text(const Json& inventory) {
  std::vector<std::string> types;
  for (const auto& type : inventory.items()) {
    const Figures f(type.value());
    types.push_back(fmt::format("{} {}, of which at most {} and on average {} in use",
                                f.count("gpus"), type.key(), f.count("peak"), f.fixed("mean", 1)));
  }
  return fmt::to_string(fmt::join(types, "; "));
}

Rows pools(const Json& of_pools) {
  Rows rows = {{"", "instance", "mean nodes", "tokens/s/node", "busy", "step", "tokens/step/GPU",
                "imbalance"}};
  for (const auto& entry : of_pools.items()) {
    const Json& pool = entry.value();
    const Figures f(pool);
    rows.push_back(
        {entry.key(), pool["layout"].get<std::string>() + " " + pool["gpu"].get<std::string>(),
         f.fixed("nodes/mean", 2), f.large("tokens_per_s_per_node"), f.percent("busy_share", 0),
         f.time("mean_step_ms"), f.large("mean_batch_per_gpu"), f.fixed("expert_imbalance", 2)});
  }
  return rows;
}

/// The requests of each class, pool or model, and its cost if that is under `cost_field`.
std::string groups_text(const char* title, const Json& groups, const char* cost_field = nullptr) {
  Rows rows = {{title, "requests", "TTFT p50", "TTFT p99", "TPOT p50", "TPOT p99", "in SLO"}};
  if (cost_field != nullptr) rows.back().emplace_back("cost");
  for (const auto& entry : groups.items()) {
    const Figures f(entry.value());
    rows.push_back({entry.key(), f.count("requests/arrived"), f.time("ttft_ms/p50"),
                    f.time("ttft_ms/p99"), f.time("tpot_ms/p50"), f.time("tpot_ms/p99"),
                    f.percent("slo/attainment")});
    if (cost_field != nullptr) rows.back().push_back(f.money(cost_field));
  }
  return "\n" + text_table(rows, "l" + std::string(rows.back().size() - 1, 'r'));
}

std::string worst_periods_text(const Json& periods) {
  if (periods.empty()) return "";
  Rows rows = {{"worst periods", "missed", "in SLO", "TTFT p99", "TPOT p99", ""}};
  for (const Json& period : periods) {
    const Figures f(period);
    const std::vector<std::string> events = period["events"];
    rows.push_back({period["from"].get<std::string>() + " to " + period["to"].get<std::string>(),
                    f.count("missed"), f.percent("attainment"), f.time("ttft_p99_ms"),
                    f.time("tpot_p99_ms"), fmt::to_string(fmt::join(events, "; "))});
  }
  return "\n" + text_table(rows, "lrrrrl") +
         "  A period's p99s are those of its one minute with the most misses.\n";
}

}  // namespace

std::string summary_text(const RunResult& result) {
  const Json json = summary_json(result);
  const Figures figures(json);
  std::string text = fmt::format("{}: {}Traffic: {}\n\n{}", result.scenario.name,
                                 deployment_text(result), traffic_text(result), headline(result));
  Rows totals = overview(result, figures);
  if (json.contains("sessions"))
    totals.insert(totals.begin() + 1, {"Sessions", session_counts(figures)});
  if (json.contains("inventory"))
    totals.push_back({"Inventory", inventory_text(json["inventory"])});
  if (result.training)
    totals.push_back({"Training", released_training_text(*result.training, result.fleet.bill)});
  if (result.audit) {
    for (const char* label = "Audit"; std::string & line : audit_texts(result, *result.audit))
      totals.push_back({std::exchange(label, ""), std::move(line)});
  }
  text += verdict(result, figures) + "\n" + text_table(totals, "ll") + "\n";
  text += text_table(latencies(figures, json.contains("sessions")), "lrrrr") +
          first_token_stages(figures) + "\n";
  text += text_table(pools(json["pools"]), "llrrrrrr");
  if (result.scenario.has_several_models)
    text += groups_text("model", json["models"], "money/cost");
  if (!result.has_one_way() && json["pools"].size() > json["models"].size())
    text += groups_text("pool", json["pools"], "cost");
  if (json.contains("classes")) text += groups_text("class", json["classes"]);
  text += worst_periods_text(json["worst_periods"]);
  return text + "\nAccuracy: " + json["accuracy"]["statement"].get<std::string>() + "\n";
}

}  // namespace epsim
