#pragma once

#include "analysis/report/intervals.hpp"
#include "core/json.hpp"
#include "results/run.hpp"

namespace epsim {

inline constexpr std::size_t max_chart_events = 500;

/// The run's minutes merged into intervals: `series` has an array per measure, and `reference` the
/// scenario's own series on the same intervals. A value with no meaning in its interval is NaN.
/// `pools` and `models` list the charted ones, each with a `name` and `series`, and `inventory` has
/// the most GPUs of each type in use. `events` are the failures and the scaling.
Json over_time_json(const RunResult& result);

}  // namespace epsim
