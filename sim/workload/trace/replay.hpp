#pragma once

#include "workload/opening.hpp"
#include "workload/trace/trace_file.hpp"

namespace epsim {

/// The requests of `file`, which is `settings.trace`, shaped as the settings ask.
Workload open_replay(std::shared_ptr<const TraceFile> file, const SourceSettings& settings,
                     const Opening& opening);

}  // namespace epsim
