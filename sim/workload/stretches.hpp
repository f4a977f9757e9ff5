#pragma once

#include <memory>
#include <vector>

#include "workload/request.hpp"

namespace epsim {

/// A source's requests, each `shift` later. Those that then fall before 0 or from `until` on are
/// left out.
struct Stretch {
  std::unique_ptr<RequestSource> source;
  Seconds shift;
  Seconds until = Seconds::infinite();
};

/// One stretch after another. The notes and the progress are those of `stretches[main]`.
std::unique_ptr<RequestSource> join_stretches(std::vector<Stretch> stretches, std::size_t main);

std::unique_ptr<RequestSource> shifted(Stretch stretch);

}  // namespace epsim
