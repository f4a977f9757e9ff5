#pragma once

#include "results/run_traits.hpp"

namespace epsim {

/// Whether the SLO's verdict would be the other one, with every request's latencies at one end of
/// `ranges`.
bool is_slo_in_doubt(const RunResult& result, const LatencyRanges& ranges);

}  // namespace epsim
