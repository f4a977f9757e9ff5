#include "core/failure_text.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <new>

namespace epsim {
namespace {

std::string memory_limit_text() {
  for (const auto& [resource, flag] : {std::pair{RLIMIT_AS, 'v'}, {RLIMIT_DATA, 'd'}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    return fmt::format(" under this process's limit of {:.2g} GB (ulimit -{})",
                       static_cast<double>(limit.rlim_cur) / 1e9, flag);
  }
  return "";
}

}  // namespace

std::string failure_text(const std::exception& failure) {
  if (dynamic_cast<const std::bad_alloc*>(&failure) == nullptr) return failure.what();
  return fmt::format(
      "out of memory{}; allow more, or simulate less at once: memory grows with the sessions and "
      "requests under way, a session trace's rows, the cached blocks and the GPUs",
      memory_limit_text());
}

}  // namespace epsim
