#pragma once

// The metrics of vLLM (vllm/v1/metrics) and SGLang (srt/observability) that epsim reads.

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace epsim::monitoring {

enum class Metric : std::uint8_t {
  // Counters
  finished,
  prompt_tokens,
  output_tokens,
  input_sum,
  input_count,
  output_sum,
  output_count,
  ttft_sum,
  ttft_count,
  itl_sum,
  itl_count,
  tpot_sum,
  tpot_count,
  hits,
  queries,
  drafts,
  accepted,
  input_bucket,
  output_bucket,
  // Gauges
  running,
  waiting,
  kv_use,
  accept_length,
  capacity,
};
inline constexpr std::size_t metric_count = static_cast<std::size_t>(Metric::capacity) + 1;
constexpr bool is_gauge(Metric metric) { return metric >= Metric::running; }

struct MetricName {
  Metric metric;
  int age;  // A server may have both an old name and a new one, which must not be added.
  const char* engine;
};

/// Some collectors write `vllm_` for `vllm:`.
std::optional<MetricName> metric_named(std::string_view name);
/// A regular expression for all those names.
std::string metric_pattern();

}  // namespace epsim::monitoring
