#include <fmt/format.h>

#include "analysis/runs/bench_result.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

std::string dataset_of(const ToolJson& json) { return text_of(under(json, {"dataset_name"})); }

/// The lengths of the completed requests in their order, so that each prompt keeps its answer. A
/// request that failed has an output of 0.
std::optional<Node> listed_lengths(const ToolResult& result, const std::string& side) {
  const ToolJson& lengths = under(result.json, {(side + "_lens").c_str()});
  const ToolJson& outputs = under(result.json, {"output_lens"});
  if (!lengths.is_array()) return {};
  const bool is_paired = outputs.is_array() && outputs.size() == lengths.size();
  std::vector<double> completed;
  for (std::size_t request = 0; request < lengths.size(); ++request) {
    const std::optional<double> length = positive(lengths[request]);
    if (length && (!is_paired || positive(outputs[request]))) completed.push_back(*length);
  }
  return completed.empty() ? std::nullopt : std::optional(in_order(completed));
}

Node lengths_of(const ToolResult& result, const std::string& side, double requests) {
  if (std::optional<Node> listed = listed_lengths(result, side)) return std::move(*listed);
  const double mean = result.needed({("total_" + side + "_tokens").c_str()}) / requests;
  // SGLang draws its random lengths evenly, from a share of the nominal one up to it. Few draws,
  // or an early end of the answer, move the mean, and the range is moved with it.
  if (dataset_of(result.json).starts_with("random") && result.json.contains("random_range_ratio")) {
    const double ratio = positive(result.json.at("random_range_ratio")).value_or(0);
    return spread_around(mean, mean * 2 * ratio / (1 + ratio));
  }
  result.warn_once(
      "it does not list each request's lengths, so all are taken to be of the mean length, here "
      "and in later results like it; --save-detailed (vLLM) or --output-details (SGLang) lists "
      "them");
  return spread_around(mean, mean);
}

/// Burstiness is the shape of the gamma distribution of the gaps. An infinite one, which is read
/// as null, makes them even.
double arrival_cv_of(const ToolJson& json) {
  if (!json.contains("burstiness")) return 1;
  const std::optional<double> shape = positive(json.at("burstiness"));
  return shape ? 1 / std::sqrt(*shape) : 0;
}

}  // namespace

BenchResult read_engine_tool(const ToolResult& result) {
  const ToolJson& json = result.json;
  if (under(json, {"completed"}) == 0)
    throw InputError(result.where, "all its requests failed", "leave this result out");
  const double requests = result.needed({"completed"});
  const auto sent = std::max<double>(positive(under(json, {"num_prompts"})).value_or(0),
                                     static_cast<double>(under(json, {"output_lens"}).size()));
  if (sent > requests) {
    result.warn(fmt::format("only {} of {} requests completed, and only those are simulated",
                            requests, sent));
  }
  if (under(json, {"request_rate"}) == "trace" || json.contains("ramp_up_strategy"))
    throw InputError(result.where, "its request rate changes over time",
                     "measure at one rate or concurrency");
  if (const std::string rate = text_of(under(json, {"request_rate"}));
      !rate.empty() && rate != "inf")
    throw InputError(result.where, "its request_rate is " + in_quotes(rate),
                     "give a number, or inf");
  const std::string dataset = dataset_of(json);
  BenchResult read{
      .requests = requests,
      .concurrency = positive(under(json, {"max_concurrency"})),
      .rate = positive(under(json, {"request_rate"})),
      .arrival_cv = arrival_cv_of(json),
      .input = lengths_of(result, "input", requests),
      .output = lengths_of(result, "output", requests),
      .shares_prefixes = dataset.find("prefix") != std::string::npos || dataset == "mooncake",
      .model = text_of(json.contains("model_id") ? json["model_id"]
                                                 : under(json, {"server_info", "model_path"}))};
  using enum Latency;
  for (const auto& [latency, name] : {std::pair{ttft, "ttft"},
                                      {tpot, "tpot"},
                                      {itl, "itl"},
                                      {e2e, "e2el"},
                                      {e2e, "e2e_latency"}}) {
    for (const Statistic statistic : statistics) {
      const std::string key =
          fmt::format("{}_{}_ms", statistic_names.at(static_cast<std::size_t>(statistic)), name);
      if (const std::optional<double> time = positive(under(json, {key.c_str()})))
        read.measured[measure_of(latency, statistic)] = time;
    }
  }
  return read;
}

}  // namespace epsim
