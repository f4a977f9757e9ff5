#pragma once

#include "core/json.hpp"
#include "results/run.hpp"

namespace epsim {

/// About the most intervals that a chart has, however long the run.
inline constexpr std::size_t max_chart_intervals = 400;
inline constexpr std::size_t max_chart_events = 500;

/// The run's minutes merged into intervals: `series` has an array per measure, and `reference` the
/// scenario's own series on the same intervals. A value with no meaning in its interval is NaN.
/// `events` are the failures and the scaling.
Json over_time_json(const RunResult& result);

}  // namespace epsim
