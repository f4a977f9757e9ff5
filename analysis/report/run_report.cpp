#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "analysis/report/charted_parts.hpp"
#include "analysis/report/over_time.hpp"
#include "analysis/report/page.hpp"
#include "analysis/report/premises.hpp"
#include "analysis/report/report.hpp"
#include "core/text.hpp"
#include "results/summary.hpp"
#include "results/wording.hpp"

namespace epsim {
namespace {

/// As [ms, share].
Json distribution_json(const Histogram& latency) {
  Json points = Json::array();
  const auto add = [&](double share) {
    if (latency.count() > 0) points.push_back({latency.quantile(share) / millisecond, share});
  };
  add(0.001);
  for (int percent = 1; percent < 100; ++percent) add(percent / 100.0);
  for (const double share : {0.995, 0.999, 0.9999}) add(share);
  return points;
}

auto histograms_of(const Measurements& measured) {
  return std::array{&measured.all.ttft, &measured.all.tpot, &measured.itl, &measured.all.e2e};
}

/// Each latency's limit, its value at the SLO's percentile, and its distribution: of all requests,
/// and of each model's, or with one model each pool's.
Json latencies_json(const RunResult& result, const Slo& slo) {
  std::vector<ChartedPart> parts = charted_models(result);
  if (parts.empty() && !result.has_one_way()) parts = charted_pools(result);
  constexpr std::array names = {"ttft", "tpot", "itl", "e2e"};
  const std::array limits = {slo.ttft, slo.tpot, slo.itl, slo.e2e};
  Json json;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const Histogram& all = *histograms_of(result.fleet.measured)[index];
    const std::optional<Seconds> limit = limits[index];
    Json& latency =
        json[names[index]] = {{"limit_ms", limit ? Json(*limit / millisecond) : Json()},
                              {"at_target_ms", all.quantile(slo.attainment) / millisecond},
                              {"points", distribution_json(all)},
                              {"parts", Json::array()}};
    for (const ChartedPart& part : parts) {
      const Histogram& own = *histograms_of(part.account->measured)[index];
      latency["parts"].push_back({{"name", part.name}, {"points", distribution_json(own)}});
    }
  }
  return json;
}

/// The SLO with only the limits that every class has alike, since the charts are of all together.
Slo shared_slo(const RunResult& result) {
  const std::vector<Slo> slos =
      result.scenario.classes.slos_of(result.classes, result.scenario.slo);
  Slo shared = slos.empty() ? result.scenario.slo : slos.front();
  for (const Slo& slo : slos) {
    for (const auto limit : {&Slo::ttft, &Slo::tpot, &Slo::e2e}) {
      if (slo.*limit != shared.*limit) (shared.*limit).reset();
    }
  }
  return shared;
}

/// Empty for a pool that takes any request of its model.
std::string serves_text(const Serves& serves) {
  std::vector<std::string> terms = serves.classes;
  if (serves.min_input) terms.push_back("input from " + with_commas(*serves.min_input));
  if (serves.max_input) terms.push_back("input up to " + with_commas(*serves.max_input));
  return terms.empty() ? "" : fmt::format("for {}", fmt::join(terms, ", "));
}

/// The kinds of step that a pool ran, each at its mean load.
Json typical_steps_json(const PoolOutcome& pool) {
  const bool mixes = pool.tally.with_prompts.request_steps > 0;
  Json steps = Json::array();
  for (const auto& [kind, step] :
       {std::pair{mixes ? "mixed" : "prefill", &pool.typical_with_prompts},
        {"decode", &pool.typical_decode}}) {
    if (!(step->step > Seconds{})) continue;
    Json parts = Json::array();
    for (const StepPart& part : step->parts) {
      if (part.time > Seconds{})
        parts.push_back(Json::array({part_text(part.name), part.time / millisecond}));
    }
    steps.push_back({{"kind", kind},
                     {"ms", step->step / millisecond},
                     {"limit", part_text(step->limit)},
                     {"parts", parts}});
  }
  return steps;
}

}  // namespace

std::string run_report(const RunResult& result) {
  const Slo slo = shared_slo(result);
  // These are lists, since JavaScript reorders an object whose keys look like numbers.
  Json pools = Json::array();
  for (const PoolDesign& pool : result.designs) {
    pools.push_back({{"name", pool.name},
                     {"serves", serves_text(result.settings_of(pool).serves)},
                     {"steps", typical_steps_json(result.fleet.pools[pool.id])}});
  }
  const bool are_named = result.scenario.has_named_pools();
  Json data = {{"summary", summary_json(result)},
               {"has_named_pools", are_named},
               {"pools", pools},
               {"models", are_named ? result.routes.models() : std::vector{result.model().name}},
               {"workload", result.workload},
               {"premises", run_premises(result)},
               {"target", slo.attainment},
               {"latency", latencies_json(result, slo)},
               {"over_time", over_time_json(result)},
               {"scenario", scenario_yaml(result.scenario)}};
  return report_page({"fleet.js", "time_chart.js", "over_time.js", "parts_over_time.js",
                      "trouble.js", "audit.js", "training.js", "time_shares.js", "run.js"},
                     std::move(data));
}

void write_run(const RunResult& result, const Path& folder) {
  FileSet files = result_files(result, folder);
  files.emplace(files.begin(), "report.html", run_report(result));
  write_files(folder, files);
}

}  // namespace epsim
