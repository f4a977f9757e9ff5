#pragma once

#include "core/files.hpp"

namespace epsim {

enum class ResultKind { run, plan, sweep, validation };

/// Refuses now, and not after long work, a folder in which that result could not be written, or
/// would replace a file that is not of an earlier result.
void check_result_folder(const Path& folder, ResultKind kind);

}  // namespace epsim
