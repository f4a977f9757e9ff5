#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/cli/scenario_arguments.hpp"
#include "analysis/report/report.hpp"
#include "analysis/sweep/executors.hpp"
#include "analysis/sweep/results.hpp"
#include "core/log.hpp"
#include "core/workers.hpp"
#include "io/output_file.hpp"
#include "results/result_folder.hpp"

namespace epsim {
namespace {

class SweepCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    return scenario_.before({
        {"--vary KEY=VALUES", &vary_,
         "A key and its values: A,B,C or FROM..TO:STEP, where a STEP of x2 doubles (repeatable)"},
        {"--out DIR", &out_,
         "Write results.csv, sweep.json and report.html there, and keep finished points"},
        {"--seeds N", &seeds_, "Run each point with N seeds, for means with confidence intervals"},
        {"--phase PHASE", &phase_, "Sweep single prefill or decode steps in place of whole runs"},
        {"--batch N", &batch_, "The step's batch per GPU, unless `batch` is varied"},
        {"--context N", &context_, "The step's context, unless `context` is varied"},
        {"--pool NAME", &pool_, "The pool that takes the steps, if several could"},
        {"-j,--jobs N", &jobs_, "Points at once (default: all cores); on Slurm, tasks at once"},
        {"--executor NAME", &executor_, "local (the default), or slurm for a job array"},
        {"--sbatch OPTION", &sbatch_, "Pass an option on to sbatch (repeatable)"},
        {"--tasks N", &tasks_, "The most tasks in the job array (default: 1000)"},
        {"--slurm-task FILE", &slurm_task_, "Used by the job array: run one task's points"},
    });
  }

  Answer run() override {
    const bool on_slurm = option_value(
        "--executor", executor_, values::choice<bool>({{"local", false}, {"slurm", true}}), false);
    if (!on_slurm && (tasks_ || !sbatch_.empty()))
      throw InputError({}, "--sbatch and --tasks apply only to Slurm", "add --executor slurm");
    const SlurmOptions slurm{sbatch_, count("--tasks", tasks_), count("--jobs", jobs_)};
    const SweepRequest request = typed_request();
    const Grid grid(request);
    check_heat_map(grid);
    if (!slurm_task_) check_result_folder(out_, ResultKind::sweep);
    const PointStore store(grid, out_);
    if (slurm_task_) {
      run_slurm_task(store, *slurm_task_);
      return {"", "{}\n"};
    }

    for (const std::string& warning : grid.warnings()) log_warning(warning);
    store.forget_failures();
    const std::vector<std::size_t> pending = store.pending();
    log_info(fmt::format("{} of {} runs to do; if interrupted, the same command resumes",
                         pending.size(), grid.runs()));
    if (on_slurm) {
      run_on_slurm(store, request, slurm);
    } else {
      run_locally(store, pending, slurm.at_once.value_or(usable_cores()));
    }
    return report(grid,
                  collect_sweep(store, on_slurm ? "its Slurm task ended first; see slurm/*.log"
                                                : "its worker was killed"));
  }

 private:
  static std::optional<int> count(const char* flag, const std::optional<std::string>& text) {
    if (!text) return {};
    return option_value(flag, *text, values::integer(1, 10'000));
  }

  /// The flags that a sweep file also has become its keys.
  SweepRequest typed_request() const {
    SweepRequest request{scenario_.name, scenario_.overrides, vary_};
    const auto add = [&](const std::string& key, const auto& text, const auto& kind) {
      if (!text) return;
      option_value("--" + key, *text, kind);
      request.overrides.push_back(fmt::format("sweep.{}={}", key, *text));
    };
    add("seeds", seeds_, values::integer(1, max_seeds));
    add("phase", phase_, phase_value());
    add("batch", batch_, batch_value());
    add("context", context_, context_value());
    add("pool", pool_, values::text());
    return request;
  }

  Answer report(const Grid& grid, const Json& sweep) const {
    const Path folder = out_;
    const std::string json = json_text(sweep);
    write_files(folder, {{"report.html", sweep_report(sweep, grid)},
                         {"results.csv", rows_csv(sweep["points"])},
                         {"sweep.json", json}});
    for (const Json& warning : sweep["warnings"]) log_warning(warning.get<std::string>());
    return {sweep_text(sweep, folder), json};
  }

  ScenarioArguments scenario_;
  std::vector<std::string> vary_;
  std::string out_;
  std::optional<std::string> seeds_;
  std::optional<std::string> phase_;
  std::optional<std::string> batch_;
  std::optional<std::string> context_;
  std::optional<std::string> pool_;
  std::optional<std::string> jobs_;
  std::optional<std::string> executor_;
  std::vector<std::string> sbatch_;
  std::optional<std::string> tasks_;
  std::optional<std::string> slurm_task_;
};

const Registered<SweepCommand> sweep_command(
    50, "sweep", "Run a grid of scenarios or single steps, and rank them by cost and speed",
    {"epsim sweep my.yaml --vary decode.ep=32,72,144 --vary decode.units=1..4 --out out/grid",
     "epsim sweep my.yaml --phase decode --context 5000 --vary batch=16..256:x2 --out out/batch",
     "epsim sweep decode-ep --out out/decode-ep",
     "epsim sweep peak-hour-nodes --out out/nodes --executor slurm --sbatch=--time=30"});

}  // namespace
}  // namespace epsim
