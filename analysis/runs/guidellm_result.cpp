// One benchmark of GuideLLM's report. Up to version 0.3 its settings are under `args`, `worker` and
// `request_loader`; later they are under `config`, and those of the data are the whole report's.

#include <cstdlib>
#include <cstring>

#include "analysis/runs/bench_result.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

/// A setting of synthetic data, which is an object, or text such as "prompt_tokens=256,turns=3".
double data_setting(const ToolJson& data, const char* key) {
  if (!data.is_string()) return positive(under(data, {key})).value_or(0);
  const std::string text = text_of(data);
  double most = 0;
  for (std::size_t at = text.find(key); at != std::string::npos; at = text.find(key, at + 1)) {
    const std::size_t value = text.find_first_not_of("\\\"':= ", at + std::strlen(key));
    if (value != std::string::npos) most = std::max(most, std::strtod(&text[value], nullptr));
  }
  return most;
}

bool data_shares_prefixes(const ToolJson& data) {
  const auto has_prefix = [](const ToolJson& of) { return data_setting(of, "prefix_tokens") > 0; };
  const ToolJson& buckets = under(data, {"prefix_buckets"});
  return has_prefix(data) || std::any_of(buckets.begin(), buckets.end(), has_prefix) ||
         data_setting(data, "turns") > 1 || under(data, {"kind"}) == "mooncake" ||
         under(data, {"kind"}) == "weka";
}

bool any_data_shares_prefixes(const ToolJson& benchmark, const ToolJson& report) {
  const auto shares = [](const ToolJson& sources) {
    // A loop over a string has that one value.
    return std::any_of(sources.begin(), sources.end(), data_shares_prefixes);
  };
  return shares(under(benchmark, {"request_loader", "data"})) ||
         shares(under(report, {"args", "data"})) ||
         shares(under(report, {"config", "spec", "data"}));
}

void read_strategy(const ToolResult& result, const ToolJson& strategy, BenchResult& read) {
  const std::string type = text_of(under(strategy, {"type_"}));
  const ToolResult settings{strategy, result.where};
  if (positive(under(strategy, {"rampup_duration"}))) result.refuse_client("a ramp");
  read.concurrency = positive(under(strategy, {"max_concurrency"}));
  if (type == "synchronous") {
    read.concurrency = 1;
  } else if (type == "concurrent") {
    read.concurrency = settings.needed({"streams"});
  } else if (type == "constant" || type == "poisson") {
    read.rate = settings.needed({"rate"});
    read.arrival_cv = type == "constant" ? 0 : 1;
    // A limit that all the requests together cannot reach leaves the loop open.
    if (read.concurrency >= read.requests) read.concurrency.reset();
  } else if (type != "throughput") {
    result.refuse_client("the strategy " + in_quotes(type));
  }
}

/// From the list of requests, if the report kept every one.
void read_requests(const ToolJson& listed, BenchResult& read) {
  if (!listed.is_array() || static_cast<double>(listed.size()) != read.requests) return;
  std::vector<const ToolJson*> requests;
  for (const ToolJson& request : listed) requests.push_back(&request);
  const auto start_of = [](const ToolJson* request) {
    return positive(first_of(*request, {"request_start_time", "start_time"}));
  };
  std::stable_sort(requests.begin(), requests.end(),
                   [&](const ToolJson* a, const ToolJson* b) { return start_of(a) < start_of(b); });
  std::vector<double> inputs;
  std::vector<double> outputs;
  double prompts = 0;
  double cached = 0;
  for (const ToolJson* request : requests) {
    const std::optional<double> input = positive(under(*request, {"prompt_tokens"}));
    const std::optional<double> output = positive(under(*request, {"output_tokens"}));
    if (!input || !output) return;
    prompts += inputs.emplace_back(*input);
    outputs.push_back(*output);
    cached += positive(under(*request, {"cached_tokens"})).value_or(0);
  }
  read.input = in_order(inputs);
  read.output = in_order(outputs);
  if (cached > 0) read.hit_share = cached / prompts;
}

bool leaves_out_ends(const ToolJson& settings) {
  const auto has_phase = [&](const std::string& phase) {
    return positive(first_of(under(settings, {phase.c_str()}), {"percent", "value"})) ||
           positive(
               first_of(settings, {(phase + "_number").c_str(), (phase + "_duration").c_str()}));
  };
  return has_phase("warmup") || has_phase("cooldown");
}

}  // namespace

BenchResult read_guidellm(const ToolResult& result, const ToolJson& report) {
  const ToolJson& json = result.json;
  const ToolJson& metrics = under(json, {"metrics"});
  const ToolJson& totals =
      under(json.contains("request_totals") ? json : metrics, {"request_totals"});
  const auto count = [&](const char* status) {
    return positive(under(totals, {status})).value_or(0);
  };
  result.check_requests(count("successful"), count("errored"));
  if (count("incomplete") > 0) {
    result.warn_once(
        "requests that were cut off when a benchmark ended are not simulated, so the "
        "last of the others drain alone; a long benchmark makes that matter less");
  }
  const ToolJson& settings = first_of(json, {"config", "args"});
  if (leaves_out_ends(settings)) {
    result.warn_once(
        "its figures leave out a warm-up or a cool-down, but the simulation begins and "
        "ends with an empty server");
  }
  const auto summary = [&](const char* metric) -> const ToolJson& {
    return under(metrics, {metric, "successful"});
  };
  BenchResult read{
      .requests = count("successful"),
      .input = result.spread_as(summary("prompt_token_count"), "prompt_token_count"),
      .output = result.spread_as(summary("output_token_count"), "output_token_count"),
      .shares_prefixes = any_data_shares_prefixes(json, report),
      .model = text_of(json.contains("worker") ? under(json, {"worker", "backend_model"})
                                               : under(settings, {"backend", "model"}))};
  read_strategy(result, under(settings, {"strategy"}), read);
  read_requests(under(json, {"requests", "successful"}), read);
  read_latency(read.measured, Latency::ttft, summary("time_to_first_token_ms"), millisecond);
  // Its own time per output token includes the wait for the first. This is what others call TPOT.
  read_latency(read.measured, Latency::tpot, summary("inter_token_latency_ms"), millisecond);
  read_latency(read.measured, Latency::e2e, summary("request_latency"), second);
  return read;
}

}  // namespace epsim
