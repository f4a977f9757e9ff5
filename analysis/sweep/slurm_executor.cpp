#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "analysis/sweep/executors.hpp"
#include "core/log.hpp"
#include "core/pipes.hpp"
#include "core/process.hpp"
#include "core/text.hpp"
#include "core/workers.hpp"
#include "io/output_file.hpp"
#include "policy/plugins.hpp"

namespace epsim {
namespace {

namespace fs = std::filesystem;

// Every path travels as an argument of the script, so no shell ever reads one.
constexpr std::string_view task_script = "#!/bin/sh\ncd \"$1\" || exit 1\nshift\nexec \"$@\"\n";
constexpr std::size_t steps_per_task = 100;  // a step takes far less time than starting a task
constexpr int most_failed_polls = 20;

/// `job` is what `sbatch --parsable` printed: "ID" or "ID;CLUSTER". Nothing if Slurm did not
/// answer.
std::optional<bool> is_in_queue(const std::string& job) {
  const std::vector<std::string> parts = split(job, ';');
  // The user's SQUEUE_STATES and the like would hide the job, which would then pass for finished.
  std::vector<std::string> command = {"env"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name = split(*entry, '=').front();
    if (name.starts_with("SQUEUE_")) command.push_back("--unset=" + name);
  }
  command.insert(command.end(), {"squeue", "--noheader", "--format=%F", "--jobs=" + parts[0]});
  if (parts.size() > 1) command.push_back("--clusters=" + parts[1]);
  const ProcessResult answer = run_program(command);
  if (answer.status == 0) return answer.out.find(parts[0]) != std::string::npos;
  if (answer.err.find("Invalid job id") != std::string::npos) return false;
  return {};
}

void wait_for_job(const PointStore& store, const std::string& job) {
  const std::size_t total = store.pending().size();
  SweepProgress progress;
  int failed_polls = 0;
  // Quick at first, and then gentle on a controller that many people share.
  for (Seconds pause = 200 * millisecond;; pause = std::min(1.2 * pause, 15 * second)) {
    const std::optional<bool> queued = is_in_queue(job);
    const std::size_t left = store.pending().size();
    if (left == 0 || queued == false) return;
    failed_polls = queued ? 0 : failed_polls + 1;
    if (failed_polls == most_failed_polls) {
      throw std::runtime_error(
          fmt::format("squeue does not answer about job {}; run the same command to resume", job));
    }
    progress.update(total - std::min(left, total), total);
    std::this_thread::sleep_for(std::chrono::duration<double>(pause / second));
  }
}

std::vector<std::string> users_sbatch_arguments(const SlurmOptions& options) {
  std::vector<std::string> arguments;
  for (const std::string& typed : options.sbatch) {
    for (std::string& argument : sbatch_arguments(typed)) {
      const std::string name = argument.substr(0, argument.find('='));
      if (name == "--array" || name.starts_with("-a") || name == "--wrap" ||
          name == "--test-only") {
        throw InputError({"--sbatch"}, in_quotes(name) + " would replace the sweep's job array",
                         "shape the array with --tasks and -j");
      }
      arguments.push_back(std::move(argument));
    }
  }
  return arguments;
}

/// Slurm expands each % in a log's whole path, unless the path has a backslash: then none.
std::string log_pattern(const Path& folder) {
  const bool is_literal = folder.native().find('\\') != std::string::npos;
  const char special = is_literal ? '\\' : '%';
  return fmt::format("{}/{}.log",
                     fmt::join(split(folder.native(), special), std::string(2, special)),
                     is_literal ? "tasks" : "%A_%a");
}

std::string submit_array(const PointStore& store, const SweepRequest& request,
                         const SlurmOptions& options) {
  const std::vector<std::size_t> runs = store.pending();
  const std::size_t per_task = store.grid().settings().phase && !options.tasks ? steps_per_task : 1;
  const std::size_t tasks = std::min<std::size_t>((runs.size() + per_task - 1) / per_task,
                                                  options.tasks.value_or(default_slurm_tasks));
  std::vector<std::string> shares(tasks);  // a line for each task
  for (std::size_t index = 0; index < runs.size(); ++index)
    shares[index * tasks / runs.size()] += store.fingerprint(runs[index]) + " ";
  const std::string list_text = fmt::to_string(fmt::join(shares, "\n"));
  const Path folder = store.folder() / "slurm";
  const Path list = folder / fmt::format("tasks-{:016x}.txt", std::hash<std::string>{}(list_text));
  write_checkpoint(list, list_text);
  write_checkpoint(folder / "task.sh", task_script);

  std::vector<std::string> command = {
      "sbatch",
      "--parsable",
      "--job-name=epsim-sweep",
      "--chdir=" + folder.string(),
      "--output=" + log_pattern(folder),
      "--open-mode=append",
      fmt::format("--array=0-{}%{}", tasks - 1, options.at_once.value_or(static_cast<int>(tasks)))};
  for (std::string& argument : users_sbatch_arguments(options))
    command.push_back(std::move(argument));
  command.insert(command.end(),
                 {folder / "task.sh", fs::current_path(), fs::canonical("/proc/self/exe"), "sweep",
                  "--out=" + store.folder().string(), "--slurm-task=" + list.string()});
  for (const std::string& assignment : request.overrides) command.push_back("--set=" + assignment);
  for (const std::string& assignment : request.vary) command.push_back("--vary=" + assignment);
  for (const Path& plugin : loaded_plugins()) command.push_back("--plugin=" + plugin.string());
  command.insert(command.end(), {"--", request.file});

  const ProcessResult answer = run_program(command);
  const std::string said = fmt::to_string(fmt::join(split(trimmed(answer.err), '\n'), " "));
  std::string job = split(trimmed(answer.out), '\n').back();
  if (answer.status != 0 || !parse_number(split(job, ';').front()))
    throw std::runtime_error("the job array was not submitted: " + said);
  if (!said.empty()) log_warning(said);
  log_info(
      fmt::format("submitted Slurm job {} with {} task{}; it goes on if you interrupt this "
                  "command, and its logs are in {}",
                  job, tasks, tasks == 1 ? "" : "s", folder.string()));
  return job;
}

}  // namespace

std::vector<std::string> sbatch_arguments(const std::string& typed) {
  std::vector<std::string> arguments;
  for (std::string_view rest = trimmed(typed); !rest.empty();) {
    const std::string_view option = trimmed(rest.substr(0, rest.find(" -")));
    if (!option.starts_with('-')) {
      throw InputError({"--sbatch"}, in_quotes(option) + " is not an option of sbatch",
                       "write it like --sbatch=--partition=cpu");
    }
    rest = trimmed(rest.substr(option.size()));
    const std::size_t space = option.find(' ');
    const bool value_follows = space < option.find('=');
    arguments.emplace_back(value_follows ? option.substr(0, space) : option);
    if (value_follows) arguments.emplace_back(trimmed(option.substr(space)));
  }
  return arguments;
}

void run_on_slurm(const PointStore& store, const SweepRequest& request,
                  const SlurmOptions& options) {
  if (const std::optional<Path> pipe = any_copied_pipe())
    throw InputError({*pipe}, "Slurm's tasks cannot read this pipe", "save it to a file");
  const Path job_file = store.folder() / "slurm" / "job";
  if (fs::exists(job_file) && !store.pending().empty()) {
    const std::string earlier(trimmed(read_file(job_file)));
    if (parse_number(split(earlier, ';').front()) && is_in_queue(earlier) != false) {
      log_info(
          fmt::format("waiting for Slurm job {}, which this folder's last sweep submitted; "
                      "scancel it if you no longer want it",
                      earlier));
      wait_for_job(store, earlier);
    }
  }
  if (!store.pending().empty()) {
    fs::remove(job_file);  // having been read, it could not be replaced
    const std::string job = submit_array(store, request, options);
    write_checkpoint(job_file, job + "\n");
    wait_for_job(store, job);
  }
  fs::remove(job_file);
}

void run_slurm_task(const PointStore& store, const Path& list) {
  const auto setting = [](const char* name) {
    const char* text = std::getenv(name);
    return parse_number(text != nullptr ? text : "");
  };
  const std::vector<std::string> shares = split(read_file(list), '\n');
  const double task = setting("SLURM_ARRAY_TASK_ID").value_or(-1);
  if (task < 0 || task >= static_cast<double>(shares.size())) {
    throw InputError({"--slurm-task"}, "this is not a task of the sweep's job array",
                     "use --executor slurm, which submits one");
  }
  const std::vector<std::string> names =
      split(trimmed(shares[static_cast<std::size_t>(task)]), ' ');
  const std::set<std::string> share(names.begin(), names.end());
  std::size_t known = 0;
  std::vector<std::size_t> runs;
  for (std::size_t run = 0; run < store.grid().runs(); ++run) {
    if (!share.contains(store.fingerprint(run))) continue;
    ++known;
    if (store.record(run).is_null()) runs.push_back(run);  // a requeued task has done some
  }
  if (known < share.size()) {
    throw InputError({}, "the scenario, an input file or the program changed after submission",
                     "run the sweep's command again");
  }
  const double cores = setting("SLURM_CPUS_PER_TASK").value_or(1);
  run_locally(store, runs, static_cast<int>(std::clamp<double>(cores, 1, usable_cores())));
}

}  // namespace epsim
