#include <nlohmann/json.hpp>

#include "analysis/audit/auditor.hpp"
#include "analysis/cli/engine_arguments.hpp"
#include "analysis/cli/scenario_arguments.hpp"
#include "analysis/report/report.hpp"
#include "analysis/timeline/run_views.hpp"
#include "core/log.hpp"
#include "core/progress.hpp"
#include "io/output_file.hpp"
#include "results/adviser.hpp"
#include "results/messages_run.hpp"
#include "results/request_log.hpp"
#include "results/result_folder.hpp"
#include "results/summary.hpp"

namespace epsim {
namespace {

class RunProgress final : public Observer {
 public:
  explicit RunProgress(Seconds starts_at) : starts_at_(starts_at) {}

  bool wants_steps() const override { return false; }
  void on_minute(Seconds time, const MinuteRow& /*row*/, double done) override {
    bar_.update(done, clock_text(starts_at_ + time));
  }

 private:
  Seconds starts_at_;
  ProgressBar bar_;
};

class RunCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    return scenario_.before(engine_.after(
        {{"--out DIR", &out_,
          "Write summary.json, timeseries.csv, scenario.yaml, report.html and an audit's traces "
          "there"},
         {"--requests FILE", &requests_,
          "Write a CSV row per request, with its time in each stage"},
         {"--no-advice", &no_advice_, "If the SLO is missed, do not try changes that may help"},
         {"--window FROM..TO", &window_, "What the timeline covers: 14:00..14:01, or +2h..+121min"},
         {"--replay STEP", &replay_,
          "Simulate one step of the window again on the messages engine: the longest of a pool "
          "(decode) or of an instance (decode-3), or one by number (decode-3:1200)"}},
        std::to_string(default_run_layers) + " in a run, and all in a replay"));
  }

  Answer run() override {
    const bool on_messages = engine_.wants_messages();
    const MessageOptions detail = engine_.message_options();
    const char* const simulated = "--engine messages or --replay";
    require_for(engine_.flows, "--flows", on_messages || replay_, simulated);
    require_for(engine_.layers, "--layers", on_messages || replay_, simulated);
    require_for(window_, "--window", engine_.timeline || replay_, "--timeline or --replay");
    require_for(engine_.gpus, "--gpus", engine_.timeline && replay_, "--timeline and --replay");

    const Scenario scenario = scenario_.load();
    std::optional<Adviser> adviser;
    if (!no_advice_) adviser.emplace(scenario);
    Deployment deployment(scenario);

    RunOptions options =
        on_messages ? messages_run_options(scenario, deployment, detail) : RunOptions{};
    RunViews views({engine_.timeline, window_, replay_, engine_.gpus, detail}, scenario, deployment,
                   options);
    std::optional<RequestLog> request_log;
    if (requests_)
      options.observers.push_back(&request_log.emplace(*requests_, scenario, deployment));
    std::optional<Auditor> auditor;
    if (scenario.audit && !on_messages)
      auditor.emplace(scenario, *scenario.audit, deployment, options);
    if (scenario.audit && on_messages) log_info("there is no audit, as the run is on messages");
    if (out_) {
      check_result_folder(*out_, ResultKind::run,
                          auditor ? auditor->trace_names() : std::vector<std::string>{});
    }
    std::optional<RunProgress> progress(std::in_place, deployment.workload.starts_at);
    options.observers.push_back(&*progress);

    RunResult result = run_scenario(scenario, std::move(deployment), options);
    progress.reset();
    if (auditor) auditor->finish(result, out_);
    if (adviser) adviser->advise(result);
    if (request_log) request_log->commit();
    const std::optional<ReplayedStep> replayed = views.finish(result);
    if (out_) write_run(result, *out_);
    for (const std::string& warning : result.warnings) log_warning(warning);
    Json json = summary_json(result);
    if (replayed) json["replay"] = replay_json(*replayed);
    return {summary_text(result) + (replayed ? "\n" + replay_text(*replayed) : ""),
            json_text(json)};
  }

 private:
  ScenarioArguments scenario_;
  std::optional<std::string> out_;
  std::optional<std::string> requests_;
  bool no_advice_ = false;
  EngineArguments engine_;
  std::optional<std::string> window_;
  std::optional<std::string> replay_;
};

const Registered<RunCommand> run_command(
    10, "run", "Simulate a scenario: nodes, latency, cost and margin",
    {"epsim run deepseek-day --out out/day",
     "epsim run my.yaml --set decode.ep=72 --set decode.units=4 --json",
     "epsim run deepseek-day --timeline fleet.json.gz --window 14:00..14:01 --replay decode",
     "epsim run my.yaml --engine messages --set duration=30s"});

}  // namespace
}  // namespace epsim
