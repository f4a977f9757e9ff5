#include "analysis/runs/bench_result.hpp"

#include <fmt/format.h>

#include <set>

#include "config/yaml.hpp"
#include "core/log.hpp"
#include "results/wording.hpp"

namespace epsim {

const ToolJson& under(const ToolJson& value, std::initializer_list<const char*> keys) {
  static const ToolJson none;
  const ToolJson* found = &value;
  for (const char* key : keys) found = found->contains(key) ? &found->at(key) : &none;
  return *found;
}

const ToolJson& first_of(const ToolJson& section, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (!under(section, {name}).is_null()) return section.at(name);
  }
  return under(section, {""});
}

std::string text_of(const ToolJson& value) {
  return value.is_string() ? value.get<std::string>() : "";
}

std::optional<double> positive(const ToolJson& value) {
  if (!value.is_number() || value.get<double>() <= 0) return {};
  return value.get<double>();
}

Node spread_around(double mean, double least) {
  least = std::clamp(least, 1.0, std::max(1.0, mean));
  return parse_yaml(
      fmt::format("{{between: [{:.0f}, {:.0f}]}}", least, std::max(1.0, 2 * mean - least)), "");
}

Node in_order(const std::vector<double>& lengths) {
  Node values{.kind = Node::Kind::list};
  for (const double length : lengths)
    values.children.push_back({.kind = Node::Kind::text, .text = fmt::format("{}", length)});
  Node listed;
  set_value(listed, "values", std::move(values));
  set_value(listed, "in_order", {.kind = Node::Kind::text, .text = "true"});
  return listed;
}

void read_latency(RunFigures& figures, Latency latency, const ToolJson& summary, Seconds unit) {
  const ToolJson& percentiles = summary.contains("percentiles") ? summary["percentiles"] : summary;
  const auto read = [&](Statistic statistic, const ToolJson& value) {
    if (const std::optional<double> time = positive(value))
      figures[measure_of(latency, statistic)] = *time * (unit / millisecond);
  };
  read(Statistic::mean, first_of(summary, {"mean", "avg"}));
  read(Statistic::median, first_of(summary, {"median", "p50"}));
  read(Statistic::p90, under(percentiles, {"p90"}));
  read(Statistic::p99, under(percentiles, {"p99"}));
}

Node ToolResult::spread_as(const ToolJson& summary, const char* name) const {
  const std::optional<double> mean = positive(first_of(summary, {"mean", "avg"}));
  if (!mean) throw InputError(where, fmt::format("there is no {} above 0", name), known_tools);
  return spread_around(*mean, positive(under(summary, {"min"})).value_or(*mean));
}

void ToolResult::check_requests(double completed, double failed) const {
  if (completed == 0) {
    throw InputError(where, failed > 0 ? "all its requests failed" : "it has no completed request",
                     "leave this result out");
  }
  if (failed > 0) warn(counted(failed, "request") + " failed, and only the others are simulated");
}

void ToolResult::refuse_client(const std::string& setting) const {
  throw InputError(where, fmt::format("a client with {} is not simulated", setting),
                   "measure single requests at one rate or concurrency");
}

double ToolResult::needed(std::initializer_list<const char*> keys) const {
  if (const std::optional<double> value = positive(under(json, keys))) return *value;
  throw InputError(where, fmt::format("there is no {} above 0", *keys.begin()), known_tools);
}

void ToolResult::warn(const std::string& problem) const {
  log_warning(fmt::format("{}:{}: {}", where.file, where.line, problem));
}

void ToolResult::warn_once(const std::string& problem) const {
  static std::set<std::string> given;
  if (given.insert(problem).second) warn(problem);
}

}  // namespace epsim
