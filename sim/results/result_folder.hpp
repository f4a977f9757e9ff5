#pragma once

#include <string>
#include <vector>

#include "core/files.hpp"

namespace epsim {

enum class ResultKind { run, plan, sweep, validation };

/// Refuses now, and not after long work, a folder in which that result could not be written, or
/// would replace a file that is not of an earlier result. `names` are of its traces.
void check_result_folder(const Path& folder, ResultKind kind, std::vector<std::string> names = {});

}  // namespace epsim
