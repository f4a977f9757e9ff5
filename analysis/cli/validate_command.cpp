#include <nlohmann/json.hpp>

#include "analysis/cli/metrics_arguments.hpp"
#include "analysis/monitoring/replay.hpp"
#include "analysis/report/page.hpp"
#include "analysis/runs/run_errors.hpp"
#include "analysis/validate/validate.hpp"
#include "core/log.hpp"
#include "core/workers.hpp"
#include "io/output_file.hpp"
#include "results/result_folder.hpp"
#include "scenario/scenario.hpp"

namespace epsim {
namespace {

class ValidateCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    return metrics_.after(
        {{"--quick", &quick_, "Check only single steps and all-to-alls, and skip the whole runs"},
         {"--markdown FILE", &markdown_, "Also write the tables as Markdown"},
         {"--chart FILE", &chart_, "Also draw the errors, as SVG"},
         {"--runs FILE...", &runs_,
          "Compare with your own benchmark runs: a CSV file of runs, or a benchmark tool's JSON "
          "results; see docs/calibration.md"},
         {"--scenario FILE", &scenario_,
          "The deployment that JSON results or metrics were measured on"},
         {"--set KEY=VALUE", &set_, "With --runs or --metrics: change a scenario key"},
         {"--line N", &line_, "With --runs: only the run on this line of the file"},
         {"--write-scenario FILE", &written_, "With --line: also write that run as a scenario"},
         {"-j,--jobs N", &jobs_, "Runs to simulate at once; default: one for each core"},
         {"--out DIR", &out_,
          "With --metrics: write validation.json, scenario.yaml and report.html there"}},
        "Compare over time with");
  }

  Answer run() override {
    if (metrics_.are_given()) return compare_metrics();
    require_for(out_, "--out", false, "--metrics");
    const bool has_runs = !runs_.empty();
    require_for(line_, "--line", runs_.size() == 1, "--runs with one file");
    require_for(scenario_, "--scenario", has_runs, "--runs");
    require_for(written_, "--write-scenario", line_.has_value(), "--runs and --line");
    if (!set_.empty()) require_for(set_.front(), "--set", has_runs, "--runs");
    if (jobs_ && quick_)
      throw InputError({}, "--jobs has no effect with --quick", "leave one of them out");
    return has_runs ? compare_runs() : compare_published();
  }

 private:
  int jobs() const {
    return option_value("--jobs", jobs_, values::integer(1, 4096), usable_cores());
  }

  Answer compare_metrics() const {
    if (quick_ || markdown_ || chart_ || !runs_.empty() || line_ || written_ || jobs_)
      throw InputError({"--metrics"},
                       "it goes only with --scenario, --set, --last, --where and --out",
                       "leave the others out");
    const Node fleet = MetricsArguments::fleet(scenario_, set_);
    if (out_) check_result_folder(*out_, ResultKind::validation);
    const monitoring::Replay replay = monitoring::replay(metrics_.read(), fleet);
    const Json json = monitoring::replay_json(replay);
    if (out_) {
      Json shown = json;
      shown["scenario"] = scenario_yaml(replay.scenario);
      write_files(*out_, {{"report.html", report_page({"metrics.js"}, shown)},
                          {"scenario.yaml", shown["scenario"]},
                          {"validation.json", json_text(json)}});
    }
    for (const std::string& warning : replay.warnings) log_warning(warning);
    return {monitoring::replay_text(replay), json_text(json)};
  }

  Answer compare_runs() const {
    if (quick_ || markdown_) {
      throw InputError({},
                       std::string(quick_ ? "--quick" : "--markdown") + " does not go with --runs",
                       "leave it out");
    }
    std::vector<MeasuredRun> runs = read_measured_runs(runs_, scenario_, set_);
    if (line_) {
      const int line = option_value("--line", *line_, values::integer(1, 1 << 30));
      std::erase_if(runs, [&](const MeasuredRun& run) { return run.where.line != line; });
      if (runs.empty()) {
        throw InputError({runs_.front(), line}, "no run begins on this line",
                         "count lines from the top of the file, the header's included");
      }
    }
    if (written_) write_file(*written_, scenario_yaml(read_scenario(runs.front().scenario)));
    std::optional<OutputFile> chart(chart_);
    std::vector<SimulatedRun> simulated = simulate_runs(runs, jobs());
    if (std::none_of(simulated.begin(), simulated.end(), std::mem_fn(&SimulatedRun::is_ok)))
      throw InputError(runs.front().where, "no run could be simulated", simulated.front().status);
    const RunComparison comparison(std::move(runs), std::move(simulated));
    if (const std::optional<InputError> fault = unit_fault(comparison)) log_warning(fault->what());
    if (chart) {
      chart->write(comparison_chart(comparison));
      chart->commit();
    }
    return {comparison_text(comparison), json_text(comparison_json(comparison))};
  }

  Answer compare_published() const {
    // Opened first, so that a bad path is refused before the long work.
    std::optional<OutputFile> markdown(markdown_);
    std::optional<OutputFile> chart(chart_);
    const Validation validation = validate(published_sources(), quick_);
    if (markdown) {
      markdown->write(validation_markdown(validation));
      markdown->commit();
    }
    if (chart) {
      chart->write(validation_chart(validation));
      chart->commit();
    }
    Json json = validation_json(validation);
    std::string text = validation_text(validation);
    if (!quick_) {
      const std::vector<MeasuredRun> runs = read_runs(builtin_path(cited_runs), {});
      const RunComparison comparison(runs, simulate_runs(runs, jobs()));
      json.update(comparison_json(comparison));
      text += "\nBenchmark runs of vLLM, SGLang and TensorRT-LLM (SemiAnalysis's InferenceX)\n" +
              comparison_text(comparison);
    }
    return {text, json_text(json)};
  }

  bool quick_ = false;
  std::vector<std::string> runs_;
  std::vector<std::string> set_;
  std::optional<std::string> line_;
  std::optional<std::string> scenario_;
  std::optional<std::string> written_;
  std::optional<std::string> jobs_;
  std::optional<std::string> markdown_;
  std::optional<std::string> chart_;
  std::optional<std::string> out_;
  MetricsArguments metrics_;
};

const Registered<ValidateCommand> validate_command(
    120, "validate", "Rerun published figures or measured runs, and print the errors",
    {"epsim validate", "epsim validate --quick --chart errors.svg",
     "epsim validate --runs runs.csv",
     "epsim validate --metrics http://localhost:9090 --last 6h --scenario my.yaml --out "
     "out/match"});

}  // namespace
}  // namespace epsim
