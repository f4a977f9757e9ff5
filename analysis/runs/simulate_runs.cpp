#include "analysis/runs/simulate_runs.hpp"

#include <fmt/format.h>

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
  std::array<char, 600> reason{};  // empty if it was simulated
};

RunFigures figures_of(const RunResult& result) {
  const RequestTotals& totals = result.totals();
  if (const std::uint64_t lost = totals.arrived - totals.count(Outcome::completed); lost > 0) {
    throw InputError({}, fmt::format("{} of {} requests were not served", lost, totals.arrived),
                     result.limit.explanation);
  }
  RunFigures figures;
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
  // Where a step streams several tokens, or none, each client has its own idea of their gaps.
  if (const PoolDesign& design = result.designs.back();
      design.layout.mtp.draft_tokens == 0 && design.software.rules.stream_interval == 1)
    add(Latency::itl, result.fleet.measured.itl);
  figures[throughput_measure] = static_cast<double>(totals.tokens.input + totals.tokens.output) /
                                result.fleet.bill.gpu_time.value;
  return figures;
}

void simulate_into(SharedRun& run, const Node& scenario) {
  const auto give_reason = [&](std::string_view reason) {
    reason.copy(run.reason.data(), run.reason.size() - 1);
  };
  const ProcessResult process = run_forked([&] {
    log_errors_only();
    try {
      run.figures = figures_of(run_scenario(read_scenario(scenario)));
    } catch (const InputError& error) {
      give_reason(error.problem + "; " + error.remedy);
    }
  });
  if (process.status != 0)
    give_reason(fmt::format("the simulation ended with status {}: {}", process.status,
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
  ProgressBar bar;
  share_among_workers(
      count, jobs,
      [&](std::size_t index) {
        const Node source = scenario(runs[index]);
        warm_up(source);
        simulate_into(shared[index], source);
        return 1;
      },
      [&](std::size_t done) {
        bar.update(static_cast<double>(done) / static_cast<double>(count),
                   fmt::format("{} of {} runs", done, count));
      });
  std::vector<SimulatedRun> results;
  for (const SharedRun& run : shared)
    results.push_back({run.reason.front() == 0 ? "ok" : run.reason.data(), run.figures});
  return results;
}

}  // namespace epsim
