#include "analysis/sweep/figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "results/summary.hpp"

namespace epsim {
namespace {

/// Lists are not columns: sentences are joined, a range gives its two ends, and tables such as a
/// step's stages left out.
void add_flattened(Json& flat, const Json& nested, const std::string& prefix) {
  for (const auto& entry : nested.items()) {
    const std::string name = prefix + entry.key();
    if (name == "version" || name == "name") continue;
    if (entry.value().is_object()) {
      add_flattened(flat, entry.value(), name + ".");
    } else if (name == "warnings") {
      flat[name] = fmt::to_string(fmt::join(entry.value().get<std::vector<std::string>>(), " | "));
    } else if (name.ends_with("_range")) {
      for (const std::size_t end : {0, 1})
        flat[fmt::format("{}.{}", name, end)] = entry.value().at(end);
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

std::vector<std::string> names_between(const Json& record, std::string_view start,
                                       std::string_view end) {
  std::vector<std::string> names;
  for (const auto& field : record.items()) {
    const std::string& key = field.key();
    const std::size_t around = start.size() + end.size();
    if (field.value().is_number() && key.size() > around && key.starts_with(start) &&
        key.ends_with(end))
      names.push_back(key.substr(start.size(), key.size() - around));
  }
  return names;
}

std::vector<std::string> names_among(const Json& records, std::string_view start,
                                     std::string_view end) {
  std::vector<std::string> names;
  for (const Json& record : records) {
    for (std::string& name : names_between(record, start, end)) {
      if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
    }
  }
  return names;
}

std::string models_that_miss(const Json& record) {
  std::vector<std::string> models;
  for (const std::string& model : names_between(record, "models.", ".slo.attainment")) {
    const std::string slo = "models." + model + ".slo.";
    if (record.at(slo + "met") == true) continue;
    models.push_back(fmt::format("{} {:.2f}%", model, 100 * figure_of(record, slo + "attainment")));
  }
  return fmt::to_string(fmt::join(models, ", "));
}

double least_attainment(const Json& record) {
  double least = figure_of(record, "slo.attainment");
  for (const std::string& model : names_between(record, "models.", ".slo.attainment"))
    least = std::fmin(least, figure_of(record, "models." + model + ".slo.attainment"));
  return least;
}

std::vector<RecordedPool> pools_of_point(const Json& point) {
  std::vector<RecordedPool> pools;
  for (const std::string& key : names_between(point, "", ".gpu_hour")) {
    // The key of a short form is its role.
    pools.push_back({point.value(key + ".role", key) == role_name(Role::colocated),
                     point.at(key + ".gpu"), Dollars{figure_of(point, key + ".gpu_hour")}});
  }
  return pools;
}

std::string gpu_of_point(const Json& point) {
  if (const Json stated = point.value("gpu", Json()); stated.is_string()) return stated;
  std::vector<std::string> gpus;
  const std::vector<RecordedPool> pools = pools_of_point(point);
  for (const RecordedPool& pool : pools) {
    if (std::ranges::count(gpus, pool.gpu) == 0) gpus.push_back(pool.gpu);
  }
  // Only the order of a pair says something: which of them prefills.
  if (pools.size() != 2 || pools[0].is_colocated) std::ranges::sort(gpus);
  return fmt::to_string(fmt::join(gpus, "+"));
}

}  // namespace epsim
