// A file of a benchmark tool's results, as runs of a scenario.

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <sstream>

#include "analysis/runs/bench_result.hpp"
#include "config/values.hpp"
#include "config/yaml.hpp"
#include "core/text.hpp"
#include "scenario/pool_list.hpp"

namespace epsim {
namespace {

Node workload_of(const BenchResult& result, const Location& where) {
  std::string traffic = fmt::format("requests: {:.0f}", result.requests);
  std::string loop;
  if (result.rate && !result.concurrency) {
    traffic += fmt::format(", rate: {}, arrival_cv: {}", *result.rate, result.arrival_cv);
  } else {
    loop = fmt::format(", concurrency: {:.0f}", result.concurrency.value_or(result.requests));
    if (result.rate)
      loop += fmt::format(", max_rate: {}, max_rate_cv: {}", *result.rate, result.arrival_cv);
  }
  Node workload = parse_yaml(fmt::format("{{synthetic: {{{}}}{}}}", traffic, loop), where.file);
  set_value(workload, "synthetic.input", result.input);
  set_value(workload, "synthetic.output", result.output);
  if (result.hit_share) {
    set_value(workload, "synthetic.cache_hit.share",
              values::fraction().show(std::min(*result.hit_share, 1.0)));
  }
  attribute_to(workload, where);
  return workload;
}

/// Without these keys, the results would silently be compared with a default deployment.
void require_deployment(const Scenario& scenario) {
  for (const PoolSettings& pool : scenario.pools) {
    for (const auto& [key, has_own] : {std::pair{"model", pool.model.has_value()},
                                       {"platform", pool.gpu.has_value()},
                                       {"software", pool.software && pool.software->profile}}) {
      if (scenario.source.find(key) != nullptr || (pool.is_named() && has_own)) continue;
      throw InputError(scenario.source.where, fmt::format("the scenario has no {}", key),
                       "name the model, the platform and the software that were measured");
    }
  }
}

/// A result does not say which pools served its requests.
void require_one_way(const Scenario& scenario) {
  if (scenario.pools.size() == (scenario.pools.front().role == Role::colocated ? 1 : 2)) return;
  throw InputError(
      scenario.source.locate("pools"),
      fmt::format("a benchmark's result is of one colocated pool, or of one prefill and "
                  "one decode pool, but this has {}",
                  fmt::join(scenario.pool_names(), ", ")),
      "leave out those that were not measured, as with --set pools.NAME=none");
}

/// Each tool's result is told by a field that only it has. GuideLLM's report holds several.
std::vector<BenchResult> results_of(const ToolResult& tool) {
  if (tool.json.contains("input_config")) return {read_aiperf(tool)};
  if (tool.json.contains("load_summary")) return {read_inference_perf(tool)};
  if (!under(tool.json, {"benchmarks"}).is_array()) return {read_engine_tool(tool)};
  std::vector<BenchResult> results;
  for (const ToolJson& benchmark : tool.json["benchmarks"])
    results.push_back(read_guidellm({benchmark, tool.where}, tool.json));
  return results;
}

MeasuredRun run_of(const ToolResult& tool, const BenchResult& result, const Node& deployment,
                   const std::vector<std::string>& overrides) {
  if (result.measured == RunFigures{})
    throw InputError(tool.where, "it has no latency above 0, such as a TTFT or a TPOT",
                     known_tools);
  MeasuredRun run{.where = tool.where, .scenario = deployment, .measured = result.measured};
  check_measured(run);
  std::erase_if(run.scenario.children, [](const Node& key) { return key.key == "duration"; });
  set_value(run.scenario, "workload", workload_of(result, tool.where));
  for (const std::string& assignment : overrides) apply_override(run.scenario, assignment);
  const Scenario scenario = read_scenario(run.scenario);
  require_one_way(scenario);
  require_deployment(scenario);
  if (result.shares_prefixes && run.scenario.find("workload.synthetic.cache_hit") == nullptr) {
    throw InputError(tool.where,
                     "its prompts may share prefixes, but it does not give their hit rate",
                     "add the engine's, as in --set workload.synthetic.cache_hit.share=0.6");
  }
  const PoolSettings& pool = scenario.pools.back();
  if (result.model != pool.served_name) check_model(tool, result.model, model_file(scenario, pool));
  run.groups = groups_of(scenario, "results");
  return run;
}

}  // namespace

std::vector<MeasuredRun> read_bench_results(const Path& file, const Node& deployment,
                                            const std::vector<std::string>& overrides) {
  std::string text = read_file(file, 512 << 20);
  // Python writes these, though JSON has neither.
  for (const char* word : {": Infinity", ": NaN", ":Infinity", ":NaN"})
    boost::algorithm::replace_all(text, word, ":null");
  std::istringstream stream(text);
  std::vector<MeasuredRun> runs;
  Location where{file.string(), 1};
  const auto add = [&](const ToolJson& json) {
    for (const BenchResult& result : results_of({json, where})) {
      if (runs.size() == max_runs)
        throw InputError(where, "over " + with_commas(max_runs) + " runs", "split the file");
      runs.push_back(run_of({json, where}, result, deployment, overrides));
    }
  };
  // The tools append, so a file holds any number of results.
  for (auto counted = text.cbegin(); (stream >> std::ws).good();) {
    const auto start = text.cbegin() + stream.tellg();
    where.line += std::count(std::exchange(counted, start), start, '\n');
    ToolJson value;
    try {
      stream >> value;
    } catch (const ToolJson::exception&) {
      throw InputError(where, "the result that begins here is not whole JSON", known_tools);
    }
    if (value.is_array()) {
      std::for_each(value.begin(), value.end(), add);
    } else {
      add(value);
    }
  }
  if (runs.empty()) throw InputError({file.string()}, "there are no results", known_tools);
  return runs;
}

}  // namespace epsim
