#include "analysis/monitoring/engine_metrics.hpp"

#include <algorithm>
#include <map>

#include "core/text.hpp"

namespace epsim::monitoring {
namespace {

/// Without the engine's prefix, and the newest first.
const std::map<Metric, const char*> metric_spellings = {
    {Metric::finished, "request_success_total num_requests_total"},
    {Metric::prompt_tokens, "prompt_tokens_total"},
    {Metric::output_tokens, "generation_tokens_total"},
    {Metric::input_sum, "request_prompt_tokens_sum prompt_tokens_histogram_sum"},
    {Metric::input_count, "request_prompt_tokens_count prompt_tokens_histogram_count"},
    {Metric::input_bucket, "request_prompt_tokens_bucket prompt_tokens_histogram_bucket"},
    {Metric::output_sum, "request_generation_tokens_sum generation_tokens_histogram_sum"},
    {Metric::output_count, "request_generation_tokens_count generation_tokens_histogram_count"},
    {Metric::output_bucket, "request_generation_tokens_bucket generation_tokens_histogram_bucket"},
    {Metric::ttft_sum, "time_to_first_token_seconds_sum"},
    {Metric::ttft_count, "time_to_first_token_seconds_count"},
    {Metric::itl_sum, "inter_token_latency_seconds_sum time_per_output_token_seconds_sum"},
    {Metric::itl_count, "inter_token_latency_seconds_count time_per_output_token_seconds_count"},
    {Metric::tpot_sum, "request_time_per_output_token_seconds_sum"},
    {Metric::tpot_count, "request_time_per_output_token_seconds_count"},
    {Metric::hits, "prefix_cache_hits_total gpu_prefix_cache_hits_total cached_tokens_total"},
    {Metric::queries, "prefix_cache_queries_total gpu_prefix_cache_queries_total"},
    {Metric::drafts, "spec_decode_num_drafts_total"},
    {Metric::accepted, "spec_decode_num_accepted_tokens_total"},
    {Metric::running, "num_requests_running num_running_reqs"},
    {Metric::waiting, "num_requests_waiting num_queue_reqs"},
    {Metric::kv_use, "kv_cache_usage_perc gpu_cache_usage_perc token_usage"},
    {Metric::accept_length, "spec_accept_length"},
    {Metric::capacity, "max_total_num_tokens cache_config_info"}};

}  // namespace

std::optional<MetricName> metric_named(std::string_view name) {
  static const auto known = [] {
    std::map<std::string, std::pair<Metric, int>, std::less<>> names;
    for (const auto& [metric, spellings] : metric_spellings) {
      int age = 0;
      for (const std::string& spelling : split(spellings, ' ')) names[spelling] = {metric, age++};
    }
    return names;
  }();
  const std::size_t end = name.find_first_of(":_");
  const std::string_view engine = name.substr(0, end);
  if (end == name.npos || (engine != "vllm" && engine != "sglang")) return {};
  const auto found = known.find(name.substr(end + 1));
  if (found == known.end()) return {};
  return MetricName{found->second.first, found->second.second,
                    engine == "vllm" ? "vllm" : "sglang"};
}

std::string metric_pattern() {
  std::string names;
  for (const auto& [metric, spellings] : metric_spellings)
    names += (names.empty() ? "" : " ") + std::string(spellings);
  std::ranges::replace(names, ' ', '|');
  return "(vllm|sglang)[:_](" + names + ")";
}

}  // namespace epsim::monitoring
