#include "analysis/report/key_figures.hpp"

#include <array>

namespace epsim {

std::span<const KeyFigure> key_figures() {
  using enum KeyFigure::Unit;
  using enum KeyFigure::Better;
  static constexpr auto figures = std::to_array<KeyFigure>({
      {"cost_per_million_output_tokens", "Cost per 1M output", dollars, lower},
      {"cost_per_million_trained_tokens", "Cost per 1M trained", dollars, lower},
      {"speed_per_user", "Tokens/s per user", number, higher},
      {"slo.attainment", "Within SLO", percent, higher},
      {"nodes", "Nodes", number, lower},
      {"cost_per_hour", "Cost per hour", dollars, lower},
      {"nodes.peak", "Peak nodes", number, lower},
      {"nodes.mean", "Mean nodes", number, lower},
      {"gpus.peak", "Peak GPUs", count, lower},
      {"ttft_ms.p50", "TTFT p50", milliseconds, lower},
      {"ttft_ms.p99", "TTFT p99", milliseconds, lower},
      {"tpot_ms.p50", "TPOT p50", milliseconds, lower},
      {"tpot_ms.p99", "TPOT p99", milliseconds, lower},
      {"itl_ms.p99", "Inter-token p99", milliseconds, lower},
      {"money.cost", "Cost", dollars, lower},
      {"money.revenue", "Revenue", dollars, higher},
      {"money.profit_over_cost", "Profit over cost", percent, higher},
      {"output_speed", "Output speed (tokens/s)", number, higher},
      {"throughput.tokens_per_s_per_gpu", "Total tokens/s per GPU", count, higher},
      {"throughput.prefill_per_node", "Prefill tokens/s per node", count, higher},
      {"throughput.decode_per_node", "Decode tokens/s per node", count, higher},
      {"cache.hit_rate", "Cache hits", percent, higher},
      {"requests.arrived", "Requests arrived", count, neither},
      {"requests.completed", "Requests completed", count, higher},
      {"training.tokens", "Tokens trained", count, higher},
      {"training.worth", "Worth of training", dollars, higher},
      {"step_s", "Step (s)", number, lower},
      {"tokens_per_day", "Tokens a day", count, higher},
      {"gpu_hours_per_trillion_tokens", "GPU-hours per 1T tokens", count, lower},
      {"bubble_s", "Bubble (s)", number, lower},
      {"mfu", "MFU", percent, higher},
      {"memory.used_gb", "Memory (GB)", number, lower},
      {"step_ms", "Step", milliseconds, lower},
      {"tokens_per_s_per_gpu", "Tokens/s per GPU", count, higher},
      {"expert_imbalance", "Expert imbalance", number, lower},
      {"memory.kv_gb", "KV in use (GB)", number, neither},
      {"memory.max_batch", "Largest batch", count, higher},
  });
  return figures;
}

std::span<const PartSection> part_sections() {
  using enum KeyFigure::Unit;
  using enum KeyFigure::Better;
  static constexpr auto of_model = std::to_array<KeyFigure>({
      {"slo.attainment", "Within SLO", percent, higher},
      {"ttft_ms.p99", "TTFT p99", milliseconds, lower},
      {"tpot_ms.p99", "TPOT p99", milliseconds, lower},
      {"gpus.mean", "Mean GPUs", number, lower},
      {"money.cost", "Cost", dollars, lower},
      {"money.cost_per_million_output_tokens", "Cost per 1M output", dollars, lower},
  });
  static constexpr auto of_pool = std::to_array<KeyFigure>({
      {"units.mean", "Mean instances", number, lower},
      {"requests.arrived", "Requests", count, neither},
      {"busy_share", "Busy", percent, neither},
      {"ttft_ms.p99", "TTFT p99", milliseconds, lower},
      {"tpot_ms.p99", "TPOT p99", milliseconds, lower},
      {"cost", "Cost", dollars, lower},
  });
  static constexpr auto of_type = std::to_array<KeyFigure>({
      {"peak", "Peak in use", count, lower},
      {"mean", "Mean in use", number, lower},
  });
  static constexpr auto sections =
      std::to_array<PartSection>({{"models", "Model", of_model},
                                  {"pools", "Pool", of_pool},
                                  {"inventory", "Inventory", of_type}});
  return sections;
}

}  // namespace epsim
