#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/quantities.hpp"
#include "core/text.hpp"
#include "engine/messages/trace_totals.hpp"
#include "results/messages_step.hpp"

namespace epsim {
namespace {

template <class Row>
std::vector<Row> leading_rows(std::vector<Row> rows) {
  rows.resize(std::min<std::size_t>(rows.size(), 5));
  return rows;
}

std::string millis_cell(Seconds time) { return fmt::format("{:.2f} ms", time / millisecond); }
std::string share_cell(double share) { return fmt::format("{:.1f}%", 100 * share); }

}  // namespace

Json messages_json(const MessagesStep& step) {
  const StepTrace& trace = step.trace.slowest();
  const Seconds whole = trace.step;
  Json links = Json::array();
  for (const LinkUse& use : leading_rows(busiest_links(trace))) {
    links.push_back({{"link", use.name},
                     {"line_rate_gb_per_s", use.link.bandwidth / gigabyte_per_s},
                     {"carried_gb", use.bytes / gigabyte},
                     {"busy", use.busy / whole}});
  }
  Json ranks = Json::array();
  for (const GpuUse& use : leading_rows(slowest_gpus(trace))) {
    const RankBatch& batch = trace.gpus[use.gpu].batch;
    ranks.push_back({{"gpu", trace.first_gpu() + use.gpu},
                     {"rank", use.gpu / trace.design.layout.rank_gpus()},
                     {"tokens", batch.tokens()},
                     {"kv_tokens", batch.kv_tokens()},
                     {"computing_ms", use.computing / millisecond},
                     {"core_attention_ms", use.attention / millisecond},
                     {"routed_experts_ms", use.experts / millisecond},
                     {"waiting_ms", (whole - use.computing) / millisecond},
                     {"came_last", use.came_last}});
  }
  return {{"flows", flow_mode_name(step.flows)},
          {"moe_layers_simulated", trace.layers()},
          {"busiest_links", links},
          {"slowest_ranks", ranks}};
}

std::string messages_text(const MessagesStep& step) {
  const StepTrace& trace = step.trace.slowest();
  const Seconds whole = trace.step;
  std::vector<std::vector<std::string>> links{{"link", "line rate", "carried", "busy"}};
  for (const LinkUse& use : leading_rows(busiest_links(trace))) {
    links.push_back({use.name, fmt::format("{:g} GB/s", use.link.bandwidth / gigabyte_per_s),
                     rounded_text(use.bytes), share_cell(use.busy / whole)});
  }
  std::vector<std::vector<std::string>> ranks{
      {"GPU", "rank", "tokens", "KV", "computing", "attention", "experts", "waiting", "came last"}};
  for (const GpuUse& use : leading_rows(slowest_gpus(trace))) {
    const RankBatch& batch = trace.gpus[use.gpu].batch;
    ranks.push_back(
        {std::to_string(trace.first_gpu() + use.gpu),
         std::to_string(use.gpu / trace.design.layout.rank_gpus()), with_commas(batch.tokens()),
         abbreviated(batch.kv_tokens()), millis_cell(use.computing), millis_cell(use.attention),
         millis_cell(use.experts), millis_cell(whole - use.computing), share_cell(use.came_last)});
  }
  return fmt::format(
      "Busiest links{} ({} flows, {} of {} {}layers simulated)\n{}\nSlowest ranks\n{}",
      step.trace.stages.size() > 1 ? fmt::format(" of stage {}", trace.execution.pipeline_stage)
                                   : "",
      flow_mode_name(step.flows), trace.layers(),
      trace.layers() + trace.graph.runs.front().left_out,
      trace.design.model.is_dense() ? "" : "MoE ", text_table(links, "lrrr"),
      text_table(ranks, "rrrrrrrrr"));
}

}  // namespace epsim
