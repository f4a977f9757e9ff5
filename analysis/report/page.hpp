#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"

namespace epsim {

/// Writes `folder`/report.html, in which the scripts of this folder that `scripts` names draw
/// `data`. Users' text reaches the page only inside `data`.
void write_report_page(const Path& folder, const std::vector<std::string>& scripts, Json data);

}  // namespace epsim
