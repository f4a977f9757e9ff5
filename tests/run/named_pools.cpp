#include "run/named_pools.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace epsim::testing {

PoolsFolder::PoolsFolder(bool small_memory) {
  small_scenario_in(dir, small_memory);
  dir.write("b.yaml", "{base: model.yaml, name: b}");
  dir.write(
      "a.yaml",
      "{name: a, context_limit: 65536, layers: 4, dense_width: 14336, hidden: 4096, "
      "vocabulary: 16000, attention: {heads: 32, kv_heads: 8, head_size: 128, value_size: 128}}");
  const auto write_gpu = [&](const char* name, int teraflops, double rent) {
    dir.write(
        fmt::format("{}.yaml", name),
        fmt::format("{{name: {}, sms: 132, fp8: {}TFLOPS, bf16: {}TFLOPS, memory: {}, rent: {}, "
                    "memory_bandwidth: 4TB/s, nvlink_bandwidth: 200GB/s}}",
                    name, 2 * teraflops, teraflops, small_memory ? "5GB" : "96GB", rent));
  };
  write_gpu("fast", 2000, 5);
  write_gpu("third", 700, 1.5);
}

Path PoolsFolder::scenario(const std::string& keys) const {
  dir.write("common.yaml",
            "{platform: gpu.yaml, software: software.yaml, slowdown: 10, duration: 2min, "
            "fleet: {startup: 30s, drain: 10s}}");
  return dir.write("pools.yaml", "base: common.yaml\n" + keys);
}

std::vector<std::string> ways_taken(const SmallRun& run) {
  const std::vector<std::string> lines = split(trimmed(run.request_log), '\n');
  std::vector<std::string> ways(lines.size() - 1);
  for (const std::string& line : std::span(lines).subspan(1)) {
    const std::vector<std::string> fields = split(line, ',');
    ways.at(std::stoul(fields[0])) = fmt::to_string(fmt::join(std::span(fields).last(3), ","));
  }
  return ways;
}

void check_parts_add_up(const SmallRun& run) {
  check_totals_agree(run);
  const auto sum = [&](const char* parts, const std::string& field, const char* but_role = "") {
    double total = 0;
    for (const auto& part : run.summary[parts].items()) {
      if (part.value().value("role", "none") != but_role)
        total += run[fmt::format("{}.{}.{}", parts, part.key(), field)];
    }
    return total;
  };
  for (const char* field :
       {"requests.arrived", "requests.completed", "requests.rejected", "requests.failed",
        "tokens.input", "tokens.cache_hit", "tokens.output"}) {
    CAPTURE(field);
    CHECK(sum("models", field) == run[field]);
    CHECK(sum("pools", field, "decode") == run[field]);
  }
  CHECK(sum("pools", "cost") + run["money.idle_cost"] + run["money.storage_cost"] ==
        Approx(run["money.cost"]));
  CHECK(sum("models", "nodes.node_hours") == Approx(run["nodes.node_hours"]));
  CHECK(sum("models", "money.billed_output_tokens") == Approx(run["money.billed_output_tokens"]));
  CHECK(sum("pools", "incidents.unit_losses") == run["incidents.unit_losses"]);
}

}  // namespace epsim::testing
