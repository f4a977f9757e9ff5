#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/settings.hpp"
#include "model/layout.hpp"

namespace epsim {

/// What a profile's all-to-all library can run. Where a list is absent, it takes anything.
struct AllToAllSupport {
  std::optional<std::vector<int>> normal_ep;
  std::optional<std::vector<Precision>> dispatch;
  std::optional<std::vector<Precision>> combine;

  /// Only steps with prompts use the normal mode.
  bool takes_size(const Layout& layout, bool takes_prompts) const;
  bool operator==(const AllToAllSupport&) const = default;
};

void declare(Settings& settings, AllToAllSupport& support);

/// A sentence on each setting of `pool` that the library of `profile` cannot run.
std::vector<std::string> unsupported_settings(const AllToAllSupport& support,
                                              const std::string& profile, const Layout& layout,
                                              const std::string& pool, bool takes_prompts);

}  // namespace epsim
