#pragma once

#include <string>

#include "core/json.hpp"

namespace epsim {

/// Two folders that `run --out` wrote: `a` and `b` name them, `settings` has each key that differs,
/// and `results` every number of the summaries under its dotted name.
Json compare_results(const Path& a, const Path& b);

/// The settings that differ and the key figures, side by side.
std::string comparison_text(const Json& comparison);

}  // namespace epsim
