#pragma once

#include <functional>
#include <optional>
#include <string>

#include "analysis/sweep/grid.hpp"

namespace epsim {

/// A warning if `count` scenarios have, among them, several types of GPU that cost one `gpu_hour`.
std::optional<std::string> one_price_warning(std::size_t count,
                                             const std::function<Scenario(std::size_t)>& scenario);
/// The same for a grid that varies the GPUs.
std::optional<std::string> one_price_warning(const Grid& grid);

}  // namespace epsim
