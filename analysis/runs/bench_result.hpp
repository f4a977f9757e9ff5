#pragma once

#include <nlohmann/json.hpp>

#include "analysis/runs/measured_run.hpp"
#include "core/units.hpp"

namespace epsim {

// Unlike the ordered kind, it never copies a deeply nested value while it parses.
using ToolJson = nlohmann::json;

inline constexpr const char* known_tools =
    "give a file of `vllm bench serve --save-result`, `sglang.bench_serving --output-file`, "
    "AIPerf (profile_export_aiperf.json), GuideLLM (benchmarks.json) or inference-perf "
    "(stage_N_lifecycle_metrics.json), as the tool wrote it";

/// Null where a key on the way is absent.
const ToolJson& under(const ToolJson& value, std::initializer_list<const char*> keys);

/// The value under the first of `names` that is there and not null.
const ToolJson& first_of(const ToolJson& section, std::initializer_list<const char*> names);

/// Empty for anything but a string.
std::string text_of(const ToolJson& value);

/// The tools write "inf", null or 0 for what is not set or was not measured.
std::optional<double> positive(const ToolJson& value);

/// Lengths that are spread evenly from `least` about `mean`.
Node spread_around(double mean, double least);

/// Lengths that are taken in this order.
Node in_order(const std::vector<double>& lengths);

/// Reads a latency's statistics from a tool's summary of it, which counts in `unit`.
void read_latency(RunFigures& figures, Latency latency, const ToolJson& summary, Seconds unit);

/// One result as a benchmark tool wrote it.
struct ToolResult {
  const ToolJson& json;
  Location where;

  double needed(std::initializer_list<const char*> keys) const;
  /// Lengths with the mean and the least of a tool's summary of them.
  Node spread_as(const ToolJson& summary, const char* name) const;
  /// Refuses a result with no `completed` request, and warns of any that `failed`.
  void check_requests(double completed, double failed) const;
  [[noreturn]] void refuse_client(const std::string& setting) const;
  void warn(const std::string& problem) const;
  /// For what all the results of a benchmark are likely to share: it names only the first.
  void warn_once(const std::string& problem) const;
};

/// What it says of its client, and what that measured.
struct BenchResult {
  double requests = 0;
  std::optional<double> concurrency;
  std::optional<double> rate;
  double arrival_cv = 1;
  Node input;  // as a scenario describes lengths
  Node output;
  bool shares_prefixes = false;
  std::optional<double> hit_share;  // of the prompts' tokens, if the server reported it
  std::string model;                // as the client named it, if it says
  RunFigures measured;
};

/// Of `vllm bench serve` or `sglang.bench_serving`, which grew out of one script.
BenchResult read_engine_tool(const ToolResult& result);
BenchResult read_aiperf(const ToolResult& result);
/// One of a report's `benchmarks`.
BenchResult read_guidellm(const ToolResult& result, const ToolJson& report);
BenchResult read_inference_perf(const ToolResult& result);

/// Refuses a result whose model, going by its name, is not `model`.
void check_model(const ToolResult& result, const std::string& name, const Path& model);

}  // namespace epsim
