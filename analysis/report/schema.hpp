#pragma once

#include <string>

#include "config/settings.hpp"
#include "core/json.hpp"

namespace epsim {

/// The keys of a scenario, and the section that makes one a sweep file.
SettingInfo describe_scenario_files();

/// A JSON Schema (draft 7, which editors' YAML support reads) for files of these keys.
Json json_schema(const SettingInfo& keys);

/// The text of docs/scenario.md.
std::string reference_markdown(const SettingInfo& keys);

}  // namespace epsim
