#include "results/audit_report.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "results/fleet_events.hpp"

namespace epsim {
namespace {

using AuditedSteps = std::vector<const AuditedStep*>;

template <class Keeps>
AuditedSteps steps_that(const Audit& audit, const Keeps& keeps) {
  AuditedSteps kept;
  for (const AuditedStep& step : audit.steps) {
    if (keeps(step)) kept.push_back(&step);
  }
  return kept;
}

AuditedSteps steps_of(const Audit& audit, PoolId pool) {
  return steps_that(audit, [=](const AuditedStep& step) { return step.pool == pool; });
}

double mean_gap(const AuditedSteps& steps) {
  double sum = 0;
  for (const AuditedStep* step : steps) sum += step->gap();
  return sum / static_cast<double>(steps.size());
}

const AuditedStep& with_largest_gap(const AuditedSteps& steps) {
  return *std::ranges::max(steps, {}, [](const auto* step) { return std::abs(step->gap()); });
}

std::string gap_text(double gap) {
  return std::abs(gap) < 0.0005 ? "0.0%" : fmt::format("{:+.1f}%", 100 * gap);
}

std::string instance_of(const RunResult& result, const AuditedStep& step) {
  return InstanceSite::name_of(result.designs[step.pool].name, step.slot);
}

/// To the nearest minute, since a step is taken a little before a fault ends.
std::string minute_text(const RunResult& result, Seconds time) {
  return run_time_text(result, time + minute / 2);
}

std::string link_text(const AuditedStep& step) {
  return fmt::format("its busiest link ({}) was in use {:.0f}% of the time", step.busiest_link,
                     100 * step.link_use);
}

std::string bottleneck_text(const AuditedStep& step) {
  const std::string gpu = fmt::format("its busiest GPU ({}) computed {:.0f}% of the time",
                                      step.busiest_gpu, 100 * step.gpu_use);
  return step.busiest_link.empty() ? gpu : link_text(step) + ", and " + gpu;
}

/// Steps in a row of one instance, in which the same parts were slow.
struct SlowPeriod {
  AuditedSteps steps;

  std::string text(const RunResult& result) const {
    const AuditedStep& slowest = *std::ranges::max(steps, {}, &AuditedStep::messages);
    const std::string from = minute_text(result, steps.front()->at);
    const std::string to = minute_text(result, steps.back()->at);
    return fmt::format("{}, {} had {}: a step took up to {}; {}",
                       from == to ? "at " + from : fmt::format("from {} to {}", from, to),
                       instance_of(result, slowest), slowest.slow_parts,
                       rounded_text(slowest.messages), bottleneck_text(slowest));
  }
};

std::vector<SlowPeriod> slow_periods(const Audit& audit) {
  std::vector<SlowPeriod> periods;
  std::map<std::pair<PoolId, int>, std::size_t> open;  // by instance
  for (const AuditedStep& step : audit.steps) {
    const std::pair instance{step.pool, step.slot};
    if (open.contains(instance) && periods[open[instance]].steps[0]->slow_parts != step.slow_parts)
      open.erase(instance);
    if (step.slow_parts.empty()) continue;
    if (open.try_emplace(instance, periods.size()).second) periods.emplace_back();
    periods[open[instance]].steps.push_back(&step);
  }
  return periods;
}

Json gaps_json(const AuditedSteps& steps) {
  if (steps.empty()) return {{"mean_gap", nullptr}, {"largest_gap", nullptr}};
  return {{"mean_gap", mean_gap(steps)}, {"largest_gap", with_largest_gap(steps).gap()}};
}

Json audited_step_json(const RunResult& result, const AuditedStep& step) {
  constexpr std::array reasons{"schedule", "failure", "worst_period"};
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"at_s", step.at.value},
          {"pool", result.designs[step.pool].name},
          {"instance", instance_of(result, step)},
          {"reason", reasons[static_cast<int>(step.reason)]},
          {"kind", step.kind},
          {"fast_ms", step.fast / millisecond},
          {"messages_ms", step.messages / millisecond},
          {"gap", step.gap()},
          {"busiest_link", or_null(step.busiest_link)},
          {"busiest_link_use", step.link_use},
          {"busiest_gpu", step.busiest_gpu},
          {"busiest_gpu_use", step.gpu_use},
          {"kv_transfers", step.kv_transfers},
          {"slow_parts", or_null(step.slow_parts)},
          {"trace", or_null(step.trace)}};
}

}  // namespace

Json audit_json(const RunResult& result, const Audit& audit) {
  Json json = {{"interval_s", audit.interval.value}};
  json.update(gaps_json(steps_that(audit, [](const AuditedStep& /*step*/) { return true; })));
  for (const PoolDesign& pool : result.designs)
    json["pools"][pool.name] = gaps_json(steps_of(audit, pool.id));
  json["slow_periods"] = Json::array();
  for (const SlowPeriod& period : slow_periods(audit)) {
    json["slow_periods"].push_back({{"from_s", period.steps.front()->at.value},
                                    {"to_s", period.steps.back()->at.value},
                                    {"text", period.text(result)}});
  }
  json["steps"] = Json::array();
  for (const AuditedStep& step : audit.steps)
    json["steps"].push_back(audited_step_json(result, step));
  return json;
}

std::vector<std::string> audit_texts(const RunResult& result, const Audit& audit) {
  std::vector<std::string> lines;
  for (const PoolDesign& pool : result.designs) {
    const AuditedSteps steps = steps_of(audit, pool.id);
    if (steps.empty()) {
      lines.push_back(pool.name + " ran no step when one was due");
      continue;
    }
    std::string& line = lines.emplace_back(fmt::format(
        "{} of {} replayed as messages: fast is {} off",
        counted(static_cast<double>(steps.size()), "step"), pool.name, gap_text(mean_gap(steps))));
    if (steps.size() > 1)
      line += fmt::format(" on average, {} at most", gap_text(with_largest_gap(steps).gap()));
  }
  for (const SlowPeriod& period : slow_periods(audit)) lines.push_back(period.text(result));
  return lines;
}

std::vector<std::string> audit_warnings(const RunResult& result, const Audit& audit) {
  std::vector<std::string> warnings;
  for (const PoolDesign& pool : result.designs) {
    const AuditedSteps far = steps_that(audit, [&](const AuditedStep& step) {
      return step.pool == pool.id && std::abs(step.gap()) > large_gap;
    });
    if (far.empty()) continue;
    const AuditedStep& worst = with_largest_gap(far);
    warnings.push_back(fmt::format(
        "the engines differ by over {:g}% in {} of {} of {}: at {} one of {} took {} in the run "
        "and {} as messages; {}",
        100 * large_gap, far.size(),
        counted(static_cast<double>(steps_of(audit, pool.id).size()), "audited step"), pool.name,
        minute_text(result, worst.at), instance_of(result, worst), rounded_text(worst.fast),
        rounded_text(worst.messages), bottleneck_text(worst)));
  }
  return warnings;
}

}  // namespace epsim
