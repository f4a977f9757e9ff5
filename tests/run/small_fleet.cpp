#include "run/small_fleet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/text.hpp"

namespace epsim::testing {
namespace {

constexpr const char* small_model = R"(
name: small
context_limit: 65536
layers: 4
dense_layers: 1
dense_width: 18432
mtp_layers: 1
hidden: 7168
vocabulary: 16000
attention: {heads: 128, head_size: 128, value_size: 128, q_rank: 1536, kv_rank: 512, rope_size: 64}
experts: {routed: 32, per_token: 4, width: 2048, shared: 1}
)";

constexpr const char* small_scenario = R"(
model: model.yaml
platform: gpu.yaml
software: software.yaml
slowdown: 10
duration: 2min
prefill: {ep: 8, tokens_per_gpu: 4096}
decode: {ep: 8}
fleet: {startup: 30s, drain: 10s}
)";

SmallRun::Columns read_columns(const std::string& csv) {
  const std::vector<std::string> lines = split(trimmed(csv), '\n');
  const std::vector<std::string> names = split(lines[0], ',');
  SmallRun::Columns columns;
  for (std::size_t line = 1; line < lines.size(); ++line) {
    const std::vector<std::string> fields = split(lines[line], ',');
    for (std::size_t i = 0; i < names.size(); ++i)
      columns[names[i]].push_back(parse_number(fields.at(i)).value_or(std::nan("")));
  }
  return columns;
}

}  // namespace

double SmallRun::operator[](const std::string& field) const {
  const Json* value = &summary;
  for (const std::string& name : split(field, '.')) value = &value->at(name);
  return value->is_null() ? std::nan("") : value->get<double>();
}

SmallRun::Columns SmallRun::requests() const { return read_columns(request_log); }

bool SmallRun::warns(const std::string& words) const {
  return summary["warnings"].dump().find(words) != std::string::npos;
}

SmallRun run_with_files(const std::string& scenario, const std::vector<std::string>& overrides,
                        const std::vector<std::string>& flags) {
  const TempDir dir;
  std::vector<std::string> arguments = {"run",       scenario,     "--out",
                                        dir / "out", "--requests", dir / "requests.csv"};
  arguments.emplace_back("--no-advice");
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  for (const std::string& assignment : overrides)
    arguments.insert(arguments.end(), {"--set", assignment});
  Json summary = epsim_json(arguments);
  return {std::move(summary), read_columns(read_file(dir / "out/timeseries.csv")),
          read_file(dir / "requests.csv")};
}

Path small_scenario_in(const TempDir& dir, bool small_memory) {
  dir.write("model.yaml", small_model);
  dir.write("software.yaml", "{base: ideal, name: small, reserved_memory: 0}");
  dir.write("gpu.yaml", fmt::format("{{name: small, sms: 132, fp8: 1979TFLOPS, bf16: 989TFLOPS, "
                                    "memory: {}, memory_bandwidth: 3350GB/s, "
                                    "nvlink_bandwidth: 200GB/s}}",
                                    small_memory ? "4GB" : "80GB"));
  return dir.write("small.yaml", small_scenario);
}

SmallRun run_small(const std::vector<std::string>& overrides, bool small_memory,
                   const std::string& engine) {
  const TempDir dir;
  return run_with_files(small_scenario_in(dir, small_memory), overrides, {"--engine", engine});
}

SmallRun run_colocated(std::vector<std::string> overrides, bool small_memory) {
  overrides.insert(overrides.begin(), {"prefill=none", "decode=none", "colocated.gpus=8"});
  return run_small(overrides, small_memory);
}

void check_totals_agree(const SmallRun& run) {
  const auto total = [&](const std::string& column) {
    return std::accumulate(run.minutes.at(column).begin(), run.minutes.at(column).end(), 0.0);
  };
  CHECK(run["requests.arrived"] == run["requests.completed"] + run["requests.rejected"] +
                                       run["requests.failed"] + run["requests.unfinished"]);
  CHECK(std::count(run.request_log.begin(), run.request_log.end(), '\n') - 1 ==
        run["requests.arrived"]);
  CHECK(total("output_tokens") == run["tokens.output"]);
  double node_minutes = 0;
  for (const std::string pool : {"prefill", "decode", "colocated"}) {
    double left = run["duration_s"] / 60;  // a row has the mean over its billed part
    for (const double nodes : run.minutes.at(pool + "_nodes"))
      node_minutes += nodes * std::clamp(left--, 0.0, 1.0);
  }
  CHECK(node_minutes == Approx(60 * run["nodes.node_hours"]));
}

std::string traffic(double rate, const std::string& input, const std::string& output,
                    const std::string& more) {
  return fmt::format("workload.synthetic={{rate: {}, input: {}, output: {}, {}}}", rate, input,
                     output, more);
}

std::string trace_of(const TempDir& dir, const std::string& rows) {
  return "workload.trace=" +
         dir.write("trace.csv", "arrival_s,input_tokens,output_tokens\n" + rows).string();
}

}  // namespace epsim::testing
