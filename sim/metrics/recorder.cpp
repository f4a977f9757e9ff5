#include "metrics/recorder.hpp"

#include <utility>

namespace epsim {

void RequestTotals::move_into(RequestTotals& total) {
  total.arrived += std::exchange(arrived, 0);
  for (std::size_t i = 0; i < outcomes.size(); ++i)
    total.outcomes[i] += std::exchange(outcomes[i], 0);
  total.met_slo += std::exchange(met_slo, 0);
  total.tokens += std::exchange(tokens, {});
  total.decode_time += std::exchange(decode_time, {});
  ttft.move_into(total.ttft);
  tpot.move_into(total.tpot);
  e2e.move_into(total.e2e);
}

Recorder::Recorder(const Slo& slo, Prices prices, std::vector<std::string> classes,
                   Seconds starts_at, const std::vector<Slo>& class_slos, Period counted)
    : slo_(slo),
      prices_(std::move(prices)),
      classes_(std::move(classes)),
      starts_at_(starts_at),
      counted_(counted),
      by_class_(classes_.size() > 1),
      has_groups_(by_class_ || !class_slos.empty() || !slo.percentiles.empty()),
      minute_tokens_(classes_.size()) {
  measured_.class_revenue.resize(classes_.size());
  if (by_class_) measured_.classes.resize(classes_.size());
  for (std::size_t i = 0; i < classes_.size(); ++i) {
    limits_.emplace_back(class_slos.empty() ? slo : class_slos[i]);
    if (!class_slos.empty()) objectives_.emplace_back(classes_[i], class_slos[i]);
  }
  if (class_slos.empty() && !slo.percentiles.empty()) objectives_.emplace_back(std::nullopt, slo);
}

void Recorder::count_in_groups(const RequestRecord& request, Seconds tpot, bool met) {
  if (by_class_) count(measured_.classes[request.traffic_class], request, tpot, met);
  if (!objectives_.empty())
    objectives_[objectives_.size() > 1 ? request.traffic_class : 0].add(request);
  pass_on(request, request.pool);
  if (request.decode_pool != request.pool) pass_on(request, request.decode_pool);
}

void Recorder::pass_on(const RequestRecord& request, PoolId pool) {
  for (Recorder* part : copies_[pool].of_requests) {
    part->arrived(request.traffic_class, request.tokens.input + request.tokens.output);
    part->left(request, last_left_);
  }
}

Measurements Recorder::take() {
  for (const ObjectiveCounts& counts : objectives_) counts.append_to(measured_.objectives);
  append_gap_objectives(slo_, measured_.itl, measured_.objectives);
  measured_.finish = last_left_ - counted_.from;
  return std::move(measured_);
}

void Recorder::explain_miss(const RequestRecord& request, Seconds tpot) {
  const SloLimits& limits = limits_[request.traffic_class];
  SloMisses& misses = measured_.misses;
  const bool is_late = request.ttft > limits.ttft;
  misses.over_itl += request.has_stalled ? 1 : 0;
  if (!is_late && tpot <= limits.tpot && request.e2e <= limits.e2e) {
    ++misses.only_stalled;
    return;
  }
  const auto* const first = request.stages.begin();
  const auto* const decode = request.stages.end() - 1;
  const auto* const longest = std::max_element(first, is_late ? decode : decode + 1);
  const auto cause = (!is_late && tpot > limits.tpot ? decode : longest) - first;
  ++misses.requests[cause];
  misses.computed_tokens[cause] += request.tokens.input - request.tokens.cache_hit;
  misses.over_ttft += is_late ? 1 : 0;
  misses.over_tpot += tpot > limits.tpot ? 1 : 0;
}

void Recorder::close_minute(const FleetGauges& gauges) {
  const Seconds middle =
      starts_at_ + (static_cast<double>(measured_.minutes.size()) + 0.5) * minute;
  Dollars revenue =
      prices_.tariffs.empty() ? prices_.revenue({}, {}, middle) : Dollars{};  // NaN without prices
  for (std::size_t i = 0; i < classes_.size(); ++i) {
    const TokenCounts tokens = std::exchange(minute_tokens_[i], {});
    if (tokens.input == 0) continue;
    const Dollars earned = prices_.revenue(tokens, classes_[i], middle);
    minute_.tokens += tokens;
    revenue += earned;
    measured_.class_revenue[i] += earned;
    if (by_class_) measured_.classes[i].tokens += tokens;
  }
  measured_.revenue += revenue;
  measured_.minutes.push_back({.arrived = minute_.arrived,
                               .completed = minute_.count(Outcome::completed),
                               .dropped = minute_.rejected() + minute_.failed(),
                               .met_slo = minute_.met_slo,
                               .tokens = minute_.tokens,
                               .ttft_p50 = minute_.ttft.quantile(0.5),
                               .ttft_p99 = minute_.ttft.quantile(0.99),
                               .tpot_p50 = minute_.tpot.quantile(0.5),
                               .tpot_p99 = minute_.tpot.quantile(0.99),
                               .itl_p99 = minute_itl_.quantile(0.99),
                               .gauges = gauges,
                               .revenue = revenue});
  minute_.move_into(measured_.all);
  minute_itl_.move_into(measured_.itl);
}

}  // namespace epsim
