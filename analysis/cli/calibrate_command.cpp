#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/calibrate/calibrate.hpp"
#include "analysis/cli/engine_arguments.hpp"
#include "analysis/runs/fit_runs.hpp"
#include "config/movable.hpp"
#include "config/yaml.hpp"
#include "core/log.hpp"
#include "core/workers.hpp"
#include "io/output_file.hpp"
#include "scenario/scenario.hpp"

namespace epsim {
namespace {

class CalibrateCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    return {{"MEASUREMENTS", &files_, "A CSV file of kernel timings; see docs/calibration.md"},
            {"--gpu NAME", &gpu_, "The GPU that they were taken on: a built-in or a data sheet"},
            {"--runs FILE...", &runs_,
             "Fit to benchmark runs instead: a CSV file of runs, or a benchmark tool's JSON "
             "results; see docs/calibration.md"},
            {"--scenario FILE", &scenario_, "The deployment that JSON results were measured on"},
            {"--set KEY=VALUE", &set_, "With --runs: change a scenario key for every run"},
            {"--all-rows", &all_rows_, "Fit kernels to every row, and hold none out as a test"},
            {"--leave-out", &leaves_out_,
             "With --runs: also cross-validate, leaving out each model and each GPU in turn"},
            {"-j,--jobs N", &jobs_, "Runs to simulate at once; default: one for each core"},
            {"--out PROFILE", &out_, "The software profile to write"},
            {"--base PROFILE", &base_,
             "The profile to start from, which supplies every value that is not fitted (default: "
             "that of the runs, and for kernels vllm)"}};
  }

  Answer run() override {
    const bool has_runs = !runs_.empty();
    require_for(gpu_, "--gpu", !has_runs, "kernel timings in place of --runs");
    require_for(scenario_, "--scenario", has_runs, "--runs");
    require_for(jobs_, "--jobs", has_runs, "--runs");
    if (all_rows_) require_for("", "--all-rows", !has_runs, "a file of kernel timings");
    if (!set_.empty() || leaves_out_)
      require_for("", leaves_out_ ? "--leave-out" : "--set", has_runs, "--runs");
    if (!has_runs && (files_.size() != 1 || !gpu_)) {
      throw InputError(
          {}, files_.size() == 1 ? "--gpu is required" : "one file of MEASUREMENTS is required",
          "give kernel timings and their --gpu, or else --runs");
    }
    Answer answer = has_runs ? fit_to_runs() : fit_to_kernels(gpu_.value_or(""));
    answer.text += "Wrote " + out_ + "; use it with --set software=" + out_ + "\n";
    return answer;
  }

 private:
  /// An alias such as `vllm` moves in later releases, and would change the fitted profile with it.
  /// So a built-in base goes by its own name, which is the dated one.
  Path as_base(const Path& profile) const {
    return is_builtin(profile) ? Path(load_software(profile).name)
                               : movable_path(profile, Path(out_).parent_path());
  }

  Answer fit_to_kernels(const std::string& gpu_name) const {
    const Gpu gpu = load_gpu(option_value("--gpu", gpu_name, values::builtin_or_file(gpu_folder)));
    const Path base =
        option_value("--base", base_.value_or("vllm"), values::builtin_or_file(software_folder));
    const Software software = load_software(base);
    const Calibration fits =
        calibrate(read_measurements(files_.front(), gpu, software.kernels_on(gpu.name)), gpu,
                  software, !all_rows_);
    for (const std::string& warning : fits.warnings) log_warning(warning);
    write_file(out_, profile_text(fits, as_base(base)));
    return {calibration_text(fits), json_text(calibration_json(fits))};
  }

  /// Gives every run the base profile, and returns it with what `--set` has changed in it.
  SoftwareChoice settle_base(std::vector<MeasuredRun>& runs) const {
    SoftwareChoice base = read_scenario(runs.front().scenario).software;
    if (base_)
      base.profile = option_value("--base", *base_, values::builtin_or_file(software_folder));
    for (const MeasuredRun& run : runs) {
      const Scenario scenario = read_scenario(run.scenario);
      for (const PoolSettings& pool : scenario.pools) {
        if (!pool.software || !pool.software->profile) continue;
        throw InputError(run.scenario.locate(fmt::format("{}.software", role_name(pool.role))),
                         "a pool with a profile of its own would not use the fitted one",
                         "name one profile for the whole scenario");
      }
      if (!base_ && scenario.software.profile != base.profile) {
        throw InputError(
            run.where,
            "this run's engine or date gives it a different profile from the first run's",
            "fit each profile's runs separately, or name one with --base");
      }
    }
    for (MeasuredRun& run : runs) set_value(run.scenario, "software", software_value().show(base));
    return base;
  }

  Answer fit_to_runs() const {
    std::vector<std::string> files = runs_;
    files.insert(files.end(), files_.begin(), files_.end());
    std::vector<MeasuredRun> runs = read_measured_runs(files, scenario_, set_);
    const SoftwareChoice base = settle_base(runs);
    OutputFile out(out_);  // opened first, so that a bad path is refused before the long work
    const RunFit fit = fit_runs(
        runs, load_software(base, {}),
        {option_value("--jobs", jobs_, values::integer(1, 4096), usable_cores()), leaves_out_});
    Node profile{.kind = Node::Kind::map};
    set_value(profile, "base", values::text().show(as_base(base.profile.value_or(Path{}))));
    if (!base.changes.children.empty()) overlay(profile, base.changes);
    for (const FittedParameter& parameter : fit.parameters) {
      if (parameter.after != parameter.before)
        set_value(profile, parameter.key, values::text().show(parameter.after));
    }
    out.write("# Fitted by `epsim calibrate --runs`. All else comes from the base.\n" +
              to_yaml(profile));
    out.commit();
    return {run_fit_text(fit), json_text(run_fit_json(fit))};
  }

  std::vector<std::string> files_;
  std::optional<std::string> gpu_;
  std::vector<std::string> runs_;
  std::optional<std::string> scenario_;
  std::vector<std::string> set_;
  bool leaves_out_ = false;
  bool all_rows_ = false;
  std::optional<std::string> jobs_;
  std::string out_;
  std::optional<std::string> base_;
};

const Registered<CalibrateCommand> calibrate_command(
    110, "calibrate", "Fit a software profile to your own kernel timings or benchmark runs",
    {"epsim calibrate timings.csv --gpu h100 --base sglang-2025-05 --out ours.yaml",
     "epsim calibrate --runs results/*.json --scenario my.yaml --out ours.yaml"});

}  // namespace
}  // namespace epsim
