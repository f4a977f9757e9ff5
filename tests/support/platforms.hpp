#pragma once

#include <stdexcept>
#include <string>

#include "hardware/platform_file.hpp"

namespace epsim::testing {

inline Gpu builtin_gpu(const std::string& name) {
  return load_gpu(find_builtin_or_file(gpu_folder, name));
}

/// A generated platform's XML with the first `from` replaced.
inline std::string edited_platform(int nodes, const std::string& from, const std::string& to) {
  std::string xml = generate_platform({{builtin_gpu("h800"), nodes}}).xml;
  return xml.replace(xml.find(from), from.size(), to);
}

}  // namespace epsim::testing
