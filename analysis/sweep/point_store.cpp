#include "analysis/sweep/point_store.hpp"

#include <fmt/format.h>

#include <cstring>
#include <nlohmann/json.hpp>
#include <set>

#include "analysis/sweep/figures.hpp"
#include "core/log.hpp"
#include "core/process.hpp"
#include "core/text.hpp"
#include "io/output_file.hpp"

namespace epsim {
namespace {

Json failure_record(const char* status, const std::string& reason) {
  return {{"status", status}, {"reason", reason}};
}

Json simulate_here(const Grid& grid, std::size_t index, const LoneInstance* loaded) {
  try {
    const SweepRun run = grid.run(index);
    if (grid.trains()) return training_record(train_scenario(run.scenario));
    if (!run.step) return run_record(run_scenario(run.scenario));
    return step_record(
        loaded != nullptr ? time_step(*loaded, *run.step) : time_step(run.scenario, *run.step),
        run.scenario.prices);
  } catch (const InputError& error) {
    return failure_record("impossible", error.what());
  }
}

std::string crash_reason(const ProcessResult& process) {
  const std::string last_words = split(trimmed(process.err), '\n').back();
  if (process.status <= 128) return last_words.empty() ? "it ended with no result" : last_words;
  return fmt::format("ended by signal {} ({}){}{}", process.status - 128,
                     strsignal(process.status - 128), last_words.empty() ? "" : ": ", last_words);
}

}  // namespace

PointStore::PointStore(const Grid& grid, const Path& folder)
    : grid_(grid), fingerprints_(grid), folder_(resolve_path(folder, {})) {
  check_writable(folder_ / "points", {"writable"});
}

Path PointStore::path_of(std::size_t run) const {
  return folder_ / "points" / (fingerprint(run) + ".json");
}

void PointStore::forget_failures() const {
  for (std::size_t run = 0; run < grid_.runs(); ++run) {
    const Json kept = record(run);
    if (kept.is_null() || kept["status"] == "crashed") std::filesystem::remove(path_of(run));
  }
}

// A network file system may answer a look-up by name from a stale cache. Listing the folder makes
// it refresh.
std::vector<std::size_t> PointStore::pending() const {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_ / "points"))
    names.insert(entry.path().filename());
  std::vector<std::size_t> runs;
  for (std::size_t run = 0; run < grid_.runs(); ++run) {
    if (!names.contains(fingerprint(run) + ".json")) runs.push_back(run);
  }
  return runs;
}

void PointStore::simulate(const std::vector<std::size_t>& runs) const {
  // Loading an instance takes longer than timing a step on it, so the runs share one. If that
  // fails, the loop below runs each of them alone and records the error.
  if (runs.size() > 1) {
    run_forked([&] {
      const SweepRun first = grid_.run(runs.front());
      const LoneInstance instance(first.scenario, role_for(first.step->phase), first.step->pool);
      for (const std::size_t run : runs) simulate_one(run, &instance);
    });
  }
  for (const std::size_t run : runs) {
    if (!std::filesystem::exists(path_of(run))) simulate_one(run, nullptr);
  }
}

void PointStore::simulate_one(std::size_t run, const LoneInstance* loaded) const {
  const ProcessResult process = run_forked([&] {
    log_errors_only();
    fmt::print("{}", json_text(simulate_here(grid_, run, loaded)));
  });
  fingerprints_.check_unchanged();
  write_checkpoint(path_of(run), process.status == 0
                                     ? process.out
                                     : json_text(failure_record("crashed", crash_reason(process))));
}

Json PointStore::record(std::size_t run) const {
  const Path path = path_of(run);
  if (!std::filesystem::is_regular_file(path)) return {};
  Json kept = Json::parse(read_file(path), nullptr, /*allow_exceptions=*/false);
  const auto has_text = [&](const char* key) {
    return kept.contains(key) && kept[key].is_string();
  };
  return has_text("status") && has_text("reason") ? kept : Json();
}

}  // namespace epsim
