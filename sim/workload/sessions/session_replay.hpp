#pragma once

#include "workload/opening.hpp"
#include "workload/trace/trace_file.hpp"

namespace epsim {

/// `settings.trace` as requests that keep their times, or null if its turns wait for one another.
/// Only reading all of it can tell, since the fields of a session may first appear in any row.
std::shared_ptr<const TraceFile> requests_unless_sessions(const SourceSettings& settings);

/// The sessions of `settings.trace`: at their own times, at a rate, or for a closed loop.
Workload open_session_replay(const SourceSettings& settings, const Opening& opening);

}  // namespace epsim
