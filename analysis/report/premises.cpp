#include "analysis/report/premises.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>

#include "analysis/sweep/figures.hpp"
#include "core/text.hpp"
#include "results/wording.hpp"
#include "scenario/pool_list.hpp"
#include "scenario/pool_parts.hpp"

namespace epsim {
namespace {

/// An axis with more values is read at this many, spread from its first to its last.
constexpr std::size_t most_values_read = 12;

void state(Json& premises, const char* subject, const std::string& text) {
  Json& texts = premises[subject];
  if (std::find(texts.begin(), texts.end(), Json(text)) == texts.end()) texts.push_back(text);
}

/// "llama-3.3-70b", or "support (llama-3.3-70b)" if it is served under another name.
void state_model(Json& premises, const Scenario& scenario, const PoolSettings& pool) {
  const std::string file = name_in_path(model_file(scenario, pool));
  const std::string served = model_name(scenario, pool);
  state(premises, "Model", served == file ? file : fmt::format("{} ({})", served, file));
}

void state_gpu_price(Json& premises, const std::string& gpu, Dollars price) {
  state(premises, "Price of a GPU-hour", fmt::format("{} {}", gpu, price_text(price)));
}

void state_gpu_prices(Json& premises, const Json& fleet) {
  for (const RecordedPool& pool : pools_of_point(fleet))
    state_gpu_price(premises, pool.gpu, pool.gpu_hour);
}

std::string slo_text(const Slo& slo) {
  std::string text;
  for (const PercentileLimit& each : slo.percentiles) text += each.text() + ", ";
  return text +
         fmt::format("{:g}% of requests {}", 100 * slo.attainment, slo.per_request().limits_text());
}

void state_slos(Json& premises, const Scenario& scenario) {
  const std::string common = slo_text(scenario.slo);
  std::string others = scenario.classes.rules.empty() ? "" : "Each class: ";
  for (const ClassRules& each : scenario.classes.rules) {
    const std::string own = slo_text(scenario.classes.slo_of(each.name, scenario.slo));
    if (own == common) continue;
    state(premises, "SLO", fmt::format("{}: {}", each.name, own));
    others = "Any other class: ";
  }
  state(premises, "SLO", others + common);
}

void state_service(Json& premises, const Scenario& scenario) {
  for (const std::string& name : model_names(scenario)) {
    const PoolSettings& pool = scenario.pools[pools_of_model(scenario, name).front()];
    const Prices prices = scenario.prices.of_model(load_model(model_file(scenario, pool)).name);
    if (const std::optional<std::string> text = token_prices_text(prices))
      state(premises, "Price of 1M tokens",
            (scenario.has_several_models ? name + ": " : "") + *text);
  }
  state_slos(premises, scenario);
  if (scenario.has_several_models) state(premises, "SLO", "each model by itself");
  if (scenario.fleet.max_power)
    state(premises, "Most power", rounded_text(*scenario.fleet.max_power));
  for (const auto& [gpu, count] : scenario.fleet.inventory)
    state(premises, "Inventory", fmt::format("{} {}", with_commas(count), gpu));
}

void state_traffic(Json& premises, const SourceSettings& source) {
  state(premises, "Traffic",
        source.trace       ? source.trace->filename().string()
        : source.synthetic ? "synthetic"
                           : "requests over HTTP");
}

void state_traffic(Json& premises, const WorkloadSettings& workload) {
  if (workload.mix.empty()) state_traffic(premises, static_cast<const SourceSettings&>(workload));
  for (const ClassSettings& each : workload.mix) state_traffic(premises, each);
}

/// "1,000", or "1,000 to 8,000"; a spread of a few percent is only chance.
std::string lengths_text(const std::vector<double>& lengths) {
  const auto [least, most] = std::minmax_element(lengths.begin(), lengths.end());
  return *most < 1.05 * *least ? with_commas((*least + *most) / 2)
                               : with_commas(*least) + " to " + with_commas(*most);
}

/// Of one model's requests, or of all if `model` is empty.
void state_lengths(Json& premises, const std::string& model, const std::vector<double>& inputs,
                   const std::vector<double>& outputs) {
  state(premises, "Mean request",
        fmt::format("{}{} tokens in, {} out", model.empty() ? "" : model + ": ",
                    lengths_text(inputs), lengths_text(outputs)));
}

void state_mean_request(Json& premises, const Json& points, const std::string& model) {
  const std::string start = model.empty() ? "" : "models." + model + ".";
  std::vector<double> inputs;
  std::vector<double> outputs;
  for (const Json& point : points) {
    const double requests = figure_of(point, start + "requests.completed");
    const double input = figure_of(point, start + "tokens.input");
    if (!(requests > 0) || std::isnan(input)) continue;
    inputs.push_back(input / requests);
    outputs.push_back(figure_of(point, start + "tokens.output") / requests);
  }
  if (!inputs.empty()) state_lengths(premises, model, inputs, outputs);
}

void state_mean_requests(Json& premises, const Json& points) {
  std::vector<std::string> models = names_among(points, "models.", ".tokens.input");
  if (models.empty()) models.emplace_back();
  for (const std::string& model : models) state_mean_request(premises, points, model);
}

void state_point(Json& premises, const Grid& grid, std::size_t index) {
  const auto [scenario, step] = grid.run(index * grid.settings().seeds);
  const std::span<const PoolSettings> pools =
      step ? std::span(&pool_for_step(scenario, role_for(step->phase), step->pool), 1)
           : std::span(scenario.pools);
  for (const PoolSettings& pool : pools) state_model(premises, scenario, pool);
  if (step && scenario.has_named_pools()) state(premises, "Pool", pools.front().name());
  if (step) {
    state(premises, "Step", phase_name(step->phase));
    state(premises, "Context, in tokens", with_commas(step->context));
    state(premises, "Batch per GPU", batch_text(step->batch));
  } else if (grid.trains() && scenario.training) {
    state(premises, "Context, in tokens", with_commas(scenario.training->sequence));
    state(premises, "Sequences a step", with_commas(scenario.training->batch));
  } else {
    state_traffic(premises, scenario.workload);
    state_service(premises, scenario);
  }
  for (const PoolSettings& pool : pools) {
    const Gpu gpu = PoolParts(scenario, pool).gpu;
    state_gpu_price(premises, gpu.name, scenario.prices.gpu_hour_of(gpu));
  }
}

}  // namespace

Json run_premises(const RunResult& result) {
  Json premises;
  for (const PoolSettings& pool : result.scenario.pools) {
    if (pool.served_name || result.scenario.has_several_models)
      state_model(premises, result.scenario, pool);
  }
  for (std::size_t model = 0; model < result.fleet.of_models.size(); ++model) {
    const RequestTotals& totals = result.fleet.of_models[model].measured.all;
    const auto requests = static_cast<double>(totals.count(Outcome::completed));
    if (requests == 0) continue;
    state_lengths(premises, result.routes.models()[model],
                  {static_cast<double>(totals.tokens.input) / requests},
                  {static_cast<double>(totals.tokens.output) / requests});
  }
  state_service(premises, result.scenario);
  for (const PoolDesign& design : result.designs)
    state_gpu_price(premises, design.gpu.name, result.scenario.prices.gpu_hour_of(design.gpu));
  return premises;
}

// A grid can have very many points, so only these are read: those along each axis from the first
// point, and the first to run on each GPU.
Json sweep_premises(const Grid& grid, const Json& sweep) {
  const Json& points = sweep.at("points");
  std::vector<std::size_t> read = {0};
  std::size_t stride = grid.points();
  for (const Axis& axis : grid.axes()) {
    const std::size_t last = axis.values.size() - 1;
    const std::size_t steps = std::min(last, most_values_read - 1);
    stride /= axis.values.size();
    for (std::size_t step = 1; step <= steps; ++step) read.push_back(step * last / steps * stride);
  }
  std::vector<std::string> gpus;
  for (std::size_t index = 0; index < points.size(); ++index) {
    std::string gpu = gpu_of_point(points[index]);
    if (std::find(gpus.begin(), gpus.end(), gpu) != gpus.end()) continue;
    gpus.push_back(std::move(gpu));
    read.push_back(index);
  }
  Json premises = Json::object();
  for (const std::size_t index : read) {
    try {
      state_point(premises, grid, index);
    } catch (const InputError&) {
      continue;  // its row says why
    }
  }
  state_mean_requests(premises, points);
  return premises;
}

Json plan_premises(const Scenario& scenario, const Json& plan) {
  Json premises;
  for (const PoolSettings& pool : scenario.pools) state_model(premises, scenario, pool);
  state_traffic(premises, scenario.workload);
  state_service(premises, scenario);
  for (const Json& fleet : plan.at("comparison")) state_gpu_prices(premises, fleet);
  for (const Json& fleet : plan.at("candidates")) state_gpu_prices(premises, fleet);
  return premises;
}

}  // namespace epsim
