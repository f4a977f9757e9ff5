#pragma once

#include <exception>
#include <string>

namespace epsim {

/// What to tell the user of a failure. A `bad_alloc` says nothing itself, and gets a cause and a
/// remedy.
std::string failure_text(const std::exception& failure);

}  // namespace epsim
