#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "core/files.hpp"

namespace epsim {

/// Only sources that look inside one include <nlohmann/json.hpp>, which is slow to compile.
using Json = nlohmann::ordered_json;

/// Parses a file of up to 64 MiB and 64 levels. Failures are InputErrors with the line.
Json read_json(const Path& path);

/// Indented, with a final newline. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& json);

}  // namespace epsim
