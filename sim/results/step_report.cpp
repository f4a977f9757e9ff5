#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/quantities.hpp"
#include "core/text.hpp"
#include "results/step.hpp"
#include "results/summary.hpp"
#include "results/wording.hpp"

namespace epsim {
namespace {

const char* schedule_key(Overlap schedule) {
  if (schedule == Overlap::two_microbatches) return "two_microbatches";
  return schedule == Overlap::shared_expert ? "shared_expert" : "none";
}

/// "LM head and sampling" as "lm_head_and_sampling".
std::string part_key(const std::string& name) {
  std::string key = lower_case(name);
  std::replace(key.begin(), key.end(), ' ', '_');
  return key;
}

std::string batch_in_words(const StepResult& result) {
  const StepQuery& query = result.query;
  const bool is_prefill = query.phase == Phase::prefill;
  const int tp = result.design.layout.rank_gpus();
  const double on_rank = std::round(query.batch * tp);
  std::string text =
      fmt::format("{} {}{} a {}", with_commas(on_rank), is_prefill ? "token" : "request",
                  on_rank == 1 ? "" : "s", tp > 1 ? fmt::format("rank of {} GPUs", tp) : "GPU");
  text += fmt::format(", {} of {} tokens", is_prefill ? "in prompts" : "with a KV",
                      with_commas(query.context));
  if (query.chunk > 0) text += fmt::format(", and a prompt of {}", with_commas(query.chunk));
  return text;
}

std::string step_heading(const StepResult& result) {
  const InstanceDesign& design = result.design;
  const Execution& execution = result.breakdown.execution;
  constexpr std::array titles{"Prefill", "Decode", "A mixed step"};
  std::string text = fmt::format(
      "{} of {} on {} x {} ({}), {} software\n{}", titles[static_cast<int>(result.query.phase)],
      design.model.name, design.layout.gpus, design.gpu.name, parallelism_text(design.layout),
      design.software.name, batch_in_words(result));
  if (execution.is_all_to_all()) {
    text += execution.overlap == Overlap::two_microbatches ? "; two microbatches"
            : execution.overlap == Overlap::none           ? "; no overlap"
                                                 : "; the shared expert overlaps dispatch";
  }
  if (execution.drafts > 0)
    text +=
        fmt::format("; {} gives {:.2f} tokens a step", drafting_title(design.layout.mtp.drafting()),
                    design.layout.mtp.tokens_per_step());
  return text + "\n";
}

std::string step_parts_table(const StepBreakdown& step) {
  constexpr double bar_width = 50;
  std::vector<std::vector<std::string>> rows;
  for (const StepPart& part : step.parts) {
    const double share = part.time / step.step;
    if (share < 5e-5) continue;
    rows.push_back({part_text(part.name), fmt::format("{:.2f} ms", part.time / millisecond),
                    fmt::format("{:.1f}%", 100 * share),
                    std::string(std::lround(share * bar_width), '#')});
  }
  return text_table(rows, "lrrl");
}

std::string layer_kernels_table(const StepBreakdown& step) {
  const auto micros = [](Seconds time) { return fmt::format("{:.1f} us", time / microsecond); };
  std::vector<std::vector<std::string>> rows;
  for (const Operator& kernel : step.layer_operators) {
    if (kernel.category == Category::small_kernels || kernel.time <= Seconds{}) continue;
    std::string rate;
    if (kernel.flops > Flops{}) {
      rate = kernel.compute_bound
                 ? fmt::format("arithmetic, {:.0f} TFLOPS",
                               rate_of(kernel.flops, kernel.time) / teraflops)
                 : fmt::format("memory, {:.0f} GB/s",
                               rate_of(kernel.bytes, kernel.time) / gigabyte_per_s);
    }
    rows.push_back({kernel.name, micros(kernel.time), rate});
  }
  rows.push_back({"small kernels", micros(step.layer_time(Category::small_kernels)), ""});
  if (!step.execution.is_all_to_all()) return text_table(rows, "lrl");
  rows.push_back({"dispatch", micros(step.layer_dispatch), "on the network"});
  rows.push_back({"combine", micros(step.layer_combine), "on the network"});
  return text_table(rows, "lrl");
}

/// The share of its time that the mean stage waits, with every lane in flight.
double bubble_of(const StepResult& result) {
  const int stages = result.design.layout.pp;
  Seconds busy;
  for (int stage = 0; stage < stages; ++stage) busy += result.breakdown.legs[step_leg(stage)];
  return 1 - result.design.limits.lanes * busy / stages / result.round();
}

Json pipeline_json(const StepResult& result) {
  const InstanceDesign& design = result.design;
  const LegTimes& legs = result.breakdown.legs;
  Json stages = Json::array();
  for (int stage = 0; stage < design.layout.pp; ++stage) {
    stages.push_back({{"layers", stage_layers(design.model, design.layout, stage).count},
                      {"step_ms", legs[step_leg(stage)] / millisecond},
                      {"send_ms", legs[send_leg(stage)] / millisecond}});
  }
  return {{"batches_in_flight", design.limits.lanes},
          {"round_ms", result.round() / millisecond},
          {"bubble", bubble_of(result)},
          {"stages", stages}};
}

std::string pipeline_text(const StepResult& result) {
  const InstanceDesign& design = result.design;
  if (design.layout.pp == 1) return "";
  const LegTimes& legs = result.breakdown.legs;
  std::vector<std::vector<std::string>> rows{{"stage", "layers", "step", "send"}};
  for (int stage = 0; stage < design.layout.pp; ++stage) {
    rows.push_back({std::to_string(stage),
                    std::to_string(stage_layers(design.model, design.layout, stage).count),
                    fmt::format("{:.2f} ms", legs[step_leg(stage)] / millisecond),
                    fmt::format("{:.2f} ms", legs[send_leg(stage)] / millisecond)});
  }
  return fmt::format(
      "\nWith {} such batches in flight, each steps every {:.1f} ms, and the mean stage waits "
      "{:.0f}% of the time\n{}",
      design.limits.lanes, result.round() / millisecond, 100 * bubble_of(result),
      text_table(rows, "rrrr"));
}

}  // namespace

Json step_json(const StepResult& result) {
  const StepBreakdown& step = result.breakdown;
  const InstanceDesign& design = result.design;
  Json parts;
  for (const StepPart& part : step.parts) parts[part_key(part.name)] = part.time / millisecond;
  Json layer;
  for (const Category category : {Category::attention, Category::gemm, Category::experts,
                                  Category::small_kernels, Category::communication}) {
    layer[part_key(category_name(category))] = step.layer_time(category) / microsecond;
  }
  layer["dispatch"] = step.layer_dispatch / microsecond;
  layer["combine"] = step.layer_combine / microsecond;
  const double most = result.max_batch;
  Json json = {{"phase", phase_name(result.query.phase)},
               {"batch", count_json(result.query.batch)},
               {"context", result.query.context},
               {"chunk", result.query.chunk},
               {"step_ms", step.step / millisecond},
               {"moe_layer_us", step.layer / microsecond},
               {"tokens_per_s_per_gpu", result.tokens_per_s_per_gpu()},
               {"tokens_per_s_per_node", result.tokens_per_s_per_gpu() * design.gpu.gpus_per_node},
               {"expert_imbalance", step.expert_imbalance},
               {"placement_imbalance", result.placement_imbalance},
               {"schedule", schedule_key(step.execution.overlap)},
               {"limit", step.limit},
               {"parts_ms", parts},
               {"layer_us", layer},
               {"memory",
                {{"weights_gb", design.memory.weights / gigabyte},
                 {"kv_gb", result.kv_in_use / gigabyte},
                 {"all_to_all_gb", result.exchange_buffer / gigabyte},
                 {"kv_capacity_gb", design.memory.kv_capacity / gigabyte},
                 {"max_batch", count_json(most < 1 ? most : std::floor(most))}}},
               {"warnings", result.warnings}};
  if (design.layout.pp > 1) json["pipeline"] = pipeline_json(result);
  return json;
}

std::string step_text(const StepResult& result) {
  const StepBreakdown& step = result.breakdown;
  const InstanceDesign& design = result.design;
  const double rate = result.tokens_per_s_per_gpu();
  const char* const layer = design.model.is_dense() ? "layer" : "MoE layer";
  const std::string speed =
      result.query.phase == Phase::prefill
          ? ""
          : fmt::format(", {:.1f} a request",
                        design.layout.mtp.tokens_per_step() / result.round().value);
  std::vector<std::vector<std::string>> headline = {
      {"step",
       fmt::format("{:.1f} ms, {} a {}", step.step / millisecond, rounded_text(step.layer), layer)},
      {"tokens/s", fmt::format("{} a GPU, {} a node{}", with_commas(rate),
                               with_commas(rate * design.gpu.gpus_per_node), speed)},
      {"limited by", part_text(step.limit)}};
  if (design.layout.ep > 1) {
    headline.push_back(
        {"experts",
         fmt::format(
             "the busiest GPU has {:.2f} times the mean load ({:.2f} without sampling noise)",
             step.expert_imbalance, result.placement_imbalance)});
  }
  headline.push_back(
      {"memory",
       fmt::format(
           "{} of weights, {} of KV{} in room for {}; a batch of {} fits",
           rounded_text(design.memory.weights), rounded_text(result.kv_in_use),
           result.exchange_buffer > Bytes{}
               ? fmt::format(" and {} of all-to-all buffer", rounded_text(result.exchange_buffer))
               : "",
           rounded_text(design.memory.kv_capacity), batch_text(result.max_batch, design.layout))});
  return fmt::format(
      "{}\n{}{}\nWhere the time goes, on the busiest GPU\n{}\nOne {}, and what bounds each "
      "kernel\n{}",
      step_heading(result), text_table(headline, "ll"), pipeline_text(result),
      step_parts_table(step), layer, layer_kernels_table(step));
}

}  // namespace epsim
