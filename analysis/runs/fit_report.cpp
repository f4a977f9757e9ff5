#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "analysis/runs/fit_runs.hpp"
#include "config/yaml.hpp"
#include "core/text.hpp"

namespace epsim {

namespace {

std::string ranges_text(const RunFit& fit) {
  std::vector<std::vector<std::string>> rows{{"measured over simulated", "runs", "TPOT", "TTFT"}};
  const auto text = [](ErrorRange range) {
    return fmt::format("{:.2f} to {:.2f}", range.low, range.high);
  };
  // Profiles that are fitted together have the same runs behind their ranges.
  const MeasuredErrors& errors = fit.accuracy.begin()->second;
  for (std::size_t kind = 0; kind < errors.kinds.size(); ++kind) {
    if (const std::optional<KindErrors>& own = errors.kinds.at(kind)) {
      rows.push_back({run_kind_names.at(kind), with_commas(own->runs), text(own->tpot_range),
                      text(own->ttft_range)});
    }
  }
  return "\n" + text_table(rows, "lrrr") +
         "\nExpect four in five similar runs within these ranges.\n";
}

}  // namespace

std::string run_fit_text(const RunFit& fit) {
  std::vector<std::vector<std::string>> parameters{{"parameter", "before", "fitted", ""}};
  for (const FittedParameter& parameter : fit.parameters) {
    parameters.push_back(
        {parameter.profile + (parameter.profile.empty() ? "" : " ") + parameter.key,
         parameter.before, parameter.after, parameter.is_open() ? "left open" : ""});
  }
  std::vector<std::pair<std::string, GroupErrors>> errors{{"before the fit", fit.before},
                                                          {"after it", fit.after.overall}};
  for (const auto& [grouping, runs] : fit.left_out) {
    for (const auto& [name, group] : runs.groups[grouping])
      errors.emplace_back(name + ", left out", group);
  }
  return text_table(parameters, "lrrl") +
         "\nA parameter is left open if the runs do not decide it. It may still have moved far, "
         "by\n"
         "sharing a correction with others that these runs cannot tell it from, so do not trust "
         "its\n"
         "value alone. Runs at other concurrencies, prompt lengths and TP sizes decide more.\n\n" +
         errors_table(errors) + ranges_text(fit) + failures_text(fit.after) + "\n";
}

Json run_fit_json(const RunFit& fit) {
  Json json = comparison_json(fit.after);
  json["errors_before"] = group_json(fit.before);
  for (const FittedParameter& parameter : fit.parameters) {
    Json& all =
        parameter.profile.empty() ? json["parameters"] : json["profiles"][parameter.profile];
    all[parameter.key] = {{"before", parameter.before},
                          {"fitted", parameter.after},
                          {"doubt", parameter.doubt},
                          {"left_open", parameter.is_open()}};
  }
  for (const auto& [grouping, runs] : fit.left_out) {
    for (const auto& [name, group] : runs.groups[grouping])
      json["left_out"][name] = group_json(group);
    Json& each = json["each_left_out"][grouping_names[grouping]] = comparison_json(runs);
    for (const auto& [set, covered] : fit.coverage.at(grouping)) {
      for (const auto& [name, count] : {std::pair{"tpot", covered.tpot}, {"ttft", covered.ttft}})
        each["coverage"][set][name] = {{"runs", count.runs}, {"within", count.within}};
    }
  }
  for (const auto& [profile, errors] : fit.accuracy) {
    (profile.empty() ? json["accuracy"] : json["accuracy"][profile]) =
        to_json(show_settings(errors));
  }
  return json;
}

}  // namespace epsim
