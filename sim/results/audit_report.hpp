#pragma once

#include "core/json.hpp"
#include "results/run.hpp"

// What a run's audit has found.

namespace epsim {

/// Beyond this share of a step, the engines disagree by more than chance.
inline constexpr double large_gap = 0.1;

Json audit_json(const RunResult& result, const Audit& audit);
/// Lines for the summary.
std::vector<std::string> audit_texts(const RunResult& result, const Audit& audit);
/// One for each pool that has a large gap.
std::vector<std::string> audit_warnings(const RunResult& result, const Audit& audit);

}  // namespace epsim
