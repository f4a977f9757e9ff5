#include "metrics/objectives.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/quantities.hpp"

namespace epsim {

ObjectiveCounts::ObjectiveCounts(std::optional<std::string> traffic_class, const Slo& slo)
    : traffic_class_(std::move(traffic_class)),
      per_request_(slo.per_request()),
      limits_(per_request_),
      percentiles_(slo.percentiles) {
  std::erase_if(percentiles_,
                [](const PercentileLimit& each) { return each.measure == Latency::itl; });
  within_percentile_.resize(percentiles_.size());
}

void ObjectiveCounts::add(const RequestRecord& request) {
  ++requests_;
  if (request.outcome != Outcome::completed) return;
  within_limits_ += limits_.are_met_by(request) ? 1 : 0;
  for (std::size_t i = 0; i < percentiles_.size(); ++i) {
    const Latency measure = percentiles_[i].measure;
    const Seconds time = measure == Latency::ttft   ? request.ttft
                         : measure == Latency::tpot ? request.tpot()
                                                    : request.e2e;
    within_percentile_[i] += time <= percentiles_[i].limit ? 1 : 0;
  }
}

void ObjectiveCounts::append_to(std::vector<Objective>& objectives) const {
  const auto share = [&](std::uint64_t count) {
    return requests_ == 0 ? 1 : static_cast<double>(count) / static_cast<double>(requests_);
  };
  for (std::size_t i = 0; i < percentiles_.size(); ++i) {
    objectives.push_back({traffic_class_, percentiles_[i].text(), share(within_percentile_[i]),
                          percentiles_[i].percent / 100, requests_ == 0});
  }
  objectives.push_back({traffic_class_, per_request_.limits_text(), share(within_limits_),
                        per_request_.attainment, requests_ == 0});
}

void append_gap_objectives(const Slo& slo, const Histogram& gaps,
                           std::vector<Objective>& objectives) {
  for (const PercentileLimit& each : slo.percentiles) {
    if (each.measure == Latency::itl)
      objectives.push_back({{}, each.text(), gaps.share_within(each.limit), each.percent / 100});
  }
}

}  // namespace epsim
