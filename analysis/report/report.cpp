#include "analysis/report/report.hpp"

#include "core/log.hpp"

namespace epsim {
namespace {

void say_no_report() { log_warning("this build writes no report.html"); }

}  // namespace

void write_run_report(const RunResult& /*result*/, const Path& /*folder*/) { say_no_report(); }
void write_sweep_report(const Path& /*folder*/) { say_no_report(); }
void write_plan_report(const Path& /*folder*/) { say_no_report(); }

}  // namespace epsim
