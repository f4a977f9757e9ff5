#pragma once

#include <optional>
#include <string>
#include <vector>

#include "metrics/histogram.hpp"
#include "metrics/slo.hpp"

namespace epsim {

/// One condition of an SLO: a share of the requests, or of the inter-token gaps, must be within a
/// limit. `target` is that share, and `reached` is the share that was.
struct Objective {
  std::optional<std::string> traffic_class;  // none for all the traffic
  std::string text;                          // "TTFT p90 under 5 s"
  double reached = 1;
  double target = 0;
  bool is_empty = false;             // there was nothing to judge
  std::optional<std::string> model;  // where the fleet serves several

  /// Whose it is, such as "paid" or "glm-5, paid"; empty if it is of all the traffic.
  std::string owner() const {
    return model.value_or("") + (model && traffic_class ? ", " : "") + traffic_class.value_or("");
  }
  bool is_met() const { return reached >= target; }
};

/// Counts the requests of one class, or of all, against each objective of their SLO.
class ObjectiveCounts {
 public:
  ObjectiveCounts(std::optional<std::string> traffic_class, const Slo& slo);

  /// A request that was not completed is over every limit.
  void add(const RequestRecord& request);
  void append_to(std::vector<Objective>& objectives) const;

 private:
  std::optional<std::string> traffic_class_;
  Slo per_request_;
  SloLimits limits_;
  std::vector<PercentileLimit> percentiles_;
  std::uint64_t requests_ = 0;
  std::uint64_t within_limits_ = 0;
  std::vector<std::uint64_t> within_percentile_;
};

/// Adds the SLO's objectives on inter-token latency, which are judged over all classes together.
void append_gap_objectives(const Slo& slo, const Histogram& gaps,
                           std::vector<Objective>& objectives);

}  // namespace epsim
