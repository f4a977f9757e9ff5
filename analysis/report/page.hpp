#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"

namespace epsim {

/// A page in which the scripts of this folder that `scripts` names draw `data`. Users' text
/// reaches it only inside `data`.
std::string report_page(const std::vector<std::string>& scripts, Json data);

}  // namespace epsim
