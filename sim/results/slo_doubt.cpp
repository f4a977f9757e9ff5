#include "results/slo_doubt.hpp"

#include <algorithm>

namespace epsim {
namespace {

/// Some requests, with their latencies multiplied by factors.
class ScaledLatencies {
 public:
  ScaledLatencies(const RequestTotals& totals, const Histogram& gaps, double ttft, double tpot)
      : totals_(totals),
        histograms_{&totals.ttft, &totals.tpot, &gaps, &totals.e2e},
        completed_(static_cast<double>(totals.count(Outcome::completed)) /
                   static_cast<double>(totals.arrived)) {
    const double first_token = completed_ > 0 ? totals.ttft.mean() / totals.e2e.mean() : 1;
    factors_ = {ttft, tpot, tpot, std::lerp(tpot, ttft, first_token)};
  }

  bool meet(const Slo& slo) const {
    if (totals_.arrived == 0) return true;
    for (const PercentileLimit& each : slo.percentiles) {
      const double judged = each.measure == Latency::itl ? 1 : completed_;
      if (judged * share_within(each.measure, each.limit) < each.percent / 100) return false;
    }
    // Histograms do not say which requests miss several limits. Each that crosses one is taken to
    // change sides, which can only overstate the doubt.
    const Slo each = slo.per_request();
    double attainment = totals_.attainment();
    double most = completed_;
    for (const auto& [latency, field] : {std::pair{Latency::ttft, &Slo::ttft},
                                         {Latency::tpot, &Slo::tpot},
                                         {Latency::e2e, &Slo::e2e}}) {
      // The totals were counted against a percentile's limit too, which is no request's own.
      const std::optional<Seconds> counted = slo.*field;
      const std::optional<Seconds> own = each.*field;
      if (!counted) continue;
      const double within = own ? share_within(latency, *own) : 1;
      attainment += completed_ * (within - histogram(latency).share_within(*counted));
      most = std::min(most, completed_ * within);
    }
    return std::min(attainment, most) >= each.attainment;
  }

 private:
  const Histogram& histogram(Latency latency) const {
    return *histograms_.at(static_cast<std::size_t>(latency));
  }
  double share_within(Latency latency, Seconds limit) const {
    return histogram(latency).share_within(limit / factors_.at(static_cast<std::size_t>(latency)));
  }

  const RequestTotals& totals_;
  std::array<const Histogram*, 4> histograms_;  // these two by Latency
  std::array<double, 4> factors_{};
  double completed_;  // their share of the requests
};

}  // namespace

bool is_slo_in_doubt(const RunResult& result, const LatencyRanges& ranges) {
  // Even with the quickest steps in the range, the backlog of such a fleet would still grow.
  const std::optional<Overload>& overload = result.fleet.overload;
  if (overload && 1 - overload->unserved_share < ranges.tpot.low) return false;
  const bool is_met = result.meets_slo();
  const Measurements& measured = result.fleet.measured;
  const Scenario& scenario = result.scenario;
  const auto would_meet = [&](const RequestTotals& totals, const Slo& slo) {
    return ScaledLatencies(totals, measured.itl, is_met ? ranges.ttft.high : ranges.ttft.low,
                           is_met ? ranges.tpot.high : ranges.tpot.low)
        .meet(slo);
  };
  const auto slo_of = [&](std::size_t index) {
    return scenario.classes.slo_of(result.classes[index], scenario.slo);
  };
  if (scenario.classes.rules.empty() || measured.classes.empty())
    return would_meet(measured.all, result.classes.size() == 1 ? slo_of(0) : scenario.slo) !=
           is_met;
  bool all_would = true;
  for (std::size_t index = 0; index < measured.classes.size(); ++index)
    all_would &= would_meet(measured.classes[index], slo_of(index));
  return all_would != is_met;
}

}  // namespace epsim
