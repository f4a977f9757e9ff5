#pragma once

#include "analysis/plan/demand.hpp"
#include "analysis/plan/trial_log.hpp"
#include "analysis/sweep/figures.hpp"

namespace epsim {

/// A trial of more requests than this takes long enough to be worth stopping early.
inline constexpr std::uint64_t many_requests = 10'000;

/// The figures of a run that a plan gives for each fleet, and how much slower a real one may be.
inline constexpr std::array reported_fields = {"slo.attainment",
                                               "ttft_ms.p99",
                                               "tpot_ms.p99",
                                               cost_field,
                                               speed_field,
                                               throughput_field,
                                               "power.tokens_per_s_per_mw"};
inline constexpr const char* tpot_factor_field = "accuracy.tpot_range.1";
inline constexpr const char* ttft_factor_field = "accuracy.ttft_range.1";

/// From this much work on, a plan makes as few trials as it can.
inline constexpr double heavy_work = 2e6;

/// The traffic of a trial.
struct TrialTraffic {
  /// The number of requests in the workload. A long trial stops its arrivals once the misses are
  /// twice what the SLO allows for that many, when it can no longer pass. With 0 it never stops
  /// early.
  std::uint64_t requests = 0;
  std::optional<TrafficExcerpt> excerpt;  // in place of the whole
  int draw = 0;                           // see draws.hpp
};

/// Simulates `scenario` in this process, and gives what `read_trial` takes.
std::string simulate_trial(Scenario scenario, const TrialTraffic& traffic);
Trial read_trial(const std::string& result);

/// `trial` with the main cause of those misses that `pool` answers for, if it answers for any.
Trial with_cause_in_pool(Trial trial, std::size_t pool);

}  // namespace epsim
