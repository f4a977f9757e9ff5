#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/calibrate/calibration_report.hpp"
#include "analysis/cli/metrics_arguments.hpp"
#include "analysis/monitoring/replay.hpp"
#include "analysis/runs/fit_runs.hpp"
#include "config/movable.hpp"
#include "config/yaml.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "core/workers.hpp"
#include "io/output_file.hpp"
#include "scenario/scenario.hpp"

namespace epsim {
namespace {

class CalibrateCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    return metrics_.after(
        {{"MEASUREMENTS", &files_,
          "CSV files of kernel timings, or folders of them; see docs/calibration.md"},
         {"--gpu NAME", &gpu_,
          "The GPU that they were taken on, or several with commas between: a built-in or a "
          "data sheet"},
         {"--runs FILE...", &runs_,
          "Fit to benchmark runs instead: a CSV file of runs, or a benchmark tool's JSON "
          "results; see docs/calibration.md"},
         {"--scenario FILE", &scenario_,
          "The deployment that JSON results or metrics were measured on"},
         {"--set KEY=VALUE", &set_, "With --runs: change a scenario key for every run"},
         {"--all-rows", &all_rows_, "Fit kernels to every row, and hold none out as a test"},
         {"--leave-out", &leaves_out_,
          "With --runs: also cross-validate, leaving out each model, GPU and set in turn"},
         {"--all-profiles", &all_profiles_,
          "With --runs: fit the profiles of all their engines and dates together, and write "
          "them in the folder --out"},
         {"-j,--jobs N", &jobs_, "Runs to simulate at once; default: one for each core"},
         {"--out PROFILE", &out_, "The software profile to write"},
         {"--base PROFILE", &base_,
          "The profile to start from, which supplies every value that is not fitted (default: "
          "that of the runs, and for kernels vllm)"}},
        "Fit instead to");
  }

  Answer run() override {
    if (metrics_.are_given() && (!runs_.empty() || !files_.empty()))
      throw InputError({"--metrics"}, "other measurements are given too", "fit to one kind");
    const bool has_runs = !runs_.empty() || metrics_.are_given();
    require_for(gpu_, "--gpu", !has_runs, "kernel timings in place of --runs");
    require_for(scenario_, "--scenario", has_runs, "--runs");
    require_for(jobs_, "--jobs", has_runs, "--runs");
    if (all_rows_) require_for("", "--all-rows", !has_runs, "a file of kernel timings");
    if (!set_.empty() || leaves_out_)
      require_for("", leaves_out_ ? "--leave-out" : "--set", has_runs, "--runs");
    if (all_profiles_)
      require_for("", "--all-profiles", has_runs && !base_, "--runs without --base");
    if (!has_runs && (files_.empty() || !gpu_)) {
      throw InputError({},
                       !files_.empty() ? "--gpu is required" : "a file of MEASUREMENTS is required",
                       "give kernel timings and their --gpu, or else --runs");
    }
    return has_runs ? fit_to_runs() : fit_to_kernels(gpu_.value_or(""));
  }

 private:
  /// An alias such as `vllm` moves in later releases, and would change the fitted profile with it.
  /// So a built-in base goes by its own name, which is the dated one.
  static Path as_base(const Path& profile, const Path& file) {
    return is_builtin(profile) ? Path(load_software(profile).name)
                               : movable_path(profile, file.parent_path());
  }

  static std::string wrote(const std::string& file) {
    return fmt::format("Wrote {0}; use it with --set software={0}\n", file);
  }

  Answer fit_to_kernels(const std::string& names) const {
    std::vector<Gpu> gpus;
    for (const std::string& name : split(names, ',')) {
      Gpu gpu = load_gpu(
          option_value("--gpu", std::string(trimmed(name)), values::builtin_or_file(gpu_folder)));
      if (std::ranges::count(gpus, gpu.name, &Gpu::name) > 0)
        throw InputError({"--gpu"}, gpu.name + " is given twice", "keep one");
      gpus.push_back(std::move(gpu));
    }
    const Path base =
        option_value("--base", base_.value_or("vllm"), values::builtin_or_file(software_folder));
    const Timings timings = read_timings(files_, gpus);
    const std::vector<Calibration> fits = calibrate(timings, gpus, base, !all_rows_);
    for (const Calibration& each : fits) {
      for (const std::string& warning : each.warnings)
        log_warning(gpus.size() > 1 ? each.gpu + ": " + warning : warning);
    }
    write_file(out_, profile_text(fits, as_base(base, out_)));
    return {calibration_text(fits, timings) + wrote(out_),
            json_text(calibration_json(fits, timings))};
  }

  /// Gives every run its base profile, and returns those with what `--set` has changed in them.
  BaseProfiles settle_bases(std::vector<MeasuredRun>& runs) const {
    BaseProfiles bases;
    for (MeasuredRun& run : runs) {
      const Scenario scenario = read_scenario(run.scenario);
      for (const PoolSettings& pool : scenario.pools) {
        if (!pool.software || !pool.software->profile) continue;
        throw InputError(run.scenario.locate(pool.key("software")),
                         "a pool with a profile of its own would not use the fitted one",
                         "name one profile for the whole scenario");
      }
      SoftwareChoice own = scenario.software;
      if (base_)
        own.profile = option_value("--base", *base_, values::builtin_or_file(software_folder));
      if (all_profiles_) run.profile = own.profile.value_or(Path{}).stem();
      const SoftwareChoice& base = bases.try_emplace(run.profile, own).first->second;
      if (own.profile != base.profile) {
        throw InputError(
            run.where,
            "this run's engine or date gives it a different profile from an earlier run's",
            "name one with --base, or fit each under a name of its own with --all-profiles");
      }
      set_value(run.scenario, "software", software_value().show(base));
      run.engine = load_software(base.profile.value_or(Path{})).rules.name;
    }
    return bases;
  }

  Path file_of(const std::string& profile) const {
    return all_profiles_ ? Path(out_) / (profile + ".yaml") : Path(out_);
  }

  Node fitted_profile(const RunFit& fit, const std::string& name,
                      const SoftwareChoice& base) const {
    const Path start = base.profile.value_or(Path{});
    // A built-in profile's source has all that is fitted, and its part has all that is not.
    const Path part = Path("parts") / start.filename();
    const bool is_remade = all_profiles_ && is_builtin(start) && exists(out_ / part);
    Node profile{.kind = Node::Kind::map};
    set_value(profile, "base",
              values::text().show(is_remade ? part : as_base(start, file_of(name))));
    if (!base.changes.children.empty()) overlay(profile, base.changes);
    for (const FittedParameter& parameter : fit.parameters) {
      if (parameter.profile == name && (is_remade || parameter.after != parameter.before))
        set_value(profile, parameter.key, values::text().show(parameter.after));
    }
    set_value(profile, is_remade ? "accuracy" : "own_accuracy",
              show_settings(fit.accuracy.at(name)));
    return profile;
  }

  Answer fit_to_runs() const {
    std::vector<std::string> files = runs_;
    files.insert(files.end(), files_.begin(), files_.end());
    std::vector<MeasuredRun> runs =
        files.empty()
            ? monitoring::runs_of(metrics_.read(), MetricsArguments::fleet(scenario_, set_))
            : read_measured_runs(files, scenario_, set_);
    const BaseProfiles bases = settle_bases(runs);
    // Opened first, so that a bad path is refused before the long work.
    std::map<std::string, OutputFile> outs;
    for (const auto& [name, base] : bases) outs.emplace(name, file_of(name));
    const RunFit fit = fit_runs(
        runs, bases,
        {option_value("--jobs", jobs_, values::integer(1, 4096), usable_cores()), leaves_out_});
    std::string text = run_fit_text(fit);
    for (const auto& [name, base] : bases) {
      outs.at(name).write("# Fitted by `epsim calibrate --runs`. All else comes from the base.\n" +
                          to_yaml(fitted_profile(fit, name, base), true));
      outs.at(name).commit();
      text += wrote(file_of(name));
    }
    return {text, json_text(run_fit_json(fit))};
  }

  std::vector<std::string> files_;
  std::optional<std::string> gpu_;
  std::vector<std::string> runs_;
  std::optional<std::string> scenario_;
  std::vector<std::string> set_;
  bool leaves_out_ = false;
  bool all_profiles_ = false;
  bool all_rows_ = false;
  std::optional<std::string> jobs_;
  std::string out_;
  std::optional<std::string> base_;
  MetricsArguments metrics_;
};

const Registered<CalibrateCommand> calibrate_command(
    110, "calibrate", "Fit a software profile to your own kernel timings or benchmark runs",
    {"epsim calibrate timings.csv --gpu h100 --base sglang-2025-05 --out ours.yaml",
     "epsim calibrate --runs results/*.json --scenario my.yaml --out ours.yaml"});

}  // namespace
}  // namespace epsim
