#pragma once

#include "run/run.hpp"

// Each of these writes `folder`/report.html: one file that works offline.

namespace epsim {

void write_run_report(const RunResult& result, const Path& folder);
/// From the sweep.json in `folder`.
void write_sweep_report(const Path& folder);
/// From the plan.json in `folder`.
void write_plan_report(const Path& folder);

}  // namespace epsim
