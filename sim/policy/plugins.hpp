#pragma once

#include <vector>

#include "core/files.hpp"

namespace epsim {

/// Loads a shared library whose policies register themselves, as built-in ones do. It runs the
/// library's code, so only the command line may lead here, and never a setting. A file that cannot
/// serve is an InputError.
void load_plugin(const Path& file);

/// The absolute paths of those that have been loaded.
const std::vector<Path>& loaded_plugins();
/// What a shell command needs to load them again: " --plugin FILE" for each.
std::string plugin_flags();

}  // namespace epsim
