#include "analysis/report/premises.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/sweep/figures.hpp"
#include "analysis/sweep/frontier.hpp"
#include "core/text.hpp"
#include "results/wording.hpp"
#include "scenario/pool_parts.hpp"

namespace epsim {
namespace {

/// An axis with more values is read at this many, spread from its first to its last.
constexpr std::size_t most_values_read = 12;

void state(Json& premises, const char* subject, const std::string& text) {
  Json& texts = premises[subject];
  if (std::find(texts.begin(), texts.end(), Json(text)) == texts.end()) texts.push_back(text);
}

void state_model(Json& premises, const Scenario& scenario) {
  Path name = scenario.model;
  if (name.filename() == "config.json" || !name.has_filename()) name = name.parent_path();
  state(premises, "Model", (file_type(name) == ".yaml" ? name.stem() : name.filename()).string());
}

void state_gpu_price(Json& premises, const std::string& gpu, Dollars price) {
  state(premises, "Price of a GPU-hour", fmt::format("{} {}", gpu, price_text(price)));
}

void state_gpu_prices(Json& premises, const Json& fleet) {
  for (const Role role : all_roles) {
    const std::string pool = role_name(role);
    if (const double price = figure_of(fleet, pool + ".gpu_hour"); !std::isnan(price))
      state_gpu_price(premises, fleet[pool + ".gpu"], Dollars{price});
  }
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
  const Prices prices = scenario.prices.of_model(load_model(scenario.model).name);
  if (const std::optional<std::string> text = token_prices_text(prices))
    state(premises, "Price of 1M tokens", *text);
  state_slos(premises, scenario);
}

void state_traffic(Json& premises, const SourceSettings& source) {
  state(premises, "Traffic", source.trace ? source.trace->filename().string() : "synthetic");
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

void state_mean_request(Json& premises, const Json& points) {
  std::vector<double> inputs;
  std::vector<double> outputs;
  for (const Json& point : points) {
    const double requests = figure_of(point, "requests.completed");
    if (!(requests > 0) || std::isnan(figure_of(point, "tokens.input"))) continue;
    inputs.push_back(figure_of(point, "tokens.input") / requests);
    outputs.push_back(figure_of(point, "tokens.output") / requests);
  }
  if (inputs.empty()) return;
  state(premises, "Mean request",
        fmt::format("{} tokens in, {} out", lengths_text(inputs), lengths_text(outputs)));
}

void state_point(Json& premises, const Grid& grid, std::size_t index) {
  const auto [scenario, step] = grid.run(index * grid.settings().seeds);
  state_model(premises, scenario);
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
  for (const PoolSettings& pool : scenario.pools) {
    if (step && &pool != &scenario.pool(role_for(step->phase))) continue;
    const Gpu gpu = PoolParts(scenario, pool).gpu;
    state_gpu_price(premises, gpu.name, scenario.prices.gpu_hour_of(gpu));
  }
}

}  // namespace

std::string gpu_of_point(const Json& point) {
  const auto named = [&](const char* field) {
    const auto found = point.find(field);
    return found != point.end() && found->is_string() ? found->get<std::string>() : "";
  };
  for (const char* field : {"gpu", "colocated.gpu"}) {
    if (!named(field).empty()) return named(field);
  }
  return gpus_name(named("prefill.gpu"), named("decode.gpu"));
}

Json run_premises(const RunResult& result) {
  Json premises;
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
  state_mean_request(premises, points);
  return premises;
}

Json plan_premises(const Scenario& scenario, const Json& plan) {
  Json premises;
  state_model(premises, scenario);
  state_traffic(premises, scenario.workload);
  state_service(premises, scenario);
  for (const Json& fleet : plan.at("comparison")) state_gpu_prices(premises, fleet);
  for (const Json& fleet : plan.at("candidates")) state_gpu_prices(premises, fleet);
  return premises;
}

}  // namespace epsim
