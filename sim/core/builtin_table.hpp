#pragma once

#include <span>
#include <string_view>

namespace epsim {

struct BuiltinFile {
  std::string_view name;  // its path in the source tree
  std::string_view text;
};

// Defined by the source that cmake/Embed.cmake generates.
std::span<const BuiltinFile> builtin_files();
std::string_view program_version();

}  // namespace epsim
