// Guards the errors that docs/long-context.md gives for published runs with pp, cp and dcp.

#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <map>
#include <nlohmann/json.hpp>
#include <regex>

#include "io/csv_reader.hpp"
#include "support/support.hpp"

namespace epsim::testing {
namespace {

using Cells = std::map<std::string, std::string>;

std::vector<Cells> rows_with_a_set_up() {
  CsvReader csv(
      public_data("published/long_context.csv"), [](const auto& /*keys*/) { return true; }, "");
  std::vector<Cells> rows;
  while (csv.next()) {
    Cells row;
    for (std::size_t column = 0; column < csv.header().size(); ++column)
      row[csv.header()[column]] = csv.text(column);
    if (row["setup"] == "full" || row["setup"] == "inferred") rows.push_back(row);
  }
  return rows;
}

/// The pattern's first group.
std::string found_in(const std::string& text, const std::string& pattern,
                     const std::string& otherwise) {
  std::smatch found;
  return std::regex_search(text, found, std::regex(pattern)) ? found[1].str() : otherwise;
}

std::string pool_of(const Cells& row) {
  const auto size = [&](const std::string& split) {
    return found_in(row.at("layout"), "\\b" + split + "(\\d+)", "1");
  };
  const std::string smoothing = found_in(row.at("chunk"), "smooth ([.\\d]+)", "");
  return fmt::format(
      "{{gpus: {}, pp: {}, cp: {}, dcp: {}, token_budget: {}, memory_fraction: {}, batching: {}}}",
      row.at("gpus"), size("PP"), size("CP"), size("DCP"),
      found_in(row.at("chunk"), "(\\d+)", "auto"),
      found_in(row.at("note"), "fraction ([.\\d]+)", "auto"),
      smoothing.empty() ? "auto" : "{policy: prefill_first, dynamic_chunks: " + smoothing + "}");
}

/// The H20 with 141 GiB. For a variant of CP that shares its KV, it has room for the copies.
std::string gpu_sheet(const Cells& row) {
  std::string sheet = read_file(source_path("platforms/gpus/h20.yaml"));
  if (row.at("gpu") == "h20") return sheet;
  const bool shares_kv = row.at("layout").ends_with("shared KV");
  return std::regex_replace(
      std::regex_replace(sheet, std::regex("96GiB"), shares_kv ? "282GiB" : "141GiB"),
      std::regex("4000GB/s"), "4800GB/s");
}

double lone_ttft_s(const Cells& row) {
  const TempDir dir;
  dir.write("gpu.yaml", gpu_sheet(row));
  dir.write("Qwen.yaml", "{base: qwen3-235b, name: qwen3-235b, context_limit: 1048576}");
  const bool is_glm = row.at("model").starts_with("GLM");
  const int prompt = row.at("prompt") == "1M" ? (1 << 20) - 1 : 1024 * std::stoi(row.at("prompt"));
  // One run had its model patched to load.
  const Path scenario = dir.write(
      "s.yaml", fmt::format(R"(
model: {}
weights: fp8
kv_cache: {}
platform: gpu.yaml
software: {{base: {}, engine: {{refuses: []}}}}
colocated: {}
cache: {{enabled: false}}
workload: {{concurrency: 1, synthetic: {{requests: 1, input: {}, output: 1}}}}
)",
                            is_glm                                ? "glm-5.2"
                            : row.at("model").starts_with("Qwen") ? "Qwen.yaml"
                                                                  : "deepseek-v3",
                            is_glm ? "fp8" : "auto", is_glm ? "sglang-2026-06" : "sglang-2026-03",
                            pool_of(row), prompt));
  return epsim_json({"run", scenario, "--no-advice"})["ttft_ms"]["mean"].get<double>() / 1000;
}

/// Assumed: the outputs' spread about their published mean.
double tokens_per_s(const Cells& row) {
  const TempDir dir;
  const Json run = epsim_json(
      {"run",
       dir.write("s.yaml", fmt::format(R"(
model: kimi-k2-thinking
kv_cache: bf16
platform: h200
software: vllm-2025-12
warm_up: 0s
colocated: {}
workload: {{synthetic: {{requests: 1000, rate: 100, input: 8000, output: {{mean: {}, cv: 1, max: 4000}}}}}}
)",
                                       pool_of(row), found_in(row.at("output"), "(\\d+)", ""))),
       "--no-advice"});
  return (run["tokens"]["input"].get<double>() + run["tokens"]["output"].get<double>()) /
         run["finish_s"].get<double>();
}

double simulated(const Cells& row) {
  if (row.at("metric") == "total_tok_s") return tokens_per_s(row);
  const std::string baseline_gpus = found_in(row.at("metric"), "over_TP(\\d+)", "");
  if (baseline_gpus.empty()) return lone_ttft_s(row);
  Cells baseline = row;
  baseline["gpus"] = baseline_gpus;
  baseline["gpu"] = found_in(row.at("note"), "baseline on ([-\\w]+)", row.at("gpu"));
  baseline["layout"] = baseline["chunk"] = baseline["note"] = "";
  return lone_ttft_s(baseline) / lone_ttft_s(row);
}

}  // namespace

TEST_CASE("published runs with split instances are predicted within a median 15%") {
  skip_if_sanitized("it simulates million-token prompts");
  std::vector<double> errors;
  std::map<std::string, double> over_tp8;
  for (const Cells& row : rows_with_a_set_up()) {
    const double value = simulated(row);
    errors.push_back(std::abs(value / std::stod(row.at("value")) - 1));
    UNSCOPED_INFO(row.at("layout")
                  << " " << row.at("prompt") << ": " << value << " against " << row.at("value"));
    if (row.at("metric").ends_with("TP8"))
      over_tp8[row.at("layout") + " " + row.at("chunk")] = value;
  }
  REQUIRE(errors.size() == 18);
  std::ranges::sort(errors);
  CHECK((errors[8] + errors[9]) / 2 < 0.15);
  CHECK(over_tp8.at("PP4 TP8 4096") > over_tp8.at("TP32 12288"));
  CHECK(over_tp8.at("PP4 TP8 dynamic 12288, smooth 0.65") > over_tp8.at("TP32 12288"));
  CHECK(over_tp8.at("PP4 TP8 dynamic 12288, smooth 0.65") > over_tp8.at("PP4 TP8 12288"));
}

}  // namespace epsim::testing
