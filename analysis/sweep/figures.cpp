#include "analysis/sweep/figures.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "results/summary.hpp"

namespace epsim {
namespace {

/// Lists are not columns: sentences are joined, and tables such as a step's stages left out.
void add_flattened(Json& flat, const Json& nested, const std::string& prefix) {
  for (const auto& entry : nested.items()) {
    const std::string name = prefix + entry.key();
    if (name == "version" || name == "name") continue;
    if (entry.value().is_object()) {
      add_flattened(flat, entry.value(), name + ".");
    } else if (name == "warnings") {
      flat[name] = fmt::to_string(fmt::join(entry.value().get<std::vector<std::string>>(), " | "));
    } else if (!entry.value().is_array()) {
      flat[name] = entry.value();
    }
  }
}

Json flat_record(Dollars per_token, double speed, const Json& fields) {
  Json record = {
      {"status", "ok"}, {"reason", ""}, {cost_field, per_token.value * 1e6}, {speed_field, speed}};
  add_flattened(record, fields, "");
  return record;
}

}  // namespace

Json run_record(const RunResult& result) {
  const RequestTotals& totals = result.totals();
  Json summary = summary_json(result);
  // These would only repeat other columns.
  if (!result.scenario.has_named_pools()) summary.erase("pools");
  if (!result.scenario.has_several_models) summary.erase("models");
  return flat_record(result.fleet.bill.cost() / result.fleet.work.output_tokens,
                     totals.output_speed(), summary);
}

Json step_record(const StepResult& result, const Prices& prices) {
  const StepQuery& query = result.query;
  const Layout& layout = result.design.layout;
  const double tokens_per_user = query.phase == Phase::decode
                                     ? layout.mtp.tokens_per_step()
                                     : std::min<double>(query.context, result.batch.prefill.tokens);
  const Dollars per_gpu_second = prices.gpu_hour_of(result.design.gpu) * (second / hour);
  Json record = flat_record(per_gpu_second / result.tokens_per_s_per_gpu(),
                            tokens_per_user / (result.breakdown.step / second), step_json(result));
  record["gpu"] = result.design.gpu.name;
  // A step has no whole bill, so its cost is only its pool's part.
  record[query.phase == Phase::decode ? "decode_part_per_million_output"
                                      : "prefill_part_per_million_input"] =
      Json(record[cost_field]);
  if (query.batch > result.max_batch) {
    record["status"] = "does_not_fit";
    record["reason"] = fmt::format("memory holds a batch of at most {} at this context",
                                   batch_text(result.max_batch));
  }
  return record;
}

Json training_record(const TrainingResult& result) {
  return flat_record(result.cost_per_token(), NAN, training_json(result));
}

double figure_of(const Json& record, const std::string& field) {
  const auto found = record.find(field);
  return found != record.end() && found->is_number() ? found->get<double>() : NAN;
}

}  // namespace epsim
