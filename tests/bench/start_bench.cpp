#include <benchmark/benchmark.h>
#include <unistd.h>

#include "core/files.hpp"
#include "core/process.hpp"
#include "family_time.hpp"

namespace epsim {
namespace {

FamilyTime time_of(std::vector<std::string> command) {
  command.insert(command.begin(),
                 std::filesystem::read_symlink("/proc/self/exe").replace_filename("epsim"));
  ProcessResult result;
  const FamilyTime time = family_time([&] { result = run_program(command); });
  if (result.status != 0) throw std::runtime_error(result.err);
  return time;
}

/// The CPU time of a whole command, from the loading of its libraries to its exit.
void start(benchmark::State& state, const std::vector<std::string>& command) {
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(time_of(command).cpu_s);
}

/// The README's command against the same without its audit, by the clock on the wall.
void audited_day(benchmark::State& state) {
  const Path out =
      std::filesystem::temp_directory_path() / ("epsim-day-" + std::to_string(getpid()));
  const auto wall_s = [&](const std::string& audit) {
    return time_of({"run", "deepseek-day", "--out", out, "--set=audit=" + audit}).wall_s;
  };
  for ([[maybe_unused]] auto iteration : state) {
    const double before = wall_s("none");
    const double audited = wall_s("1h");
    state.SetIterationTime(audited);
    state.counters["over_plain"] = 2 * audited / (before + wall_s("none"));
  }
  std::filesystem::remove_all(out);
}
BENCHMARK(audited_day)
    ->Name("production/audited_day")
    ->Iterations(1)
    ->UseManualTime()
    ->Unit(benchmark::kSecond);

const bool starts_registered = [] {
  const auto add = [](const char* name, const std::vector<std::string>& command) {
    benchmark::RegisterBenchmark(name, start, command)
        ->Iterations(20)
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  };
  add("start/version", {"--version"});
  add("start/step_on_one_node",
      {"step", "one-node", "--phase=decode", "--batch=32", "--context=2000"});
  add("start/step_on_18_nodes",
      {"step", "deepseek-day", "--phase=decode", "--batch=88", "--context=5000"});
  add("start/run_on_one_node", {"run", "one-node"});
  add("start/run_on_4096_nodes", {"run", "one-node", "--set=colocated.units=4096"});
  add("start/run_on_22_nodes",
      {"run", "deepseek-day", "--set=duration=1s", "--set=audit=none", "--set=warm_up=0s",
       "--set=workload.scale=0.05", "--set=prefill.units=1", "--set=decode.units=1"});
  return true;
}();

}  // namespace
}  // namespace epsim
