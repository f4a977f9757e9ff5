#include "results/training_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "config/yaml.hpp"
#include "core/text.hpp"
#include "results/summary.hpp"
#include "results/wording.hpp"

namespace epsim {
namespace {

constexpr std::array chunk_fields{"forward_s", "backward_s", "input_gradient_s",
                                  "weight_gradient_s", "overlapped_s"};

/// As MFU is quoted: three times the forward pass's products and causal attention, without
/// recomputation or MTP.
Flops model_flops_per_token(const TrainingDesign& design) {
  const Model& model = design.group.model;
  const double length = design.settings.sequence;
  const StageCosts costs(design.group,
                         execution_for(design.group.layout, true, false, Overlap::none));
  const PrefillWork sequence = prefill_batch(model, length, length).prefill;
  Flops attention;
  for (const CoreKernel& core : costs.prefill_cores({StageKind::attention_core}))
    attention += core.calls * core.kernel.flops(core.kernel.work(sequence));
  return 3 * (Flops{2 * size_of(model).active_parameters} + model.layers * attention / length);
}

/// The step's time along its critical path, which runs through the pipeline and then the update.
Json critical_path_json(const TrainingStep& step) {
  const PipelineRun& pipeline = step.pipeline;
  std::array<Seconds, chunk_names.size()> chunks{};
  Seconds sends;
  for (const int index : pipeline.critical_path) {
    const PipelineTask& task = pipeline.tasks[index];
    (task.is_send ? sends : chunks[static_cast<int>(task.chunk.kind)]) += task.time();
  }
  const WeightUpdate& last = *std::max_element(
      step.updates.begin(), step.updates.end(),
      [](const WeightUpdate& a, const WeightUpdate& b) { return a.end() < b.end(); });
  Json json;
  for (std::size_t kind = 0; kind < chunks.size(); ++kind)
    json[chunk_fields[kind]] = chunks[kind].value;
  json["sends_s"] = sends.value;
  json["gradient_reduction_s"] = (last.optimiser_start - pipeline.span).value;
  json["optimiser_s"] = last.optimiser.value;
  json["weight_gathering_s"] = last.gathering.value;
  return json;
}

Json stages_json(const TrainingResult& result) {
  Json stages = Json::array();
  for (int stage = 0; stage < result.design.settings.pp; ++stage) {
    Json& json = stages.emplace_back(Json{{"layers", result.design.stages[stage].layers}});
    for (std::size_t index = 0; index < chunk_fields.size(); ++index) {
      const auto kind = static_cast<ChunkKind>(index);
      if (kind == ChunkKind::overlapped && !result.design.schedule().is_two_way) continue;
      json[chunk_fields[index]] = result.step.chunks.of({kind, {stage}, {stage}}).value;
    }
  }
  return stages;
}

Json ranks_json(const TrainingResult& result) {
  const TrainingDesign& design = result.design;
  const TrainingStep& step = result.step;
  Json ranks = Json::array();
  for (int rank = 0; rank < design.ranks(); ++rank) {
    ranks.push_back({{"stages", design.schedule().stages_of(design.settings.pp, rank)},
                     {"idle_s", (step.pipeline.span - step.pipeline.busy[rank]).value},
                     {"microbatches_held", step.job.ranks[rank].most_in_flight},
                     {"memory_gb", step.job.ranks[rank].total() / gigabyte}});
  }
  return ranks;
}

std::string seconds_text(const Json& seconds) {
  return rounded_text(Seconds{seconds.get<double>()});
}

std::string critical_path_text(const Json& json) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, field] : {std::pair{"F&B: overlapped chunks", "overlapped_s"},
                                    {"F: forward", "forward_s"},
                                    {"B: backward", "backward_s"},
                                    {"B-W: input gradients", "input_gradient_s"},
                                    {"W: weight gradients", "weight_gradient_s"},
                                    {"sends between stages", "sends_s"},
                                    {"gradient reduction", "gradient_reduction_s"},
                                    {"optimiser", "optimiser_s"},
                                    {"gathering the weights", "weight_gathering_s"}}) {
    const Json& time = json["critical_path"][field];
    const double share = time.get<double>() / json["step_s"].get<double>();
    if (share > 0) rows.push_back({name, seconds_text(time), fmt::format("{:.1f}%", 100 * share)});
  }
  return "The critical path\n" + text_table(rows, "lrr");
}

std::string ranks_text(const Json& json) {
  std::vector<std::vector<std::string>> rows = {
      {"rank", "stages", "layers", "F", "B", "W", "F&B", "idle", "held", "memory"}};
  for (const Json& rank : json["ranks"]) {
    std::vector<std::string> row{std::to_string(rows.size() - 1)};
    const std::vector<int> stages = rank["stages"];
    row.push_back(fmt::to_string(fmt::join(stages, ", ")));
    for (const char* field :
         {"layers", "forward_s", "backward_s", "weight_gradient_s", "overlapped_s"}) {
      std::vector<std::string> cells;
      for (const int stage : stages) {
        const Json figure = json["stages"][stage].value(field, Json());
        cells.push_back(figure.is_number_float() ? fmt::format("{:.1f}", 1e3 * figure.get<double>())
                        : figure.is_null()       ? "-"
                                                 : figure.dump());
      }
      row.push_back(fmt::to_string(fmt::join(cells, ", ")));
    }
    row.insert(row.end(), {seconds_text(rank["idle_s"]), rank["microbatches_held"].dump(),
                           fmt::format("{:.1f} GB", rank["memory_gb"].get<double>())});
    rows.push_back(std::move(row));
  }
  return "Each rank's chunks in ms, and the most microbatches that it holds\n" +
         text_table(rows, "rrrrrrrrrr");
}

}  // namespace

TrainingResult train_scenario(const Scenario& scenario) {
  const TrainingDesign design = design_training(scenario);
  const TrainingJob job(design);
  const Platform platform(platform_for_training(scenario, design));
  TrainingResult result{scenario.name, design,
                        run_training_step(design, job, TrainingLinks(design, platform)),
                        scenario.prices.gpu_hour_of(design.group.gpu), design.notes};
  const double room = 1.0 * job.microbatches * job.pipelines * design.settings.microbatch;
  if (room > design.settings.batch) {
    result.warnings.push_back(fmt::format(
        "training.batch does not divide evenly among {} pipelines, so the step takes as long as "
        "one of {:.0f} sequences would",
        with_commas(job.pipelines), room));
  }
  const Json stated = to_json(show_settings(scenario));
  const Json usual = to_json(show_settings(Scenario{}));
  for (const char* key : {"activations", "kv_cache", "state_cache", "experts", "failures"}) {
    if (stated[key] != usual[key])
      result.warnings.push_back(
          fmt::format("`{}` is about serving, and has no effect on training", key));
  }
  if (scenario.weights && scenario.training && scenario.training->precision)
    result.warnings.emplace_back("`weights` has no effect on training beside training.precision");
  return result;
}

Json training_memory_json(const TrainingDesign& design, const TrainingJob& job) {
  const RankHolding& rank = job.ranks[job.fullest_rank()];
  return {{"total_gb", design.group.gpu.memory / gigabyte},
          {"used_gb", rank.total() / gigabyte},
          {"weights_gb", rank.weights() / gigabyte},
          {"gradients_gb", rank.gradients() / gigabyte},
          {"optimiser_gb", rank.optimiser() / gigabyte},
          {"activations_gb", rank.activations / gigabyte},
          {"buffers_gb", rank.reserved / gigabyte},
          {"rank", job.fullest_rank()}};
}

std::string training_memory_text(const TrainingDesign& design, const TrainingJob& job) {
  const RankHolding& rank = job.ranks[job.fullest_rank()];
  return fmt::format(
      "{:.1f} of {:.1f} GB: weights {:.1f}, gradients {:.1f}, optimiser {:.1f}, activations "
      "{:.1f}, buffers {:.1f}",
      rank.total() / gigabyte, design.group.gpu.memory / gigabyte, rank.weights() / gigabyte,
      rank.gradients() / gigabyte, rank.optimiser() / gigabyte, rank.activations / gigabyte,
      rank.reserved / gigabyte);
}

Json training_json(const TrainingResult& result) {
  const TrainingDesign& design = result.design;
  const TrainingStep& step = result.step;
  const TrainingJob& job = step.job;
  const double per_gpu = result.tokens_per_s() / job.gpus;
  const FlopRate achieved = rate_of(per_gpu * model_flops_per_token(design), second);
  return {{"version", 1},
          {"name", result.name},
          {"step_s", step.time.value},
          {"tokens_per_day", result.tokens_per_s() * day.value},
          {"gpu_hours_per_trillion_tokens", 1e12 / per_gpu / hour.value},
          {"bubble_s", step.pipeline.bubble().value},
          {"mfu", achieved / design.group.gpu.bf16},
          {"tflops_per_gpu", achieved / teraflops},
          {"tokens_per_s_per_gpu", per_gpu},
          {"cost_per_trillion_tokens", 1e12 * result.cost_per_token().value},
          {"schedule", design.schedule().key},
          {"gpu", design.group.gpu.name},
          {"precision", format_of(design.group.model.formats.weights).name},
          {"gpus", job.gpus},
          {"pp", design.settings.pp},
          {"ep", design.group.layout.ep},
          {"replicas", job.replicas},
          {"microbatches", job.microbatches},
          {"tokens_per_step", std::llround(design.step_tokens())},
          {"expert_imbalance", design.expert_imbalance},
          {"dispatch_s", step.exchanges.dispatch.value},
          {"combine_s", step.exchanges.combine.value},
          {"send_s", step.send.value},
          {"critical_path", critical_path_json(step)},
          {"memory", training_memory_json(design, job)},
          {"stages", stages_json(result)},
          {"ranks", ranks_json(result)},
          {"warnings", result.warnings}};
}

std::string training_text(const TrainingResult& result) {
  const TrainingDesign& design = result.design;
  const TrainingStep& step = result.step;
  const TrainingJob& job = step.job;
  const Json json = training_json(result);
  const auto figure = [&](const char* field) { return json[field].get<double>(); };
  std::vector<std::vector<std::string>> overview = {
      {"Step",
       fmt::format("{} for {} tokens, in {} microbatches a pipeline", rounded_text(step.time),
                   abbreviated(design.step_tokens()), with_commas(job.microbatches))},
      {"Speed",
       fmt::format("{} tokens a day; {:.0f} TFLOPS a GPU, an MFU of {:.1f}% of BF16's peak",
                   abbreviated(figure("tokens_per_day")), figure("tflops_per_gpu"),
                   100 * figure("mfu"))},
      {"Cost", fmt::format("{} GPU-hours a trillion tokens, or ${}",
                           with_commas(figure("gpu_hours_per_trillion_tokens")),
                           with_commas(figure("cost_per_trillion_tokens")))},
      {"Bubble",
       fmt::format("{} on the idlest rank, {:.1f}% of the step", seconds_text(json["bubble_s"]),
                   100 * figure("bubble_s") / step.time.value)},
      {"Memory", training_memory_text(design, job)}};
  if (design.group.layout.all_to_all) {
    overview.push_back(
        {"Experts",
         fmt::format("dispatch {}, combine {}; the busiest GPU has {:.2f} of the mean load",
                     rounded_text(step.exchanges.dispatch), rounded_text(step.exchanges.combine),
                     design.expert_imbalance)});
  }
  return fmt::format("{}: {} in {} on {} {}, as {} x PP{} EP{} with {}\n\n{}\n{}\n{}", result.name,
                     design.group.model.name, json["precision"].get<std::string>(),
                     with_commas(job.gpus), design.group.gpu.name, job.replicas, design.settings.pp,
                     design.group.layout.ep, design.schedule().name, text_table(overview, "ll"),
                     critical_path_text(json), ranks_text(json));
}

Json released_training_json(const ReleasedTraining& trained, const Bill& bill) {
  Json stints = Json::array();
  double peak = 0;
  Seconds restarting;
  for (const Stint& stint : trained.stints) {
    peak = std::max(peak, stint.nodes);
    restarting += stint.nodes * (stint.startup + 2 * stint.checkpoint);
    stints.push_back({{"from_s", stint.from.value},
                      {"until_s", stint.until().value},
                      {"replicas", stint.replicas},
                      {"nodes", count_json(stint.nodes)},
                      {"steps", stint.steps},
                      {"step_s", stint.step.value},
                      {"startup_s", stint.startup.value},
                      {"checkpoint_s", stint.checkpoint.value}});
  }
  return {{"tokens", std::llround(trained.tokens)},
          {"steps", trained.steps},
          {"worth", trained.worth.value},
          {"peak_nodes", count_json(peak)},
          {"node_hours", trained.node_time() / hour},
          {"restart_node_hours", restarting / hour},
          {"idle_node_hours", (bill.released_node_time() - trained.node_time()) / hour},
          {"checkpoint_gb", trained.checkpoint / gigabyte},
          {"stints", stints}};
}

std::string released_training_text(const ReleasedTraining& trained, const Bill& bill) {
  return fmt::format("{} tokens in {}, worth ${}, on {} of the {} released",
                     abbreviated(trained.tokens),
                     counted(static_cast<double>(trained.steps), "step"),
                     trained.worth.value < 100 ? fmt::format("{:.2f}", trained.worth.value)
                                               : with_commas(trained.worth.value),
                     amount_text(trained.node_time() / hour),
                     counted(bill.released_node_time() / hour, "node-hour"));
}

}  // namespace epsim
