#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace epsim::launch {

using ShellVariables = std::map<std::string, std::string>;

/// The value of what stands in $((...)): whole numbers and variables, with + - * / %, comparisons
/// and brackets. Nothing for any other text, a variable that holds no number, or an overflow.
std::optional<std::int64_t> shell_arithmetic(std::string_view text,
                                             const ShellVariables& variables);

}  // namespace epsim::launch
