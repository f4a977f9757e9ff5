#pragma once

#include <memory>
#include <vector>

#include <functional>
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

/// The requests of `source` that `keeps`, each as one of the first model.
std::unique_ptr<RequestSource> filtered(std::unique_ptr<RequestSource> source,
                                        std::function<bool(const Request&)> keeps);

/// The same requests and, after the first `places`, the same gaps between arrivals; but each gap
/// comes that many requests later. So the bursts stay, and other requests are in them.
std::unique_ptr<RequestSource> with_gaps_moved(std::unique_ptr<RequestSource> source,
                                               std::size_t places);

}  // namespace epsim
