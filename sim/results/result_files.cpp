#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "config/movable.hpp"
#include "core/text.hpp"
#include "io/output_file.hpp"
#include "results/summary.hpp"

namespace epsim {
namespace {

auto minute_columns(const MinuteRow& row) {
  const auto whole = [](std::uint64_t count) { return static_cast<double>(count); };
  const FleetGauges& gauges = row.gauges;
  return std::to_array<std::pair<const char*, double>>({
      {"arrived", whole(row.arrived)},
      {"completed", whole(row.completed)},
      {"dropped", whole(row.dropped)},
      {"met_slo", whole(row.met_slo)},
      {"input_tokens", whole(row.tokens.input)},
      {"cache_hit_tokens", whole(row.tokens.cache_hit)},
      {"output_tokens", whole(row.tokens.output)},
      {"ttft_p50_ms", row.ttft_p50 / millisecond},
      {"ttft_p99_ms", row.ttft_p99 / millisecond},
      {"tpot_p50_ms", row.tpot_p50 / millisecond},
      {"tpot_p99_ms", row.tpot_p99 / millisecond},
      {"prefill_nodes", row.nodes[Role::prefill]},
      {"decode_nodes", row.nodes[Role::decode]},
      {"prefill_queue", gauges.prefill_queue},
      {"decode_queue", gauges.decode_queue},
      {"decoding", gauges.decoding},
      {"kv_use", gauges.kv_use},
      {"prefill_utilisation", gauges.prefill_utilisation},
      {"prefill_imbalance", gauges.imbalance[Role::prefill]},
      {"decode_imbalance", gauges.imbalance[Role::decode]},
      {"storage_read_gb_per_s", gauges.storage_reads / gigabyte_per_s},
      {"storage_write_gb_per_s", gauges.storage_writes / gigabyte_per_s},
      {"cost", row.cost.value},
      {"revenue", row.revenue.value},
      {"colocated_nodes", row.nodes[Role::colocated]},
      {"colocated_imbalance", gauges.imbalance[Role::colocated]},
      {"itl_p99_ms", row.itl_p99 / millisecond},
  });
}

/// Those of each pool and each model, where requests take several ways.
auto part_columns(const MinuteRow& row) {
  const auto whole = [](std::uint64_t count) { return static_cast<double>(count); };
  return std::to_array<std::pair<const char*, double>>({
      {"completed", whole(row.completed)},
      {"dropped", whole(row.dropped)},
      {"met_slo", whole(row.met_slo)},
      {"ttft_p99_ms", row.ttft_p99 / millisecond},
      {"tpot_p99_ms", row.tpot_p99 / millisecond},
      {"nodes", row.nodes.sum()},
      {"prefill_queue", row.gauges.prefill_queue},
      {"decode_queue", row.gauges.decode_queue},
      {"kv_use", row.gauges.kv_use},
      {"cost", row.cost.value},
  });
}

/// Each account that has minutes of its own, after the start of its columns' names.
std::vector<std::pair<std::string, const Account*>> parts_with_minutes(const RunResult& result) {
  std::vector<std::pair<std::string, const Account*>> parts;
  if (result.has_one_way()) return parts;
  for (const PoolDesign& pool : result.designs)
    parts.emplace_back("pools." + pool.name + ".", &result.fleet.of_pools[pool.id]);
  for (std::size_t model = 0; model < result.fleet.of_models.size(); ++model)
    parts.emplace_back("models." + result.routes.models()[model] + ".",
                       &result.fleet.of_models[model]);
  return parts;
}

template <class Columns>
void add_values(std::string& csv, const Columns& columns) {
  for (const auto& [name, value] : columns) {
    csv += ',';
    if (std::isfinite(value))
      fmt::format_to(std::back_inserter(csv), "{:.{}g}", value,
                     value == std::floor(value) ? 15 : 9);
  }
}

}  // namespace

std::string timeseries_csv(const RunResult& result) {
  std::string csv = "minute,clock";
  const auto out = std::back_inserter(csv);
  for (const auto& column : minute_columns({})) fmt::format_to(out, ",{}", column.first);
  for (const Role pool : all_roles) fmt::format_to(out, ",{}_units_serving", role_name(pool));
  if (result.training) csv += ",training_nodes";
  const auto parts = parts_with_minutes(result);
  for (const auto& [start, account] : parts) {
    for (const auto& column : part_columns({})) csv += ',' + csv_text(start + column.first);
  }
  for (const PoolDesign& pool : result.designs) {
    if (!parts.empty()) fmt::format_to(out, ",pools.{}.units_serving", pool.name);
  }
  int index = 0;
  for (const MinuteRow& row : result.fleet.measured.minutes) {
    fmt::format_to(out, "\n{},{}", index, clock_text(result.starts_at + index * minute));
    add_values(csv, minute_columns(row));
    const UnitCount units = result.fleet.units.fewest(index * minute, (index + 1) * minute);
    PerRole<int> serving;
    for (const PoolDesign& pool : result.designs) serving[pool.role] += units.serving[pool.id];
    fmt::format_to(out, ",{}", fmt::join(serving.values, ","));
    if (result.training) {
      const Seconds held = result.training->node_time(index * minute, (index + 1) * minute);
      fmt::format_to(out, ",{:.9g}", held / minute);
    }
    for (const auto& [start, account] : parts)
      add_values(csv, part_columns(account->measured.minutes[index]));
    if (!parts.empty()) fmt::format_to(out, ",{}", fmt::join(units.serving, ","));
    ++index;
  }
  return csv + '\n';
}

FileSet result_files(const RunResult& result, const Path& folder) {
  return {{"scenario.yaml", movable_yaml(show_settings(result.scenario), folder)},
          {"timeseries.csv", timeseries_csv(result)},
          {"summary.json", json_text(summary_json(result))}};
}

}  // namespace epsim
