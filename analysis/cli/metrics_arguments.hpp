#pragma once

#include "analysis/cli/engine_arguments.hpp"
#include "analysis/monitoring/monitored.hpp"
#include "core/text.hpp"
#include "scenario/scenario.hpp"

namespace epsim {

/// --metrics, and the options that say which part of them is meant.
struct MetricsArguments {
  std::vector<std::string> sources;
  std::optional<std::string> last;
  std::vector<std::string> where;

  /// The command's own, followed by these.
  std::vector<Argument> after(std::vector<Argument> own, const std::string& purpose) {
    own.insert(
        own.end(),
        {{"--metrics SOURCE...", &sources,
          purpose + " vLLM's or SGLang's metrics: saved scrapes, saved query_range answers, "
                    "or a Prometheus server's URL"},
         {"--last TIME", &last,
          "With --metrics: the history to ask for, or the time that a scrape's counters cover"},
         {"--where LABEL=VALUE", &where, "With --metrics: only such series (repeatable)"}});
    return own;
  }

  /// Refuses the other options without it.
  bool are_given() const {
    require_for(last, "--last", !sources.empty(), "--metrics");
    if (!where.empty()) require_for("", "--where", !sources.empty(), "--metrics");
    return !sources.empty();
  }

  monitoring::Monitored read() const {
    monitoring::MetricsRequest request{sources};
    if (last) request.last = option_value("--last", *last, values::quantity(second, 366 * day));
    for (const std::string& each : where) {
      const std::string label = each.substr(0, each.find('='));
      const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
      if (label.empty() || label == each || !std::ranges::all_of(label, is_letter))
        throw InputError({"--where"}, in_quotes(each) + " is not LABEL=VALUE",
                         "write namespace=prod");
      if (!request.where.emplace(label, each.substr(label.size() + 1)).second)
        throw InputError({"--where"}, label + " is given twice", "keep one");
    }
    return monitoring::monitor(monitoring::read_sources(request), request);
  }

  /// The fleet that they were measured on.
  static Node fleet(const std::optional<std::string>& scenario,
                    const std::vector<std::string>& set) {
    if (scenario) return load_scenario_source(*scenario, set);
    throw InputError({}, "metrics do not say what they were measured on",
                     "add --scenario, such as one from `epsim init --launch`");
  }
};

}  // namespace epsim
