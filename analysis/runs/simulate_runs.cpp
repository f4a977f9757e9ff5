#include "analysis/runs/simulate_runs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/log.hpp"
#include "core/process.hpp"
#include "core/progress.hpp"
#include "core/shared_array.hpp"
#include "core/text.hpp"
#include "core/workers.hpp"
#include "results/run.hpp"

namespace epsim {
namespace {

/// A result in memory that the workers share.
struct SharedRun {
  RunFigures figures;
  std::uint64_t unfinished = 0;
  RunKinds kinds;
  std::array<char, 400> traits{};  // their keys, a line each
  std::array<char, 600> reason{};  // empty if it was simulated

  SimulatedRun unpacked() const {
    SimulatedRun run{reason.front() == 0 ? "ok" : reason.data(), figures, unfinished, {{}, kinds}};
    for (const std::string& key : split(traits.data(), '\n')) {
      if (!key.empty()) run.traits.traits.push_back({key});
    }
    return run;
  }
  void give_reason(std::string_view text) {
    reason = {};
    text.copy(reason.data(), reason.size() - 1);
  }
  void give_reason(const InputError& error) { give_reason(error.problem + "; " + error.remedy); }
};

const RequestTotals& totals_of(const RunResult& result, const std::string& traffic_class) {
  if (traffic_class.empty()) return result.totals();
  const auto found = std::ranges::find(result.classes, traffic_class);
  if (found == result.classes.end()) {
    throw InputError(
        {}, "the scenario's traffic has no class " + in_quotes(traffic_class),
        result.classes.size() > 1 ? suggest(traffic_class, result.classes) : "leave class empty");
  }
  const std::vector<RequestTotals>& classes = result.fleet.measured.classes;
  return classes.empty() ? result.totals() : classes[found - result.classes.begin()];
}

SharedRun outcome_of(const RunResult& result, const MeasuredRun& run) {
  const RequestTotals& totals = totals_of(result, run.traffic_class);
  // A benchmark that stops at a set time reports only the requests that have ended by then.
  const std::uint64_t cut_off = run.scenario_file.empty() ? 0 : totals.count(Outcome::unfinished);
  const std::uint64_t completed = totals.count(Outcome::completed);
  if (totals.arrived == 0)
    throw InputError({}, "none of its requests is counted", "check warm_up and duration");
  if (completed == 0 || completed + cut_off < totals.arrived) {
    throw InputError({},
                     fmt::format("{} of {} requests were not served", totals.arrived - completed,
                                 totals.arrived),
                     result.limit.explanation);
  }
  const RunTraits traits = traits_of(result, totals);
  SharedRun outcome{.unfinished = cut_off, .kinds = traits.kinds};
  std::string keys;
  for (const Trait& trait : traits.traits) keys += trait.key + "\n";
  keys.copy(outcome.traits.data(), outcome.traits.size() - 1);
  RunFigures& figures = outcome.figures;
  const auto add = [&](Latency latency, const Histogram& times) {
    if (times.count() == 0) return;
    using enum Statistic;
    figures[measure_of(latency, mean)] = times.mean() / millisecond;
    for (const auto& [statistic, share] : {std::pair{median, 0.5}, {p90, 0.9}, {p99, 0.99}})
      figures[measure_of(latency, statistic)] = times.quantile(share) / millisecond;
  };
  add(Latency::ttft, totals.ttft);
  add(Latency::tpot, totals.tpot);
  add(Latency::e2e, totals.e2e);
  if (!run.traffic_class.empty()) return outcome;
  // Where a step streams several tokens, or none, each client has its own idea of their gaps.
  if (std::ranges::all_of(result.designs, [](const PoolDesign& design) {
        return !decodes(design.role) ||
               (design.layout.mtp.draft_tokens == 0 && design.software.rules.stream_interval == 1);
      }))
    add(Latency::itl, result.fleet.measured.itl);
  figures[throughput_measure] = static_cast<double>(totals.tokens.input + totals.tokens.output) /
                                result.fleet.bill.gpu_time.value;
  return outcome;
}

/// The indices of the runs that one simulation answers.
using Experiment = std::vector<std::size_t>;

std::vector<Experiment> experiments_of(const std::vector<MeasuredRun>& runs) {
  std::vector<Experiment> experiments;
  std::map<Path, std::size_t> by_file;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const Path& file = runs[index].scenario_file;
    const std::size_t own = file.empty()
                                ? experiments.size()
                                : by_file.try_emplace(file, experiments.size()).first->second;
    if (own == experiments.size()) experiments.emplace_back();
    experiments[own].push_back(index);
  }
  return experiments;
}

void simulate_into(const SharedArray<SharedRun>& shared, const std::vector<MeasuredRun>& runs,
                   const Experiment& experiment, const Node& scenario) {
  const auto fail_all = [&](const auto& reason) {
    for (const std::size_t index : experiment) shared[index].give_reason(reason);
  };
  const ProcessResult process = run_forked([&] {
    log_errors_only();
    try {
      const RunResult result = run_scenario(read_scenario(scenario));
      for (const std::size_t index : experiment) {
        try {
          shared[index] = outcome_of(result, runs[index]);
        } catch (const InputError& error) {
          shared[index].give_reason(error);
        }
      }
    } catch (const InputError& error) {
      fail_all(error);
    }
  });
  if (process.status != 0)
    fail_all(fmt::format("the simulation ended with status {}: {}", process.status,
                         trimmed(process.err)));
}

/// Reads the scenario's profile in the worker, so that all its later runs inherit it parsed.
void warm_up(const Node& scenario) {
  try {
    static std::set<std::string> seen;
    const Node* profile = scenario.find("software");
    if (profile != nullptr && seen.insert(profile->text).second)
      load_software(read_scenario(scenario).software, {});
  } catch (const InputError&) {
    return;  // its own process reports that
  }
}

}  // namespace

std::vector<SimulatedRun> simulate_runs(const std::vector<MeasuredRun>& runs, int jobs,
                                        const std::function<Node(const MeasuredRun&)>& scenario) {
  const std::size_t count = runs.size();
  const SharedArray<SharedRun> shared(count);
  const std::vector<Experiment> experiments = experiments_of(runs);
  ProgressBar bar;
  share_among_workers(
      experiments.size(), jobs,
      [&](std::size_t index) {
        const Experiment& experiment = experiments[index];
        const Node source = scenario(runs[experiment.front()]);
        warm_up(source);
        simulate_into(shared, runs, experiment, source);
        return experiment.size();
      },
      [&](std::size_t done) {
        bar.update(static_cast<double>(done) / static_cast<double>(count),
                   fmt::format("{} of {} runs", done, count));
      });
  std::vector<SimulatedRun> results;
  for (const SharedRun& run : shared) results.push_back(run.unpacked());
  return results;
}

}  // namespace epsim
