#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "config/settings.hpp"
#include "metrics/request_record.hpp"

namespace epsim {

enum class Latency { ttft, tpot, itl, e2e };

/// "TTFT p90 under 5 s".
struct PercentileLimit {
  Latency measure = Latency::ttft;
  double percent = 0;
  Seconds limit;

  std::string text() const;
};

struct Slo {
  // If `ttft`, `tpot` or `e2e` is given as percentiles, its field holds the longest of their
  // limits.
  std::optional<Seconds> ttft = 10 * second;
  std::optional<Seconds> tpot = 60 * millisecond;
  std::optional<Seconds> itl;
  std::optional<Seconds> e2e;
  double attainment = 0.99;
  std::vector<PercentileLimit> percentiles;

  /// The limits that are set, under their display names, such as "TTFT".
  std::vector<std::pair<const char*, Seconds>> limits() const;
  /// What they ask of a request: "within TTFT 10 s and TPOT 60 ms", or with none "completed".
  std::string limits_text() const;
  /// The SLO without its percentile limits. `attainment` is the share of requests that must meet
  /// it.
  Slo per_request() const;
  /// With every limit on TTFT multiplied by `factor`.
  Slo with_ttft_times(double factor) const;
};

/// The limits in the form that each request is tested against: infinite where there is none.
struct SloLimits {
  explicit SloLimits(const Slo& slo)
      : ttft(slo.ttft.value_or(Seconds::infinite())),
        tpot(slo.tpot.value_or(Seconds::infinite())),
        e2e(slo.e2e.value_or(Seconds::infinite())) {}

  bool are_met_by(const RequestRecord& request) const {
    return request.outcome == Outcome::completed && request.ttft <= ttft &&
           request.tpot() <= tpot && request.e2e <= e2e && !request.has_stalled;
  }

  Seconds ttft;
  Seconds tpot;
  Seconds e2e;
};

void declare(Settings& settings, Slo& slo);

}  // namespace epsim
