#include <nlohmann/json.hpp>

#include "analysis/report/report.hpp"
#include "cli/scenario_arguments.hpp"
#include "core/log.hpp"
#include "core/progress.hpp"
#include "run/request_log.hpp"
#include "run/summary.hpp"

namespace epsim {
namespace {

class RunProgress final : public Observer {
 public:
  explicit RunProgress(Seconds starts_at) : starts_at_(starts_at) {}

  void on_minute(Seconds time, double done) override {
    bar_.update(done, clock_text(starts_at_ + time));
  }

 private:
  Seconds starts_at_;
  ProgressBar bar_;
};

class RunCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    return scenario_.before({
        {"--out DIR", &out_,
         "Write summary.json, timeseries.csv, scenario.yaml and report.html there"},
        {"--requests FILE", &requests_, "Write a CSV row per request, with its time in each stage"},
    });
  }

  Answer run() override {
    const Scenario scenario = scenario_.load();
    Deployment deployment(scenario);
    // Fails now, and not after a long run, if the folder cannot be written to.
    if (out_) OutputFile(Path(*out_) / "summary.json").close();

    RunOptions options;
    std::optional<RequestLog> request_log;
    if (requests_)
      options.observers.push_back(&request_log.emplace(*requests_, deployment.workload.classes));
    std::optional<RunProgress> progress(std::in_place, deployment.workload.starts_at);
    options.observers.push_back(&*progress);

    const RunResult result = run_scenario(scenario, std::move(deployment), options);
    progress.reset();
    if (request_log) request_log->commit();
    if (out_) {
      write_results(result, *out_);
      write_run_report(result, *out_);
    }
    for (const std::string& warning : result.warnings) log_warning(warning);
    return {summary_text(result), json_text(summary_json(result))};
  }

 private:
  ScenarioArguments scenario_;
  std::optional<std::string> out_;
  std::optional<std::string> requests_;
};

const Registered<RunCommand> run_command(
    10, "run", "Simulate a scenario: nodes, latency, cost and margin",
    {"epsim run deepseek-day --out out/day",
     "epsim run my.yaml --set decode.ep=72 --set decode.units=4 --json"});

}  // namespace
}  // namespace epsim
