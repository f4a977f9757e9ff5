// One stage of inference-perf's reports, in seconds. Only the config.yaml that it writes beside
// them names the model and the data.

#include "analysis/runs/bench_result.hpp"
#include "config/yaml.hpp"

namespace epsim {
namespace {

void read_perf_config(const ToolResult& result, BenchResult& read) {
  const Path file = Path(result.where.file).parent_path() / "config.yaml";
  if (std::error_code counts_as_absent; !is_regular_file(file, counts_as_absent)) {
    return result.warn_once(
        "inference-perf's config.yaml is not beside it, so the model is not checked, and its "
        "prompts are taken to share no prefixes unless it reports cached tokens");
  }
  const Node config = load_yaml(file);
  const auto text = [&](const char* key) {
    const Node* value = config.find(key);
    return value == nullptr ? "" : value->text;
  };
  if (text("load.type").starts_with("trace_")) result.refuse_client("a trace's own times");
  const std::string data = text("data.type");
  read.shares_prefixes = data == "shared_prefix" || data.ends_with("_replay");
  if (text("server.model_name") != "null") read.model = text("server.model_name");
}

}  // namespace

BenchResult read_inference_perf(const ToolResult& result) {
  const ToolJson& load = under(result.json, {"load_summary"});
  const ToolJson& successes = under(result.json, {"successes"});
  const std::optional<double> concurrency = positive(under(load, {"concurrency"}));
  const std::optional<double> rate = positive(under(load, {"requested_rate"}));
  if (!concurrency && !rate) {
    throw InputError(result.where, "it is not of one stage of load",
                     "give inference-perf's stage_N_lifecycle_metrics.json files");
  }
  const double requests = positive(under(successes, {"count"})).value_or(0);
  result.check_requests(requests, positive(under(result.json, {"failures", "count"})).value_or(0));
  // Later versions have the server's own counts of tokens, under new names.
  const auto lengths = [&](const char* newer, const char* older) {
    const bool has_newer = positive(under(successes, {newer, "mean"})).has_value();
    return result.spread_as(under(successes, {has_newer ? newer : older}), older);
  };
  // Its `constant` load has exponential gaps, like `poisson`. A concurrent stage's rate only fills
  // the client's own queue.
  BenchResult read{.requests = requests,
                   .concurrency = concurrency,
                   .rate = concurrency ? std::nullopt : rate,
                   .input = lengths("prompt_tokens", "prompt_len"),
                   .output = lengths("output_tokens", "output_len")};
  const ToolResult prompts{under(successes, {"prompt_tokens"}), result.where};
  if (const std::optional<double> cached = positive(under(prompts.json, {"cached"})))
    read.hit_share = *cached / prompts.needed({"total"});
  read_perf_config(result, read);
  for (const auto& [latency, metric] : {std::pair{Latency::ttft, "time_to_first_token"},
                                        {Latency::tpot, "time_per_output_token"},
                                        {Latency::e2e, "request_latency"}})
    read_latency(read.measured, latency, under(successes, {"latency", metric}), second);
  return read;
}

}  // namespace epsim
